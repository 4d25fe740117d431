"""The debt scan, which lists what needs attention, and the tasks that are created from it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NotRequired, TypedDict, TypeVar, cast

from lore_notion.hygiene.debt.groups import Group, entries_of, item_of, parse_group_id, places_of
from lore_notion.hygiene.debt.item import PRIORITIES, Item
from lore_notion.hygiene.debt.outdated import why_incomplete
from lore_notion.hygiene.debt.remedies import Mends
from lore_notion.hygiene.debt.scan import CATEGORIES, Findings, scan
from lore_notion.hygiene.debt.task_changes import TaskChanges, change_tasks
from lore_notion.hygiene.debt.tasks import TaskPlan, plan_tasks
from lore_notion.model.errors import InvalidInput, SyncError, unknown
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import duration, iso
from lore_notion.ops import inputs, render_json
from lore_notion.ops import params as p
from lore_notion.ops.json_types import BriefJson
from lore_notion.ops.operation import FRESH_FOR_S, Answer, Result, operation
from lore_notion.runtime.session import VaultSession
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault.project_scope import ProjectScope
from lore_notion.vault.projects import Project, project_names, require_project
from lore_notion.vault.session import Session

Entry = TypeVar("Entry", bound=Group | Item)

_PRIORITIES = [name.lower() for name in PRIORITIES]
_ENTRIES_SHOWN = 200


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
    group: str | None = p.text("Only the items of the group with this id, each listed.")
    hide_grouped: bool = p.flag("In JSON, leave out of items those that are in a group.")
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
    groupId: NotRequired[str]  # if it is in one


class DebtExampleJson(TypedDict):
    entityId: str
    title: str


class DebtGroupJson(TypedDict):
    id: str
    priority: str
    category: str
    title: str
    score: int  # its highest item's
    count: int
    project: NotRequired[str]  # if it is a project's
    examples: list[DebtExampleJson]
    suggestedActions: list[str]
    command: str
    mends: Mends  # how many of its items that command mends. If none, it is the listCommand
    listCommand: str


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
    groups: list[DebtGroupJson]
    items: list[DebtItemJson]
    stats: DebtStatsJson


@operation(
    "debt scan",
    mcp=False,
    example={"failOn": "P1"},
    max_age=lambda given: FRESH_FOR_S if given.get("failOn") else math.inf,
)
def debt_scan(session: VaultSession, given: DebtScanInput) -> Answer[DebtScanResult]:
    """List what needs attention, highest score first, each with the command that fixes it.

    Five or more items of one cause in one project are shown as one group.
    """
    if given.fail_on and session.settings.vault.page_id and not last_sync_at(session.cache):
        raise SyncError("This machine has never synced the vault.", hint="Run `lore sync` first.")
    project = project_to_scan(session, given)
    found, entries = _findings(session, project, given)
    listed = found.items
    if given.hide_grouped and not given.group:
        listed = [entry for entry in entries if isinstance(entry, Item)]
    kept, shown = _within_limits(listed, given), _within_limits(entries, given)
    by_category = Counter(item.category for item in found.items)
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
        "groups": [_group_json(entry) for entry in shown if isinstance(entry, Group)],
        "items": _items_json(session, kept, entries),
        "stats": _stats_json(found, truncated=len(kept) < len(listed)),
    }
    if project:
        data["project"] = project.name
    if given.group:
        lines = [_entry_text(entry, listed=True) for entry in shown if isinstance(entry, Group)]
        lines += map(_entry_text, kept)
        left_out = len(listed) - len(kept)
    else:
        lines = [_entry_text(entry) for entry in shown[: given.limit or _ENTRIES_SHOWN]]
        left_out = len(entries) - len(lines)
    if left_out:
        lines.append(f"… and {left_out:,} more")
    counts = ", ".join(f"{by_priority[name]:,} {name}" for name in PRIORITIES)
    headline = f"{count_of(len(found.items), 'item')} of debt: {counts}."
    answer = Answer(headline, data, "\n".join(lines))
    if given.fail_on and found.items and found.items[0].score >= PRIORITIES[given.fail_on.upper()]:
        answer.failure = headline
    return answer


def _findings(
    session: Session, project: Project | None, given: DebtScanInput
) -> tuple[Findings, list[Group | Item]]:
    categories = [*(given.category or ()), *(given.more_categories or ())]
    if not given.group:
        found = _scan(session, project, categories)
        return found, entries_of(session, found.items, project)
    cause, place = parse_group_id(given.group)
    if row := session.cache.rows.get(place):
        place = row.id  # the project may have got its page since the id was shown
    found = _scan(session, project, categories or [cause.category])
    items = [item for item in found.items if item.cause is cause and place in places_of(item)]
    return replace(found, items=items), entries_of(session, items, project, [place])


def _within_limits(entries: Sequence[Entry], given: DebtScanInput) -> Sequence[Entry]:
    if not given.per_category_limit:
        return entries[: given.limit]
    counts: Counter[str] = Counter()
    kept = []
    for entry in entries:
        category = item_of(entry).category
        counts[category] += 1
        if counts[category] <= given.per_category_limit:
            kept.append(entry)
    return kept[: given.limit]


def _entry_text(entry: Group | Item, *, listed: bool = False) -> str:
    """Pass `listed` if a group's items follow it."""
    item = item_of(entry)
    reason, command = one_line(item.reason, 300), one_line(item.command)
    if isinstance(entry, Item):
        lines = [f"{reason} {item.action}", command]
    else:
        lines = [item.action] if listed else [reason, item.action]
        if entry.mends != "none":
            lines.append(command)
        if not listed:
            lines.append(f"To list them: {one_line(entry.list_command)}")
    heading = f"{item.priority} {round(item.score):>3} {item.category}: {one_line(item.title, 120)}"
    return "\n       ".join([heading, *lines])


