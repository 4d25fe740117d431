"""Tasks."""

from dataclasses import dataclass, replace
from typing import Any

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.labels import CLOSED_STATES, task_words
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.model.values import Values, same
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import (
    AN_ID,
    Attributed,
    Described,
    InProject,
    Paged,
    Placed,
    Writes,
    cells,
)
from lore_notion.ops.memory_read import whole
from lore_notion.ops.operation import Answer, operation
from lore_notion.ops.query import more
from lore_notion.vault import tasks
from lore_notion.vault.projects import project_in_view, project_names
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.tasks import STATE
from lore_notion.vault.visibility import visible

_PARAMETERS = {
    "body": "description",
    STATE: "state",
    Field.BLOCKED_BY: "blockedBy",
    Field.REVIEW_BY: "dueDate",
    Field.AFFECTS: "affectsIds",
    Field.TOPIC: "topicName",
    Field.TAGS: "tags",
    Field.KEYWORDS: "keywords",
    Field.SYNOPSIS: "synopsis",
}


@dataclass(frozen=True, kw_only=True)
class Fields(Described):
    description: str | None = p.text(
        "The body, in Markdown.", cli="-d --description", from_file=True
    )
    entity: str | None = p.text("What it is about. Default: the subject.", cli="-e --entity")
    state: str | None = p.text("Default: open.", choices=inputs.TASK_STATES, cli="-s --state")
    blocked_by: str | None = p.text("Needed for the state blocked.", clears=True)
    due_date: str | None = p.day("When it is due.", clears=True)


def _values(session: Session, given: Fields, subject: str | None, task: Row | None) -> Values:
    return inputs.described(session, given, task) | cells(
        Title=subject,
        body=given.description,
        Entity=given.entity,
        Task_State=given.state,
        Blocked_By=given.blocked_by,
        Review_By=given.due_date,
    )


@dataclass(frozen=True, kw_only=True)
class Create(Fields, Placed, Attributed):
    subject: str = p.text("What is to be done.", required=True, cli=p.POSITIONAL)
    affects_ids: list[str] | None = p.texts("Memories that it concerns.", cli="--affects")
    allow_pointer_subject: bool = p.flag("Allow a subject that is only a link or a number.")


@operation(
    "task create", "tasks create", writes=True, example={"subject": "Rotate the signing keys"}
)
def create(session: Session, given: Create) -> Answer[Any]:
    """Track work across sessions. An active task with the same subject is reused."""
    with session.writing():
        values = _values(session, given, given.subject, None)
        values[Field.AFFECTS] = [
            session.require(i, *MEMORY_LIKE).id for i in given.affects_ids or ()
        ]
        values |= inputs.attributed(session, given) | inputs.placed(session, given, values)
        task, reused = tasks.create(session, values, allow_pointer=given.allow_pointer_subject)
    ignored = [
        parameter
        for name, parameter in _PARAMETERS.items()
        if reused and values.get(name) and not same(values[name], task.get(name))
    ]
    if ignored:
        session.warn(f"Ignored on reuse: {', '.join(ignored)}. Update the task to change those.")
    data = render_json.task_json(task) | render_json.place_json(session, task)
    data |= {"url": render_json.url_of(task), "reused": reused, "ignoredOnReuse": ignored}
    return Answer(
        f"{'Reused existing' if reused else 'Created'} task: {render_text.named(task)}", data
    )


@dataclass(frozen=True, kw_only=True)
class Get:
    task_id: str = inputs.row_id("The task's id or link.")


@operation("task get", "tasks get", mcp=False, example={"taskId": AN_ID})
def get(session: Session, given: Get) -> Answer[Any]:
    """Read a task, open or closed, with its description and closure note."""
    return whole(session, session.require(given.task_id, "tasks", archived=True))


@dataclass(frozen=True, kw_only=True)
class Update(Fields):
    task_id: str = inputs.row_id("The task's id or link.")
    subject: str | None = p.text("What is to be done.")


