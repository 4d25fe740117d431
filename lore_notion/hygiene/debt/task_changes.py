"""Carries out a plan of debt tasks, as one run that can be undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lore_notion.hygiene.debt.markers import CLOSING_NOTE, REOPENING_NOTE
from lore_notion.hygiene.debt.tasks import RUN_KIND, TaskPlan
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.plan import Skip
from lore_notion.model.row import Row
from lore_notion.vault import tasks
from lore_notion.vault.session import Session


@dataclass(slots=True)
class TaskChanges:
    created: list[Row] = field(default_factory=list)
    reopened: list[Row] = field(default_factory=list)
    closed: list[Row] = field(default_factory=list)
    refused: list[Skip] = field(default_factory=list)
    run_id: str | None = None


def change_tasks(session: Session, plan: TaskPlan) -> TaskChanges:
    """A task that cannot be written does not stop the rest."""
    done, caller, reason = TaskChanges(), session.caller, session.reason
    run = session.begin_run(RUN_KIND, "Create and close tasks for debt")
    try:
        for values in plan.new:
            with _writing(session, done, "", values[Field.TITLE]):
                done.created.append(session.writer.create("tasks", values))
        for task in plan.to_reopen:
            with _writing(session, done, task.id, task.title):
                if _is_as_planned(session, task):
                    done.reopened.append(_reopen(session, task))
        for task in plan.to_close:
            with _writing(session, done, task.id, task.title):
                if _is_as_planned(session, task):
                    done.closed.append(tasks.close(session, task, "done", CLOSING_NOTE)[0])
    finally:
        session.caller, session.reason = caller, reason
    done.run_id = run.id if done.created or done.reopened or done.closed else None
    return done


@contextmanager
def _writing(session: Session, done: TaskChanges, row_id: str, title: str) -> Iterator[None]:
    try:
        with session.writing():
            yield
    except InvalidInput as error:
        done.refused.append(Skip(row_id, title, str(error)))


def _is_as_planned(session: Session, task: Row) -> bool:
    """A sync in another process may have brought somebody's edit since."""
    now = session.cache.rows.at(task.key)
    return now is not None and now.live and now.local == task.local


def _reopen(session: Session, task: Row) -> Row:
    tasks.update(session, task, {tasks.STATE: "open", Field.DONE_AT: None})
    return session.writer.append(task.id, f"## Reopened ({session.today})\n\n{REOPENING_NOTE}")
