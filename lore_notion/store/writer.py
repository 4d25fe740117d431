"""Every write made on this machine is checked here, then saved and queued for Notion."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from lore_notion.cache.database import dumps
from lore_notion.document.compare import is_rendering
from lore_notion.document.read import parse
from lore_notion.document.stored import appended
from lore_notion.model import cells
from lore_notion.model.change import Cause
from lore_notion.model.derived import derived_values
from lore_notion.model.errors import InvalidInput, NotFound, nearest
from lore_notion.model.fields import Field
from lore_notion.model.ids import parse_id
from lore_notion.model.registry import (
    ARCHIVED,
    BODY,
    COLLECTIONS,
    DETAIL,
    Direction,
    FieldSpec,
    Kind,
    Record,
    collection_of,
)
from lore_notion.model.row import PURGED, Row
from lore_notion.model.secrets import credentials_in
from lore_notion.model.time import iso
from lore_notion.model.values import Patch, Value, Values, difference, patched
from lore_notion.store.pending import HOST_SCOPE
from lore_notion.store.store import Store
from lore_notion.store.validate import MAX_ROW_BYTES, check_writable, checked, is_detail, typed_body


class Writer:
    """Get one from `writing`. Each method checks everything before it saves anything."""

    def __init__(self, store: Store, cause: Cause, *, allow_secrets: bool, lenient: bool) -> None:
        self.store = store
        self.cause = cause
        self.touched: set[int] = set()  # the keys of the rows that it changed
        self._allow_secrets = allow_secrets
        self._lenient = lenient

    def for_held_values(self) -> "Writer":
        """For what the vault holds already: only Notion's limits apply, and a body is as stored."""
        other = Writer(self.store, self.cause, allow_secrets=True, lenient=True)
        other.touched = self.touched
        return other

    def create(
        self, collection: str, values: Patch, *, row_id: str = "", created_at: str = ""
    ) -> Row:
        spec = COLLECTIONS[collection]
        values = {**values, Field.KIND: spec.kind} if spec.kind else values
        binding = self.store.cache.state.binding()
        database = binding.database_for(collection_of(collection, values.get(Field.KIND)))
        now, row_id = iso(self.cause.at), row_id or self.store.new_id()
        blank = Row(
            row_id, database, {Field.LORE_ID: row_id}, created_at=created_at or now, edited_at=now
        )
        row = self._changed(blank, values)
        if not row.title.strip() and not self._lenient:
            raise InvalidInput(f"A {spec.noun} needs a {row.record.title}.", hint="Give it one.")
        return self._save(row, None)

    def check(self, collection: str, values: Patch) -> None:
        """Raises what `create` would, but ignores links' targets, which may not exist yet."""
        database = self.store.cache.state.binding().database_for(collection)
        record, others = COLLECTIONS[database].record, dict(values)
        for name in record.links:
            if name in others:
                checked(record.fields[name], others.pop(name), None, lenient=self._lenient)
        self._checked(Row("", database, {}), others)

    def effect(self, row: Row, patch: Patch) -> Values:
        """What `update` would change, in the form in which it would be stored."""
        return difference(row.local, self._changed(row, patch).local)

    def update(self, row_id: str, patch: Patch) -> Row:
        """Change only the fields in `patch`. None empties one; `archived` trashes or restores."""
        row = self.store.require(row_id)
        if (
            BODY in patch
            and not self._lenient
            and self.store.cache.pages.awaits_first_body(row.key)
        ):
            raise InvalidInput(
                f"The text of the {row.label} is not downloaded yet, so it cannot be replaced.",
                hint="Run `lore sync`, then try again.",
            )
        return self._update(row, self._changed(row, patch))

    def _update(self, before: Row, row: Row) -> Row:
        change = difference(before.local, row.local)
        if not change:
            return before
        if before.hidden:
            raise NotFound(
                f"The {before.label} is gone from Notion, or no longer shared.",
                hint=f"`lore restore {before.id}` makes a new page from this machine's copy.",
            )
        if before.archived and row.archived:
            raise InvalidInput(
                f"The {before.label} is archived.", hint=f"Run `lore restore {before.id}` first."
            )
        if before.title and not row.title.strip() and not self._lenient:
            raise InvalidInput(f"{row.record.title} cannot be blank.", hint="Give it some text.")
        if Field.KIND in change and COLLECTIONS[row.database].kind:
            raise InvalidInput(
                f"The {before.label} is in the {COLLECTIONS[row.database].title} database, so its "
                "Kind cannot change.",
                hint="Save a new memory of that kind, and archive this row.",
            )
        leaving = row.base is not None or self.store.cache.outbox.send_of(row.key)
        if change.get(Field.SCOPE_KIND) == HOST_SCOPE and leaving:
            raise InvalidInput(
                f"The {before.label} is in Notion already, so it cannot be kept to this machine.",
                hint="Save a new one with the host scope, and archive this row.",
            )
        shared = (row.record.field(name) for name in change)
        if any(field.direction is not Direction.LOCAL_ONLY for field in shared):
            row = replace(row, edited_at=iso(self.cause.at))
        return self._save(row, before)

    def append(self, row_id: str, text: str) -> Row:
        """Add Markdown at the end of the body."""
        row = self.store.require(row_id)
        body = appended(row.body, typed_body(text.strip()))
        return self._update(row, self._changed(row, {BODY: body}, stored=True))

    def _save(self, row: Row, before: Row | None) -> Row:
        saved = self.store.save(row, before, self.cause)
        self.touched.add(saved.key)
        return saved

    def _changed(self, row: Row, patch: Patch, *, stored: bool = False) -> Row:
        change = self._checked(row, patch, stored=stored)
        held = (row.base or {}).get(BODY, "")
        if BODY in change and row.base and is_rendering(parse(change[BODY] or ""), parse(held)):
            change[BODY] = held  # Notion would keep the two texts alike
        changed = row.patched(change)
        if (derived := derived_values(changed)) and (not row.key or derived != derived_values(row)):
            changed = changed.with_local(cells.refitted(patched(changed.local, derived)))
        return changed

    def _checked(self, row: Row, patch: Patch, *, stored: bool = False) -> Values:
        """A body is Markdown that somebody typed, unless it is `stored` or the vault's own."""
        source = self.store.cache.state.binding().sources.get(row.database)
        record, change = row.record, Values()
        for name, value in patch.items():
            if name in record.details:
                continue
            field, was = record.fields.get(name) or _page_part(record, name), row.local.get(name)
            if type(value) is type(was) and value == was:
                continue  # what the vault holds already may be past a limit, and need not be sent
            if name == Field.LORE_ID or (
                field.direction is Direction.PULL_ONLY and not self._lenient
            ):
                raise InvalidInput(f"{name} is read-only.", hint="Leave it out.")
            columns = source.by_field.get(name) if source else None
            value = checked(field, value, columns[0] if columns else None, lenient=self._lenient)
            if field.kind is Kind.RELATION and value:
                value = [self._target(row, field, member) for member in value]
            self._refuse_credentials(field, value, was)
            if name == BODY and value and not (stored or self._lenient):
                value = typed_body(value, row.body)
            change[name] = value
        change = self.store.current_ids(change)
        change |= self._details(row, patch, change)
        if change.get(row.record.title) == PURGED:
            raise InvalidInput(f'The title "{PURGED}" is reserved.', hint="Use `lore purge ID`.")
        sent = {n: v for n, v in change.items() if n != BODY and not change.get(DETAIL + n)}
        if (size := len(dumps(sent).encode())) > MAX_ROW_BYTES:
            raise InvalidInput(
                f"The fields come to {size:,} bytes, and the limit is {MAX_ROW_BYTES:,}.",
                hint="Put long text in the body.",
            )
        return change

    def _details(self, row: Row, patch: Patch, change: Patch) -> Values:
        """Each cell's detail, as given or else as held, fitted to the cell's new plain value."""
        details: Values = {}
        for name in cells.fields_with_detail(row.local, patch):
            field, key = row.record.field(name), DETAIL + name
            held = row.local.get(key)
            detail = patch.get(key, held)
            if detail not in (None, held) and not is_detail(field, detail):
                raise InvalidInput(
                    f"The details of {name} are not in the form that `lore export` gives them.",
                    hint="Correct them, or leave them out.",
                )
            detail = cells.fitted(detail, change.get(name, row.local.get(name)))
            if detail == held:
                continue
            if detail:
                check_writable(field, detail)
                known = f"{_addresses(held)} {row.local.get(name, '')}"
                self._refuse_credentials(field, _addresses(detail), known)
            details[key] = detail
        return details

    def _target(self, row: Row, field: FieldSpec, reference: str) -> str:
        if reference in row.members(field.name):
            return reference  # it may lead outside the vault, where we cannot check it
        if self._lenient and not self.store.cache.rows.get(parse_id(reference)):
            return parse_id(reference)
        target = self.store.require(reference)
        if target.record is not COLLECTIONS[field.targets[0]].record:
            raise InvalidInput(
                f"{field.name} cannot link to the {target.label}.",
                hint=f"Give the id of a row in {' or '.join(field.targets)}.",
            )
        return target.id

    def _refuse_credentials(self, field: FieldSpec, value: Value, held: Value) -> None:
        if self._allow_secrets or not isinstance(value, str | list):
            return
        text = value if isinstance(value, str) else " ".join(value)
        for secret, secret_kind in credentials_in(text).items():
            if secret not in credentials_in(str(held or "")):
                raise InvalidInput(
                    f"{field.name} holds what looks like {secret_kind}, and everyone who can open "
                    "the vault would see it.",
                    hint="Remove it or, if it is no secret, save it with `--allow-secret`.",
                )


def _addresses(detail: cells.Detail | None) -> str:
    return " ".join(span.get("link", "") for span in (detail or {}).get("spans", ()))


def _page_part(record: Record, name: str) -> FieldSpec:
    if name not in (parts := (ARCHIVED, BODY) if record.has_body else (ARCHIVED,)):
        names = [*record.fields, *parts]
        likely = ", ".join(nearest(name, names) or names)
        raise InvalidInput(f'A {record.name} has no field "{name}".', hint=f"Try: {likely}.")
    return record.field(name)


@contextmanager
def writing(
    store: Store, cause: Cause, *, allow_secrets: bool = False, lenient: bool = False
) -> Iterator[Writer]:
    """Everything written inside commits together, and is on disk when the block ends."""
    with store.cache.transaction():
        yield Writer(store, cause, allow_secrets=allow_secrets, lenient=lenient)
