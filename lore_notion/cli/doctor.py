"""`lore doctor`."""

from contextlib import closing
from dataclasses import asdict

import click

from lore_notion.admin.doctor import FAIL, examine, next_action
from lore_notion.cli.output import json_option, note, say, say_json, say_table
from lore_notion.model.ids import parse_id
from lore_notion.runtime.connect import connect
from lore_notion.settings.load import load_settings
from lore_notion.sync.assumptions import SCRATCH_TITLE, check_assumptions


@click.command("doctor")
@click.option("--live", metavar="PAGE", help="Check what sync assumes of Notion, under this page.")
@json_option
def doctor_command(live: str | None, as_json: bool) -> None:
    """Check settings, token, access, schema, cache, models, daemon and assistants.

    It changes nothing, lists where data is sent, and exits 1 on a fault that blocks work. With
    --live it makes a scratch vault instead, tries Notion on it, and trashes it. That report
    holds no token, id, link or name, so it can go into a bug report.

    \b
    Example:
      lore doctor
    """
    if not (_examine(as_json) if live is None else _try_notion(parse_id(live), as_json)):
        raise click.exceptions.Exit(1)


def _examine(as_json: bool) -> bool:
    found, destinations = examine()
    is_ok = not any(finding.state == FAIL for finding in found)
    if as_json:
        checks = [*map(asdict, found)]
        say_json(
            {
                "ok": is_ok,
                "checks": checks,
                "destinations": destinations,
                "nextAction": next_action(found),
            }
        )
        return is_ok
    say_table(
        ("Check", "State", "Found"), ((f.area.capitalize(), f.state, f.message) for f in found)
    )
    if destinations:
        say("\n".join(["\nData is sent to:", *(f"- {place}" for place in destinations)]))
    say(f"\nNext action: {next_action(found)}")
    return is_ok


def _try_notion(page_id: str, as_json: bool) -> bool:
    runner, verdicts = connect(load_settings(required=False)), []
    note("This takes about five minutes, and makes some 60 pages in a scratch vault.")
    with closing(runner.gateway):
        for verdict in check_assumptions(runner, page_id):
            verdicts.append(verdict)
            note(f"Checked {len(verdicts)}: {verdict.assumption}")
    holds = all(verdict.holds for verdict in verdicts if verdict.is_vital)
    api_version = runner.gateway.api_version
    if as_json:
        listed = [
            {"assumption": v.assumption, "holds": v.holds, "vital": v.is_vital, "detail": v.detail}
            for v in verdicts
        ]
        say_json({"ok": holds, "apiVersion": api_version, "assumptions": listed})
        return holds
    states = (
        (
            "ok" if v.holds else "FAILS",
            "unsafe" if v.is_vital else "limited",
            v.assumption,
            v.detail,
        )
        for v in verdicts
    )
    say_table(("Result", "Without it", "Assumption", "Seen"), states)
    say(f"\nAPI version {api_version}. Whatever could be private is shown as …")
    say("The scratch vault is in the trash." if verdicts[-1].holds else f'Trash "{SCRATCH_TITLE}".')
    if not holds:
        say("Set sync.readOnly, and report this table.")
    elif all(verdict.holds for verdict in verdicts):
        say("Notion behaves as sync assumes.")
    else:
        say("Sync is safe, but Lore is slower or does less. Please report this table.")
    return holds
