"""Why a row that matches a search was left out of its results."""

from dataclasses import dataclass, field, replace

from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.vault.bookkeeping import is_bookkeeping
from lore_notion.vault.projects import Project
from lore_notion.vault.session import Session
from lore_notion.vault.succession import follow
from lore_notion.vault.tasks import active_tasks, is_closed
from lore_notion.vault.visibility import INACTIVE, is_for_reader

# For each reason: what such rows are called, and the flag and the MCP argument that show them.
REASONS = {
    "otherProjects": ("in other projects", "--all-projects", "allProjects"),
    **{status: (status, f"--status {status}", f"status {status}") for status in INACTIVE},
    "expired": ("expired", "--include-expired", "includeExpired"),
    "closedTasks": ("among closed tasks", "--kind task", "kind task"),
    "operational": ("operational", "--kind operational", "kind operational"),
}

_OTHERS_JUDGED = 30
_TASKS_JUDGED = 10


@dataclass(slots=True)
class LeftOut:
    tasks: list[Row] = field(default_factory=list)  # active ones, which are listed apart
    hidden: dict[str, int] = field(default_factory=dict)  # by reason
    superseded: list[tuple[Row, list[Row]]] = field(default_factory=list)  # with what replaces it


def worth_judging(session: Session, project: Project | None, keys: list[int]) -> list[int]:
    """The best active tasks, and the best of the rest."""
    tasks = set(session.cache.listings.keys(active_tasks(session, project), keys))
    others = [key for key in keys if key not in tasks]
    return [key for key in keys if key in tasks][:_TASKS_JUDGED] + others[:_OTHERS_JUDGED]


def sort_out(session: Session, rows: list[Row], project: Project | None, wanted: Filter) -> LeftOut:
    """Rows for other readers are not even counted, nor are those that the caller filtered out."""
    found = LeftOut()
    for row in rows:
        projects = row.members(Field.PROJECT)
        is_elsewhere = project and projects and set(project.ids).isdisjoint(projects)
        reason = _reason(session, row, wanted)
        if reason is None or (is_elsewhere and reason):
            continue
        if is_elsewhere or reason:
            reason = reason or "otherProjects"
            found.hidden[reason] = found.hidden.get(reason, 0) + 1
        elif row.collection == "tasks":
            found.tasks.append(row)
        if reason == "superseded":
            ends = (end for end in follow(session, row).ends if is_for_reader(session, end))
            found.superseded.append((row, [e for e in ends if e.get(Field.STATUS) not in INACTIVE]))
    return found


def _reason(session: Session, row: Row, wanted: Filter) -> str | None:
    """Empty if only its project, or its being a task, kept it out. None not to mention it."""
    if is_bookkeeping(row) or row.get(Field.SOURCE) in wanted.none_of.get(Field.SOURCE, ()):
        return None
    if wanted.any_of or wanted.review_by or not is_for_reader(session, row):
        asked_for = replace(wanted, project_ids=None, none_of={}, unexpired_on=None)
        if not session.cache.listings.keys(
            replace(asked_for, collections=[row.collection]), [row.key]
        ):
            return None
    if len(wanted.collections) == 1 and row.collection not in wanted.collections:
        return None
    if (status := row.text(Field.STATUS)) in wanted.none_of.get(Field.STATUS, ()):
        return status
    if "" < row.text(Field.EXPIRES_AT)[:10] < (wanted.unexpired_on or ""):
        return "expired"
    if row.collection == "tasks" and "tasks" not in wanted.collections:
        return "closedTasks" if is_closed(row) else ""
    return "operational" if row.kind in wanted.none_of.get(Field.KIND, ()) else ""
