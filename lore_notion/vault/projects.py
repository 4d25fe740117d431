"""Projects: by name, or by the working directory."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from lore_notion.cache.file import Cache
from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.labels import task_words
from lore_notion.model.row import Row
from lore_notion.settings.discovery import checkout_path
from lore_notion.vault.session import Session

if TYPE_CHECKING:
    from lore_notion.settings.schema import Project as Entry


@dataclass(frozen=True, slots=True)
class Project:
    """A project to read or write. One that only .lore.yaml names has no rows yet."""

    name: str
    rows: Sequence[Row] = ()  # the one to keep first, then any duplicates not merged yet
    path: str = ""
    is_catch_all: bool = False  # chosen because no other entry covers the directory

    @property
    def id(self) -> str | None:
        return self.rows[0].id if self.rows else None

    @property
    def ids(self) -> list[str]:
        return [row.id for row in self.rows]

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
    rows = all_projects(cache)
    if found := _named(rows, name):
        return Project(found[0].title, found)
    for entry in configured:
        if task_words(entry.name) == task_words(name):
            return _of_entry(rows, entry)
    names = [*(row.title for row in rows), *(entry.name for entry in configured)]
    raise unknown(
        "project", name, names, otherwise=otherwise or "Name it under `projects` in .lore.yaml."
    )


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
    siblings = [other.name for other in settings.projects if other is not entry]
    if _parts(entry.path) or not siblings:
        return project
    session.warn(
        f'This directory falls to the catch-all project "{project.name}". If the work is about '
        f"{', '.join(siblings)}, name that project."
    )
    return Project(project.name, project.rows, project.path, is_catch_all=True)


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
        ids.append(project.id or session.writer.create("projects", project.cells).id)
    return list(dict.fromkeys(ids))


def project_names(session: Session, ids: Sequence[str]) -> list[str]:
    return [row.title for row in map(session.cache.rows.get, ids) if row]


def project_set(session: Session, ids: Sequence[str]) -> set[str]:
    """The projects' normalised names, so that links to duplicates of one project compare equal."""
    rows = ((row_id, session.cache.rows.get(row_id)) for row_id in ids)
    return {task_words(row.title) if row else row_id for row_id, row in rows}


def _of_entry(rows: list[Row], entry: "Entry") -> Project:
    found = _named(rows, entry.name)
    # It may have been renamed in Notion. Every repository has a `.`, so that path says nothing.
    if not found and _parts(entry.path):
        found = [row for row in rows if _parts(row.text(Field.PATH)) == _parts(entry.path)][:1]
    return Project(found[0].title if found else entry.name, found, entry.path)


def _named(rows: list[Row], name: str) -> list[Row]:
    return [row for row in rows if task_words(row.title) == task_words(name)]


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.strip().replace("\\", "/").lstrip("/")).parts
