"""`lore sweeps`."""

import sys
from dataclasses import asdict
from datetime import datetime

import click

from lore_notion.cli.common import open_vault
from lore_notion.cli.output import json_option, say, say_json, say_table, warn
from lore_notion.hygiene import timetable
from lore_notion.model.errors import LoreError, unknown
from lore_notion.runtime.locks import running_daemon


@click.group("sweeps")
def sweeps_command() -> None:
    """Scheduled upkeep, which the daemon runs."""


@sweeps_command.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """Show each sweep's schedule, and its last and next run on this machine.

    \b
    Example:
      lore sweeps list
    """
    with open_vault() as vault:
        slots, now = timetable.slots(vault.cache, vault.settings), vault.clock.now()
        if not running_daemon(vault.folder):
            warn("No daemon is running, so none of these starts by itself.")
    if as_json:
        say_json({"sweeps": [slot.document(now) for slot in slots]})
        return

    def local(slot: timetable.Slot, moment: float | None) -> str:
        return f"{datetime.fromtimestamp(moment, slot.zone):%Y-%m-%d %H:%M}" if moment else "never"

    say_table(
        ("Sweep", "Schedule", "Next", "Last", ""),
        (
            (
                *(slot.name, slot.line, "off" if slot.off else local(slot, slot.next_at(now))),
                local(slot, slot.saved.get("lastAt")),
                f"Off, as {slot.off}." if slot.off else slot.last_result,
            )
            for slot in slots
        ),
    )


@sweeps_command.command("run")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--due", is_flag=True, help="Run those that are due, as the daemon does.")
@json_option
def run_command(names: tuple[str, ...], due: bool, as_json: bool) -> None:
    """Run sweeps now: upkeep, dream, debt, check, task-expiry or digest.

    A run by hand leaves the schedule as it is. It exits 1 if a sweep failed or was postponed.

    \b
    Example:
      lore sweeps run check upkeep
    """
    from lore_notion.hygiene.sweeps import run_sweeps

    if bool(names) == due:
        raise click.UsageError("Name a sweep, or give --due.")
    if stray := next((name for name in names if name not in timetable.NAMES), None):
        raise unknown("sweep", stray, timetable.NAMES, all_of_them=True)
    results = []
    with open_vault() as vault:
        for result in run_sweeps(vault, names):
            results.append(result)
            for warning in result.warnings:
                warn(warning)
            if not as_json:
                say(f"{result.name} {result.outcome}: {result.summary}")
    if as_json:
        say_json({"sweeps": [*map(asdict, results)]})
    elif not results and sys.stdout.isatty():  # cron would mail it
        say("No sweep is due.")
    # What the schedule has recorded is no failure of the process that the daemon started.
    if not due and (left := [result.name for result in results if result.outcome != "done"]):
        raise LoreError(f"{', '.join(left)} did not finish.")
