"""The projects that bulk work may change. They must be named, never taken from the directory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from lore_notion.cache.file import Cache
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.settings.sweeps import Sweeps
from lore_notion.vault.projects import require_project

NO_SCOPE = "set sweeps.projects or sweeps.allowUnscoped"


@dataclass(frozen=True, slots=True)
class ProjectScope:
    """The named projects' rows, plus rows with no project. With no project, the whole vault."""

    project: Row | None = None
    # Notion drops the links to a trashed or unshared project, so its rows only look unscoped.
    in_hidden_projects: frozenset[int] = frozenset()
    others: tuple[Row, ...] = ()  # sweeps may be given several projects
    with_unscoped: bool = True

    @property
    def projects(self) -> list[Row]:
        return [self.project, *self.others] if self.project else []

    def covers(self, row: Row) -> bool:
        projects = row.members(Field.PROJECT)
        unscoped = self.with_unscoped and not projects and row.key not in self.in_hidden_projects
        return not self.project or unscoped or any(p.id in projects for p in self.projects)

    def rows(self, cache: Cache, collection: str) -> Iterator[Row]:
        """The live rows that it covers, in constant memory, at a cost that follows their number."""
        if not self.project:
            return (row for row in cache.rows.each(collection) if row.live)
        ids = [project.id for project in self.projects]
        found = cache.rows.each_of_projects(collection, ids, unscoped=self.with_unscoped)
        return filter(self.covers, found)

    @property
    def name(self) -> str:
        return ", ".join(project.title for project in self.projects) or "the whole vault"

    def count_rows(self, rows: Iterable[Row]) -> dict[str, int]:
        """Count the rows with a project, those with none, and those shared by several projects."""
        counts = [len(row.members(Field.PROJECT)) for row in rows]
        return {
            "project": sum(count > 0 for count in counts),
            "unscoped": counts.count(0),
            "shared": sum(count > 1 for count in counts),
        }


def project_scope_of(cache: Cache, name: str | None, *, include_archived: bool) -> ProjectScope:
    if name is None:
        return ProjectScope()
    rows = require_project(cache, name, otherwise="`lore project list -a` lists them.").rows
    if len(rows) > 1:
        raise InvalidInput(
            f'{len(rows)} projects are called "{name}": {", ".join(row.id for row in rows)}.',
            hint="Rename or merge them in Notion first.",
        )
    if rows[0].get(Field.STATUS) == "archived" and not include_archived:
        raise InvalidInput(
            f'The project "{rows[0].title}" is archived.',
            hint="A migration can repair it with --include-archived.",
        )
    gone = (row for row in cache.rows.each("projects") if not row.live)
    links = (link for row in gone for link in cache.journal.hidden_links(row.id))
    return ProjectScope(rows[0], frozenset(key for key, _ in links))


def declared_project_scope(cache: Cache, sweeps: Sweeps) -> ProjectScope:
    """Where sweeps may write. `sweeps.projects` wins over `allowUnscoped`, as it is narrower."""
    if not (sweeps.projects or sweeps.allow_unscoped):
        raise InvalidInput("No scope is declared for sweeps.", hint=f"In .lore.yaml, {NO_SCOPE}.")
    each = [project_scope_of(cache, name, include_archived=False) for name in sweeps.projects]
    if not each:
        return ProjectScope()
    return replace(
        each[0],
        others=tuple(other.project for other in each[1:] if other.project),
    )
