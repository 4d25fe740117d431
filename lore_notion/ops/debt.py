"""The debt scan, its tasks, and the scan for conflicting memories."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from lore_notion.hygiene import pairs
from lore_notion.hygiene.debt.item import PRIORITIES, Item
from lore_notion.hygiene.debt.scan import CATEGORIES, Findings, scan
from lore_notion.hygiene.debt.tasks import outdated_tasks, plan_tasks
from lore_notion.model.errors import InvalidInput, SyncError, unknown
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import iso
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.operation import FRESH_FOR_S, Answer, operation
from lore_notion.store.plans import apply_plan
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault.compare import DIRECTED, UNDIRECTED
from lore_notion.vault.projects import Project, project_names, require_project
from lore_notion.vault.session import Session

_PRIORITIES = [name.lower() for name in PRIORITIES]
_SHOWN = 200
_VERDICTS = {
    "conflicts_with": "They make incompatible claims in the same scope.",
    "supersedes": "One is a later decision that replaces the other.",
    "scoped": "They differ, and project, time or environment explains it.",
    "related": "They share a subject, and make separate claims.",
    "compatible": "They say nearly the same.",
    "not_conflict": "They are about unrelated subjects.",
}


@dataclass(frozen=True, kw_only=True)
class ScanScope:
    project_name: str | None = p.text(
        "Only that project's rows, and those with none.", cli="-p --project"
    )
    all_projects: bool = p.flag("The whole vault, which is the default.")


def _project(session: Session, given: ScanScope) -> Project | None:
    if given.project_name is None:
        return None
    if given.all_projects:
        raise InvalidInput("Give a project or all projects, not both.", hint="Leave one out.")
    return require_project(session.cache, given.project_name, session.settings.projects)


def _scan(
    session: Session, project: Project | None, categories: list[str] | None = None
) -> Findings:
    if stray := next((name for name in categories or () if name not in CATEGORIES), None):
        raise unknown("category", stray, CATEGORIES)
    found = scan(session, project, categories or CATEGORIES)
    if markers := found.unknown_markers:
        session.warn(
            f"It is unknown whether these have happened, as GitHub did not say: "
            f"{', '.join(markers[:10])}."
        )
    return found


@dataclass(frozen=True, kw_only=True)
class Scan(ScanScope):
    category: list[str] | None = p.texts("Only these categories.", cli="-c --category")
    more_categories: list[str] | None = p.texts("More of them.", cli=p.POSITIONAL)
    limit: int | None = p.integer(
        "Only this many of the highest.", between=(1, 1e9), cli="-n --limit"
    )
    per_category_limit: int | None = p.integer("And of each category.", between=(1, 1e9))
    fail_on: str | None = p.text(
        "Exit 1 if any item has this priority or a higher.", choices=_PRIORITIES
    )


@operation(
    "debt scan",
    mcp=False,
    example={"failOn": "P1"},
    max_age=lambda given: FRESH_FOR_S if given.get("failOn") else math.inf,
)
def debt_scan(session: Session, given: Scan) -> Answer[Any]:
    """List what needs attention, highest score first, each with the command that fixes it."""
    if given.fail_on and session.settings.vault.page_id and not last_sync_at(session.cache):
        raise SyncError("This machine has never synced the vault.", hint="Run `lore sync` first.")
    project = _project(session, given)
    found = _scan(session, project, [*(given.category or ()), *(given.more_categories or ())])
    seen: Counter[str] = Counter()
    kept = []
    for item in found.items:
        seen[item.category] += 1
        kept += (
            [item] if seen[item.category] <= (given.per_category_limit or len(found.items)) else []
        )
    kept = kept[: given.limit]
    ranks = Counter(item.priority for item in found.items)
    summary = {"total": len(found.items), **{name.lower(): ranks[name] for name in PRIORITIES}}
    data = {
        **({"project": project.name} if project else {}),
        "scannedAt": iso(session.now),
        "today": session.today,
        "summary": summary | {"byCategory": {name: seen[name] for name in CATEGORIES}},
        "items": [_item_json(session, item) for item in kept],
        "stats": _stats(found) | {"truncated": len(kept) < len(found.items)},
    }
    shown = kept[: given.limit or _SHOWN]
    text = [
        f"{item.priority} {round(item.score):>3} {item.category}: {one_line(item.title, 120)}\n"
        f"       {one_line(item.reason, 300)} {item.action}\n       {one_line(item.command)}"
        for item in shown
    ]
    text += [f"… and {len(found.items) - len(shown):,} more"] * (shown != found.items)
    counted = ", ".join(f"{ranks[name]:,} {name}" for name in PRIORITIES)
    failed = bool(
        given.fail_on and found.items and found.items[0].score >= PRIORITIES[given.fail_on.upper()]
    )
    headline = f"{count_of(len(found.items), 'item')} of debt: {counted}."
    return Answer(headline, data, "\n".join(text), failure=headline if failed else "")


def _item_json(session: Session, item: Item) -> render_json.Json:
    projects = {"projects": project_names(session, item.project_ids)} if item.project_ids else {}
    return {
        "id": item.id,
        "priority": item.priority,
        "category": item.category,
        "entityType": item.entity_type,
        "entityId": item.entity_id,
        "title": item.title,
        "score": int(item.score + 0.5),
        "reasons": [item.reason],
        "suggestedActions": [item.action, item.command],
        "command": item.command,
        "safeToAutoFix": False,
        **projects,
    }


def _stats(found: Findings) -> render_json.Json:
    counts = Counter(item.id.partition("::")[0] for item in found.items)
    counted = {
        "orphanFacts": "orphan_fact",
        "overdueDecisions": "overdue_decision",
        "overdueFacts": "overdue_fact",
        "overdueTasks": "overdue_task",
        "staleTasks": "stale_task",
        "ownerlessMemories": "ownerless",
        "duplicateClusterPairs": "duplicate_cluster",
        "similarTopicGroups": "topic_sprawl",
        "scopeAnomalies": "scope_anomaly",
        "operationalExpiryIssues": "operational_expiry",
        "logShapedSummaries": "summary_quality",
    }
    never = (
        "orphanFactsCapped",
        "staleTasksScanCapped",
        "ownerlessScanCapped",
        "scopeAnomalyProbeSkipped",
    )
    return {
        **{key: counts[prefix] for key, prefix in counted.items()},
        **dict.fromkeys(never, False),
        "operationalMemoriesInspected": found.inspected["operational"],
        "summaryQualityCandidates": found.inspected["summaries"],
        "unknownPullRequests": found.unknown_markers,
    }


@dataclass(frozen=True, kw_only=True)
class CreateTasks(ScanScope):
    priority_floor: str = p.text("Default: P2.", "p2", choices=_PRIORITIES)
    limit: int = inputs.limit(25)
    dry_run: bool = p.flag("Create nothing.")


@operation("debt create-tasks", mcp=False, writes=True, example={"priorityFloor": "P1"})
def create_tasks(session: Session, given: CreateTasks) -> Answer[Any]:
    """Create a task for each item that has none, open or closed. The limit counts only new ones."""
    project = _project(session, given)
    found = _scan(session, project)
    outdated = [] if project or found.unknown_markers else outdated_tasks(session, found.items)
    least = PRIORITIES[given.priority_floor.upper()]
    planned = plan_tasks(
        session, (item for item in found.items if item.score >= least), given.limit
    )
    steps, run_id, refused = planned.plan.steps, None, []
    if not given.dry_run:
        outcome = apply_plan(session.store, planned.plan, session.caller.actor)
        run_id, refused = outcome.run_id, outcome.skipped
        made = [row for step in steps if (row := session.cache.rows.get(step.row_id))]
        session.touched |= {row.key for row in made}
        steps = [step for step in steps if step.row_id in {row.id for row in made}]
    dry = "DRY-RUN " * given.dry_run
    text = [
        *(f"{dry}CREATE task: {one_line(s.title)}{f' ({s.row_id})' * (not dry)}" for s in steps),
        *(f"{dry}REUSE task: {one_line(row.title)} ({row.id})" for row in planned.reused),
        *(f"GONE from the scan, so close: {one_line(row.title)} ({row.id})" for row in outdated),
        *(f"FAILED task: {one_line(skip.title)}: {skip.reason}" for skip in refused),
        f"{'Would create' if dry else 'Created'} {len(steps)} tasks, "
        f"reused {len(planned.reused)} tasks.",
    ]
    if planned.left:
        session.warn(f"{count_of(planned.left, 'more item')} had no room under the limit.")
    data = {
        "created": [{"id": None if dry else step.row_id, "title": step.title} for step in steps],
        "reused": [render_json.brief_json(row) for row in planned.reused],
        "outdated": [render_json.brief_json(row) for row in outdated],
        "runId": run_id,
    }
    return Answer("\n".join(text), data, failure=text[-1] if refused else "")


@dataclass(frozen=True, kw_only=True)
class Conflicts(ScanScope):
    limit: int = inputs.limit(50, 1_000_000)
    raw_limit: int | None = p.integer("No effect: every row is looked at.", between=(1, 1e9))
    exhaustive: bool = p.flag("Compare each row with twenty times as many neighbours.")
    include_bodies: bool = p.flag("Show bodies.")


@operation("conflicts scan", mcp=False, example={"limit": 10})
def conflicts_scan(session: Session, given: Conflicts) -> Answer[Any]:
    """List pairs of memories that are alike and have no verdict, for `lore memory compare`."""
    neighbours = pairs.NEIGHBOURS * (20 if given.exhaustive else 1)
    counts: Counter[bool] = Counter()

    def is_open(pair: pairs.Pair) -> bool:
        counts[pair.is_judged] += 1
        return not pair.is_judged

    if waiting := session.cache.conflicts.count():
        session.warn(f"`lore sync conflicts` has {count_of(waiting, 'clashing edit')} to settle.")
    found = filter(is_open, pairs.candidate_pairs(session, _project(session, given), neighbours))
    best = heapq.nlargest(given.limit, found, key=lambda pair: (pair.similarity, pair.shared_tags))
    data = {
        "scanId": session.store.new_id(),
        "scannedAt": iso(session.now),
        "promptVersion": "1",
        "stats": {
            "rawCandidateLimit": None,
            "rawCandidateLimitReached": False,
            "rawCandidateLimitReachedProjects": [],
            **dict.fromkeys(("rawCandidates", "dedupedCandidates"), counts.total()),
            "alreadyJudgedCandidates": counts[True],
            "survivingCandidates": counts[False],
        },
        "compareContract": {
            "tool": "lore-memory",
            "action": "compare",
            "verdicts": {"asymmetric": DIRECTED, "symmetric": UNDIRECTED},
            "directionRules": ["For an asymmetric verdict, affectedMemoryId is the loser."],
            "verdictDefinitions": _VERDICTS,
        },
        "pairs": [
            {
                "memoryA": _side(session, pair.one, given.include_bodies),
                "memoryB": _side(session, pair.other, given.include_bodies),
                "similarity": round(pair.similarity, 3),
                "signals": _signals(pair),
            }
            for pair in best
        ],
    }
    text = render_text.joined(
        *(
            render_text.section(
                ", ".join(_signals(pair)),
                (
                    render_text.memory_line(session, row, content=given.include_bodies)
                    for row in (pair.one, pair.other)
                ),
            )
            for pair in best
        )
    )
    return Answer(f"{len(best):,} of {count_of(counts[False], 'pair')} to judge.", data, text)


def _signals(pair: pairs.Pair) -> list[str]:
    shares = {"title and keywords": pair.similarity, "tags": pair.shared_tags}
    return [f"{name} {share:.2f}" for name, share in shares.items() if share]


def _side(session: Session, row: Row, body: bool) -> render_json.Json:
    return render_json.brief_json(row) | {
        "project": ", ".join(project_names(session, row.members(Field.PROJECT))) or None,
        "kind": row.kind,
        "synopsis": row.text(Field.SYNOPSIS),
        "keywords": row.text(Field.KEYWORDS).split(),
        **({"body": row.body} if body else {}),
    }
