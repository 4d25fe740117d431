"""Cancels tasks that are long overdue, just as `lore tasks close` would."""

from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.vault import tasks
from lore_notion.vault.project_scope import ProjectScope
from lore_notion.vault.read_only import is_read_only
from lore_notion.vault.session import Session

_NOTE_PREFIX = "Cancelled by task expiry sweep:"


def expirable(session: Session, project_scope: ProjectScope, overdue_days: int) -> list[Row]:
    cache = session.cache
    wanted = Filter(["tasks"], labels=[labels.ACTIVE_TASK], review_by=session.local_day)
    return [
        task
        for task in filter(project_scope.covers, cache.listings.find(wanted))
        if (tasks.overdue_days(task, session.local_day) or 0) >= overdue_days
        # A task with the note has been reopened since, and one not yet read may have it.
        if _NOTE_PREFIX not in task.body and not cache.pages.awaits_first_body(task.key)
        if not (is_read_only(task) or cache.conflicts.of_row(task.key))
    ]


def expire_tasks(session: Session, project_scope: ProjectScope, overdue_days: int) -> list[Row]:
    session.begin_run("task-expiry", "Cancel overdue tasks")
    with session.writing():
        return [_cancel(session, task) for task in expirable(session, project_scope, overdue_days)]


def _cancel(session: Session, task: Row) -> Row:
    due, late = task.text(Field.REVIEW_BY)[:10], tasks.overdue_days(task, session.local_day)
    reason = (
        f"{_NOTE_PREFIX} Review By {due} was {late} days overdue. "
        "No operator extended or closed the task before the sweep."
    )
    return tasks.close(session, task, "cancelled", reason)[0]
