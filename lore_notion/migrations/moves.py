"""Moving rows from one project to another, with the topics, entities and facts that they need."""

from collections.abc import Iterable

from lore_notion.migrations.draft import Draft
from lore_notion.migrations.registry import migration
from lore_notion.model import labels
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import as_id, as_short_id
from lore_notion.model.keys import entity_key
from lore_notion.model.plan import TrashGuard
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.vault.projects import merge_note, require_project, surviving_project
from lore_notion.vault.topics import spelling_key

_NAMING_LINKS = (Field.TOPIC, Field.SUBJECT_ENTITY, Field.OBJECT_ENTITY)


@migration(240, takes="text")
def move_to(draft: Draft) -> None:
    """Move the rows from the scope's project to this one."""
    _Move(draft, "move-to").plan()


@migration(250, takes="text")
def merge_into(draft: Draft) -> None:
    """Move all of the scope's project to this one, and archive it."""
    if draft.conditions:
        raise InvalidInput(
            "--merge-into takes all of a project's rows.", hint="To move some, use --move-to."
        )
    move = _Move(draft, "merge-into")
    source = draft.get(move.source.id) or move.source
    survivor = surviving_project(draft.session.cache, source)
    if survivor.id not in (source.id, move.target.id):
        raise InvalidInput(
            f'The project "{source.title}" was merged into "{survivor.title}".',
            hint="Name that one with --project.",
        )
    move.plan()
    if survivor.id == source.id:
        note = merge_note(move.target, draft.session.today)
        described = f"{source.text(Field.DESCRIPTION)}\n{note}".strip()
        draft.edit(source, {Field.STATUS: "archived", Field.DESCRIPTION: described})


