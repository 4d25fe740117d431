"""`lore runs` and `lore undo`."""

import click

from lore_notion.cli.common import open_vault
from lore_notion.cli.output import json_option, note, say, say_json, say_table
from lore_notion.cli.plans import preview_or_apply, yes_option
from lore_notion.model.text import count_of
from lore_notion.model.time import iso
from lore_notion.store.plans import require_run, resume
from lore_notion.store.undo import plan_undo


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
        runs = vault.cache.runs.all()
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
                    run.summary + (f" (cut short: {run.steps_left} left)" * bool(run.steps_left)),
                )
                for run in runs
            ),
        )


@click.command("undo")
@click.argument("run_id", metavar="RUN")
@yes_option
@json_option
def undo_command(run_id: str, yes: bool, as_json: bool) -> None:
    """Plan the taking back of any run, or with --yes do it.

    Only values that the run set, and that nobody has changed since, go back. The rest are listed.
    An undo is a run too, and can be undone.

    \b
    Example:
      lore undo 20270115-3fa9c1 --yes
    """
    with open_vault() as vault:
        plan = plan_undo(vault.store, require_run(vault.store, run_id))
        preview_or_apply(vault, plan, apply=yes, as_json=as_json)
