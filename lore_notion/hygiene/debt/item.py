"""An item of debt, and the parts of its score."""

import shlex
from dataclasses import dataclass, field

from lore_notion.model.fields import Field
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.vault.tasks import days_since

PRIORITIES = {"P1": 70, "P2": 40, "P3": 0}
KEY_KINDS = {"decision": 15, "policy": 12, "state": 10, "runbook": 10, "postmortem": 8}
_RECENT_DAYS = 30
_TRIPLE = (Field.SUBJECT, Field.PREDICATE, Field.OBJECT)


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    category: str
    entity_type: str
    entity_id: str
    title: str
    score: float
    reason: str
    action: str  # what to do, in words
    command: str  # and a command that does it
    project_ids: list[str] = field(default_factory=list)
    is_private: bool = False  # it concerns this machine alone, so no task may tell Notion of it

    @property
    def priority(self) -> str:
        return next(name for name, least in PRIORITIES.items() if self.score >= least)


def item_for(
    row: Row, prefix: str, category: str, score: float, reason: str, action: str, *command: str
) -> Item:
    private = row.local.get(Field.SCOPE_KIND) == "host"
    advice = (reason, action, shlex.join(["lore", *command]))
    noun = COLLECTIONS[row.collection].noun
    return Item(
        f"{prefix}::{row.id}",
        category,
        noun,
        row.id,
        " ".join(map(row.text, _TRIPLE)).strip() if row.collection == "facts" else row.title,
        score,
        *advice,
        row.members(Field.PROJECT),
        private,
    )


def visibility_points(row: Row, today: str) -> int:
    """More for a row that many will see: of a key kind, in several projects, or edited lately."""
    recent = days_since(row.edited_at, today) <= _RECENT_DAYS
    return sum(
        5 for applies in (row.kind in KEY_KINDS, _is_in_many_projects(row), recent) if applies
    )


def _is_in_many_projects(row: Row) -> bool:
    return len(row.members(Field.PROJECT)) > 1


def governance_points(row: Row) -> int:
    return (KEY_KINDS | {"task": 5}).get(row.kind, 0)


def fact_points(fact: Row) -> int:
    points = {"certain": 5, "likely": 4, "speculative": 8}.get(fact.text(Field.CONFIDENCE), 0)
    if (fact.get(Field.CONFIDENCE_SCORE) or 0) >= 0.7:
        points += 5
    if _is_in_many_projects(fact):
        points += 5
    return points


def lateness_points(days_overdue: int) -> float:
    return min(20, days_overdue / 3)
