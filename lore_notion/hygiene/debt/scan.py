"""The debt scan. It reads the mirror, a batch of rows at a time, and asks nothing of Notion."""

import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from lore_notion.hygiene.debt import causes
from lore_notion.hygiene.debt.anomalies import EXPIRED, Anomalies
from lore_notion.hygiene.debt.causes import DebtCause
from lore_notion.hygiene.debt.github import PullRequests
from lore_notion.hygiene.debt.item import IDS, KEY_KINDS, Advice, Item, item_for
from lore_notion.hygiene.debt.rows import RowChecks, has_summary
from lore_notion.hygiene.pairs import ALIKE_IN_TEXT, Match, find_matches
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.garbage import NEVER, collecting_every
from lore_notion.model.registry import COLLECTIONS, collection_of
from lore_notion.model.row import Row
from lore_notion.model.time import DAY_S
from lore_notion.vault.bookkeeping import is_bookkeeping
from lore_notion.vault.facts import holds
from lore_notion.vault.projects import Project
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.topics import all_topics, spelling_key
from lore_notion.vault.vocabulary import RETIRED_PREDICATES

CATEGORIES = (
    *("orphan_fact", "overdue_governance", "summary_quality", "duplicate_cluster"),
    *("operational_expiry", "scope_anomaly", "ownerless", "topic_sprawl", "sync_debt", "stale_pin"),
    *("stale_citation", "disputed_fact"),
)

_OLD_CONFLICT_DAYS = 7
_COMPARE = Advice(
    "Read both. If they disagree, the verdict is conflicts_with; if not:",
    f"lore memory compare {IDS} --verdict related --reason Reviewed",
)
_UNSTICK = {
    causes.SYNC_CONFLICT: Advice("Resolve it.", "lore sync conflicts"),
    causes.PARKED_ROW: Advice("Fix or discard it.", "lore sync parked"),
}


@dataclass(frozen=True, slots=True)
class Findings:
    items: list[Item]  # highest score first
    inspected: Counter[str]
    unknown_markers: list[str]  # pull requests that GitHub did not tell about
    project: Project | None  # what was scanned
    categories: Collection[str]
    anomalies: set[str]  # those that any reader's scan would find


@collecting_every(NEVER)  # it makes no cycles
def scan(
    session: Session, project: Project | None, categories: Collection[str] = CATEGORIES
) -> Findings:
    # Pairs come first, so that their index is freed before the other items take up room.
    items = [*_duplicates(session, project)] if "duplicate_cluster" in categories else []
    pull_requests, anomalies = PullRequests(session.settings), Anomalies(session)
    checks = RowChecks(session, pull_requests if "operational_expiry" in categories else None)
    inspected: Counter[str] = Counter()
    ids, each = project.ids if project else None, session.cache.listings.each
    # An expired row is out of recall, so nothing else about it matters.
    for row in each(Filter(MEMORY_LIKE, ids)):
        kind = row.kind
        if (kind == "operational" and is_bookkeeping(row)) or anomalies.note(row) == EXPIRED:
            continue
        inspected["operational"] += kind == "operational"
        inspected["summaries"] += has_summary(row)
        items += checks.of_memory(row, kind)
    for fact in each(Filter(["facts"], ids, none_of={Field.PREDICATE: RETIRED_PREDICATES})):
        if holds(fact) and anomalies.note(fact) != EXPIRED:
            items += checks.of_fact(fact)
    scope = ["--project", project.name] if project else ["--allow-unscoped"]
    if project and project.rows and project.rows[0].get(Field.STATUS) == "archived":
        scope.append("--include-archived")
    items += anomalies.items(scope)
    items += [*_duplicate_topics(session, project, scope), *_sync(session, project)]
    items = [item for item in items if item.cause.category in categories]
    items.sort(key=_rank)
    unknown = [marker for marker, closed in pull_requests.known.items() if closed is None]
    return Findings(items, inspected, unknown, project, categories, anomalies.for_anyone)


def _rank(item: Item) -> tuple[float, str, str, str, str]:
    return -item.score, item.entity_type, item.entity_id, item.cause.prefix, item.other_id


def _duplicates(session: Session, project: Project | None) -> Iterator[Item]:
    """Pair each row with its closest match, so that ten copies make nine items, not forty-five.

    A shared tag alone does not count, or most of a vault would be reported.
    """
    best: dict[int, Match] = {}
    for match in find_matches(session, project, least_similarity=ALIKE_IN_TEXT):
        for key in (match.one.key, match.other.key):
            if (key not in best or match.similarity > best[key].similarity) and not match.is_judged:
                best[key] = match
    for one, other, similarity in {id(match): match for match in best.values()}.values():
        is_key = one.kind in KEY_KINDS or other.kind in KEY_KINDS
        yield Item(
            causes.DUPLICATE,
            COLLECTIONS[collection_of("memories", one.kind)].noun,
            one.id,
            f"{one.title} / {other.title}",
            25 + int(30 * similarity + 0.5) + (10 if is_key else 5),
            sys.intern(f"They are {similarity:.0%} alike, and have no verdict."),
            _COMPARE,
            one.project_ids,
            one.is_private,
            other_id=other.id,
        )


def _duplicate_topics(
    session: Session, project: Project | None, scope: list[str]
) -> Iterator[Item]:
    spellings: dict[str, list[Row]] = defaultdict(list)
    for topic in all_topics(session, project.ids if project else None):
        spellings[spelling_key(topic.title)].append(topic)
    command = shlex.join(["lore", "migrate", "--merge-similar-topics", *scope])
    advice = Advice("Plan their merging, then add --yes.", command)
    for oldest, *siblings in (rows for key, rows in spellings.items() if key and len(rows) > 1):
        reason = f"It is also spelt {', '.join(sibling.title for sibling in siblings)}."
        yield item_for(oldest, causes.TOPIC_SPRAWL, 15 + min(15, 4 * len(siblings)), reason, advice)


def _sync(session: Session, project: Project | None) -> Iterator[Item]:
    """Old conflicts and parked rows on this machine."""
    cache = session.cache
    stuck: dict[tuple[DebtCause, int], tuple[float, str]] = {}
    for conflict in reversed(cache.conflicts.all()):
        if (days := int((session.now - conflict.at) // DAY_S)) >= _OLD_CONFLICT_DAYS:
            reason = f"A conflict on {conflict.field} has waited {days} days."
            stuck[causes.SYNC_CONFLICT, conflict.row_key] = (45 + min(25, days), reason)
    for entry in cache.outbox.parked():
        stuck[causes.PARKED_ROW, entry.row_key] = (70, entry.parked or "")
    for (cause, key), (score, reason) in stuck.items():
        row = cache.rows.at(key)
        if row and is_in_scan(row, project) and not is_bookkeeping(row):
            yield replace(item_for(row, cause, score, reason, _UNSTICK[cause]), is_private=True)


def is_in_scan(row: Row, project: Project | None) -> bool:
    projects = row.members(Field.PROJECT)
    return not (project and projects and set(project.ids).isdisjoint(projects))
