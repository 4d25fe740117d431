"""What every command that makes a plan does with it: show it as a diff, or carry it out."""

from collections.abc import Iterable, Mapping
from typing import Any

import click

from lore_notion.cli.common import finish_write, status_line
from lore_notion.cli.output import say, say_json
from lore_notion.model.diffs import field_diffs, readable_step
from lore_notion.model.plan import Outcome, Plan, Skip, Step
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.text import count_of, one_line
from lore_notion.runtime.vault import OpenVault
from lore_notion.store.plans import apply_plan

yes_option = click.option("-y", "--yes", is_flag=True, help="Apply the plan, not just show it.")

_STEPS_SHOWN = 200
_LINES_SHOWN = 30
_PROGRESS_EVERY = 1_000


def preview_or_apply(vault: OpenVault, plan: Plan, *, apply: bool, as_json: bool) -> None:
    if not apply:
        if as_json:
            say_json(document(plan, plan.skipped))
        else:
            show_steps(vault, plan, {})
            say_planned(plan)
        return
    outcome = applied(vault, plan)
    changes = vault.cache.journal.of_run(outcome.run_id) if outcome.run_id else []
    pending = finish_write(vault, {change.row_key for change in changes})
    if as_json:
        say_json(outcome_document(plan, outcome) | {"pending": pending})
    else:
        say_outcome(plan, outcome)


def show_steps(vault: OpenVault, plan: Plan, also_in: Mapping[str, list[str]]) -> None:
    """`also_in` has, by row id, the other projects that a row belongs to."""
    planned = {step.row_id: step.title for step in plan.steps}

    def title_of(row_id: str) -> str | None:
        return vault.cache.rows.title_of(row_id) or planned.get(row_id)

    for step in plan.steps[:_STEPS_SHOWN]:
        named = f'{COLLECTIONS[step.collection].noun} "{one_line(step.title, 100)}"'
        others = one_line(", ".join(also_in.get(step.row_id, ())))
        place = f"({step.row_id})" + f", also in {others}" * bool(others)
        say(f"+ {named}" if step.before is None else f"~ {named} {place}")
        lines = field_diffs(step.before or {}, step.after, title_of)
        for line in lines[:_LINES_SHOWN]:
            say(f"    {line}")
        _say_more(len(lines) - _LINES_SHOWN, "line")
    _say_more(len(plan.steps) - _STEPS_SHOWN, "step")
    _say_skipped(plan.skipped)


def say_planned(plan: Plan) -> None:
    if rows := len({step.row_id for step in plan.steps}):
        say(f"{plan.summary}: {count_of(rows, 'row')} would change. {_how_to_apply()}")
    else:
        say(f"{plan.summary}: nothing to change.")


def _how_to_apply() -> str:
    if click.get_current_context().params.get("dry_run"):
        return "This was a dry run."
    return "Add --yes to apply this."


def applied(vault: OpenVault, plan: Plan) -> Outcome:
    """On this machine, with progress."""
    done = 0
    with status_line() as show:

        def progress(steps: int) -> None:
            nonlocal done
            done += steps
            if done % _PROGRESS_EVERY == 0:
                show(f"Applying: {done:,} of {len(plan.steps):,} steps")

        return apply_plan(vault.store, plan, vault.actor, progress)


def say_outcome(plan: Plan, outcome: Outcome) -> None:
    _say_skipped(outcome.skipped)
    if outcome.changed:
        say(f"{plan.summary}: changed {count_of(outcome.changed, 'row')}.")
        say(f"`lore undo {outcome.run_id}` takes it back.")
    else:
        say(f"{plan.summary}: nothing to change.")


def _say_skipped(skipped: list[Skip]) -> None:
    for skip in skipped[:_STEPS_SHOWN]:
        place = f" ({skip.row_id})" * bool(skip.row_id)
        say(f'= "{one_line(skip.title, 100)}"{place}: {one_line(skip.reason)}')
    _say_more(len(skipped) - _STEPS_SHOWN, "remark")


def _say_more(count: int, noun: str) -> None:
    if count > 0:
        say(f"    ... and {count_of(count, f'more {noun}')}, which --json shows")


def outcome_document(plan: Plan, outcome: Outcome) -> dict[str, Any]:
    done = {"applied": True, "runId": outcome.run_id, "changed": outcome.changed}
    return document(plan, outcome.skipped) | done


def document(plan: Plan, skipped: Iterable[Skip]) -> dict[str, Any]:
    return {
        "kind": plan.kind,
        "summary": plan.summary,
        "applied": False,
        "runId": None,
        "changes": [_step(step) for step in plan.steps],
        "skipped": [{"rowId": s.row_id, "title": s.title, "reason": s.reason} for s in skipped],
    }


def _step(step: Step) -> dict[str, Any]:
    return {
        "rowId": step.row_id,
        "collection": step.collection,
        "title": step.title,
        **readable_step(step),
    }
