"""Bringing back a row, or taking back a bulk edit that was made in Notion."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.ids import as_id
from lore_notion.model.text import one_line
from lore_notion.model.time import DAY_S, MINUTE_S, floor_minute, from_iso, iso
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, operation
from lore_notion.ops.plans import Confirmed, PlanResult, preview_or_apply
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.vault import OpenVault
from lore_notion.store.restore import plan_restore, plan_restore_since

_AGO = re.compile(r"(\d{1,5}) ?(m|min|minute|h|hour|d|day)s?(?: ago)?")
_UNITS_S = {"m": MINUTE_S, "h": 60 * MINUTE_S, "d": DAY_S}


@dataclass(frozen=True, kw_only=True)
class RestoreInput(Confirmed):
    id: str | None = p.text("A row's id or link.", cli=p.POSITIONAL)
    to: str | None = p.text("A change's number in `lore history ID`.")
    since: str | None = p.text("2027-01-15T09:30Z, a date, or 90m, 2h, 3d ago.")
    by: str | None = p.text("With --since: a Notion user's name or id.")
    dry_run: bool = p.flag("Only show the plan, even for one row.")


@operation("restore", writes=True, mcp=False, admin=True, example={"since": "2h", "by": "Ada"})
def restore(session: VaultSession, given: RestoreInput) -> Answer[PlanResult]:
    """Bring back one row, or take back what was done in Notion since some time.

    With ID it takes the row out of the trash, or makes a new page if the old one is gone for good,
    at once. With --since it only plans until --yes; run `lore sync --full` first, so that this
    machine has seen all of the damage. A time with no zone is UTC.
    """
    vault, row_id, since, who = session.vault, given.id, given.since, given.by
    if (row_id is None) == (since is None) or (given.to and since) or (who and row_id):
        raise InvalidInput(
            "Give either an ID, with --to if you like, or --since, with --by if you like.",
            hint="`lore restore --help` has an example.",
        )
    if row_id is not None:
        plan = plan_restore(vault.store, vault.store.require(row_id), _number(given.to))
    else:
        # Notion knows the time of an edit only to the minute.
        start = floor_minute(_moment(since or "", session.now))
        summary = f"Take back edits since {iso(start)[:16]}Z" + (f" by {who}" if who else "")
        plan = plan_restore_since(vault.store, start, _made_by(vault, who), summary)
    apply = (given.yes or row_id is not None) and not given.dry_run
    answer = preview_or_apply(session, plan, apply=apply, dry_run=given.dry_run)
    if apply and since:
        vault.cache.state.set(StateKey.BULK_EDIT_HANDLED_AT, vault.clock.now())
        vault.cache.state.clear_notice(Notice.BULK_EDIT)
    return answer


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
