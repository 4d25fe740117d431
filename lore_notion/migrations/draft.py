"""The vault as it would be after the steps planned so far, which is what a migration reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from lore_notion.llm.model import LanguageModel
from lore_notion.model.fields import Field
from lore_notion.model.plan import Skip, Step, TrashGuard
from lore_notion.model.registry import ARCHIVED, COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, difference, patched, picked
from lore_notion.vault.project_scope import ProjectScope
from lore_notion.vault.session import MEMORY_LIKE, Session


@dataclass(frozen=True, slots=True)
class Choices:
    """What the command line says beyond the migrations' names."""

    topic_merges: dict[str, list[str]] = field(default_factory=dict)  # a name, and its aliases
    synopsis_backend: str = "extractive"
    model: LanguageModel | None = None  # None while planning only, which asks no model
    batch_size: int = 4
    new_columns: dict[str, list[str]] = field(default_factory=dict)  # by database; added first


class Draft:
    def __init__(self, session: Session, project_scope: ProjectScope, choices: Choices) -> None:
        self.session = session
        self.project_scope = project_scope
        self.choices = choices
        self.steps: list[Step] = []
        self.skipped: list[Skip] = []
        self.changed: dict[str, Row] = {}  # as each was before its first step
        self.kept_instead: dict[str, str] = {}  # each ended fact's id, to the equal fact's
        self._rows: dict[str, dict[str, Row]] = {}  # by record, then id, oldest first

    def everywhere(self, record: str) -> Iterator[Row]:
        """Every live `memory`, `fact`, `topic` or `entity`, for reading."""
        return (row for row in list(self._of(record).values()) if row.live)

    def rows(self, record: str) -> Iterator[Row]:
        """Those in scope, which alone may change."""
        return filter(self.project_scope.covers, self.everywhere(record))

    def has_expired(self, row: Row) -> bool:
        return "" < row.text(Field.EXPIRES_AT) < self.session.today

    def change(self, row: Row, patch: Patch) -> bool:
        """Plans all of `patch`, or none of it if Notion has no column for some part."""
        row = self._of(row.record.name)[row.id]
        if not self.project_scope.covers(row):
            raise AssertionError(f"a migration would change {row.id}, which is out of scope")
        after = patched(row.local, patch)
        change = difference(row.local, after)
        if stuck := self._unwritable(row, change):
            self.skip(row, f"Notion has no column that can take its {', '.join(stuck)}")
            return False
        if change:
            self.steps.append(
                Step(row.id, row.collection, row.title, change, picked(row.local, change))
            )
            self.changed.setdefault(row.id, row)
            self._of(row.record.name)[row.id] = replace(row, local=after)
        return True

    def _unwritable(self, row: Row, change: Patch) -> list[str]:
        source = self.session.cache.state.binding().sources.get(row.database)
        if source is None or row.base is None:
            return []
        names = [name for name in change if name in row.record.fields]
        # A key that goes with another change can be worked out again.
        needed = [name for name in names if not row.record.fields[name].derived] or names
        coming = self.choices.new_columns.get(row.database, ())
        return [name for name in needed if not (source.can_write(name) or name in coming)]

    def create(self, collection: str, values: Patch) -> Row:
        row = Row(self.session.store.new_id(), collection, patched({}, values))
        self.steps.append(Step(row.id, collection, row.title, row.local))
        self.changed[row.id] = self._of(row.record.name)[row.id] = row
        return row

    def archive(self, row: Row, trash_guard: TrashGuard) -> None:
        self.change(row, {ARCHIVED: True})
        self.steps[-1] = replace(self.steps[-1], trash_guard=trash_guard)

    def skip(self, row: Row, reason: str) -> None:
        self.skipped.append(Skip(row.id, row.title, reason))

    def _of(self, record: str) -> dict[str, Row]:
        if record not in self._rows:
            names = (
                MEMORY_LIKE
                if record == "memory"
                else [n for n, c in COLLECTIONS.items() if c.noun == record]
            )
            found = [
                row
                for name in names
                for row in self.session.cache.rows.each(name)
                if not row.purged
            ]
            found.sort(key=lambda row: (row.created_at, row.key))
            self._rows[record] = {row.id: row for row in found if row.live}
        return self._rows[record]