@operation(
    "task update", "tasks update", writes=True, example={"taskId": AN_ID, "state": "in-progress"}
)
def update(session: Session, given: Update) -> Answer[Any]:
    """Change only what is passed. An empty value clears the blocker, date or synopsis."""
    with session.writing():
        task = session.require(given.task_id, "tasks")
        if not (patch := _values(session, given, given.subject, task)):
            raise InvalidInput("There is nothing to change.", hint="Pass at least one field.")
        task = tasks.update(session, task, patch)
    return Answer(
        f"Updated task: {render_text.named(task)}, {task.get(STATE)}", render_json.task_json(task)
    )


@dataclass(frozen=True, kw_only=True)
class Closing(Writes):
    state: str = p.text("Default: done.", "done", choices=CLOSED_STATES, cli="-s --state")
    reason: str | None = p.text("Added as a closure note.", cli="-r --reason")


@dataclass(frozen=True, kw_only=True)
class Close(Closing):
    task_id: str = inputs.row_id("The task's id or link.")


def _close(session: Session, task: Row, given: Closing) -> render_json.Json:
    if given.reason is not None and not given.reason.strip():
        raise InvalidInput("The reason is blank.", hint="Give one, or leave it out.")
    closed, noted = tasks.close(session, task, given.state, given.reason)
    return {
        "id": closed.id,
        "status": "already-closed" if tasks.is_closed(task) else "closed",
        "state": closed.get(STATE),
        "doneAt": closed.get(Field.DONE_AT),
        "closureNote": given.reason if noted else None,
    }


@operation(
    "task close", "tasks close", writes=True, example={"taskId": AN_ID, "reason": "Shipped in 2.4"}
)
def close(session: Session, given: Close) -> Answer[Any]:
    """Close a task as soon as it is done or dropped."""
    with session.writing():
        task = session.require(given.task_id, "tasks")
        result = _close(session, task, given)
    said = "Already closed" if tasks.is_closed(task) else "Closed"
    return Answer(
        f"{said} task: {render_text.named(task)}, {result['state']}",
        result | {"partialFailure": False},
    )


@dataclass(frozen=True, kw_only=True)
class CloseMany(Closing):
    ids: list[str] = p.texts(
        "The tasks' ids.", required=True, between=(1, 10_000), cli="--ids-from"
    )


@operation("task close-many", "tasks close-many", writes=True, example={"ids": [AN_ID]})
def close_many(session: Session, given: CloseMany) -> Answer[Any]:
    """Close several tasks. One that cannot be closed is reported, and does not stop the rest."""
    results: dict[str, render_json.Json] = {}
    with session.writing():
        for reference in given.ids:
            try:
                task = session.require(reference, "tasks")
            except InvalidInput as error:
                name = as_id(reference) or one_line(reference, 100)
                results[name] = {"id": name, "status": "failed", "error": str(error)}
            else:
                results[task.id] = results.get(task.id) or _close(session, task, given)
    statuses = [result["status"] for result in results.values()]
    failed = [{"id": r["id"], "error": r["error"]} for r in results.values() if "error" in r]
    closed, noop = statuses.count("closed"), statuses.count("already-closed")
    data = {"attempted": len(results), "closed": closed, "noop": noop, "failed": failed}
    headline = f"Closed {count_of(closed, 'task')}; {noop} already closed; {len(failed)} failed."
    text = "\n".join(one_line(f"- {each['id']} failed: {each['error']}") for each in failed)
    data |= {"results": [*results.values()]}
    return Answer(headline, data, text, failure=headline if failed else "")


@dataclass(frozen=True, kw_only=True)
class Listing(InProject, Paged):
    all_projects: bool = p.flag("The whole vault.")
    entity: str | None = p.text("Part of the entity.", cli="-e --entity")
    state: str | None = p.text("Default: all active.", choices=inputs.TASK_STATES, cli="-s --state")
    due_before: str | None = p.day("Due by then.")
    limit: int = inputs.limit(10)


