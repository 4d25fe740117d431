"""The vault as it would be after the steps planned so far, which is what a migration reads."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lore_notion.llm.model import LanguageModel
from lore_notion.migrations.conditions import Condition
from lore_notion.model.derived import natural_key
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.plan import Skip, Step, TrashGuard
from lore_notion.model.registry import ARCHIVED, COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, difference, patched, picked
from lore_notion.store.writer import Writer
from lore_notion.vault.bookkeeping import is_bookkeeping
from lore_notion.vault.project_scope import ProjectScope
from lore_notion.vault.read_only import is_read_only
from lore_notion.vault.session import Session


@dataclass(frozen=True, slots=True)
class Choices:
    """What the command line says beyond the migrations' names and arguments."""

    topic_merges: dict[str, list[str]] = field(default_factory=dict)  # a name, and its aliases
    synopsis_backend: str = "extractive"
    model: LanguageModel | None = None  # None while planning only, which asks no model
    batch_size: int = 4
    new_columns: dict[str, list[str]] = field(default_factory=dict)  # by database; added first
    include_unscoped: bool = False  # for an operator's own migrations; a repair always does


@dataclass(frozen=True, slots=True)
class Request:
    """Migrations that work together on the rows that one filter picks."""

    arguments: Mapping[str, Sequence[str]]  # by the name of each migration
    where: Sequence[str] = ()
    place: str = ""  # in a migration file, for errors


