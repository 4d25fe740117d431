"""The causes of debt. Many items of one cause are shown as one group."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, eq=False)
class DebtCause:
    name: str  # in its groups' ids, and so in their tasks
    prefix: str  # of its items' ids, as in classic
    category: str
    plural: str  # what its items are about
    complaint: str  # the end of a group's title. With none, its items are never grouped
    per_project: bool = True


_OVERDUE, _EXPIRY = "overdue_governance", "operational_expiry"

CAUSES: dict[str, DebtCause] = {}


def _cause(
    name: str,
    plural: str,
    complaint: str,
    *,
    prefix: str = "",
    category: str = "",
    per_project: bool = True,
) -> DebtCause:
    prefix = prefix or name
    CAUSES[name] = DebtCause(name, prefix, category or prefix, plural, complaint, per_project)
    return CAUSES[name]


ORPHAN_FACT = _cause("orphan_fact", "facts", "have no source")
OVERDUE_FACT = _cause("overdue_fact", "facts", "are due for review", category=_OVERDUE)
OVERDUE_DECISION = _cause("overdue_decision", "decisions", "are due for review", category=_OVERDUE)
OVERDUE_TASK = _cause("overdue_task", "tasks", "are overdue", category=_OVERDUE)
STALE_TASK = _cause("stale_task", "tasks", "have not been edited for a month", category=_OVERDUE)
NARRATION = _cause("summary_quality", "summaries", "narrate what was done")
DUPLICATE = _cause("duplicate_cluster", "pairs", "are alike, and have no verdict")
NO_EXPIRY = _cause("no_expiry", "operational memories", "never expire", prefix=_EXPIRY)
EVENT_OVER = _cause(
    "event_over", "operational memories", "have outlived their task or pull request", prefix=_EXPIRY
)
SCOPE_ANOMALY = _cause("scope_anomaly", "rows", "", per_project=False)  # each is many rows already
OWNERLESS = _cause("ownerless", "rows", "have no owner")
TOPIC_SPRAWL = _cause("topic_sprawl", "topics", "have several spellings", per_project=False)
SYNC_CONFLICT = _cause(
    "sync_conflict", "rows", "have an old conflict", category="sync_debt", per_project=False
)
PARKED_ROW = _cause("parked_row", "rows", "are parked", category="sync_debt", per_project=False)
STALE_PIN = _cause("stale_pin", "pins", "have not been verified for three months")
STALE_CITATION = _cause("stale_citation", "rows", "cite something that has changed")
DISPUTED_FACT = _cause("disputed_fact", "facts", "are disputed")
