"""The scope of bulk work. It is always said out loud: the working directory never supplies it."""

from collections.abc import Iterable
from dataclasses import dataclass

from lore_notion.cache.file import Cache
from lore_notion.model.errors import InvalidInput
from lore_notion.model.row import Row
from lore_notion.vault.projects import require_project


@dataclass(frozen=True, slots=True)
class Reach:
    """One project's rows and the rows with no project or, with no project, the whole vault."""

    project: Row | None = None

    def covers(self, row: Row) -> bool:
        projects = row.members("Project")
        return self.project is None or not projects or self.project.id in projects

    def tally(self, rows: Iterable[Row]) -> dict[str, int]:
        """How many are in a project, how many in none, and how many of the first in several."""
        counts = [len(row.members("Project")) for row in rows]
        return {
            "project": sum(count > 0 for count in counts),
            "unscoped": counts.count(0),
            "shared": sum(count > 1 for count in counts),
        }


def reach_of(cache: Cache, name: str | None, *, include_archived: bool) -> Reach:
    if name is None:
        return Reach()
    rows = require_project(cache, name, otherwise="`lore status projects -a` lists them.").rows
    if len(rows) > 1:
        raise InvalidInput(
            f'{len(rows)} projects are called "{name}": {", ".join(row.id for row in rows)}.',
            hint="Rename or merge them in Notion first.",
        )
    if rows[0].get("Status") == "archived" and not include_archived:
        raise InvalidInput(
            f'The project "{rows[0].title}" is archived.',
            hint="Add --include-archived to repair it.",
        )
    return Reach(rows[0])