class Draft:
    """It holds only the rows that it has changed, and reads the rest when they are asked for."""

    def __init__(self, session: Session, project_scope: ProjectScope, choices: Choices) -> None:
        self.session = session
        self.project_scope = project_scope
        self.choices = choices
        self.arguments: Sequence[str] = ()  # of the migration that is being planned
        self.conditions: Sequence[Condition] = ()
        self.steps: list[Step] = []
        self.skipped: list[Skip] = []
        self.changed: dict[str, Row] = {}  # as each was before its first step
        self.reasons: dict[str, str] = {}  # why a row changes that the filter did not pick
        self.kept_instead: dict[str, str] = {}  # each ended fact's id, to the equal fact's
        self._rows = session.cache.rows
        self._now: dict[str, Row] = {}
        self._at_start: dict[str, Row] = {}  # `_now` when the filter was set
        self._is_exempt: Callable[[Row], bool] = lambda row: False
        # For a link's target or a natural key, the changed rows that have had it.
        self._holders: dict[str, dict[str, None]] = defaultdict(dict)

    def pick(
        self, conditions: Sequence[Condition], exempt: Callable[[Row], bool] = lambda row: False
    ) -> None:
        """Sets the filter. It sees the rows as they are now, whatever is planned for them next."""
        self.conditions, self._is_exempt, self._at_start = conditions, exempt, dict(self._now)

    def rows(self, record: str) -> Iterator[Row]:
        """The live rows of a record that are in scope and pass the filter, oldest first."""
        scope, cache = self.project_scope, self.session.cache
        names = collections_of(record)
        named = {condition.collection for condition in self.conditions} - {""}
        if named - set(names):
            return
        stored = scope.projects if record == "project" else None
        seen = set()
        for row in stored or scope.rows(cache, *names):
            seen.add(row.id)
            yield from self._if_picked(self._at_start.get(row.id, row))
        for row_id, first in list(self.changed.items()):
            if row_id not in seen and first.collection in names and not stored:
                yield from self._if_picked(self._at_start.get(row_id, first))

    def _if_picked(self, row: Row) -> Iterator[Row]:
        now = self._now.get(row.id, row)
        exempt = is_bookkeeping(row) or self._is_exempt(row)
        usable = now.live and not (row.purged or exempt)
        if usable and self.covers(row) and all(each.holds(row) for each in self.conditions):
            yield now

    def covers(self, row: Row) -> bool:
        """Whether the row was in scope when the filter was set. Only such a row may change."""
        row, scope = self._at_start.get(row.id) or self.changed.get(row.id, row), self.project_scope
        return scope.covers(row) or any(row.id == project.id for project in scope.projects)

    @property
    def planned(self) -> Mapping[str, Row]:
        """The rows that the plan has changed or created so far, as they would be."""
        return self._now

    def get(self, row_id: str) -> Row | None:
        return self._now.get(row_id) or self._rows.get(row_id)

    def everywhere(self, record: str) -> list[Row]:
        """Every live row of a record, for reading, oldest first. Its cost follows the vault."""
        return self.among(ProjectScope().rows(self.session.cache, *collections_of(record)), record)

    def among(self, stored: Iterable[Row], record: str) -> list[Row]:
        """Those rows as planned, followed by the record's rows that the plan creates."""
        made = [row for row in self._now.values() if not row.key and row.record.name == record]
        rows = (self._now.get(row.id, row) for row in (*stored, *made))
        return [row for row in rows if row.live and not row.purged]

    def linking_to(self, row_id: str, *fields: str) -> list[Row]:
        """The live rows, in any project, that link to this one through any of these fields."""
        rows = self._with_changed(self._rows.linking_to(row_id), row_id)
        return [row for row in rows if any(row_id in row.members(name) for name in fields)]

    def with_natural_key(self, key: str) -> list[Row]:
        rows = self._with_changed(self._rows.with_natural_key(key), key)
        return [row for row in rows if natural_key(row) == key]

    def _with_changed(self, stored: list[Row], held: str) -> list[Row]:
        ids = {row.id: row for row in stored} | self._holders.get(held, {})
        rows = (self._now.get(row_id, row) for row_id, row in ids.items())
        return [row for row in rows if row and row.live and not row.purged]

    def has_expired(self, row: Row) -> bool:
        return "" < row.text(Field.EXPIRES_AT) < self.session.local_day

    def change(self, row: Row, patch: Patch) -> bool:
        """Plans all of `patch`, or else none of it, and says why."""
        row = self._now.get(row.id, row)
        if not self.covers(row):
            raise AssertionError(f"a migration would change {row.id}, which is out of scope")
        after = patched(row.local, patch)
        if not (change := difference(row.local, after)):
            return True
        # A pin that these very steps make read-only can still take the rest of them.
        if row.record.has_body and is_read_only(self.changed.get(row.id, row)):
            self.skip(row, "it is a read-only pin")
            return False
        if stuck := self._unwritable(row, change):
            self.skip(row, f"Notion has no column that can take its {', '.join(stuck)}")
            return False
        self.steps.append(
            Step(row.id, row.collection, row.title, change, picked(row.local, change))
        )
        self._hold(row, replace(row, local=after))
        return True

    def edit(self, row: Row, patch: Patch) -> bool:
        """As `change`, for values that an operator gave, which may not suit every row."""
        row = self._now.get(row.id, row)
        after = row.patched(patch)
        key = natural_key(after)
        # Sync would take the two for one row that two machines made, and merge them.
        if key and key != natural_key(row) and (others := self.with_natural_key(key)):
            self.skip(row, f"it would become a duplicate of the {others[0].label}")
            return False
        try:
            self.checker(lenient=True).effect(row, difference(row.local, after.local))
        except InvalidInput as error:
            self.skip(row, error.message.rstrip("."))
            return False
        return self.change(row, patch)

    def checker(self, *, lenient: bool) -> Writer:
        """For its checks alone: it is in no transaction."""
        session = self.session
        return Writer(session.store, session.cause(""), allow_secrets=False, lenient=lenient)

    def _hold(self, before: Row, row: Row) -> None:
        self.changed.setdefault(row.id, before)
        self._now[row.id] = row
        links = (target for name in row.record.links for target in row.members(name))
        for held in filter(None, (natural_key(row), *links)):
            self._holders[held][row.id] = None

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
        self._hold(row, row)
        return row

    def archive(self, row: Row, trash_guard: TrashGuard) -> None:
        if self._now.get(row.id, row).live and self.change(row, {ARCHIVED: True}):
            self.steps[-1] = replace(self.steps[-1], trash_guard=trash_guard)

    def skip(self, row: Row, reason: str) -> None:
        self.skipped.append(Skip(row.id, row.title, reason))

    def remark(self, subject: str, remark: str) -> None:
        """About no one row."""
        self.skipped.append(Skip("", subject, remark))

    def picked_rows(self) -> Iterator[Row]:
        """Of every record. A project's own row counts only if the filter asks for projects."""
        asked: Collection[str] = {condition.collection for condition in self.conditions}
        for record in ("memory", "fact", "topic", "entity", *["project"] * ("projects" in asked)):
            yield from self.rows(record)


def collections_of(record: str) -> list[str]:
    return [name for name, collection in COLLECTIONS.items() if collection.record.name == record]
