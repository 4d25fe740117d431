"""The projects that bulk work may change. They must be named, never taken from the directory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from lore_notion.cache.file import Cache
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.settings.sweeps import Sweeps
from lore_notion.vault.projects import projects_named, require_project, surviving_project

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

    def rows(self, cache: Cache, *collections: str) -> Iterator[Row]:
        """The live rows that it covers, oldest first, at a cost that follows their number."""
        keys = cache.rows.oldest_first(self.keys(cache, *collections))
        return filter(self.covers, cache.rows.each_at(keys))

    def keys(self, cache: Cache, *collections: str) -> list[int]:
        rows, ids = cache.rows, [project.id for project in self.projects]
        keys_of = partial(rows.keys_of_projects, project_ids=ids, unscoped=self.with_unscoped)
        found = map(keys_of if ids else rows.live_keys, collections)
        return [key for keys in found for key in keys]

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


def project_scope_of(
    cache: Cache, name: str | None, *, include_archived: bool, include_merged: bool = False
) -> ProjectScope:
    """The name of a merged project does not lead on, or a script would change far more rows."""
    if name is None:
        return ProjectScope()
    rows = (
        projects_named(cache, name)
        or require_project(cache, name, otherwise="`lore project list -a` lists them.").rows
    )
    if len(rows) > 1:
        raise InvalidInput(
            f'{len(rows)} projects are called "{name}": {", ".join(row.id for row in rows)}.',
            hint="Rename or merge them in Notion first.",
        )
    survivor = surviving_project(cache, rows[0])
    if survivor.id != rows[0].id:
        if not (include_archived or include_merged):
            raise InvalidInput(
                f'The project "{rows[0].title}" was merged into "{survivor.title}".',
                hint="Name that one, or add --include-archived for the rows that were left.",
            )
    elif rows[0].get(Field.STATUS) == "archived" and not include_archived:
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
    listing = "`lore project list -a` lists them."
    names = (require_project(cache, name, otherwise=listing).name for name in sweeps.projects)
    each = [project_scope_of(cache, name, include_archived=False) for name in dict.fromkeys(names)]
    if not each:
        return ProjectScope()
    return replace(
        each[0],
        others=tuple(other.project for other in each[1:] if other.project),
    )
