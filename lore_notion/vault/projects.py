"""Projects: by name, or by the working directory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from lore_notion.cache.file import Cache
from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.labels import task_words
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.values import Values
from lore_notion.settings.discovery import checkout_path
from lore_notion.vault.known_as import is_known_as, remember_name
from lore_notion.vault.session import Session

if TYPE_CHECKING:
    from lore_notion.settings.schema import Project as Entry

_MERGE_NOTE = re.compile(r"Merged into .* \(([0-9a-f-]{36})\) on \d{4}-\d\d-\d\d\.")


@dataclass(frozen=True, slots=True)
class Project:
    """A project to read or write. One that only .lore.yaml names has no rows yet."""

    name: str
    rows: Sequence[Row] = ()  # the one to keep first, then any duplicates not merged yet
    path: str = ""
    is_catch_all: bool = False  # chosen because no other entry covers the directory
    merged: Sequence[Row] = ()  # projects that were merged into it, and may still have rows
    named_as: str = ""  # by .lore.yaml

    @property
    def id(self) -> str | None:
        return self.rows[0].id if self.rows else None

    @property
    def ids(self) -> list[str]:
        return [row.id for row in (*self.rows, *self.merged)]

    @property
    def cells(self) -> dict[str, str]:
        """The cells for its row, when that is created."""
        return {
            Field.NAME: self.name,
            Field.PATH: self.path,
            Field.TYPE: "project",
            Field.STATUS: "active",
        }


def all_projects(cache: Cache) -> list[Row]:
    """Among duplicates, the row that a merge will keep comes first."""
    rows = cache.listings.find(Filter(["projects"]))
    return sorted(rows, key=lambda row: (row.base is None, row.created_at, row.id))


def require_project(
    cache: Cache, name: str, configured: "Sequence[Entry]" = (), *, otherwise: str = ""
) -> Project:
    """The name of a project that was merged into another leads to that one."""
    rows = all_projects(cache)
    if found := _named(rows, name):
        return _of_row(rows, found[0])
    for entry in configured:
        if task_words(entry.name) == task_words(name):
            return _of_entry(rows, entry)
    if found := [row for row in rows if is_known_as(row, name)]:
        return _of_row(rows, found[0])
    names = [*(row.title for row in rows), *(entry.name for entry in configured)]
    raise unknown(
        "project", name, names, otherwise=otherwise or "Name it under `projects` in .lore.yaml."
    )


def projects_named(cache: Cache, name: str) -> list[Row]:
    """The rows of that very name, merged or not."""
    return _named(all_projects(cache), name)


def merge_note(into: Row, day: str) -> str:
    """In the Description of an archived project, this says where its name and path lead."""
    return f"Merged into {one_line(into.title)} ({into.id}) on {day}."


def with_merge_note(project: Row, values: Values) -> Values:
    """A new Description keeps the note, and making the project active removes it."""
    held = project.text(Field.DESCRIPTION)
    if not (notes := [found[0] for found in _MERGE_NOTE.finditer(held)]):
        return values
    text = _MERGE_NOTE.sub("", values.get(Field.DESCRIPTION, held) or "").strip()
    stays = values.get(Field.STATUS, project.get(Field.STATUS)) == "archived"
    return values | {Field.DESCRIPTION: "\n".join([text, *notes[-1:] * stays]).strip() or None}


def surviving_project(cache: Cache, project: Row) -> Row:
    """The project itself, unless it was merged into another."""
    return _survivor({row.id: row for row in all_projects(cache)}, project)


def _survivor(by_id: dict[str, Row], project: Row) -> Row:
    passed = {project.id}
    while project.get(Field.STATUS) == "archived":
        ids = _MERGE_NOTE.findall(project.text(Field.DESCRIPTION))
        if not ids or ids[-1] in passed or ids[-1] not in by_id:
            break
        project = by_id[ids[-1]]
        passed.add(project.id)
    return project


def _of_row(rows: list[Row], row: Row) -> Project:
    by_id = {each.id: each for each in rows}
    found = _named(rows, _survivor(by_id, row).title)
    ids = {each.id for each in found}
    merged = [each for each in rows if each.id not in ids and _survivor(by_id, each).id in ids]
    return Project(found[0].title, found, merged=merged)


def project_in_view(session: Session, name: str | None) -> Project | None:
    """The one named, or else the working directory's. None is the whole vault."""
    settings = session.settings
    if name is not None:
        return require_project(session.cache, name, settings.projects)
    if not (settings.projects and settings.config_root):
        return None
    place = checkout_path(settings.cwd, settings.config_root)
    covering = [
        entry
        for entry in settings.projects
        if place and place.parts[: len(_parts(entry.path))] == _parts(entry.path)
    ]
    if not covering:
        return None
    entry = max(covering, key=lambda entry: len(_parts(entry.path)))
    project = _of_entry(all_projects(session.cache), entry)
    own_names = {task_words(row.title) for row in (*project.rows, *project.merged)}
    others = (other.name for other in settings.projects if other is not entry)
    siblings = [name for name in others if task_words(name) not in own_names]
    if _parts(entry.path) or not siblings:
        return project
    session.warn(
        f'This directory falls to the catch-all project "{project.name}". If the work is about '
        f"{', '.join(siblings)}, name that project."
    )
    return replace(project, is_catch_all=True)


