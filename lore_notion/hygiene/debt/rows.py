"""Debt that can be found by looking at a single row."""

import re
from collections.abc import Iterator

from lore_notion.document.display import displayed
from lore_notion.hygiene.debt.github import PullRequests
from lore_notion.hygiene.debt.item import (
    Item,
    fact_points,
    governance_points,
    item_for,
    lateness_points,
    visibility_points,
)
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.row import Row
from lore_notion.model.time import DAY_S, utc_date
from lore_notion.vault import tasks
from lore_notion.vault.facts import holds
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import days_since, overdue_days

_OVERDUE = "overdue_governance"
_RETIRED = ("rejected", "superseded", "deprecated")
_UNVERIFIED_DAYS = 90
_STEP_PHRASES = re.compile(
    r"\b(?:first(?:ly)?|then|next|later|finally|afterwards|after that),? (?:we|i|the agent)\b"
    r"|\b(?:we|i) (?:then )?"
    r"(?:checked|edited|ran|opened|looked|tried|started|read|reviewed|discussed)\b",
    re.IGNORECASE,
)
_LASTING_WORDS = re.compile(
    r"\b(?:decided|decision|must|never|always|because|constraint|gotcha|requires?|instead)\b",
    re.IGNORECASE,
)


def _in_days(session: Session, days: int) -> str:
    return utc_date(session.now + days * DAY_S)


def of_fact(session: Session, fact: Row) -> Iterator[Item]:
    if not holds(fact):
        return
    if not fact.members(Field.SOURCE):
        action = "Try `lore migrate --backfill-fact-sources --project NAME`, or invalidate it."
        advice = ("It has no source.", action, "fact", "invalidate", fact.id)
        yield item_for(fact, "orphan_fact", "orphan_fact", 55 + 12 + fact_points(fact), *advice)
    if (late := overdue_days(fact, session.today)) is not None:
        score = 35 + 12 + fact_points(fact) + lateness_points(late)
        command = ("fact", "extend", fact.id, "--review-by", _in_days(session, 90))
        yield item_for(
            fact,
            "overdue_fact",
            _OVERDUE,
            score,
            _late(late),
            "Confirm it, or invalidate it.",
            *command,
        )


def of_memory(session: Session, row: Row, pull_requests: PullRequests | None) -> Iterator[Item]:
    """For memories, tasks and decisions. With no `pull_requests`, expiry is not looked at."""
    closed = row.collection == "tasks" and tasks.is_closed(row)
    if closed or row.get(Field.STATUS) in _RETIRED:
        return
    visibility = visibility_points(row, session.today)
    yield from _overdue(session, row, visibility)
    yield from _narration(row, visibility)
    if row.kind == "operational" and pull_requests:
        yield from _expiry(session, row, visibility, pull_requests)
    if not any(row.get(name) for name in (Field.TOPIC, Field.AUTHOR, Field.AGENT)):
        command = ("memory", "update", row.id, "--author", session.caller.user or "NAME")
        advice = ("It has no topic, author or agent.", "Give it one of them.", *command)
        yield item_for(
            row, "ownerless", "ownerless", 15 + visibility + governance_points(row), *advice
        )
    yield from _stale_pin(session, row, visibility)


def _stale_pin(session: Session, row: Row, visibility: int) -> Iterator[Item]:
    days = (
        days_since(row.text(Field.VERIFIED_AT) or row.created_at, session.today)
        if row.get(Field.PINNED)
        else 0
    )
    if days >= _UNVERIFIED_DAYS:
        advice = (
            f"The pin was last verified {days} days ago.",
            "Verify it, or unpin it.",
            "memory",
            "verify",
            row.id,
        )
        yield item_for(
            row,
            "stale_pin",
            "stale_pin",
            30 + visibility + min(20, (days - _UNVERIFIED_DAYS) / 9),
            *advice,
        )


def _late(days: int) -> str:
    return f"Its review is {days} days overdue." if days else "Its review is due today."


def _overdue(session: Session, row: Row, visibility: int) -> Iterator[Item]:
    late = overdue_days(row, session.today)
    score = 35 + visibility + governance_points(row) + lateness_points(late or 0)
    if (
        row.collection == "decisions"
        and late is not None
        and row.get(Field.STATUS) in ("accepted", "proposed")
    ):
        advice = (_late(late), "Confirm it, or supersede it.", "decision", "review", row.id)
        yield item_for(row, "overdue_decision", _OVERDUE, score, *advice)
    elif row.collection == "tasks" and late is not None:
        command = ("tasks", "update", row.id, "--due-date", _in_days(session, 14))
        yield item_for(
            row,
            "overdue_task",
            _OVERDUE,
            score,
            _late(late),
            "Close it, or move its date.",
            *command,
        )
    elif (
        row.collection == "tasks"
        and (idle := days_since(row.edited_at, session.today)) >= tasks.STALE_DAYS
    ):
        advice = (
            f"Nobody has edited it for {idle} days.",
            "Close it, or confirm it.",
            "memory",
            "verify",
            row.id,
        )
        yield item_for(
            row, "stale_task", _OVERDUE, 24.5 + 5 + min(15, (idle - tasks.STALE_DAYS) / 4), *advice
        )


def is_activity_log(text: str, least: int = 2) -> bool:
    """Whether the text is a log of what was done (`least` steps or more), not lasting knowledge."""
    steps = len(_STEP_PHRASES.findall(text))
    return steps >= least and steps > len(_LASTING_WORDS.findall(text))


def _narration(row: Row, visibility: int) -> Iterator[Item]:
    for is_body, text in (
        (True, displayed(row.body) if row.get(Field.SOURCE) == "digest" else ""),
        (False, row.text(Field.SYNOPSIS)),
    ):
        if is_activity_log(text):
            steps, lasting = len(_STEP_PHRASES.findall(text)), len(_LASTING_WORDS.findall(text))
            command = ("archive", row.id) if is_body else ("update", row.id, "--synopsis", "")
            reason = f"Its {'text' if is_body else 'synopsis'} narrates what was done."
            advice = (reason, "Rewrite it as what lasts, or remove it.", "memory", *command)
            score = 30 + visibility + min(25, 3 * steps) - min(10, lasting)
            yield item_for(row, "summary_quality", "summary_quality", score, *advice)
            return


def _expiry(
    session: Session, row: Row, visibility: int, pull_requests: PullRequests
) -> Iterator[Item]:
    marker, name = row.text(Field.EXPIRES_ON).strip(), "operational_expiry"
    if marker.startswith("pr-closed:"):
        over = pull_requests.is_closed(marker)
    else:
        task = session.cache.rows.get(as_id(marker.removeprefix("task-closed:")) or "")
        over = bool(
            task and task.collection == "tasks" and (tasks.is_closed(task) or task.archived)
        )
    if over:
        advice = (f"Its event has happened: {marker}.", "Archive it.", "memory", "archive", row.id)
        yield item_for(row, name, name, 25 + visibility + 15, *advice)
    elif not (marker or row.get(Field.EXPIRES_AT)):
        command = ("memory", "update", row.id, "--expires-at", _in_days(session, 14))
        yield item_for(
            row,
            name,
            name,
            25 + visibility + 5,
            "It never expires.",
            "Give it an end.",
            *command,
        )
