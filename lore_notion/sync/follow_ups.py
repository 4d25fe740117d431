"""Edits in Notion that call for more writes. A pull notes them, and the engine has them done.

They are noted in the transaction that merges the edit, so a crash loses none. What each leads to
is for the workflows above sync to say: see `vault.notion_edits`.
"""

import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.model.bodies import review_count
from lore_notion.model.change import Cause
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.registry import BODY
from lore_notion.model.reviews import IN_FORCE, UNADOPTED, review_line_count, reviewed_changes
from lore_notion.model.row import Row
from lore_notion.model.time import floor_minute, from_iso
from lore_notion.model.values import Patch
from lore_notion.sync.context import Context

# Appending is not idempotent, so daemons take turns: the proposer's first, then each of the rest.
_FIRST_TURN_S = 45
_TURNS_S = 180
_LOOK_EVERY_S = 5.0
_NAMED = ("projects", "topics", "entities", "decisions")


@dataclass(frozen=True, slots=True)
class StatusChange:
    by: str  # a user id
    at: float  # the page's stamp
    seen_at: float  # by this machine's clock
    blocks_before: int = 0  # the records of earlier reviews, on the page and in Verdicts
    lines_before: int = 0
    took_effect: bool = False  # only its record on the page is left


@dataclass(frozen=True, slots=True)
class FollowUp:
    status: StatusChange | None = None  # a verdict
    former_names: tuple[str, ...] = ()
    text_changed: bool = False  # of a proposal, or of a row that one would replace
    was_in_force: bool = False  # so it may have superseded others, and now it is not


@dataclass(frozen=True, slots=True)
class Moment:
    may_write: bool
    may_append: Callable[[Row, StatusChange], bool]


Handler = Callable[[Row, FollowUp, Moment], FollowUp | None]


def note_edit(context: Context, row: Row, before: Patch, after: Patch, cause: Cause) -> None:
    """`before` and `after` are what Notion held."""
    me, title = context.me, row.record.title
    is_ours = cause.actor == me.user_id and not me.personal  # Lore, with a shared token
    due = FollowUp()
    if row.collection in _NAMED and before.get(title) not in (None, after.get(title)):
        due = FollowUp(former_names=(before[title],))
    if row.collection in ("memories", "decisions") and cause.actor and not is_ours:
        status = _status_change(before, after, cause, context.clock.now())
        changed = _has_proposal(context.cache, row) and bool(reviewed_changes(before, after))
        taken_back = before.get(Field.STATUS) in IN_FORCE and after.get(Field.STATUS) in UNADOPTED
        replaces = bool(after.get(Field.SUPERSEDES))
        due = FollowUp(status, due.former_names, changed, taken_back and replaces)
    if due != FollowUp():
        note(context.cache, row, due)


def note_new_page(context: Context, row: Row) -> None:
    """A proposed change may have been accepted before this machine ever saw it as proposed."""
    is_unrecorded = Field.PROPOSED_CHANGE in row.local and not review_line_count(row.local)
    if is_unrecorded and row.local.get(Field.STATUS) in IN_FORCE:
        context.cache.journal.note_person(row.edited_by, "")
        at = floor_minute(from_iso(row.edited_at))
        note(context.cache, row, FollowUp(StatusChange(row.edited_by, at, context.clock.now())))


def _status_change(before: Patch, after: Patch, cause: Cause, now: float) -> StatusChange | None:
    was, status = before.get(Field.STATUS), after.get(Field.STATUS)
    if was == status or was not in UNADOPTED or status not in (*IN_FORCE, "rejected"):
        return None
    records = review_count(before.get(BODY, "")), review_line_count(before)
    return StatusChange(cause.actor, floor_minute(cause.at), now, *records)


def _has_proposal(cache: Cache, row: Row) -> bool:
    around = cache.rows.linking_to(row.id, Field.SUPERSEDES)
    around += [row] if row.members(Field.SUPERSEDES) else []
    return any(other.get(Field.STATUS) == "proposed" for other in around)


def note(cache: Cache, row: Row, due: FollowUp) -> None:
    held = waiting(cache).get(row.key, FollowUp())
    names = (*held.former_names, *due.former_names)
    flags = due.text_changed or held.text_changed, due.was_in_force or held.was_in_force
    _save(cache, row.key, FollowUp(due.status or held.status, names, *flags))


def waiting(cache: Cache) -> dict[int, FollowUp]:
    """By row key."""
    saved = cache.state.get(StateKey.FOLLOW_UPS) or {}
    return {int(key): _loaded(**each) for key, each in saved.items()}


def _loaded(status: dict[str, Any] | None, former_names: list[str], **flags: bool) -> FollowUp:
    return FollowUp(StatusChange(**status) if status else None, tuple(former_names), **flags)


def _save(cache: Cache, row_key: int, due: FollowUp | None) -> None:
    saved = cache.state.get(StateKey.FOLLOW_UPS) or {}
    saved.pop(str(row_key), None)
    saved |= {str(row_key): asdict(due)} if due else {}
    cache.state.set(StateKey.FOLLOW_UPS, saved or None)


class FollowUps:
    def __init__(self, context: Context, handler: Handler) -> None:
        self._context = context
        self._handler = handler
        self._looked_at = float("-inf")

    def run(self, *, in_pass: bool, is_daemon: bool, online: bool) -> bool:
        """When sync is idle. True if anything was written."""
        context, cache, now = self._context, self._context.cache, self._context.clock.monotonic()
        if is_daemon and not in_pass and now - self._looked_at < _LOOK_EVERY_S:
            return False
        self._looked_at = now
        if not (noted := waiting(cache)):
            return False
        last_change = cache.journal.last_id()

        def may_append(row: Row, change: StatusChange) -> bool:
            return online and (in_pass or (is_daemon and self._is_our_turn(row, change)))

        moment = Moment(not context.options.read_only, may_append)
        for key, due in noted.items():
            if row := cache.rows.at(key):
                self._do(row, due, moment)
        written = cache.journal.rows_changed_after(last_change)
        for key in written:  # a pass does not wait for more edits to follow
            cache.outbox.postpone(key, 0)
        return bool(written)

    def _do(self, row: Row, due: FollowUp, moment: Moment) -> None:
        cache = self._context.cache
        try:
            with cache.transaction():
                row = cache.rows.at(row.key) or row  # another process may have written it
                if (left := None if row.purged else self._handler(row, due, moment)) != due:
                    _save(cache, row.key, left)
        except InvalidInput as error:
            _save(cache, row.key, None)
            self._context.notice(
                Notice.FOLLOW_UP_FAILED.of(row.id),
                f"The row {row.id} was changed in Notion, but not all that follows from that "
                f"could be done. {error}",
            )

    def _is_our_turn(self, row: Row, change: StatusChange) -> bool:
        cache = self._context.cache
        if cache.rows.aliases(row.key):  # it was made here
            return True
        turn_s = zlib.crc32(f"{change.seen_at} {row.key}".encode()) % _TURNS_S
        return not 0 <= self._context.clock.now() - change.seen_at < _FIRST_TURN_S + turn_s
