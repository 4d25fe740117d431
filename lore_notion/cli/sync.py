"""`lore sync`: one pass."""

import click

from lore_notion.cli import conflicts
from lore_notion.cli.common import open_vault, sync_with_progress
from lore_notion.cli.output import json_option, note, say, say_json, warn
from lore_notion.model.errors import SyncError
from lore_notion.model.text import count_of
from lore_notion.runtime.linked_vaults import sync_linked_vaults
from lore_notion.sync.report import Report

_COUNTS = ("pulled", "pushed", "removed", "pending", "parked", "conflicts", "requests", "unclear")


@click.group("sync", commands=conflicts.COMMANDS, invoke_without_command=True)
@click.option("--full", is_flag=True, help="Also list every row, to find what was removed.")
@click.option("--bodies", is_flag=True, help="Also read every body again.")
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), metavar="S", help="Stop after S seconds."
)
@click.option("--neighbours", is_flag=True, help="Only the upstream vaults and promotion targets.")
@json_option
@click.pass_context
def sync_command(
    ctx: click.Context,
    full: bool,
    bodies: bool,
    timeout: float | None,
    neighbours: bool,
    as_json: bool,
) -> None:
    """Pull what changed in Notion, then push what changed here.

    Exits 1 if the pass could not finish, or a write is parked or has had no clear answer. With a
    daemon running, it asks the daemon for the pass.

    \b
    Example:
      lore sync --full
    """
    if ctx.invoked_subcommand:
        return
    with open_vault() as vault:
        if neighbours:
            report = Report()
        elif vault.is_local:
            note("This vault is only on this machine. `lore init <page link>` uploads it.")
            report = Report(pending=vault.cache.outbox.counts()[0])
        else:
            report = sync_with_progress(vault, full=full, bodies=bodies, timeout_s=timeout)
        others = sync_linked_vaults(vault) if neighbours or not (report.errors or timeout) else []
    for warning in dict.fromkeys([*report.warnings, *others]):
        warn(warning)
    if as_json:
        counts = {name: getattr(report, name) for name in _COUNTS}
        say_json({**counts, "errors": report.errors, "warnings": report.warnings})
    elif not neighbours and (not report.errors or report.pulled or report.pushed):
        say(summary(report))
    require_finished(report)


def summary(report: Report) -> str:
    lines = [
        f"Pulled {report.pulled:,}, pushed {report.pushed:,}, removed {report.removed:,}, "
        f"in {count_of(report.requests, 'request')}."
    ]
    if report.pending:
        lines.append(f"{count_of(report.pending, 'row')} still pending.")
    if report.conflicts:
        lines.append(f"{count_of(report.conflicts, 'conflict')} to settle: `lore sync conflicts`.")
    return "\n".join(lines)


def require_finished(report: Report) -> None:
    if report.errors:
        for other in report.errors[1:4]:
            warn(other)
        raise SyncError(report.errors[0])
    if report.parked:
        raise SyncError(
            f"Notion refused {count_of(report.parked, 'row')}, now parked.",
            hint="`lore sync parked` says why.",
        )
    if report.unclear:
        raise SyncError(
            f"{count_of(report.unclear, 'write')} got no clear answer, and may yet land.",
            hint="Run `lore sync` again in five minutes: it is then found, or sent again.",
        )
