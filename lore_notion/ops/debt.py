"""The debt scan, which lists what needs attention, and the tasks that are created from it."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from lore_notion.hygiene.debt.item import PRIORITIES, Item
from lore_notion.hygiene.debt.scan import CATEGORIES, Findings, scan
from lore_notion.hygiene.debt.tasks import outdated_tasks, plan_tasks
from lore_notion.model.errors import InvalidInput, SyncError, unknown
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import iso
from lore_notion.ops import inputs, render_json
from lore_notion.ops import params as p
from lore_notion.ops.json_types import BriefJson
from lore_notion.ops.operation import FRESH_FOR_S, Answer, Result, operation
from lore_notion.store.plans import apply_plan
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault.projects import Project, project_names, require_project
from lore_notion.vault.session import Session

_PRIORITIES = [name.lower() for name in PRIORITIES]
_ITEMS_SHOWN = 200


@dataclass(frozen=True, kw_only=True)
class ScanScopeInput:
    project_name: str | None = p.text(
        "Only that project's rows, and rows with no project.", cli="-p --project"
    )
    all_projects: bool = p.flag("The whole vault, which is the default.")


def project_to_scan(session: Session, given: ScanScopeInput) -> Project | None:
    """None for the whole vault."""
    if given.project_name is None:
        return None
    if given.all_projects:
        raise InvalidInput("Give a project or all projects, not both.", hint="Leave one out.")
    return require_project(session.cache, given.project_name, session.settings.projects)


def _scan(
    session: Session, project: Project | None, categories: list[str] | None = None
) -> Findings:
    if wrong := next((name for name in categories or () if name not in CATEGORIES), None):
        raise unknown("category", wrong, CATEGORIES)
    found = scan(session, project, categories or CATEGORIES)
    if markers := found.unknown_markers:
        session.warn(
            f"GitHub did not say whether these pull requests are closed: {', '.join(markers[:10])}."
        )
    return found


@dataclass(frozen=True, kw_only=True)
class DebtScanInput(ScanScopeInput):
    category: list[str] | None = p.texts("Only these categories.", cli="-c --category")
    more_categories: list[str] | None = p.texts("Further categories.", cli=p.POSITIONAL)
    limit: int | None = p.integer(
        "How many items at most, highest score first.", between=(1, 1e9), cli="-n --limit"
    )
    per_category_limit: int | None = p.integer(
        "How many items of each category at most.", between=(1, 1e9)
    )
    fail_on: str | None = p.text(
        "Exit 1 if any item has this priority or a higher one.", choices=_PRIORITIES
    )


class DebtSummaryJson(TypedDict):
    total: int
    p1: int
    p2: int
    p3: int
    byCategory: dict[str, int]


class DebtItemJson(TypedDict):
    id: str
    priority: str
    category: str
    entityType: str
    entityId: str
    title: str
    score: int
    reasons: list[str]
    suggestedActions: list[str]
    command: str
    safeToAutoFix: bool
    projects: NotRequired[list[str]]  # if it is in any


class DebtStatsJson(TypedDict):
    orphanFacts: int
    overdueDecisions: int
    overdueFacts: int
    overdueTasks: int
    staleTasks: int
    ownerlessMemories: int
    duplicateClusterPairs: int
    similarTopicGroups: int
    scopeAnomalies: int
    operationalExpiryIssues: int
    logShapedSummaries: int
    # Classic prints these four. They are always false here, since every row is scanned.
    orphanFactsCapped: bool
    staleTasksScanCapped: bool
    ownerlessScanCapped: bool
    scopeAnomalyProbeSkipped: bool
    operationalMemoriesInspected: int
    summaryQualityCandidates: int
    unknownPullRequests: list[str]
    truncated: bool  # a limit left items out


class DebtScanResult(Result):
    project: NotRequired[str]  # if one was given
    scannedAt: str
    today: str
    summary: DebtSummaryJson
    items: list[DebtItemJson]
    stats: DebtStatsJson


@operation(
    "debt scan",
    mcp=False,
    example={"failOn": "P1"},
    max_age=lambda given: FRESH_FOR_S if given.get("failOn") else math.inf,
)
def debt_scan(session: Session, given: DebtScanInput) -> Answer[DebtScanResult]:
    """List what needs attention, highest score first, each with the command that fixes it."""
    if given.fail_on and session.settings.vault.page_id and not last_sync_at(session.cache):
        raise SyncError("This machine has never synced the vault.", hint="Run `lore sync` first.")
    project = project_to_scan(session, given)
    found = _scan(session, project, [*(given.category or ()), *(given.more_categories or ())])
    by_category: Counter[str] = Counter()
    kept = []
    for item in found.items:
        by_category[item.category] += 1
        if by_category[item.category] <= (given.per_category_limit or math.inf):
            kept.append(item)
    kept = kept[: given.limit]
    by_priority = Counter(item.priority for item in found.items)
    data: DebtScanResult = {
        "scannedAt": iso(session.now),
        "today": session.today,
        "summary": {
            "total": len(found.items),
            "p1": by_priority["P1"],
            "p2": by_priority["P2"],
            "p3": by_priority["P3"],
            "byCategory": {name: by_category[name] for name in CATEGORIES},
        },
        "items": [_item_json(session, item) for item in kept],
        "stats": _stats_json(found, truncated=len(kept) < len(found.items)),
    }
    if project:
        data["project"] = project.name
    lines = [_item_text(item) for item in kept[: given.limit or _ITEMS_SHOWN]]
    if left_out := len(found.items) - len(lines):
        lines.append(f"… and {left_out:,} more")
    counts = ", ".join(f"{by_priority[name]:,} {name}" for name in PRIORITIES)
    headline = f"{count_of(len(found.items), 'item')} of debt: {counts}."
    answer = Answer(headline, data, "\n".join(lines))
    if given.fail_on and found.items and found.items[0].score >= PRIORITIES[given.fail_on.upper()]:
        answer.failure = headline
    return answer


def _item_text(item: Item) -> str:
    return (
        f"{item.priority} {round(item.score):>3} {item.category}: {one_line(item.title, 120)}\n"
        f"       {one_line(item.reason, 300)} {item.action}\n       {one_line(item.command)}"
    )


def _item_json(session: Session, item: Item) -> DebtItemJson:
    data: DebtItemJson = {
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
    }
    if item.project_ids:
        data["projects"] = project_names(session, item.project_ids)
    return data


def _stats_json(found: Findings, *, truncated: bool) -> DebtStatsJson:
    by_id_prefix = Counter(item.id.partition("::")[0] for item in found.items)
    return {
        "orphanFacts": by_id_prefix["orphan_fact"],
        "overdueDecisions": by_id_prefix["overdue_decision"],
        "overdueFacts": by_id_prefix["overdue_fact"],
        "overdueTasks": by_id_prefix["overdue_task"],
        "staleTasks": by_id_prefix["stale_task"],
        "ownerlessMemories": by_id_prefix["ownerless"],
        "duplicateClusterPairs": by_id_prefix["duplicate_cluster"],
        "similarTopicGroups": by_id_prefix["topic_sprawl"],
        "scopeAnomalies": by_id_prefix["scope_anomaly"],
        "operationalExpiryIssues": by_id_prefix["operational_expiry"],
        "logShapedSummaries": by_id_prefix["summary_quality"],
        "orphanFactsCapped": False,
        "staleTasksScanCapped": False,
        "ownerlessScanCapped": False,
        "scopeAnomalyProbeSkipped": False,
        "operationalMemoriesInspected": found.inspected["operational"],
        "summaryQualityCandidates": found.inspected["summaries"],
        "unknownPullRequests": found.unknown_markers,
        "truncated": truncated,
    }


@dataclass(frozen=True, kw_only=True)
class CreateTasksInput(ScanScopeInput):
    priority_floor: str = p.text(
        "The lowest priority that gets a task. Default: P2.", "p2", choices=_PRIORITIES
    )
    limit: int = inputs.limit(25)
    dry_run: bool = p.flag("Show the tasks, but create none.")


class CreatedTaskJson(TypedDict):
    id: str | None  # None in a dry run
    title: str


class CreateTasksResult(Result):
    created: list[CreatedTaskJson]
    reused: list[BriefJson]
    outdated: list[BriefJson]  # open tasks for items that the scan no longer finds
    runId: str | None


@operation("debt create-tasks", mcp=False, writes=True, example={"priorityFloor": "P1"})
def create_tasks(session: Session, given: CreateTasksInput) -> Answer[CreateTasksResult]:
    """Create a task for each debt item that has no open or closed task.

    The limit counts only new tasks.
    """
    project = project_to_scan(session, given)
    found = _scan(session, project)
    # Only a complete scan of the whole vault shows that a task's item is gone.
    outdated = [] if project or found.unknown_markers else outdated_tasks(session, found.items)
    lowest_score = PRIORITIES[given.priority_floor.upper()]
    planned = plan_tasks(
        session, (item for item in found.items if item.score >= lowest_score), given.limit
    )
    steps, run_id, refused = planned.plan.steps, None, []
    if given.dry_run:
        lines = [f"DRY-RUN CREATE task: {one_line(step.title)}" for step in steps]
    else:
        outcome = apply_plan(session.store, planned.plan, session.caller.actor)
        run_id, refused = outcome.run_id, outcome.skipped
        created = [row for step in steps if (row := session.cache.rows.get(step.row_id))]
        session.touched |= {row.key for row in created}
        steps = [step for step in steps if step.row_id in {row.id for row in created}]
        lines = [f"CREATE task: {one_line(step.title)} ({step.row_id})" for step in steps]
    prefix, verb = ("DRY-RUN ", "Would create") if given.dry_run else ("", "Created")
    summary = f"{verb} {len(steps)} tasks, reused {len(planned.reused)} tasks."
    lines += [
        *(f"{prefix}REUSE task: {one_line(row.title)} ({row.id})" for row in planned.reused),
        *(f"OUTDATED task, to close: {one_line(row.title)} ({row.id})" for row in outdated),
        *(f"FAILED task: {one_line(skip.title)}: {skip.reason}" for skip in refused),
        summary,
    ]
    if planned.left:
        session.warn(f"{count_of(planned.left, 'more item')} got no task, because of the limit.")
    data: CreateTasksResult = {
        "created": [
            {"id": None if given.dry_run else step.row_id, "title": step.title} for step in steps
        ],
        "reused": [render_json.brief_json(row) for row in planned.reused],
        "outdated": [render_json.brief_json(row) for row in outdated],
        "runId": run_id,
    }
    return Answer("\n".join(lines), data, failure=summary if refused else "")
