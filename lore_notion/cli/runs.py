"""`lore runs` and `lore undo`."""

from dataclasses import replace
from pathlib import Path

import click

from lore_notion.cli.common import open_vault, sync_progress
from lore_notion.cli.inputs import read_input
from lore_notion.cli.output import json_option, note, say, say_json, say_table
from lore_notion.cli.plans import (
    applied,
    outcome_document,
    preview_or_apply,
    say_outcome,
    yes_option,
)
from lore_notion.migrations.run_file import LONGEST_BYTES, read_run
from lore_notion.model.errors import InvalidInput
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.text import count_of
from lore_notion.model.time import iso
from lore_notion.runtime.vault import OpenVault
from lore_notion.store.plans import require_run, resume
from lore_notion.store.undo import plan_undo, undone_runs


@click.command("runs")
@click.option("--resume", "resuming", is_flag=True, help="First finish any that was cut short.")
@json_option
def runs_command(resuming: bool, as_json: bool) -> None:
    """List this machine's runs, newest first: imports, restores, undos and MCP sessions.

    A run that was cut short is also finished by the next `lore sync`, or by the daemon within
    the hour.

    \b
    Example:
      lore runs
    """
    with open_vault() as vault:
        for run in vault.cache.runs.unfinished() if resuming else ():
            note(f"Finished {run.id}: {count_of(resume(vault.store, run).changed, 'more row')}.")
        runs, undone = vault.cache.runs.all(), undone_runs(vault.store)
    listed = [
        {
            "id": run.id,
            "kind": run.kind,
            "startedAt": iso(run.started_at),
            "changes": run.changes,
            "summary": run.summary,
            "actor": run.actor,
            "undoes": run.undoes,
            "stepsLeft": run.steps_left,
        }
        for run in runs
    ]
    if as_json:
        say_json({"runs": listed})
    elif not runs:
        say("No runs yet.")
    else:
        say_table(
            ("Run", "Kind", "Started", "Rows", "Summary"),
            (
                (
                    *(run.id, run.kind, f"{iso(run.started_at)[:16]}Z", run.changes),
                    run.summary
                    + " (undone)" * (run.id in undone)
                    + (f" (cut short: {run.steps_left} left)" * bool(run.steps_left)),
                )
                for run in runs
            ),
        )


@click.command("undo")
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option(
    "--run-file", metavar="PATH", help="A run that `lore migrate` saved. RUN may be that too."
)
@yes_option
@json_option
def undo_command(run_id: str | None, run_file: str | None, yes: bool, as_json: bool) -> None:
    """Plan the taking back of any run, or with --yes do it.

    Only values that the run set, and that nobody has changed since, go back. The rest are listed.
    An undo is a run too, and can be undone.

    \b
    Example:
      lore undo 20270115-3fa9c1 --yes
    """
    if (run_id is None) == (run_file is None):
        raise click.UsageError("Give a RUN, or --run-file.")
    with open_vault() as vault:
        if path := run_file or (run_id if run_id and Path(run_id).is_file() else None):
            _undo_saved(vault, path, yes, as_json)
        else:
            plan = plan_undo(vault.store, require_run(vault.store, run_id or ""))
            preview_or_apply(vault, plan, apply=yes, as_json=as_json)


def _undo_saved(vault: OpenVault, path: str, yes: bool, as_json: bool) -> None:
    """As strictly as the migration ran: from a fresh mirror, and until Notion has it all."""
    from lore_notion.migrations import run as migration_run

    run, rows = read_run(read_input(path, LONGEST_BYTES), path), vault.cache.rows
    if run.vault != vault.settings.vault.page_id:
        raise InvalidInput(
            f"{path} is a run on another vault.", hint="Undo it in that vault's folder."
        )
    with sync_progress(vault) as tick:
        migration_run.refresh(
            vault, tick, lambda: [e.row_id for e in run.effects if BODY in e.after]
        )
        # This machine has never listed a page that was in the trash all along.
        trashed = [
            e.row_id for e in run.effects if e.after.get(ARCHIVED) and not rows.get(e.row_id)
        ]
        migration_run.fetch_trashed(vault, trashed)
    plan = plan_undo(vault.store, run)
    if not yes:
        preview_or_apply(vault, plan, apply=False, as_json=as_json)
        return
    migration_run.require_writable(vault)
    outcome = applied(vault, plan)
    with sync_progress(vault, pushing=True) as tick:
        edited = migration_run.finish(vault, migration_run.open_runs(vault, "undo"), tick)
    outcome = replace(outcome, skipped=[*outcome.skipped, *edited])
    if as_json:
        say_json(outcome_document(plan, outcome))
    else:
        say_outcome(plan, outcome)