def needed_project(session: Session, name: str | None) -> Project:
    if project := project_in_view(session, name):
        return project
    raise InvalidInput(
        "This needs a project, and the working directory is in none.",
        hint="Name one; `lore project list` shows them.",
    )


def projects_to_write(session: Session, name: str | None, names: Sequence[str] = ()) -> list[str]:
    """The ids of the projects to link. A project that is only in .lore.yaml is created."""
    wanted: list[str | None] = [*dict.fromkeys([*([] if name is None else [name]), *names])]
    ids = []
    for project in filter(None, (project_in_view(session, each) for each in wanted or [None])):
        if project.rows and project.rows[0].get(Field.STATUS) == "archived":
            session.warn(f'The project "{project.name}" is archived.')
        row = project.rows[0] if project.rows else session.writer.create("projects", project.cells)
        if project.named_as and session.cache.state.binding().has_column(
            "projects", Field.KNOWN_AS
        ):
            remember_name(session, row, project.named_as)
        ids.append(row.id)
    return list(dict.fromkeys(ids))


def project_names(session: Session, ids: Sequence[str]) -> list[str]:
    return [row.title for row in map(session.cache.rows.get, ids) if row]


def project_set(session: Session, ids: Sequence[str]) -> set[str]:
    """The projects' normalised names, so that links to duplicates of one project compare equal."""
    rows = ((row_id, session.cache.rows.get(row_id)) for row_id in ids)
    return {task_words(row.title) if row else row_id for row_id, row in rows}


def _of_entry(rows: list[Row], entry: "Entry") -> Project:
    """A row that a checkout has written to is found again, whatever it is called by now."""
    known = [row for row in rows if is_known_as(row, entry.name)]
    bound = [
        row
        for row in known
        if row.text(Field.PATH) and _parts(row.text(Field.PATH)) == _parts(entry.path)
    ]
    found = bound or _named(rows, entry.name) or known
    # Every repository has a `.`, so that path alone says nothing.
    if not found and _parts(entry.path):
        found = [row for row in rows if _parts(row.text(Field.PATH)) == _parts(entry.path)][:1]
    project = _of_row(rows, found[0]) if found else Project(entry.name)
    is_merged = bool(found) and found[0] not in project.rows  # an undo must lead the name back
    return replace(project, path=entry.path, named_as="" if is_merged else entry.name)


def _named(rows: list[Row], name: str) -> list[Row]:
    return [row for row in rows if task_words(row.title) == task_words(name)]


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.strip().replace("\\", "/").lstrip("/")).parts
