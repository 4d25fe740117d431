"""The debt scan. It reads the mirror, all of it, and asks nothing of Notion."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from lore_notion.hygiene.debt import rows
from lore_notion.hygiene.debt.github import PullRequests
from lore_notion.hygiene.debt.item import KEY_KINDS, Item, item_for
from lore_notion.hygiene.pairs import ALIKE_IN_TEXT, Pair, candidate_pairs
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.model.time import DAY_S, utc_date
from lore_notion.vault.facts import holds
from lore_notion.vault.projects import Project
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.topics import all_topics, spelling_key
from lore_notion.vault.visibility import is_for_reader
from lore_notion.vault.vocabulary import RETIRED_PREDICATES

CATEGORIES = (
    *("orphan_fact", "overdue_governance", "summary_quality", "duplicate_cluster"),
    *("operational_expiry", "scope_anomaly", "ownerless", "topic_sprawl", "sync_debt", "stale_pin"),
)

_OLD_CONFLICT_DAYS = 7
_SOON_DAYS = 7


@dataclass(frozen=True, slots=True)
class Findings:
    items: list[Item]  # highest score first
    inspected: Counter[str]
    unknown_markers: list[str]  # pull requests that GitHub did not tell about


def scan(
    session: Session, project: Project | None, categories: Collection[str] = CATEGORIES
) -> Findings:
    pull_requests = PullRequests(session.settings)
    expiry = "operational_expiry" in categories
    items: list[Item] = []
    inspected: Counter[str] = Counter()
    anomalies: dict[str, list[Row]] = defaultdict(list)
    for row in _rows(session, project):
        if anomaly := _anomaly(session, row):
            anomalies[anomaly].append(row)
        if anomaly == "expired":
            continue  # it is out of recall, so nothing else about it matters
        if row.collection == "facts":
            items += rows.of_fact(session, row)
        else:
            inspected["operational"] += row.kind == "operational"
            inspected["summaries"] += (
                bool(row.get(Field.SYNOPSIS)) or row.get(Field.SOURCE) == "digest"
            )
            items += rows.of_memory(session, row, pull_requests if expiry else None)
    scope = ["--project", project.name] if project else ["--allow-unscoped"]
    if project and project.rows and project.rows[0].get(Field.STATUS) == "archived":
        scope.append("--include-archived")
    items += [_anomaly_item(name, found, scope) for name, found in anomalies.items()]
    items += [*_duplicate_topics(session, project, scope), *_sync(session, project)]
    items += _duplicates(session, project) if "duplicate_cluster" in categories else ()
    items = [item for item in items if item.category in categories]
    items.sort(key=lambda item: (-item.score, item.entity_type, item.entity_id, item.id))
    unknown = [marker for marker, closed in pull_requests.known.items() if closed is None]
    return Findings(items, inspected, unknown)


def _rows(session: Session, project: Project | None) -> Iterator[Row]:
    ids, newest = project.ids if project else None, session.cache.listings.newest
    for collection in MEMORY_LIKE:
        yield from newest(Filter([collection], ids))
    yield from filter(
        holds, newest(Filter(["facts"], ids, none_of={Field.PREDICATE: RETIRED_PREDICATES}))
    )


def _anomaly(session: Session, row: Row) -> str | None:
    until = row.text(Field.EXPIRES_AT)[:10]
    if until and until < session.today:
        return "expired"
    if not is_for_reader(session, row):
        return "out_of_context"
    return (
        "expiring_soon" if until and until <= utc_date(session.now + _SOON_DAYS * DAY_S) else None
    )


def _anomaly_item(name: str, found: list[Row], scope: list[str]) -> Item:
    first = found[0]
    row_scope = ":".join(filter(None, [first.text(Field.SCOPE_KIND), first.text(Field.SCOPE_KEY)]))
    points, state, action, command = {
        "expired": (
            15,
            "expired",
            "Plan to archive them, then add --yes.",
            ["migrate", "--archive-expired", *scope],
        ),
        "out_of_context": (
            10,
            "scoped to other readers",
            "Check their scopes.",
            ["recall", "--scope", row_scope],
        ),
        "expiring_soon": (
            0,
            "about to expire",
            "Extend any that should last.",
            ["history", first.id],
        ),
    }[name]
    title, score = f"{count_of(len(found), 'row')} {state}", 25 + points + min(20, len(found))
    reason = f"Such as {', '.join(row.id for row in found[:3])}."
    advice = (reason, action, shlex.join(["lore", *command]))
    return Item(f"scope_anomaly::{name}", "scope_anomaly", "vault", name, title, score, *advice)


def _duplicates(session: Session, project: Project | None) -> Iterator[Item]:
    """Pair each row with its closest match, so that ten copies make nine items, not forty-five.

    A shared tag alone does not count, or most of a vault would be reported.
    """
    best: dict[int, Pair] = {}
    for pair in candidate_pairs(session, project):
        for key in (pair.one.key, pair.other.key) if pair.similarity >= ALIKE_IN_TEXT else ():
            if (key not in best or pair.similarity > best[key].similarity) and not pair.is_judged:
                best[key] = pair
    for pair in {(pair.one.key, pair.other.key): pair for pair in best.values()}.values():
        one, other, name = pair.one, pair.other, "duplicate_cluster"
        is_key = any(row.kind in KEY_KINDS for row in (one, other))
        score = 25 + int(30 * pair.similarity + 0.5) + (10 if is_key else 5)
        reason = f"They are {pair.similarity:.0%} alike, and have no verdict."
        action = "Read both. If they disagree, the verdict is conflicts_with; if not:"
        verdict = ("--verdict", "related")
        command = ("memory", "compare", one.id, other.id, *verdict, "--reason", "Reviewed")
        item = item_for(one, name, name, score, reason, action, *command)
        yield replace(item, id=f"{item.id}::{other.id}", title=f"{one.title} / {other.title}")


def _duplicate_topics(
    session: Session, project: Project | None, scope: list[str]
) -> Iterator[Item]:
    groups: dict[str, list[Row]] = defaultdict(list)
    for topic in all_topics(session, project.ids if project else None):
        groups[spelling_key(topic.title)].append(topic)
    for oldest, *siblings in (group for key, group in groups.items() if key and len(group) > 1):
        reason = f"It is also spelt {', '.join(sibling.title for sibling in siblings)}."
        advice = (
            reason,
            "Plan their merging, then add --yes.",
            "migrate",
            "--merge-similar-topics",
            *scope,
        )
        yield item_for(
            oldest, "topic_sprawl", "topic_sprawl", 15 + min(15, 4 * len(siblings)), *advice
        )


def _sync(session: Session, project: Project | None) -> Iterator[Item]:
    """Old conflicts and parked rows on this machine."""
    cache = session.cache
    stuck: dict[tuple[str, int], tuple[float, str, str, str]] = {}
    for conflict in reversed(cache.conflicts.all()):
        if (days := int((session.now - conflict.at) // DAY_S)) >= _OLD_CONFLICT_DAYS:
            reason = f"A conflict on {conflict.field} has waited {days} days."
            stuck["sync_conflict", conflict.row_key] = (
                45 + min(25, days),
                reason,
                "Resolve it.",
                "conflicts",
            )
    for entry in cache.outbox.parked():
        stuck["parked_row", entry.row_key] = (
            70,
            entry.parked or "",
            "Fix or discard it.",
            "parked",
        )
    for (prefix, key), (score, reason, action, command) in stuck.items():
        row = cache.rows.at(key)
        if row and not (
            project
            and row.members(Field.PROJECT)
            and not set(project.ids) & set(row.members(Field.PROJECT))
        ):
            item = item_for(row, prefix, "sync_debt", score, reason, action, "sync", command)
            yield replace(item, is_private=True)
