"""An item of debt, and the parts of its score."""

from dataclasses import dataclass
from functools import lru_cache

from lore_notion.hygiene.debt.causes import DebtCause
from lore_notion.model.fields import Field
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.vault.read_only import is_read_only
from lore_notion.vault.scopes import is_host
from lore_notion.vault.tasks import days_since

PRIORITIES = {"P1": 70, "P2": 40, "P3": 0}
KEY_KINDS = {"decision": 15, "policy": 12, "state": 10, "runbook": 10, "postmortem": 8}
IDS = "\0"  # in a command, where the item's ids go
_GOVERNANCE_POINTS = KEY_KINDS | {"task": 5}
_RECENT_DAYS = 30
_TRIPLE = (Field.SUBJECT, Field.PREDICATE, Field.OBJECT)


@dataclass(frozen=True, slots=True)
class Advice:
    action: str  # what to do, in words
    command: str  # and a command that does it


@dataclass(frozen=True, slots=True)
class Item:
    """A vault can have more items than rows, so whatever items have in common is shared."""

    cause: DebtCause
    entity_type: str
    entity_id: str
    title: str
    score: float
    reason: str
    advice: Advice
    project_ids: tuple[str, ...] = ()
    is_private: bool = False  # it concerns this machine alone, so no task may tell Notion of it
    is_read_only: bool = False  # a pin that no migration changes
    other_id: str = ""  # the second row of a pair

    @property
    def id(self) -> str:
        own = f"{self.cause.prefix}::{self.entity_id}"
        return f"{own}::{self.other_id}" if self.other_id else own

    @property
    def category(self) -> str:
        return self.cause.category

    @property
    def priority(self) -> str:
        for name, least in PRIORITIES.items():
            if self.score >= least:
                return name
        raise AssertionError("no score is negative")

    @property
    def action(self) -> str:
        return self.advice.action

    @property
    def command(self) -> str:
        return self.advice.command.replace(IDS, f"{self.entity_id} {self.other_id}".rstrip())


def item_for(row: Row, cause: DebtCause, score: float, reason: str, advice: Advice) -> Item:
    collection = row.collection
    return Item(
        cause,
        COLLECTIONS[collection].noun,
        row.id,
        " ".join(map(row.text, _TRIPLE)).strip() if collection == "facts" else row.title,
        score,
        reason,
        advice,
        _shared(*row.local.get(Field.PROJECT, ())),
        is_host(row.local),
        Field.PINNED in row.local and is_read_only(row),
    )


@lru_cache(1_024)
def _shared(*project_ids: str) -> tuple[str, ...]:
    return project_ids


def visibility_points(row: Row, kind: str, today: str) -> int:
    """More for a row that many will see: of a key kind, in several projects, or edited lately."""
    recent = days_since(row.edited_at, today) <= _RECENT_DAYS
    return 5 * sum((kind in KEY_KINDS, _is_in_many_projects(row), recent))


def _is_in_many_projects(row: Row) -> bool:
    return len(row.local.get(Field.PROJECT, ())) > 1


def governance_points(kind: str) -> int:
    return _GOVERNANCE_POINTS.get(kind, 0)


def fact_points(fact: Row) -> int:
    points = {"certain": 5, "likely": 4, "speculative": 8}.get(fact.text(Field.CONFIDENCE), 0)
    if (fact.get(Field.CONFIDENCE_SCORE) or 0) >= 0.7:
        points += 5
    if _is_in_many_projects(fact):
        points += 5
    return points


def lateness_points(days_overdue: int) -> float:
    return min(20, days_overdue / 3)
