"""What every operation that makes a plan does with it: show it as a diff, or apply it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from lore_notion.model.diffs import field_diffs, readable_step
from lore_notion.model.plan import Outcome, Plan, Skip, Step
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.text import count_of, one_line
from lore_notion.model.values import Values
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, Result
from lore_notion.runtime.session import VaultSession
from lore_notion.store.plans import apply_plan

_STEPS_SHOWN = 200
_LINES_SHOWN = 30
_PROGRESS_EVERY = 1_000


@dataclass(frozen=True, kw_only=True)
class Confirmed:
    yes: bool = p.flag("Apply the plan, not just show it.", cli="-y --yes")


class StepJson(TypedDict):
    rowId: str
    collection: str
    title: str
    before: Values | None  # None creates the row
    after: Values


class SkipJson(TypedDict):
    rowId: str
    title: str
    reason: str
    source: NotRequired[str]  # the file and line, in an import


class PlanResult(Result):
    kind: str
    summary: str
    applied: bool
    runId: str | None
    changes: list[StepJson]
    skipped: list[SkipJson]
    changed: NotRequired[int]  # rows, once it is applied
    pending: NotRequired[int]  # of those, the ones that Notion does not have yet


def preview_or_apply(
    session: VaultSession, plan: Plan, *, apply: bool, dry_run: bool = False
) -> Answer[PlanResult]:
    if not apply:
        return preview(session, plan, dry_run=dry_run)
    outcome = apply_here(session, plan)
    changed = session.cache.journal.rows_of_run(outcome.run_id) if outcome.run_id else set()
    answer = report(plan, outcome)
    answer.data["pending"] = session.frontend.push(session.vault, changed)
    return answer


def preview(
    session: VaultSession,
    plan: Plan,
    *,
    dry_run: bool = False,
    remarks: Mapping[str, str] | None = None,
) -> Answer[PlanResult]:
    """`remarks` has, by row id, something more to say of a row."""
    if dry_run:
        advice = "This was a dry run."
    elif session.caller.over_mcp:
        advice = "Call it again with yes to apply this."
    else:
        advice = "Add --yes to apply this."
    rows = len({step.row_id for step in plan.steps})
    verdict = f"{count_of(rows, 'row')} would change. {advice}" if rows else "nothing to change."
    text = [*step_lines(session, plan.steps, remarks or {}), *_skip_lines(plan.skipped)]
    return Answer("", _plan_json(plan, plan.skipped), "\n".join(text), f"{plan.summary}: {verdict}")


def apply_here(session: VaultSession, plan: Plan) -> Outcome:
    """In the cache, with progress. It pushes nothing."""
    done = 0
    with session.frontend.status_line() as show:

        def progress(steps: int) -> None:
            nonlocal done
            done += steps
            if done % _PROGRESS_EVERY < steps:
                show(f"Applying: {done:,} of {len(plan.steps):,} steps")

        return apply_plan(session.store, plan, session.caller.actor, progress)


def report(plan: Plan, outcome: Outcome) -> Answer[PlanResult]:
    data = _plan_json(plan, outcome.skipped)
    data.update({"applied": True, "runId": outcome.run_id, "changed": outcome.changed})
    verdict = "nothing to change."
    if outcome.changed:
        rows = count_of(outcome.changed, "row")
        verdict = f"changed {rows}.\n`lore undo {outcome.run_id}` takes it back."
    return Answer("", data, "\n".join(_skip_lines(outcome.skipped)), f"{plan.summary}: {verdict}")


def skips_json(skipped: Iterable[Skip]) -> list[SkipJson]:
    found: list[SkipJson] = []
    for skip in skipped:
        found.append({"rowId": skip.row_id, "title": skip.title, "reason": skip.reason})
        if skip.source:
            found[-1]["source"] = skip.source
    return found


def step_json(step: Step) -> StepJson:
    sides = readable_step(step)
    return {
        "rowId": step.row_id,
        "collection": step.collection,
        "title": step.title,
        "before": sides["before"],
        "after": sides["after"] or {},
    }


def _plan_json(plan: Plan, skipped: Iterable[Skip]) -> PlanResult:
    return {
        "kind": plan.kind,
        "summary": plan.summary,
        "applied": False,
        "runId": None,
        "changes": [*map(step_json, plan.steps)],
        "skipped": skips_json(skipped),
    }


def step_lines(session: VaultSession, steps: list[Step], remarks: Mapping[str, str]) -> list[str]:
    planned = {step.row_id: step.title for step in steps}

    def title_of(row_id: str) -> str | None:
        return session.cache.rows.title_of(row_id) or planned.get(row_id)

    lines = []
    for step in steps[:_STEPS_SHOWN]:
        named = f'{COLLECTIONS[step.collection].noun} "{one_line(step.title, 100)}"'
        place = f"({step.row_id})"
        if remark := remarks.get(step.row_id):
            place += f", {one_line(remark)}"
        lines.append(f"+ {named}" if step.before is None else f"~ {named} {place}")
        diff = field_diffs(step.before or {}, step.after, title_of)
        lines += [f"    {line}" for line in diff[:_LINES_SHOWN]]
        lines += _left_out(len(diff) - _LINES_SHOWN, "line")
    return lines + _left_out(len(steps) - _STEPS_SHOWN, "step")


def _skip_lines(skipped: list[Skip]) -> list[str]:
    lines = []
    for skip in skipped[:_STEPS_SHOWN]:
        place = f" ({skip.row_id})" if skip.row_id else ""
        name = f'"{one_line(skip.title, 100)}"' if skip.title else one_line(skip.source) or '""'
        lines.append(f"= {name}{place}: {one_line(skip.reason)}")
    return lines + _left_out(len(skipped) - _STEPS_SHOWN, "remark")


def _left_out(count: int, noun: str) -> list[str]:
    more = f"    ... and {count_of(count, f'more {noun}')}, which --json shows"
    return [more] if count > 0 else []
