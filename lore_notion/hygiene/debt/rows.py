"""Debt that can be found by looking at a single row."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from lore_notion.document.display import displayed
from lore_notion.hygiene.debt import causes
from lore_notion.hygiene.debt.causes import DebtCause
from lore_notion.hygiene.debt.github import PullRequests
from lore_notion.hygiene.debt.item import (
    IDS,
    Advice,
    Item,
    fact_points,
    governance_points,
    item_for,
    lateness_points,
    visibility_points,
)
from lore_notion.model.citations import CitationState
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.row import Row
from lore_notion.model.time import DAY_S, local_date
from lore_notion.vault import citations, tasks
from lore_notion.vault.fact_search import disputing
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import STALE_DAYS, days_since, overdue_days

RETIRED = ("rejected", "superseded", "deprecated")
LONG_DELAY_DAYS = 90  # for a review
SHORT_DELAY_DAYS = 14  # for a task or an operational memory
_UNVERIFIED_DAYS = 90
_OWNERS = (Field.TOPIC, Field.AUTHOR, Field.AGENT)
_ARCHIVE_LOG = Advice("Rewrite it as what lasts, or remove it.", f"lore memory archive {IDS}")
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


def in_days(session: Session, days: int) -> str:
    return local_date(session.now + days * DAY_S, session.settings.environ)


def author_for(session: Session) -> str:
    return session.caller.user or "NAME"


def is_activity_log(text: str, least: int = 2) -> bool:
    """Whether the text is a log of what was done (`least` steps or more), not lasting knowledge."""
    steps = len(_STEP_PHRASES.findall(text))
    return steps >= least and steps > len(_LASTING_WORDS.findall(text))


class RowChecks:
    """With no `pull_requests`, expiry is not looked at."""

    def __init__(self, session: Session, pull_requests: PullRequests | None) -> None:
        self._session = session
        self._today = session.today
        self._pull_requests = pull_requests
        self._advice = _advice(session)

    def of_fact(self, fact: Row) -> Iterator[Item]:
        if not fact.members(Field.SOURCE):
            score = 55 + 12 + fact_points(fact)
            yield self._item(fact, causes.ORPHAN_FACT, score, "It has no source.")
        if (late := overdue_days(fact, self._session.local_day)) is not None:
            points = 35 + 12 + fact_points(fact) + lateness_points(late)
            yield self._item(fact, causes.OVERDUE_FACT, points, _late(late))
        if rivals := disputing(self._session, fact):
            reason = f"Another fact says {rivals[0].text(Field.OBJECT)}: {rivals[0].id}."
            item = self._item(fact, causes.DISPUTED_FACT, 55 + fact_points(fact), reason)
            yield replace(item, is_private=item.is_private or is_host(rivals[0].local))

    def of_memory(self, row: Row, kind: str) -> Iterator[Item]:
        """For memories, tasks and decisions. Most rows have few cells, and skip most checks."""
        cell, is_task = row.local.get, kind == "task"
        if cell(Field.STATUS) in RETIRED or (is_task and tasks.is_closed(row)):
            return
        visibility = visibility_points(row, kind, self._today)
        if is_task or kind == "decision":
            yield from self._overdue(row, kind, visibility)
        if has_summary(row):
            yield from self._narration(row, visibility)
        if kind == "operational" and self._pull_requests:
            yield from self._expiry(row, visibility, self._pull_requests)
        if not any(map(cell, _OWNERS)):
            score = 15 + visibility + governance_points(kind)
            yield self._item(row, causes.OWNERLESS, score, "It has no topic, author or agent.")
        if cell(Field.PINNED):
            yield from self._stale_pin(row, visibility)
        if cell(Field.CITATIONS):
            yield from self._stale_citation(row, visibility + governance_points(kind))

    def _item(self, row: Row, cause: DebtCause, score: float, reason: str) -> Item:
        return item_for(row, cause, score, reason, self._advice[cause])

    def _stale_citation(self, row: Row, points: int) -> Iterator[Item]:
        """It may be so only in this checkout, so it becomes no task for the team."""
        if stale := [each for each in citations.checked(self._session, row) if each.is_stale]:
            reason = " ".join(f"{each.citation.place} is {each.state}." for each in stale)
            is_gone = any(each.state is CitationState.MISSING for each in stale)
            item = self._item(row, causes.STALE_CITATION, (50 if is_gone else 35) + points, reason)
            yield replace(item, is_private=True)

    def _stale_pin(self, row: Row, visibility: int) -> Iterator[Item]:
        days = days_since(row.text(Field.VERIFIED_AT) or row.created_at, self._today)
        if days >= _UNVERIFIED_DAYS:
            score = 30 + visibility + min(20, (days - _UNVERIFIED_DAYS) / 9)
            reason = f"The pin was last verified {days} days ago."
            yield self._item(row, causes.STALE_PIN, score, reason)

    def _overdue(self, row: Row, kind: str, visibility: int) -> Iterator[Item]:
        if (late := overdue_days(row, self._session.local_day)) is not None:
            score = 35 + visibility + governance_points(kind) + lateness_points(late)
            if kind == "task":
                yield self._item(row, causes.OVERDUE_TASK, score, _late(late))
            elif row.get(Field.STATUS) in ("accepted", "proposed"):
                yield self._item(row, causes.OVERDUE_DECISION, score, _late(late))
        elif kind == "task" and (idle := days_since(row.edited_at, self._today)) >= STALE_DAYS:
            score = 24.5 + 5 + min(15, (idle - STALE_DAYS) / 4)
            reason = f"Nobody has edited it for {idle} days."
            yield self._item(row, causes.STALE_TASK, score, reason)

    def _narration(self, row: Row, visibility: int) -> Iterator[Item]:
        for is_body, text in (
            (True, displayed(row.body) if row.get(Field.SOURCE) == "digest" else ""),
            (False, row.text(Field.SYNOPSIS)),
        ):
            if is_activity_log(text):
                steps, lasting = len(_STEP_PHRASES.findall(text)), len(_LASTING_WORDS.findall(text))
                reason = f"Its {'text' if is_body else 'synopsis'} narrates what was done."
                advice = _ARCHIVE_LOG if is_body else self._advice[causes.NARRATION]
                score = 30 + visibility + min(25, 3 * steps) - min(10, lasting)
                yield item_for(row, causes.NARRATION, score, reason, advice)
                return

    def _expiry(self, row: Row, visibility: int, pull_requests: PullRequests) -> Iterator[Item]:
        marker = row.text(Field.EXPIRES_ON).strip()
        if not (marker or row.get(Field.EXPIRES_AT)):
            yield self._item(row, causes.NO_EXPIRY, 25 + visibility + 5, "It never expires.")
        elif marker and self._has_happened(marker, pull_requests):
            reason = f"Its event has happened: {marker}."
            yield self._item(row, causes.EVENT_OVER, 25 + visibility + 15, reason)

    def _has_happened(self, marker: str, pull_requests: PullRequests) -> bool:
        if marker.startswith("pr-closed:"):
            return bool(pull_requests.is_closed(marker))
        task = self._session.cache.rows.get(as_id(marker.removeprefix("task-closed:")) or "")
        return bool(
            task and task.collection == "tasks" and (tasks.is_closed(task) or task.archived)
        )


def has_summary(row: Row) -> bool:
    return bool(row.local.get(Field.SYNOPSIS)) or row.local.get(Field.SOURCE) == "digest"


def arose_at(item: Item, session: Session) -> str:
    """The day or the moment from which its rows have been debt, as near as they tell."""

    def after(day: str, days: int) -> str:
        return in_days(session, days - days_since(day, session.local_day))

    rows = [row for row in map(session.cache.rows.get, (item.entity_id, item.other_id)) if row]
    moments = [row.created_at for row in rows]
    for row in rows:
        if item.cause in (causes.OVERDUE_FACT, causes.OVERDUE_DECISION, causes.OVERDUE_TASK):
            moments.append(row.text(Field.REVIEW_BY)[:10])
        elif item.cause is causes.STALE_TASK:
            moments.append(after(row.edited_at, STALE_DAYS))
        elif item.cause is causes.STALE_PIN:
            moments.append(after(row.text(Field.VERIFIED_AT) or row.created_at, _UNVERIFIED_DAYS))
    return max(moments, default="")


def _late(days: int) -> str:
    return f"Its review is {days} days overdue." if days else "Its review is due today."


def _advice(session: Session) -> dict[DebtCause, Advice]:
    soon, later = in_days(session, SHORT_DELAY_DAYS), in_days(session, LONG_DELAY_DAYS)
    verify, update = f"lore memory verify {IDS}", f"lore memory update {IDS}"
    return {
        causes.ORPHAN_FACT: Advice(
            "Try `lore migrate --backfill-fact-sources --project NAME`, or invalidate it.",
            f"lore fact invalidate {IDS}",
        ),
        causes.OVERDUE_FACT: Advice(
            "Confirm it, or invalidate it.", f"lore fact extend {IDS} --review-by {later}"
        ),
        causes.OVERDUE_DECISION: Advice(
            "Confirm it, or supersede it.", f"lore decision review {IDS}"
        ),
        causes.OVERDUE_TASK: Advice(
            "Close it, or move its date.", f"lore tasks update {IDS} --due-date {soon}"
        ),
        causes.STALE_TASK: Advice("Close it, or confirm it.", verify),
        causes.NARRATION: Advice(_ARCHIVE_LOG.action, f"{update} --synopsis ''"),
        causes.NO_EXPIRY: Advice("Give it an end.", f"{update} --expires-at {soon}"),
        causes.EVENT_OVER: Advice("Archive it.", f"lore memory archive {IDS}"),
        causes.OWNERLESS: Advice(
            "Give it one of them.", f"{update} --author {shlex.quote(author_for(session))}"
        ),
        causes.STALE_CITATION: Advice("Correct or archive it or, if it still holds:", verify),
        causes.DISPUTED_FACT: Advice(
            "Invalidate the one that is wrong.", f"lore fact invalidate {IDS}"
        ),
        causes.STALE_PIN: Advice("Verify it, or unpin it.", verify),
    }
