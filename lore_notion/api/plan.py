"""A migration that a program works out, for what flags and files cannot say."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from lore_notion.api import records
from lore_notion.importer.export_line import fields_of
from lore_notion.migrations import columns
from lore_notion.migrations.conditions import read_condition
from lore_notion.migrations.edits import writable_column
from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.plan import TrashGuard
from lore_notion.model.registry import BODY, COLLECTIONS, Kind
from lore_notion.model.row import Row
from lore_notion.ops.migrate_report import MigrateResult
from lore_notion.ops.migrating import Migrating, ScopedInput
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.vault import OpenVault


class Plan:
    """Get one from `Lore.plan`. Nothing is written until `apply`."""

    def __init__(
        self, vault: OpenVault, summary: str, scope: ScopedInput, where: Sequence[str]
    ) -> None:
        if (scope.project_name is not None) == scope.allow_unscoped:
            raise InvalidInput("A plan needs one scope.", hint="Give project, or allow_unscoped.")
        self._summary = summary
        self._migrating = Migrating(VaultSession(vault), scope, lambda row: True)
        self._draft = draft = self._migrating.draft
        draft.project_scope = replace(draft.project_scope, with_unscoped=scope.include_unscoped)
        draft.pick([read_condition(draft.session, text, {}) for text in where])
        self._is_applied = False

    def rows(self, collection: str | None = None) -> Iterator[records.Row]:
        """The rows in scope that pass `where`, with the changes that are planned so far."""
        if collection is not None and collection not in COLLECTIONS:
            raise unknown("collection", collection, COLLECTIONS, all_of_them=True)
        draft = self._draft
        found = (
            draft.rows(COLLECTIONS[collection].record.name) if collection else draft.picked_rows()
        )
        for row in (row for row in found if collection in (None, row.collection)):
            fields = deepcopy(fields_of(row))
            yield records.Row(
                id=row.id, collection=row.collection, title=row.title, fields=fields, body=row.body
            )

    def change(
        self,
        row: records.Row | str,
        fields: Mapping[str, Any] | None = None,
        *,
        body: str | None = None,
    ) -> None:
        """Values are as in `Row.fields`, and None clears a cell. A bad one raises."""
        draft, held = self._draft, self._in_scope(row)
        patch = {writable_column(draft, name): value for name, value in (fields or {}).items()}
        for name, value in patch.items():
            field = held.record.fields.get(name)
            if field and field.kind is Kind.SELECT and value and value != held.local.get(name):
                patch[name] = columns.scalar_value(
                    draft.session, held.collection, field, str(value)
                )
        patch |= {} if body is None else {BODY: body}
        if not held.patched(patch).title.strip() and held.title.strip():
            raise InvalidInput(f"{held.record.title} cannot be blank.", hint="Give it some text.")
        draft.edit(held, draft.checker(lenient=False).effect(held, patch))

    def archive(self, row: records.Row | str) -> None:
        """Moves it to the trash, unless somebody edits it first."""
        self._draft.archive(self._in_scope(row), TrashGuard.UNLESS_EDITED)

    def show(self) -> str:
        """The diff and the cost, as `lore migrate` prints them."""
        answer = self._migrating.conclude(self._summary, apply=False)
        return answer.text.removesuffix(" Add --yes to apply this.")

    def apply(self) -> MigrateResult:
        """Returns once Notion has it all, with what `lore migrate --json` prints. Or it raises."""
        self._require_unapplied()
        self._is_applied = True
        return self._migrating.conclude(self._summary, apply=True).data

    def _in_scope(self, row: records.Row | str) -> Row:
        self._require_unapplied()
        draft = self._draft
        stored = draft.session.require(row if isinstance(row, str) else row.id, *COLLECTIONS)
        if not draft.covers(stored):
            raise InvalidInput(
                f"The {stored.label} is outside the plan's scope.", hint="Change only its rows."
            )
        return draft.get(stored.id) or stored

    def _require_unapplied(self) -> None:
        if self._is_applied:
            raise InvalidInput(
                "This plan has been applied.", hint="Make a new one: it goes on from here."
            )
