"""Cancels tasks that are long overdue, by the path that a person would take."""

from lore_notion.model import labels
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.upkeep.scope import Reach
from lore_notion.vault import tasks
from lore_notion.vault.session import Session

_OPENING = "Cancelled by task expiry sweep:"


def expire_tasks(session: Session, reach: Reach, overdue_days: int) -> list[Row]:
    cache, closed = session.cache, []
    wanted = Filter(["tasks"], labels=[labels.ACTIVE_TASK], review_by=session.today)
    session.begin_run("task-expiry", "Cancel overdue tasks")
    with session.writing():
        for task in filter(reach.covers, cache.listings.find(wanted)):
            late = tasks.overdue_days(task, session.today) or 0
            # A task with the note has been reopened since, and one not yet read may have it.
            spared = _OPENING in task.body or cache.pages.awaits_first_body(task.key)
            if late >= overdue_days and not spared and not cache.conflicts.of_row(task.key):
                reason = (
                    f"{_OPENING} Review By {task.text('Review By')[:10]} was {late} days overdue. "
                    "No operator extended or closed the task before the sweep."
                )
                closed.append(tasks.close(session, task, "cancelled", reason)[0])
    return closed
