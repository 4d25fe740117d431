"""Plans a task for each item of debt. Its marker is a natural key, so duplicates merge."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from lore_notion.hygiene.debt.item import Item
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.keys import debt_marker
from lore_notion.model.plan import Plan, Step
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.values import Values, patched
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import active_tasks

_LONGEST_SUBJECT = 200


@dataclass(frozen=True, slots=True)
class DebtTasks:
    plan: Plan
    reused: list[Row]
    left: int  # items beyond the cap


def plan_tasks(session: Session, items: Iterable[Item], cap: int) -> DebtTasks:
    rows = session.cache.rows
    steps: list[Step] = []
    reused: list[Row] = []
    left = 0
    for item in items:
        subject = rows.get(item.entity_id)
        # No task is made about a debt task, or each scan would add more.
        if item.is_private or (subject and subject.collection == "tasks" and natural_key(subject)):
            continue
        values = _task(session, item)
        if held := [row for key in _keys(item) for row in rows.with_natural_key(key)]:
            reused.append(held[0])
        elif len(steps) < cap:
            steps.append(Step(session.store.new_id(), "tasks", values[Field.TITLE], values))
        else:
            left += 1
    return DebtTasks(Plan("debt", "Create tasks for debt", steps), reused, left)


def outdated_tasks(session: Session, items: Iterable[Item]) -> list[Row]:
    """The open debt tasks whose item is not in `items`, a scan of the whole vault."""
    current = {key for item in items for key in _keys(item)}
    tasks = session.cache.listings.find(active_tasks(session, None))
    return [
        task
        for task in tasks
        if (key := natural_key(task)) and key not in current
        if not key.endswith("out_of_context")  # which rows are another reader's depends on who asks
    ]


def _keys(item: Item) -> list[str]:
    """A pair is named lower id first, and that can change when its rows get their pages."""
    prefix, *ids = item.id.split("::")
    names = ("::".join([prefix, *order]) for order in (ids, ids[::-1]))
    tasks = (
        Row("", "tasks", {Field.TITLE: item.id, Field.KEYWORDS: debt_marker(n)}) for n in names
    )
    return [natural_key(task) or "" for task in tasks]


def _task(session: Session, item: Item) -> Values:
    """Its text is the same on any machine and day, so that duplicates merge with no conflict."""
    category = f"--category {item.category}"
    body = [
        item.action,
        f"For the details and the command: `lore debt scan {category}`",
        f"Debt ID: {item.id}",
    ]
    projects = [p for p in item.project_ids if (row := session.cache.rows.get(p)) and row.live]
    title = (
        re.sub(r"^[\d,]+ rows?", "Rows", item.title) if item.entity_type == "vault" else item.title
    )
    values = {
        Field.TITLE: f"[debt:{item.category}] {title}"[:_LONGEST_SUBJECT],
        Field.ENTITY: item.entity_id,
        Field.TASK_STATE: "open",
        Field.SOURCE: "manual",
        Field.AGENT: "lore debt",
        Field.TAGS: ["audit"],
        Field.KEYWORDS: f"{debt_marker(item.id)} debt-{item.category} {item.entity_id}",
        Field.PROJECT: projects,
        BODY: "\n\n".join(body),
    }
    return patched({}, values)