def _items_json(
    session: VaultSession, items: Sequence[Item], entries: Iterable[Group | Item]
) -> list[DebtItemJson]:
    names = {ids: project_names(session, ids) for ids in {item.project_ids for item in items}}
    group_ids: dict[int, str] = {}
    for group in (entry for entry in entries if isinstance(entry, Group)):
        group_ids |= dict.fromkeys(map(id, group.members), group.item.id)

    def one(item: Item) -> DebtItemJson:
        return _item_json(item, names[item.project_ids], group_ids.get(id(item)))

    if session.frontend.only_prints:
        return cast(list[DebtItemJson], [partial(one, item) for item in items])
    return [*map(one, items)]


def _item_json(item: Item, projects: list[str], group_id: str | None) -> DebtItemJson:
    command = item.command
    data: DebtItemJson = {
        "id": item.id,
        "priority": item.priority,
        "category": item.category,
        "entityType": item.entity_type,
        "entityId": item.entity_id,
        "title": item.title,
        "score": int(item.score + 0.5),
        "reasons": [item.reason],
        "suggestedActions": [item.action, command],
        "command": command,
        "safeToAutoFix": False,
    }
    if item.project_ids:
        data["projects"] = [*projects]
    if group_id:
        data["groupId"] = group_id
    return data


def _group_json(group: Group) -> DebtGroupJson:
    item = group.item
    data: DebtGroupJson = {
        "id": item.id,
        "priority": item.priority,
        "category": item.category,
        "title": item.title,
        "score": int(item.score + 0.5),
        "count": len(group.members),
        "examples": [{"entityId": each.entity_id, "title": each.title} for each in group.examples],
        "suggestedActions": [item.action, item.command],
        "command": item.command,
        "mends": group.mends,
        "listCommand": group.list_command,
    }
    if group.project:
        data["project"] = group.project.title
    return data


def _stats_json(found: Findings, *, truncated: bool) -> DebtStatsJson:
    by_id_prefix = Counter(item.cause.prefix for item in found.items)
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
    dry_run: bool = p.flag("Show the tasks, but change none.")


class CreatedTaskJson(TypedDict):
    id: str | None  # None in a dry run
    title: str


class CreateTasksResult(Result):
    created: list[CreatedTaskJson]
    reused: list[BriefJson]
    outdated: list[BriefJson]  # tasks that were open, though the scan no longer finds their debt
    closed: list[BriefJson]  # those of them that it closed
    reopened: list[BriefJson]  # tasks that it had closed, whose debt is back
    runId: str | None


@operation("debt create-tasks", mcp=False, writes=True, example={"priorityFloor": "P1"})
def create_tasks(session: Session, given: CreateTasksInput) -> Answer[CreateTasksResult]:
    """Create a task for each group or single item of debt, and close those whose debt is gone.

    Debt that has a task, even one that a person closed, gets no other. The limit counts only new
    and reopened tasks.
    """
    found = _scan(session, project_to_scan(session, given))
    least_score = PRIORITIES[given.priority_floor.upper()]
    # The scan's own project keeps the plan in scope.
    plan = plan_tasks(session, found, ProjectScope(), least_score, given.limit)
    if why := why_incomplete(session, found) or (plan.to_close and _why_too_old(session)):
        plan.to_close = []
        session.warn(f"No task can be closed, as {why}.")
    if plan.left:
        session.warn(f"{count_of(plan.left, 'more item')} got no task, because of the limit.")
    done = _as_planned(plan) if given.dry_run else change_tasks(session, plan)
    closed_keys = {row.key for row in done.closed}
    prefix, verb = ("DRY-RUN ", "Would create") if given.dry_run else ("", "Created")
    summary = f"{verb} {len(done.created)} tasks, reused {len(plan.reused)} tasks."
    listed = {
        f"{prefix}CREATE task": done.created,
        f"{prefix}REOPEN task": done.reopened,
        f"{prefix}REUSE task": plan.reused,
        f"{prefix}CLOSE task": done.closed,
        "OUTDATED task, to close": [row for row in plan.outdated if row.key not in closed_keys],
    }
    lines = [
        *(_task_line(label, row) for label, rows in listed.items() for row in rows),
        *(f"FAILED task: {one_line(skip.title)}: {skip.reason}" for skip in done.refused),
        summary,
    ]
    data: CreateTasksResult = {
        "created": [{"id": row.id or None, "title": row.title} for row in done.created],
        "reused": [render_json.brief_json(row) for row in plan.reused],
        "outdated": [render_json.brief_json(row) for row in plan.outdated],
        "closed": [render_json.brief_json(row) for row in done.closed],
        "reopened": [render_json.brief_json(row) for row in done.reopened],
        "runId": done.run_id,
    }
    return Answer("\n".join(lines), data, failure=summary if done.refused else "")


def _why_too_old(session: Session) -> str:
    """An old mirror may not show that a person has reopened a task."""
    synced_at = last_sync_at(session.cache)
    fresh_for_s = max(FRESH_FOR_S, 2 * session.settings.sync.slow_poll_seconds)
    if synced_at and (age_s := session.now - synced_at) > fresh_for_s:
        return f"this machine last synced {duration(age_s)} ago; run `lore sync` first"
    return ""


def _as_planned(plan: TaskPlan) -> TaskChanges:
    new = [Row("", "tasks", values) for values in plan.new]
    return TaskChanges(new, plan.to_reopen, plan.to_close)


def _task_line(label: str, task: Row) -> str:
    line = f"{label}: {one_line(task.title)}"
    return f"{line} ({task.id})" if task.id else line
