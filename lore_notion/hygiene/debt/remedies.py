"""For a group of items, the one command that mends them, where one honestly can."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from lore_notion.hygiene.debt import causes, rows
from lore_notion.hygiene.debt.causes import DebtCause
from lore_notion.hygiene.debt.item import Item
from lore_notion.model.fields import Field
from lore_notion.model.labels import CLOSED_STATES, task_words
from lore_notion.model.row import Row
from lore_notion.vault.session import Session

Mends = Literal["all", "some", "none"]

# What a person must do for each item, where that takes judgement.
_ONE_BY_ONE = {
    causes.STALE_TASK: "Close or confirm each.",
    causes.NARRATION: "Rewrite each as what lasts, or remove it.",
    causes.DUPLICATE: "Read each pair, and give it a verdict.",
    causes.EVENT_OVER: "Archive each, unless it still matters.",
    causes.STALE_PIN: "Verify or unpin each.",
    causes.STALE_CITATION: "Verify, correct or archive each.",
    causes.DISPUTED_FACT: "Invalidate the ones that are wrong.",
    causes.SYNC_CONFLICT: "Resolve each.",
    causes.PARKED_ROW: "Fix or discard each.",
}
_NOT_RETIRED = [f"Status!={status}" for status in rows.RETIRED]
_ACTIVE_TASKS = ["collection=tasks", *(f"Task State!={state}" for state in CLOSED_STATES)]
_ALSO_EXPIRED = "It also changes expired rows that match."
_ALSO_RETIRED = "It also changes expired and retired rows that match."
_ALSO_CLOSED = "It also changes expired, retired and closed rows that match."


@dataclass(frozen=True, slots=True)
class Remedy:
    mends: Mends
    action: str
    command: str = ""  # it plans until --yes is added. Empty if it `mends` none


def is_mended_in_bulk(cause: DebtCause) -> bool:
    return cause not in _ONE_BY_ONE


def scope_flags(project: Row | None, projects: Sequence[Row]) -> list[str]:
    """The flags that keep a migration to one of `projects`, or to the rows that have none."""
    if project is None:
        return ["--allow-unscoped", "--where", "Project="]
    name = task_words(project.title)
    if not name or sum(task_words(other.title) == name for other in projects) > 1:
        return ["--allow-unscoped", "--where", f"Project={project.id}"]
    archived = ["--include-archived"] if project.get(Field.STATUS) == "archived" else []
    return ["--project", project.title, *archived]


def remedy_for(session: Session, items: Sequence[Item], scope: list[str] | None) -> Remedy:
    """`items` have one cause. `scope` is None if no migration can be kept to their project."""
    cause = items[0].cause
    if cause is causes.TOPIC_SPRAWL:
        return Remedy("all", "Merge their spellings.", items[0].command)
    if scope is None or not is_mended_in_bulk(cause):
        return Remedy("none", _ONE_BY_ONE.get(cause, "Mend each."))
    if cause is causes.ORPHAN_FACT:
        # Under --project, this migration would also take the facts that have no project.
        own = ["--where", f"Project={scope[1]}"] if scope[0] == "--project" else []
        action = "Give each a memory that names it. Those that no memory names are left to you."
        command = shlex.join(["lore", "migrate", "--backfill-fact-sources", *scope, *own])
        return Remedy("some", f"{action} {_ALSO_RETIRED}", command)
    action, conditions, change = _change(session, items)
    where = [word for condition in conditions for word in ("--where", condition)]
    return Remedy("all", action, shlex.join(["lore", "migrate", *where, "--set", change, *scope]))


def _change(session: Session, items: Sequence[Item]) -> tuple[str, list[str], str]:
    """The advice, the conditions that pick the rows, and the cell to set."""
    cause = items[0].cause
    soon = rows.in_days(session, rows.SHORT_DELAY_DAYS)
    later = rows.in_days(session, rows.LONG_DELAY_DAYS)
    due = f"Review By<{rows.in_days(session, 1)}"  # a date with a time of day is due all that day
    put_off = f"Review each, or put them all off until {later}, which confirms none of them."
    if cause is causes.OVERDUE_FACT:
        conditions = ["collection=facts", "Valid Until=", due]
        return f"{put_off} {_ALSO_RETIRED}", conditions, f"Review By={later}"
    if cause is causes.OVERDUE_DECISION:
        conditions = ["collection=decisions", "Status!=informational", *_NOT_RETIRED, due]
        return f"{put_off} {_ALSO_EXPIRED}", conditions, f"Review By={later}"
    if cause is causes.OVERDUE_TASK:
        action = f"Close those that are done, and move the rest to {soon}. {_ALSO_RETIRED}"
        return action, [*_ACTIVE_TASKS, due], f"Review By={soon}"
    if cause is causes.NO_EXPIRY:
        conditions = ["Kind=operational", "Expires At=", "Expires On=", *_NOT_RETIRED]
        return f"Let them expire on {soon}.", conditions, f"Expires At={soon}"
    assert cause is causes.OWNERLESS, cause.name
    # Tasks have no Status and the others no Task State, so a mix can be narrowed by neither.
    types = {item.entity_type for item in items}
    narrowed, also = [], _ALSO_CLOSED
    if "task" not in types:
        narrowed, also = _NOT_RETIRED, _ALSO_EXPIRED
    elif len(types) == 1:
        narrowed, also = _ACTIVE_TASKS, _ALSO_RETIRED
    conditions = ["Topic=", "Author=", "Agent=", *narrowed]
    return f"Give them an author. {also}", conditions, f"Author={rows.author_for(session)}"
