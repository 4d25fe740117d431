"""Which scope has had which migration file. Each record is a row, so every machine knows."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from lore_notion.migrations.draft import Draft
from lore_notion.migrations.files import MigrationFile
from lore_notion.migrations.registry import plan_request
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.fields import Field
from lore_notion.model.labels import task_words
from lore_notion.model.plan import Step
from lore_notion.model.row import Row
from lore_notion.model.secrets import credentials_in
from lore_notion.model.text import one_line
from lore_notion.model.values import patched
from lore_notion.vault import bookkeeping
from lore_notion.vault.project_scope import ProjectScope, project_scope_of
from lore_notion.vault.projects import all_projects, require_project, surviving_project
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
        session, ids = self._session, [part.project.id for part in parts if part.project]
        found, missing = [], {}
        for name in dict.fromkeys(file.projects):
            try:
                found += project_scope_of(session.cache, name, include_archived=True).projects
            except NotFound as error:
                missing[name] = error
        self._explain_missing(file, found, missing)
        for project in found:
            if project.id in ids or Part(Extent.VAULT) in parts:
                yield Part(Extent.PROJECT, project)

    def _explain_missing(
        self, file: MigrationFile, found: list[Row], missing: dict[str, NotFound]
    ) -> None:
        """A project may have been renamed since it had the file, or not be created yet."""
        records, ids = self._records.get(file.name, ()), {project.id for project in found}
        if sum(ids.isdisjoint(record.members(Field.PROJECT)) for record in records) >= len(missing):
            return
        configured = {task_words(entry.name) for entry in self._session.settings.projects}
        for name, error in missing.items():
            if not (records or task_words(name) in configured):
                raise NotFound(f"{file.name}: {error.message}", hint=error.hint)
            self._session.warn(f"{file.name} waits for a project that it names. {error.message}")

    def _record(self, name: str, part: Part) -> Row | None:
        for record in self._records.get(name, ()):
            extent, projects = _extent(record), record.members(Field.PROJECT)
            if extent is Extent.VAULT or (
                extent is part.extent and (not part.project or part.project.id in projects)
            ):
                return record
        return None

    def plan(
        self, draft: Draft, pending: Sequence[Standing], begun: Mapping[str, set[str]]
    ) -> None:
        """A row is left alone if any of its projects has had the file, or it is in `begun`."""
        scope, choices, cache = draft.project_scope, draft.choices, self._session.cache
        planned: dict[str, set[str]] = {}
        for each in pending:
            assert each.file
            records = self._records.get(each.name, ())
            done = planned.setdefault(each.name, set())
            done |= {p for record in records for p in record.members(Field.PROJECT)}
            done |= {"" for record in records if _extent(record) is Extent.UNSCOPED}
            if project := each.part.project:
                draft.project_scope = project_scope_of(cache, project.title, include_archived=True)
                merged = require_project(cache, project.title).merged
                for other in (row for row in merged if row.id in done and row.id != project.id):
                    self._session.warn(
                        f"{other.title} had {each.name} before it was merged into {project.title}, "
                        "so its rows have it a second time."
                    )
            draft.choices = replace(choices, include_unscoped=each.part.extent is Extent.UNSCOPED)
            for request in each.file.requests:
                plan_request(draft, request, partial(_has_had_it, done, begun.get(each.name, ())))
            done.add(each.part.project.id if each.part.project else "")
            draft.project_scope, draft.choices = scope, choices


def _has_had_it(done: set[str], begun: Collection[str], row: Row) -> bool:
    """`done` has projects' ids, and "" for the rows with no project."""
    projects = row.members(Field.PROJECT) or [row.id if row.collection == "projects" else ""]
    return row.id in begun or not done.isdisjoint(projects)


def refuse_merged_projects(session: Session, pending: Sequence[Standing]) -> None:
    """Their rows have left. But a run that merges one can be tried again."""
    requests = ((each.part, r) for each in pending if each.file for r in each.file.requests)
    merging = {part.name for part, request in requests if "merge-into" in request.arguments}
    for each in (each for each in pending if each.part.name not in merging):
        project = each.part.project
        if project and (survivor := surviving_project(session.cache, project)).id != project.id:
            raise InvalidInput(
                f'{each.name} is pending for "{project.title}", which was merged into '
                f'"{survivor.title}".',
                hint="Name that project instead, in the file or with --project.",
            )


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
        about = "" if credentials_in(each.file.description) else each.file.description
        cells = bookkeeping.cells(bookkeeping.MIGRATIONS, title) | {
            # With the project, this makes two machines' records of one run a single row.
            Field.TOPIC_KEY: f"operational/migration-{extent}-{key}",
            Field.PROJECT: [each.part.project.id] if each.part.project else [],
            Field.ENTITY: name,
            Field.KEYWORDS: f"extent:{extent} digest:{each.file.digest}",
            Field.SYNOPSIS: one_line(about, 200),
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
