"""Creating, reading, updating and closing tasks."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.labels import CLOSED_STATES
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.model.values import Values, same
from lore_notion.ops import inputs, render_json
from lore_notion.ops import params as p
from lore_notion.ops.inputs import (
    AN_ID,
    AuthorInput,
    MetadataInput,
    PlacementInput,
    Writes,
    passed_values,
)
from lore_notion.ops.json_types import RESULT_BASE, PlacementJson, TaskJson
from lore_notion.ops.memory_read import GetResult, read_in_full
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.render_text import title_and_id
from lore_notion.runtime.people import user_ids
from lore_notion.runtime.session import VaultSession
from lore_notion.vault import tasks
from lore_notion.vault.session import MEMORY_LIKE, Session

# The fields that `create` leaves as they are when it reuses a task, and each one's parameter.
_IGNORED_ON_REUSE = {
    BODY: "description",
    Field.TASK_STATE: "state",
    Field.BLOCKED_BY: "blockedBy",
    Field.REVIEW_BY: "dueDate",
    Field.ASSIGNEE: "assignees",
    Field.AFFECTS: "affectsIds",
    Field.TOPIC: "topicName",
    Field.TAGS: "tags",
    Field.KEYWORDS: "keywords",
    Field.SYNOPSIS: "synopsis",
}


@dataclass(frozen=True, kw_only=True)
class TaskFieldsInput(MetadataInput):
    description: str | None = p.text(
        "The body, in Markdown.", cli="-d --description", from_file=True
    )
    entity: str | None = p.text("What it is about. Default: the subject.", cli="-e --entity")
    state: str | None = p.text("Default: open.", choices=inputs.TASK_STATES, cli="-s --state")
    blocked_by: str | None = p.text("What blocks it. Needed if blocked.", clears=True)
    due_date: str | None = p.day("When it is due.", clears=True)
    assignees: list[str] | None = p.texts(
        "Who is to do it: names in Notion, user ids, or `me`.", cli="--assignee"
    )


def _assignee_values(session: VaultSession, given: TaskFieldsInput) -> Values:
    """It may ask Notion, so call it before writing."""
    if given.assignees is None:
        return {}
    binding = session.cache.state.binding()
    if not binding.has_column(binding.database_for("tasks"), Field.ASSIGNEE):
        raise InvalidInput("The vault has no Assignee column.", hint="`lore migrate` adds it.")
    return {Field.ASSIGNEE: user_ids(session.vault, given.assignees)}


def _task_values(
    session: Session, given: TaskFieldsInput, subject: str | None, task: Row | None
) -> Values:
    return inputs.metadata_values(session, given, task) | passed_values(
        {
            Field.TITLE: subject,
            BODY: given.description,
            Field.ENTITY: given.entity,
            Field.TASK_STATE: given.state,
            Field.BLOCKED_BY: given.blocked_by,
            Field.REVIEW_BY: given.due_date,
        }
    )


@dataclass(frozen=True, kw_only=True)
class CreateTaskInput(TaskFieldsInput, PlacementInput, AuthorInput):
    subject: str = p.text("What is to be done.", required=True, cli=p.POSITIONAL)
    affects_ids: list[str] | None = p.texts("Memories that it concerns.", cli="--affects")
    allow_pointer_subject: bool = p.flag("Allow a subject that is only a link or a number.")


class CreateTaskResult(Result, TaskJson, PlacementJson):
    url: str | None
    reused: bool
    ignoredOnReuse: list[str]  # the parameters that differ from the reused task


@operation(
    "task create", "tasks create", writes=True, example={"subject": "Rotate the signing keys"}
)
def create(session: VaultSession, given: CreateTaskInput) -> Answer[CreateTaskResult]:
    """Track work across sessions. An active task with the same subject is reused."""
    assigned = _assignee_values(session, given)
    with session.writing():
        values = _task_values(session, given, given.subject, None) | assigned
        values[Field.AFFECTS] = [
            session.require(reference, *MEMORY_LIKE).id for reference in given.affects_ids or ()
        ]
        placement = inputs.placement_values(session, given, values)
        values |= inputs.author_values(session, given) | placement
        task, reused = tasks.create(session, values, allow_pointer=given.allow_pointer_subject)
    ignored = [
        parameter
        for field, parameter in _IGNORED_ON_REUSE.items()
        if reused and values.get(field) and not same(values[field], task.get(field))
    ]
    if ignored:
        session.warn(f"Ignored on reuse: {', '.join(ignored)}. Update the task to change those.")
    data: CreateTaskResult = {
        **render_json.task_json(task),
        **render_json.placement_json(session, task),
        "url": render_json.url_of(task),
        "reused": reused,
        "ignoredOnReuse": ignored,
        **RESULT_BASE,
    }
    return Answer(f"{'Reused existing' if reused else 'Created'} task: {title_and_id(task)}", data)


@dataclass(frozen=True, kw_only=True)
class TaskIdInput:
    task_id: str = inputs.row_id("The task's id or link.")


@operation("task get", "tasks get", example={"taskId": AN_ID})
def get(session: Session, given: TaskIdInput) -> Answer[GetResult]:
    """Read a task, open or closed, with its description and closure note."""
    return read_in_full(session, session.require(given.task_id, "tasks", archived=True))


@dataclass(frozen=True, kw_only=True)
class UpdateTaskInput(TaskIdInput, TaskFieldsInput):
    subject: str | None = p.text("What is to be done.")


class UpdateTaskResult(Result, TaskJson):
    pass


@operation(
    "task update", "tasks update", writes=True, example={"taskId": AN_ID, "state": "in-progress"}
)
def update(session: VaultSession, given: UpdateTaskInput) -> Answer[UpdateTaskResult]:
    """Change only what is passed. An empty value clears the blocker, date or synopsis."""
    assigned = _assignee_values(session, given)
    with session.writing():
        task = session.require(given.task_id, "tasks")
        if not (patch := _task_values(session, given, given.subject, task) | assigned):
            raise inputs.nothing_to_change()
        task = tasks.update(session, task, patch)
    data: UpdateTaskResult = {**render_json.task_json(task), **RESULT_BASE}
    return Answer(f"Updated task: {title_and_id(task)}, {data['state']}", data)


@dataclass(frozen=True, kw_only=True)
class ClosureInput(Writes):
    state: str = p.text("Default: done.", "done", choices=CLOSED_STATES, cli="-s --state")
    reason: str | None = p.text("Added to the task as a closure note.", cli="-r --reason")


class ClosedTaskJson(TypedDict):
    id: str
    status: Literal["closed", "already-closed"]
    state: str
    doneAt: str | None
    closureNote: str | None  # None if this call added no note


def _close(session: Session, task: Row, given: ClosureInput) -> ClosedTaskJson:
    if given.reason is not None and not given.reason.strip():
        raise InvalidInput("The reason is blank.", hint="Give one, or leave it out.")
    closed, note_added = tasks.close(session, task, given.state, given.reason)
    return {
        "id": closed.id,
        "status": "already-closed" if tasks.is_closed(task) else "closed",
        "state": closed.text(Field.TASK_STATE),
        "doneAt": render_json.text_or_none(closed, Field.DONE_AT),
        "closureNote": given.reason if note_added else None,
    }


@dataclass(frozen=True, kw_only=True)
class CloseTaskInput(TaskIdInput, ClosureInput):
    pass


class CloseTaskResult(Result, ClosedTaskJson):
    partialFailure: bool  # classic prints it; always false here, as a write commits whole


@operation(
    "task close", "tasks close", writes=True, example={"taskId": AN_ID, "reason": "Shipped in 2.4"}
)
def close(session: Session, given: CloseTaskInput) -> Answer[CloseTaskResult]:
    """Close a task as soon as it is done or dropped."""
    with session.writing():
        task = session.require(given.task_id, "tasks")
        closed = _close(session, task, given)
    done = "Already closed" if tasks.is_closed(task) else "Closed"
    data: CloseTaskResult = {**closed, "partialFailure": False, **RESULT_BASE}
    return Answer(f"{done} task: {title_and_id(task)}, {closed['state']}", data)


@dataclass(frozen=True, kw_only=True)
class CloseManyInput(ClosureInput):
    ids: list[str] = p.texts(
        "The tasks' ids.", required=True, between=(1, 10_000), cli="--ids-from"
    )


class CloseErrorJson(TypedDict):
    id: str
    error: str


class FailedCloseJson(CloseErrorJson):
    status: Literal["failed"]


class CloseManyResult(Result):
    attempted: int
    closed: int
    noop: int  # already closed
    failed: list[CloseErrorJson]
    results: list[ClosedTaskJson | FailedCloseJson]


@operation("task close-many", "tasks close-many", writes=True, example={"ids": [AN_ID]})
def close_many(session: Session, given: CloseManyInput) -> Answer[CloseManyResult]:
    """Close several tasks. One that cannot be closed is reported, and does not stop the rest."""
    results: dict[str, ClosedTaskJson | FailedCloseJson] = {}
    with session.writing():
        for reference in given.ids:
            try:
                task = session.require(reference, "tasks")
            except InvalidInput as error:
                name = as_id(reference) or one_line(reference, 100)
                results[name] = {"id": name, "status": "failed", "error": str(error)}
            else:
                if task.id not in results:
                    results[task.id] = _close(session, task, given)
    statuses = [result["status"] for result in results.values()]
    closed, noop = statuses.count("closed"), statuses.count("already-closed")
    failed: list[CloseErrorJson] = [
        {"id": result["id"], "error": result["error"]}
        for result in results.values()
        if result["status"] == "failed"
    ]
    data: CloseManyResult = {
        "attempted": len(results),
        "closed": closed,
        "noop": noop,
        "failed": failed,
        "results": [*results.values()],
    }
    headline = f"Closed {count_of(closed, 'task')}; {noop} already closed; {len(failed)} failed."
    text = "\n".join(one_line(f"- {each['id']} failed: {each['error']}") for each in failed)
    return Answer(headline, data, text, failure=headline if failed else "")
