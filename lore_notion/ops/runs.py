"""Listing runs, and taking one back."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

from lore_notion.model.change import Action
from lore_notion.model.errors import InvalidInput, Misuse
from lore_notion.model.fields import Field
from lore_notion.model.plan import Plan, Run, Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.text import count_of, one_line, table
from lore_notion.model.time import iso
from lore_notion.ops import inputs, plans
from lore_notion.ops import params as p
from lore_notion.ops.catching_up import check_trash
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.plans import Confirmed, PlanResult, StepJson
from lore_notion.runtime.session import VaultSession
from lore_notion.store.plans import require_run, resume
from lore_notion.store.undo import effects_of, plan_undo, undone_runs
from lore_notion.vault.read_only import is_read_only

_LATEST_OVER_MCP = 20
_A_RUN = "20270115-3fa9c1"


@dataclass(frozen=True, kw_only=True)
class RunsInput:
    limit: int | None = p.integer(
        f"Only the latest. Default: all, or {_LATEST_OVER_MCP} over MCP.",
        between=(1, 1_000_000),
        cli="-n --limit",
    )
    resume: bool = p.flag("First finish any that was cut short.", mcp=False)


class RunJson(TypedDict):
    id: str
    kind: str
    startedAt: str
    changes: int  # rows
    summary: str
    actor: str
    undoes: str | None
    undone: bool
    stepsLeft: int


class RunsResult(Result):
    total: int
    runs: list[RunJson]


@operation("query runs", "runs", admin=True, example={})
def list_runs(session: VaultSession, given: RunsInput) -> Answer[RunsResult]:
    """List this machine's imports, migrations, undos and MCP sessions.

    The newest comes first. A run that was cut short is also finished by the next `lore sync`, or
    by the daemon within the hour.
    """
    for run in session.cache.runs.unfinished() if given.resume else ():
        more = count_of(resume(session.store, run).changed, "more row")
        session.frontend.note(f"Finished {run.id}: {more}.")
    runs, undone = session.cache.runs.all(), undone_runs(session.store)
    limit = given.limit or (_LATEST_OVER_MCP if session.caller.over_mcp else None)
    listed = [_run_json(run, run.id in undone) for run in runs[:limit]]
    data: RunsResult = {"total": len(runs), "runs": listed}
    if not runs:
        return Answer("No runs yet.", data)
    text = table(
        ("Run", "Kind", "Started", "Rows", "Summary"),
        (
            (r["id"], r["kind"], f"{r['startedAt'][:16]}Z", r["changes"], _summary(r))
            for r in listed
        ),
    )
    older = len(runs) - len(listed)
    footer = f"Raise the limit to see {count_of(older, 'older run')}." if older else ""
    return Answer("", data, text, footer)


def _run_json(run: Run, is_undone: bool) -> RunJson:
    return {
        "id": run.id,
        "kind": run.kind,
        "startedAt": iso(run.started_at),
        "changes": run.changes,
        "summary": run.summary,
        "actor": run.actor,
        "undoes": run.undoes,
        "undone": is_undone,
        "stepsLeft": run.steps_left,
    }


def _summary(run: RunJson) -> str:
    summary = run["summary"]
    if run["undone"]:
        summary += " (undone)"
    if run["stepsLeft"]:
        summary += f" (cut short: {run['stepsLeft']} left)"
    return summary


@dataclass(frozen=True, kw_only=True)
class ShowInput:
    run: str = p.text("A run's id.", required=True, cli=p.POSITIONAL)
    limit: int = inputs.limit(100, 1_000_000)
    offset: int = p.integer("How many rows to pass over first.", 0, between=(0, 1e9))
    undoable: bool = p.flag("Count the rows that an undo would change, which reads them all.", True)


class ShowResult(Result):
    run: RunJson
    total: int
    changes: list[StepJson]  # each row's net change
    undoable: int | None  # the rows that an undo would change now, if they were counted


@operation("runs show", mcp=False, admin=True, example={"run": _A_RUN})
def show(session: VaultSession, given: ShowInput) -> Answer[ShowResult]:
    """Show what a run changed."""
    store = session.store
    run = require_run(store, given.run)
    effects = effects_of(store, run, slice(given.offset, given.offset + given.limit))
    steps = [
        Step(row.id, row.collection, row.title, e.after, None if e.created else e.before)
        for e in effects
        if (row := session.cache.rows.get(e.row_id))
    ]
    data: ShowResult = {
        "run": _run_json(run, run.id in undone_runs(store)),
        "total": run.changes,
        "changes": [*map(plans.step_json, steps)],
        "undoable": len(plan_undo(store, run).steps) if given.undoable else None,
    }
    text = [one_line(_summary(data["run"])), *plans.step_lines(session, steps, {})]
    footer = f"{len(steps):,} of {count_of(run.changes, 'changed row')}."
    return Answer("", data, "\n".join(text), footer)


@dataclass(frozen=True, kw_only=True)
class UndoInput(Confirmed):
    run: str | None = p.text("A run's id, or a run file. Over MCP, leave it out.", cli=p.POSITIONAL)
    run_file: str | None = p.path("A run that `lore migrate` saved.", mcp=False)


@operation("memory undo", "undo", writes=True, admin=True, example={"run": _A_RUN})
def undo(session: VaultSession, given: UndoInput) -> Answer[PlanResult]:
    """Take back a run; over MCP, all that this session has written.

    It only plans until --yes. Only values that the run set, and that nobody has changed since, go
    back. The rest are listed. An undo is a run too, and can be undone.
    """
    if session.caller.over_mcp:
        return plans.preview_or_apply(
            session, _plan_own_session(session, given.run), apply=given.yes
        )
    if (given.run is None) == (given.run_file is None):
        raise Misuse("Give a RUN, or --run-file.")
    if given.run_file or Path(given.run or "").is_file():
        return _undo_run_file(session, given.run_file or given.run or "", apply=given.yes)
    run = require_run(session.store, given.run or "")
    if given.yes:
        check_trash(session, _merged_away(session, run))
    return plans.preview_or_apply(session, plan_undo(session.store, run), apply=given.yes)


def _merged_away(session: VaultSession, run: Run) -> list[str]:
    """The rows that it trashed after giving their text or their links to another."""
    changes = (c for c in session.cache.journal.of_run(run.id) if c.after.get(ARCHIVED))
    rows = (session.cache.rows.at(c.row_key) for c in changes if c.action is Action.UPDATE)
    merges = run.kind in ("dream", "twins")
    return [row.id for row in rows if row and (merges or row.collection in ("topics", "entities"))]


def _plan_own_session(session: VaultSession, named: str | None) -> Plan:
    if not session.frontend.has_own_run:
        raise InvalidInput(
            "Over HTTP all clients write in one run, so none of them may undo it.",
            hint="Archive or update the rows instead, or ask a person to run `lore undo`.",
        )
    own_id = session.caller.run.id if session.caller.run else ""
    if named not in (None, own_id):
        raise InvalidInput(
            "An agent can undo only its own session.",
            hint="Leave `run` out, or ask a person to run `lore undo`.",
        )
    if (run := session.cache.runs.get(own_id)) is None:  # it is recorded with its first write
        return Plan("undo", "Undo this session", [])
    plan = plan_undo(session.store, run)
    pins = [step for step in plan.steps if _is_protected(session, step)]
    return replace(
        plan,
        steps=[step for step in plan.steps if step not in pins],
        skipped=[*plan.skipped, *(Skip(s.row_id, s.title, "it is a read-only pin") for s in pins)],
    )


def _is_protected(session: VaultSession, step: Step) -> bool:
    """Whether its row is a read-only pin, other than by the very change that is being undone."""
    row = session.cache.rows.get(step.row_id)
    return bool(row and is_read_only(row) and Field.MUTABILITY not in step.after)


def _undo_run_file(session: VaultSession, path: str, *, apply: bool) -> Answer[PlanResult]:
    """As strictly as the migration ran: from a fresh mirror, and until Notion has it all."""
    from lore_notion.migrations import run as migration
    from lore_notion.migrations.run_file import LONGEST_BYTES, read_run
    from lore_notion.runtime.sync_now import read_whole_pages

    vault, frontend = session.vault, session.frontend
    run = read_run(frontend.read_file(path, LONGEST_BYTES), path)
    if run.vault != vault.settings.vault.page_id:
        raise InvalidInput(
            f"{path} is a run on another vault.", hint="Undo it in that vault's folder."
        )
    with frontend.sync_progress(vault) as tick:
        migration.refresh(vault, tick, lambda: [e.row_id for e in run.effects if BODY in e.after])
        # No listing shows whether a page is still in the trash, or what it holds.
        read_whole_pages(vault, (e.row_id for e in run.effects if e.after.get(ARCHIVED)))
    plan = plan_undo(vault.store, run)
    if not apply:
        return plans.preview(session, plan)
    migration.require_writable(vault)
    outcome = plans.apply_here(session, plan)
    with frontend.sync_progress(vault, pushing=True) as tick:
        edited = migration.finish(vault, migration.open_runs(vault, "undo"), tick)
    return plans.report(plan, replace(outcome, skipped=[*outcome.skipped, *edited]))
