"""`lore restore`."""

import re
from collections.abc import Callable

import click

from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.cli.common import open_vault
from lore_notion.cli.output import json_option
from lore_notion.cli.plans import preview_or_apply, yes_option
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.ids import as_id
from lore_notion.model.text import one_line
from lore_notion.model.time import DAY_S, MINUTE_S, floor_minute, from_iso, iso
from lore_notion.runtime.vault import OpenVault
from lore_notion.store.restore import plan_restore, plan_restore_since

_AGO = re.compile(r"(\d{1,5}) ?(m|min|minute|h|hour|d|day)s?(?: ago)?")
_UNITS_S = {"m": MINUTE_S, "h": 60 * MINUTE_S, "d": DAY_S}


@click.command("restore")
@click.argument("row_id", metavar="[ID]", required=False)
@click.option("--to", "change", metavar="CHANGE", help="A change's number in `lore history ID`.")
@click.option("--since", metavar="TIME", help="2027-01-15T09:30Z, a date, or 90m, 2h, 3d ago.")
@click.option("--by", "who", metavar="WHO", help="With --since: a Notion user's name or id.")
@click.option("--dry-run", is_flag=True, help="Only show the plan, even for one row.")
@yes_option
@json_option
def restore_command(
    row_id: str | None,
    change: str | None,
    since: str | None,
    who: str | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Bring back one row, or take back what was done in Notion since some time.

    With ID it takes the row out of the trash, or makes a new page if the old one is gone for good,
    at once. With --since it only plans until --yes; run `lore sync --full` first, so that this
    machine has seen all of the damage. A time with no zone is UTC.

    \b
    Examples:
      lore restore 1a2b3c4d-5e6f-4071-8293-a4b5c6d7e8f9 --to 42
      lore restore --since 2h --by Ada --yes
    """
    if (row_id is None) == (since is None) or (change and since) or (who and row_id):
        raise InvalidInput(
            "Give either an ID, with --to if you like, or --since, with --by if you like.",
            hint="`lore restore --help` has examples.",
        )
    with open_vault() as vault:
        if row_id is not None:
            plan = plan_restore(vault.store, vault.store.require(row_id), _number(change))
        else:
            # Notion knows the time of an edit only to the minute.
            start = floor_minute(_moment(since or "", vault.clock.now()))
            summary = f"Take back edits since {iso(start)[:16]}Z" + (f" by {who}" if who else "")
            plan = plan_restore_since(vault.store, start, _made_by(vault, who), summary)
        apply = (yes or row_id is not None) and not dry_run
        preview_or_apply(vault, plan, apply=apply, as_json=as_json)
        if apply and since:
            vault.cache.state.set(StateKey.BULK_EDIT_HANDLED_AT, vault.clock.now())
            vault.cache.state.clear_notice(Notice.BULK_EDIT)


def _number(change: str | None) -> int | None:
    if change is not None and not re.fullmatch(r"#?[0-9]{1,15}", change):
        raise InvalidInput(
            f'"{one_line(change, 40)}" is not the number of a change.',
            hint="`lore history ID` lists them.",
        )
    return None if change is None else int(change.lstrip("#"))


def _moment(text: str, now: float) -> float:
    if ago := _AGO.fullmatch(text.strip().lower()):
        return now - int(ago[1]) * _UNITS_S[ago[2][0]]
    try:
        return from_iso(text.strip())
    except (ValueError, OverflowError):
        raise InvalidInput(
            f'"{one_line(text, 40)}" is not a time.',
            hint="Write it like 2027-01-15T09:30Z, 2027-01-15 or 2h.",
        ) from None


def _made_by(vault: OpenVault, who: str | None) -> Callable[[str], bool]:
    if who is None:
        return lambda actor: True
    people, wanted = vault.cache.journal.names(), who.strip().casefold()
    found = {user for user, name in people.items() if name.casefold() == wanted}
    found |= {user_id} if (user_id := as_id(who)) else set()
    if not found:
        known = ", ".join(sorted(set(people.values()))) or "nobody by name"
        raise NotFound(
            f'The journal has no edit in Notion by "{one_line(who, 60)}". It knows {known}.',
            hint="Use one of those, or the user id that `lore history ID` shows.",
        )
    return found.__contains__