@operation("task list", "tasks list", example={"state": "blocked"})
def list_tasks(session: Session, given: Listing) -> Answer[Any]:
    """List overdue and other tasks, earliest due first. The limit is for each section."""
    if given.all_projects and given.project_name is not None:
        raise InvalidInput("Give a project or all projects, not both.", hint="Leave one out.")
    project = None if given.all_projects else project_in_view(session, given.project_name)
    wanted = tasks.active_tasks(session, project)
    if given.state:
        wanted = replace(visible(session, project, "tasks"), any_of={STATE: [given.state]})
    found = session.cache.listings.find(replace(wanted, review_by=given.due_before))
    part = task_words(given.entity or "")
    found = sorted(
        (t for t in found if part in task_words(tasks.entity_of(t))), key=tasks.by_due_date
    )
    late = {
        t.key
        for t in found
        if not tasks.is_closed(t) and tasks.urgency(t, session.today) == "overdue"
    }
    sections = [[t for t in found if t.key in late], [t for t in found if t.key not in late]]
    places = inputs.place_in(given.start_cursor, *(str, str, int) * 2) or ("", "", 0) * 2
    starts = [places[:3], places[3:]]
    waiting = [
        [t for t in rows if tasks.by_due_date(t) > at]
        for rows, at in zip(sections, starts, strict=True)
    ]
    overdue, active = shown = [rows[: given.limit] for rows in waiting]
    ends = [
        tasks.by_due_date(rows[-1]) if rows else at for rows, at in zip(shown, starts, strict=True)
    ]
    cursor = inputs.cursor_for([*ends[0], *ends[1]]) if shown != waiting else None
    data = {
        "total": len(found),
        "distinctTaskIds": len(found),
        "multiProjectTaskCount": sum(len(task.members(Field.PROJECT)) > 1 for task in found),
        "saturated": cursor is not None,
        "saturationReason": cursor and "user-limit",
        "maxFetched": len(found),
        "overdue": [_listed(session, task) for task in overdue],
        "active": [_listed(session, task) for task in active],
        "nextCursor": cursor,
        "filter": {
            "projectId": project and project.id,
            "allProjects": given.all_projects,
            "entity": given.entity,
            "state": given.state,
            "dueBefore": given.due_before,
            "limit": given.limit,
        },
    }
    headings = ("Overdue", "Closed" if given.state in CLOSED_STATES else "Active")
    text = render_text.joined(
        *(
            render_text.section(
                name,
                (render_text.task_line(session, t, synopsis=given.include_synopsis) for t in rows),
            )
            for name, rows in zip(headings, shown, strict=True)
        )
    )
    return Answer(f"{count_of(len(found), 'task')}.{more(cursor)}", data, text)


def _listed(session: Session, task: Row) -> render_json.Json:
    return render_json.task_json(task) | {
        "projects": project_names(session, task.members(Field.PROJECT)),
        "overdueDays": None if tasks.is_closed(task) else tasks.overdue_days(task, session.today),
        "stalenessDays": render_json.staleness_days(task, session.today),
    }


@dataclass(frozen=True, kw_only=True)
class Reconcile(InProject):
    min_score: float = p.number("From 0 to 1.", 0.5, between=(0, 1))
    limit: int = inputs.limit(25)


@operation("task reconcile", "tasks reconcile", example={})
def reconcile(session: Session, given: Reconcile) -> Answer[Any]:
    """Suggest tasks that newer memories say are finished. It closes nothing."""
    found = tasks.likely_closures(session, project_in_view(session, given.project_name))
    shown = [each for each in found if each.score >= given.min_score][: given.limit]
    listed = [
        render_json.brief_json(each.task)
        | {
            "score": each.score,
            "word": each.word,
            "evidence": render_json.brief_json(each.evidence),
        }
        for each in shown
    ]
    text = "\n".join(
        f"{render_text.task_line(session, each.task, synopsis=False)}\n"
        f'  score {each.score}: {render_text.named(each.evidence)} says "{each.word}"'
        for each in shown
    )
    return Answer(f"{count_of(len(shown), 'task')} may be finished.", {"candidates": listed}, text)
