"""Which scope has had which migration file. Each record is a row, so every machine knows."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from lore_notion.migrations.draft import Draft
from lore_notion.migrations.files import MigrationFile
from lore_notion.migrations.registry import plan_request
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.fields import Field
from lore_notion.model.plan import Step
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.values import patched
from lore_notion.vault import bookkeeping
from lore_notion.vault.project_scope import ProjectScope, project_scope_of
from lore_notion.vault.projects import all_projects
from lore_notion.vault.session import Session


class Extent(StrEnum):
    VAULT = "vault"
    PROJECT = "project"
    UNSCOPED = "unscoped"  # the rows that have no project


@dataclass(frozen=True, slots=True)
class Part:
    """Rows that have a file, or have not, as one."""

    extent: Extent
    project: Row | None = None

    @property
    def name(self) -> str:
        if self.project:
            return self.project.title
        return "the whole vault" if self.extent is Extent.VAULT else "rows with no project"


@dataclass(frozen=True, slots=True)
class Standing:
    name: str
    part: Part
    file: MigrationFile | None  # None if the folder no longer has it
    record: Row | None  # None while it is pending

    @property
    def was_edited(self) -> bool:
        marks = self.record.text(Field.KEYWORDS).split() if self.record else None
        return bool(self.file and marks and f"digest:{self.file.digest}" not in marks)


class History:
    def __init__(self, session: Session, files: Sequence[MigrationFile]) -> None:
        self._session = session
        self._files = files
        self._records: dict[str, list[Row]] = {}
        for row in bookkeeping.records(session.cache, bookkeeping.MIGRATIONS):
            self._records.setdefault(row.text(Field.ENTITY), []).append(row)

    def standings(self, parts: Sequence[Part]) -> list[Standing]:
        """How each file stands in each of these parts that it is for."""
        return [
            Standing(file.name, part, file, self._record(file.name, part))
            for file in self._files
            for part in self._parts_for(file, parts)
        ]

    def overview(self) -> list[Standing]:
        """Of each file, in every project; or once, if the whole vault has had it."""
        projects = all_projects(self._session.cache)
        found = []
        for each in self.standings([Part(Extent.VAULT)]):
            if each.record or each.part.project or not (projects and each.file):
                found.append(each)
                continue
            for part in (*(Part(Extent.PROJECT, row) for row in projects), Part(Extent.UNSCOPED)):
                record = self._record(each.name, part)
                if record or (part.project and part.project.get(Field.STATUS) != "archived"):
                    found.append(replace(each, part=part, record=record))
        return found

    def missing(self) -> Iterator[Standing]:
        """The records of files that are gone, which a rename also causes."""
        for name in sorted(self._records.keys() - {file.name for file in self._files}):
            # A profile's files are in no folder of this project.
            for record in self._records[name] if "/" not in name else ():
                projects = map(self._session.cache.rows.get, record.members(Field.PROJECT))
                yield Standing(name, Part(_extent(record), next(projects, None)), None, record)

    def _parts_for(self, file: MigrationFile, parts: Sequence[Part]) -> Iterator[Part]:
        if not file.projects:
            yield from parts
        for name in dict.fromkeys(file.projects):
            try:
                project = project_scope_of(self._session.cache, name, include_archived=True).project
            except NotFound as error:
                if file.name in self._records:
                    continue  # it has been renamed or removed since
                raise NotFound(f"{file.name}: {error.message}", hint=error.hint) from None
            ids = [part.project.id for part in parts if part.project]
            if project and (project.id in ids or Part(Extent.VAULT) in parts):
                yield Part(Extent.PROJECT, project)

    def _record(self, name: str, part: Part) -> Row | None:
        for record in self._records.get(name, ()):
            extent, projects = _extent(record), record.members(Field.PROJECT)
            if extent is Extent.VAULT or (
                extent is part.extent and (not part.project or part.project.id in projects)
            ):
                return record
        return None

    def plan(self, draft: Draft, pending: Sequence[Standing]) -> None:
        """A row is left alone if any of its projects has had the file."""
        scope, choices = draft.project_scope, draft.choices
        planned: dict[str, set[str]] = {}
        for each in pending:
            assert each.file
            records = self._records.get(each.name, ())
            done = planned.setdefault(each.name, set())
            done |= {p for record in records for p in record.members(Field.PROJECT)}
            done |= {"" for record in records if _extent(record) is Extent.UNSCOPED}
            if each.part.extent is Extent.PROJECT:
                draft.project_scope = replace(scope, project=each.part.project)
            draft.choices = replace(choices, include_unscoped=each.part.extent is Extent.UNSCOPED)
            for request in each.file.requests:
                plan_request(draft, request, partial(_has_had_it, done))
            done.add(each.part.project.id if each.part.project else "")
            draft.project_scope, draft.choices = scope, choices


def _has_had_it(done: set[str], row: Row) -> bool:
    """`done` has projects' ids, and "" for the rows with no project."""
    projects = row.members(Field.PROJECT) or [row.id if row.collection == "projects" else ""]
    return not done.isdisjoint(projects)


def parts_of(scope: ProjectScope, *, include_unscoped: bool) -> list[Part]:
    if scope.project is None:
        return [Part(Extent.VAULT)]
    return [Part(Extent.PROJECT, scope.project), *[Part(Extent.UNSCOPED)] * include_unscoped]


def record_steps(draft: Draft, applied: Sequence[Standing]) -> list[Step]:
    """Refuses if the vault could not hold them, since the files would then run again and again."""
    source = draft.session.cache.state.binding().sources.get("memories")
    coming = draft.choices.new_columns.get("memories", ())
    steps = []
    for each in applied:
        assert each.file
        extent, name = each.part.extent, each.name
        key = hashlib.sha256(name.encode()).hexdigest()[:16]
        title = f"Migration {name}: {each.part.name}"
        cells = bookkeeping.cells(bookkeeping.MIGRATIONS, title) | {
            # With the project, this makes two machines' records of one run a single row.
            Field.TOPIC_KEY: f"operational/migration-{extent}-{key}",
            Field.PROJECT: [each.part.project.id] if each.part.project else [],
            Field.ENTITY: name,
            Field.KEYWORDS: f"extent:{extent} digest:{each.file.digest}",
            Field.SYNOPSIS: one_line(each.file.description, 200),
        }
        needed = (*bookkeeping.NEEDED, Field.ENTITY, Field.KEYWORDS, Field.PROJECT)
        if source and (lacks := [n for n in needed if not (source.can_write(n) or n in coming)]):
            raise InvalidInput(
                f"{source.title} cannot record a migration: Lore cannot write {', '.join(lacks)}.",
                hint="`lore doctor` says what is wrong with its columns.",
            )
        steps.append(Step(draft.session.store.new_id(), "memories", title, patched({}, cells)))
    return steps


def _extent(record: Row) -> Extent:
    """Not told from its project, whose link Notion hides while the project is in the trash."""
    marks = record.text(Field.KEYWORDS).split()
    return next((extent for extent in Extent if f"extent:{extent}" in marks), Extent.PROJECT)