class _Move:
    def __init__(self, draft: Draft, flag: str) -> None:
        if draft.project_scope.project is None:
            raise InvalidInput(
                f"--{flag} needs the project that the rows leave.",
                hint="Name it with --project, or under `projects` in a migration file.",
            )
        self._draft = draft
        self.source = draft.project_scope.project
        self.target = self._target(draft.arguments[0])
        self._topics: dict[str, Row] | None = None  # the target's, by spelling

    def _target(self, name: str) -> Row:
        draft, session = self._draft, self._draft.session
        if as_id(name) or (as_short_id(name) and session.store.find(name)):
            name = session.require(name, "projects").title
        project = require_project(
            session.cache,
            name,
            session.settings.projects,
            otherwise="`lore project save NAME` creates one.",
        )
        if len(project.rows) > 1:
            raise InvalidInput(
                f'{len(project.rows)} projects are called "{name}".',
                hint="Rename or merge them in Notion first.",
            )
        planned = [row for row in draft.among((), "project") if row.title == project.name]
        row = next(iter((*project.rows, *planned)), None) or draft.create("projects", project.cells)
        if row.id == self.source.id:
            raise InvalidInput(
                f'The rows are in "{row.title}" already.', hint="Name another project."
            )
        if (draft.get(row.id) or row).get(Field.STATUS) == "archived":
            raise InvalidInput(
                f'The project "{row.title}" is archived.',
                hint="`lore project save NAME --status active` brings it back.",
            )
        return row

    def plan(self) -> None:
        draft = self._draft
        picked = {row.id: row for row in draft.picked_rows() if row.collection != "projects"}
        knowledge = [row for row in picked.values() if row.record.name in ("memory", "fact")]
        moved = [row for row in knowledge if self._move(row)]
        made_from = self._linking(moved, picked)
        for fact in (row for row in made_from if row.record.name == "fact"):
            if self._follow(fact, "its source", self._sources(fact)):
                moved.append(fact)
        named = {row.id: row for row in made_from if row.record.name == "entity"}
        replaced: dict[str, Row] = {}
        for row in moved:
            self._relink(row, named, replaced)
        for row in replaced.values():
            if self._is_spare(row):
                draft.archive(row, TrashGuard.UNLESS_USED)
                draft.reasons[row.id] = f"replaced by {self.target.title}'s of the same name"
                picked.pop(row.id, None)
        # A filter on dates, say, picks a topic without meaning to take it from the rows that stay.
        asked = not draft.conditions or any(each.collection for each in draft.conditions)
        for row in (row for row in picked.values() if row.record.name in ("topic", "entity")):
            if asked or not (
                self._is_in_source(row) and any(map(self._is_in_source, self._users(row)))
            ):
                self._move(row)
                named.pop(row.id, None)
            else:
                named[row.id] = row
        for row in named.values():
            self._follow(row, "the rows that use it", self._users(row))

    def _users(self, row: Row) -> list[Row]:
        return [*self._draft.linking_to(row.id, *_NAMING_LINKS), *self._sources(row)]

    def _move(self, row: Row, *, shared: bool = False) -> bool:
        held = (self._draft.get(row.id) or row).members(Field.PROJECT)
        kept = [project for project in held if shared or project != self.source.id]
        return self._draft.edit(row, {Field.PROJECT: [*dict.fromkeys([*kept, self.target.id])]})

    def _follow(self, row: Row, leader: str, users: Iterable[Row]) -> bool:
        """A row that both projects need is in both afterwards."""
        if not self._is_in_source(self._draft.get(row.id) or row):
            return False
        staying = sum(map(self._is_in_source, users))
        if moved := self._move(row, shared=bool(staying)):
            self._draft.reasons[row.id] = (
                f"shared, as it also belongs with {count_of(staying, 'row')} in {self.source.title}"
                if staying
                else f"taken along with {leader}"
            )
        return moved

    def _is_in_source(self, row: Row) -> bool:
        return row.live and self.source.id in row.members(Field.PROJECT)

    def _sources(self, row: Row) -> list[Row]:
        return [*filter(None, map(self._draft.get, row.members(Field.SOURCE)))]

    def _linking(self, moved: list[Row], picked: dict[str, Row]) -> list[Row]:
        """The facts and entities that were made from these rows, and were not picked themselves."""
        found = (other for row in moved for other in self._draft.linking_to(row.id, Field.SOURCE))
        return list({row.id: row for row in found if row.id not in picked}.values())

    def _relink(self, row: Row, named: dict[str, Row], replaced: dict[str, Row]) -> None:
        """To the target's own topic or entity of the same name. The rest are added to `named`."""
        draft = self._draft
        for name in _NAMING_LINKS:
            held, links = (draft.get(row.id) or row).members(name), []
            for link in held:
                linked = draft.get(link)
                twin = self._twin(linked) if linked and self._is_in_source(linked) else None
                if linked:
                    (replaced if twin else named)[link] = linked
                links.append(twin.id if twin else link)
            if links != held and draft.edit(row, {name: [*dict.fromkeys(links)]}):
                said = filter(None, [draft.reasons.get(row.id), f"its {name} is relinked"])
                draft.reasons[row.id] = ", and ".join(said)

    def _twin(self, row: Row) -> Row | None:
        draft, target = self._draft, self.target.id
        if target in row.members(Field.PROJECT):
            return None
        if row.record.name == "topic":
            if self._topics is None:
                theirs = [
                    t for t in draft.everywhere("topic") if target in t.members(Field.PROJECT)
                ]
                self._topics = {spelling_key(topic.title): topic for topic in reversed(theirs)}
            return self._topics.get(spelling_key(row.title))
        wanted = Filter(["entities"], labels=[labels.named(row.title)])
        for other in draft.among(draft.session.cache.listings.find(wanted), "entity"):
            same_name = entity_key(other.title) == entity_key(row.title)
            if same_name and target in other.members(Field.PROJECT):
                return other
        return None

    def _is_spare(self, row: Row) -> bool:
        """Whether nothing would be lost with it."""
        says_more = row.local.keys() - {Field.NAME, Field.PROJECT, Field.LORE_ID}
        only_here = row.members(Field.PROJECT) == [self.source.id]
        used = self._draft.linking_to(row.id, *_NAMING_LINKS)
        return only_here and not (says_more or used)
