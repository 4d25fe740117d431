"""Plans one task for each group or single item of debt: which to create, reopen and close.

A task's marker is a natural key, so two machines' tasks for the same debt merge.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lore_notion.hygiene.debt import markers
from lore_notion.hygiene.debt.groups import MANY, Group, entries_of, group_id, places_of
from lore_notion.hygiene.debt.item import Item
from lore_notion.hygiene.debt.markers import DebtTask
from lore_notion.hygiene.debt.outdated import outdated_tasks
from lore_notion.hygiene.debt.rows import arose_at
from lore_notion.hygiene.debt.scan import Findings
from lore_notion.model.fields import Field
from lore_notion.model.keys import debt_marker
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.values import Values, patched
from lore_notion.store.undo import undone_runs
from lore_notion.vault import tasks
from lore_notion.vault.project_scope import ProjectScope
from lore_notion.vault.read_only import is_read_only
from lore_notion.vault.session import Session

RUN_KIND = "debt"
_LONGEST_SUBJECT = 200


@dataclass(slots=True)
class TaskPlan:
    new: list[Values] = field(default_factory=list)
    to_reopen: list[Row] = field(default_factory=list)
    to_close: list[Row] = field(default_factory=list)
    reused: list[Row] = field(default_factory=list)
    outdated: list[Row] = field(default_factory=list)  # with those that Lore may not close
    left: int = 0  # groups and single items beyond the cap


def plan_tasks(
    session: Session, found: Findings, scope: ProjectScope, least_score: float, cap: int
) -> TaskPlan:
    """`scope` is where tasks may be written. The cap counts new and reopened tasks."""
    held = markers.debt_tasks(session)
    planner = _Planner(session, held, scope, cap)
    # No task is made about a debt task, or each scan would add more.
    own = {task.row.id for each in held.values() for task in each}
    items = (
        item
        for item in found.items
        if not item.is_private and item.entity_id not in own and _covers(session, scope, item)
    )
    for entry in entries_of(session, items, found.project, [row.id for row in scope.projects]):
        if isinstance(entry, Group):
            planner.add_group(entry, [item for item in entry.members if item.score >= least_score])
        elif entry.score >= least_score and planner.lacks_task(entry):
            planner.add_item(entry)
    for task in outdated_tasks(session, found, held):
        planner.add_outdated(task)
    return planner.finished()


def _covers(session: Session, scope: ProjectScope, item: Item) -> bool:
    if not scope.project:
        return True
    if item.project_ids:
        return any(project.id in item.project_ids for project in scope.projects)
    row = session.cache.rows.get(item.entity_id)
    return row is not None and scope.covers(row)


class _Planner:
    def __init__(
        self, session: Session, held: Mapping[str, list[DebtTask]], scope: ProjectScope, cap: int
    ) -> None:
        self._session = session
        self._held = held
        self._scope = scope
        self._cap = cap
        self._plan = TaskPlan()
        self._reused: dict[int, Row] = {}

    def finished(self) -> TaskPlan:
        self._plan.reused = [*self._reused.values()]
        return self._plan

    def lacks_task(self, item: Item) -> bool:
        """If it has one, its own or its group's, that task is noted as reused."""
        task = next(self._tasks_for(item), None)
        if task:
            self._reused[task.row.key] = task.row
        return task is None

    def _tasks_for(self, item: Item) -> Iterator[DebtTask]:
        yield from (task for task in self._held.get(item.id, ()) if not self._may_reopen(task))
        for place in places_of(item):
            for task in self._held.get(group_id(item.cause, place), ()):
                # A person who closes a group's task speaks for the items that it had by then.
                if task.is_open or (
                    not self._may_reopen(task)
                    and (task.may_reopen or arose_at(item, self._session) <= task.row.edited_at)
                ):
                    yield task

    def add_item(self, item: Item) -> None:
        title = item.title
        if item.entity_type == "vault":
            title = re.sub(r"^[\d,]+ rows?", "Rows", title)
        details = f"`lore debt scan --category {item.category}`"
        body = [item.action, f"For the details and the command: {details}"]
        self._add(item.id, lambda: _task(self._session, item, item.id, title, body))

    def add_group(self, group: Group, urgent: Sequence[Item]) -> None:
        lacking = [item for item in urgent if self.lacks_task(item)]
        earlier = self._held.get(group.item.id, [])
        if len(lacking) < MANY and earlier and not any(map(self._may_reopen, earlier)):
            for item in lacking:  # the few that came after a person closed the group's task
                self.add_item(item)
        elif lacking:
            number = 1 + max((task.number for task in earlier), default=0)
            name = markers.group_task_id(group.item.id, number)
            body = [f"For the rows and the command: `lore debt scan --group {group.item.id}`"]
            self._add(
                group.item.id, lambda: _task(self._session, group.item, name, group.subject, body)
            )

    def _add(self, debt_id: str, values: Callable[[], Values]) -> None:
        plan = self._plan
        if len(plan.new) + len(plan.to_reopen) >= self._cap:
            plan.left += 1
        elif closed := [task for task in self._held.get(debt_id, ()) if self._may_reopen(task)]:
            plan.to_reopen.append(closed[-1].row)
        else:
            plan.new.append(values())

    def add_outdated(self, task: DebtTask) -> None:
        self._plan.outdated.append(task.row)
        if not task.was_closed_by_lore and self._may_change(task.row):
            self._plan.to_close.append(task.row)

    def _may_reopen(self, task: DebtTask) -> bool:
        return task.may_reopen and self._may_change(task.row)

    def _may_change(self, task: Row) -> bool:
        cache = self._session.cache
        page = cache.pages.get(task.key)
        # Text that has not been read yet may say that a person reopened it.
        if page and page.body_due > BodyDue.SAME_MINUTE:
            return False
        if not self._scope.covers(task) or is_read_only(task) or cache.conflicts.of_row(task.key):
            return False
        # An undo takes the note away too, so only the journal knows that a person objected.
        changes = [c for c in cache.journal.of_row(task.key) if tasks.STATE in c.after]
        return len(changes) < 2 or changes[-2].cause.run_id not in self._undone

    @cached_property
    def _undone(self) -> set[str]:
        ours = {run.id for run in self._session.cache.runs.all() if run.kind == RUN_KIND}
        return ours & undone_runs(self._session.store)


def _task(session: Session, item: Item, debt_id: str, title: str, body: list[str]) -> Values:
    """Its text is the same on any machine and day, so that duplicates merge with no conflict."""
    projects = [p for p in item.project_ids if (row := session.cache.rows.get(p)) and row.live]
    values = {
        Field.TITLE: f"[debt:{item.category}] {title}"[:_LONGEST_SUBJECT],
        Field.ENTITY: item.entity_id,
        Field.TASK_STATE: "open",
        Field.SOURCE: "manual",
        Field.AGENT: "lore debt",
        Field.TAGS: ["audit"],
        Field.KEYWORDS: f"{debt_marker(debt_id)} debt-{item.category} {item.entity_id}",
        Field.PROJECT: projects,
        BODY: "\n\n".join([*body, f"Debt ID: {debt_id}"]),
    }
    return patched({}, values)
