"""Listing tasks: by due date, or those that look finished."""

from dataclasses import dataclass, replace
from typing import Literal, TypedDict

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.labels import CLOSED_STATES, task_words
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import PagingInput, ProjectInput
from lore_notion.ops.json_types import BriefJson, TaskJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.query import next_page_hint
from lore_notion.runtime.people import ME, user_ids
from lore_notion.runtime.session import VaultSession
from lore_notion.vault import tasks
from lore_notion.vault.projects import Project, project_in_view, project_names
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import visible


@dataclass(frozen=True, kw_only=True)
class ListTasksInput(ProjectInput, PagingInput):
    all_projects: bool = p.flag("The whole vault.")
    entity: str | None = p.text("Only tasks whose entity contains this.", cli="-e --entity")
    state: str | None = p.text("Default: all active.", choices=inputs.TASK_STATES, cli="-s --state")
    mine: bool = p.flag("Only tasks that are assigned to you.")
    assignee: str | None = p.text("Only this person's: a name in Notion, or a user id.")
    due_before: str | None = p.day("Due by then.")
    limit: int = inputs.limit(10)


class ListedTaskJson(TaskJson):
    projects: list[str]  # their names
    overdueDays: int | None
    stalenessDays: int


class TaskFilterJson(TypedDict):
    projectId: str | None
    allProjects: bool
    entity: str | None
    state: str | None
    dueBefore: str | None
    limit: int


class ListTasksResult(Result):
    total: int
    distinctTaskIds: int  # classic prints it; here it equals the total
    multiProjectTaskCount: int
    saturated: bool  # there is another page
    saturationReason: Literal["user-limit"] | None
    maxFetched: int  # classic prints it; here it equals the total
    overdue: list[ListedTaskJson]
    active: list[ListedTaskJson]  # all that are not overdue
    nextCursor: str | None
    filter: TaskFilterJson


@operation("task list", "tasks list", example={"state": "blocked"})
def list_tasks(session: VaultSession, given: ListTasksInput) -> Answer[ListTasksResult]:
    """List overdue and other tasks, earliest due first. The limit is for each section."""
    if given.all_projects and given.project_name is not None:
        raise InvalidInput("Give a project or all projects, not both.", hint="Leave one out.")
    project = None if given.all_projects else project_in_view(session, given.project_name)
    found = _matching_tasks(session, project, given)
    if people := user_ids(session.vault, [ME if given.mine else "", given.assignee or ""]):
        found = [task for task in found if set(people) <= set(task.members(Field.ASSIGNEE))]
    all_overdue: list[Row] = []
    all_others: list[Row] = []
    for task in found:
        (all_others if _overdue_days(session, task) is None else all_overdue).append(task)
    (overdue, others), cursor = _page_of_each([all_overdue, all_others], given)
    data: ListTasksResult = {
        "total": len(found),
        "distinctTaskIds": len(found),
        "multiProjectTaskCount": sum(len(task.members(Field.PROJECT)) > 1 for task in found),
        "saturated": cursor is not None,
        "saturationReason": "user-limit" if cursor else None,
        "maxFetched": len(found),
        "overdue": [_listed_task_json(session, task) for task in overdue],
        "active": [_listed_task_json(session, task) for task in others],
        "nextCursor": cursor,
        "filter": {
            "projectId": project.id if project else None,
            "allProjects": given.all_projects,
            "entity": given.entity,
            "state": given.state,
            "dueBefore": given.due_before,
            "limit": given.limit,
        },
    }

    def section(heading: str, rows: list[Row]) -> str:
        lines = (render_text.task_line(session, t, synopsis=given.include_synopsis) for t in rows)
        return render_text.section(heading, lines)

    text = render_text.joined(
        section("Overdue", overdue),
        section("Closed" if given.state in CLOSED_STATES else "Active", others),
    )
    return Answer(f"{count_of(len(found), 'task')}.{next_page_hint(cursor)}", data, text)


def _matching_tasks(session: Session, project: Project | None, given: ListTasksInput) -> list[Row]:
    wanted = tasks.active_tasks(session, project)
    if given.state:
        any_state = visible(session, project, "tasks")
        wanted = replace(any_state, any_of={Field.TASK_STATE: [given.state]})
    found = session.cache.listings.find(replace(wanted, review_by=given.due_before))
    entity = task_words(given.entity or "")
    matching = (task for task in found if entity in task_words(tasks.entity_of(task)))
    return sorted(matching, key=tasks.by_due_date)


def _page_of_each(
    sections: list[list[Row]], given: ListTasksInput
) -> tuple[list[list[Row]], str | None]:
    """A page of each of the two sections, and the cursor for the next pages if there are any.

    A cursor holds the sort key of the last task that was shown in each section.
    """
    decoded = inputs.decode_cursor(given.start_cursor, str, str, int, str, str, int)
    starts = [decoded[:3], decoded[3:]] if decoded else [("", "", 0), ("", "", 0)]
    pages, has_more = [], False
    ends: list[str | int] = []
    for rows, start in zip(sections, starts, strict=True):
        remaining = [task for task in rows if tasks.by_due_date(task) > start]
        page = remaining[: given.limit]
        pages.append(page)
        ends.extend(tasks.by_due_date(page[-1]) if page else start)
        has_more |= len(remaining) > len(page)
    return pages, inputs.encode_cursor(ends) if has_more else None


def _overdue_days(session: Session, task: Row) -> int | None:
    return None if tasks.is_closed(task) else tasks.overdue_days(task, session.local_day)


def _listed_task_json(session: Session, task: Row) -> ListedTaskJson:
    return {
        **render_json.task_json(task),
        "projects": project_names(session, task.members(Field.PROJECT)),
        "overdueDays": _overdue_days(session, task),
        "stalenessDays": render_json.staleness_days(task, session.today),
    }


@dataclass(frozen=True, kw_only=True)
class ReconcileInput(ProjectInput):
    min_score: float = p.number("The lowest score to list, from 0 to 1.", 0.5, between=(0, 1))
    limit: int = inputs.limit(25)


class LikelyClosureJson(BriefJson):
    score: float
    word: str  # the word in the evidence that says that the task is finished
    evidence: BriefJson


class ReconcileResult(Result):
    candidates: list[LikelyClosureJson]


@operation("task reconcile", "tasks reconcile", example={})
def reconcile(session: Session, given: ReconcileInput) -> Answer[ReconcileResult]:
    """Suggest tasks that newer memories say are finished. It closes nothing."""
    found = tasks.likely_closures(session, project_in_view(session, given.project_name))
    shown = [each for each in found if each.score >= given.min_score][: given.limit]
    listed: list[LikelyClosureJson] = [
        {
            **render_json.brief_json(each.task),
            "score": each.score,
            "word": each.word,
            "evidence": render_json.brief_json(each.evidence),
        }
        for each in shown
    ]
    text = "\n".join(
        f"{render_text.task_line(session, each.task, synopsis=False)}\n"
        f'  score {each.score}: {render_text.title_and_id(each.evidence)} says "{each.word}"'
        for each in shown
    )
    return Answer(f"{count_of(len(shown), 'task')} may be finished.", {"candidates": listed}, text)
