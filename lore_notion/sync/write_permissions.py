"""Tells a token that may not write from a page that may not be written. Both answer 403."""

from dataclasses import replace

from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.model.errors import SyncError
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.row import Row
from lore_notion.model.time import MINUTE_S
from lore_notion.notion.errors import Forbidden, Unavailable
from lore_notion.store.pending import outgoing
from lore_notion.sync.context import Context

PAUSE_S = 10 * MINUTE_S

_TRIES = 3
_PROBE_EVERY_S = MINUTE_S
_BLOCKED = "Notion's firewall refuses this write, probably for something in its text. Reword it."


class WritePermissions:
    """Tracks refusals by *write type*: a database, and whether it is a create, cells or a body.

    Several refusals of one type pause that type. A row that is refused while others of its type
    succeed is parked. The state is saved, so it lasts from one command to the next.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache = context.cache
        refused, alone, blocked = self._cache.state.get(StateKey.REFUSED_WRITES) or ((), (), ())
        self._refused: dict[int, str] = dict(refused)  # row key to write type, until one succeeds
        self._refused_alone: set[int] = set(alone)  # others of their type have succeeded
        self._blocked: dict[int, int] = dict(blocked)  # row key to its count of firewall refusals
        self._paused: dict[tuple[str, bool], float] = {}  # until when, by type and "is a retry"
        self._pruned_at = float("-inf")

    def resume(self) -> None:
        self._paused.clear()
        self._pruned_at = float("-inf")

    def write_type_of(self, row: Row) -> str:
        if row.base is None:
            return f"{row.database} create"
        names = outgoing(self._cache, row).sendable.keys() - {ARCHIVED}
        return f"{row.database} {'body' if names == {BODY} else 'cells'}"

    def paused_until(self, row: Row) -> float:
        if not self._paused:
            return 0
        return self._paused.get((self.write_type_of(row), row.key in self._refused), 0)

    def on_forbidden(self, row: Row, refusal: Forbidden) -> None:
        """Parks a row that alone is refused. Otherwise postpones it so others go, and raises."""
        if row.key in self._refused_alone and not refusal.is_block_limit:
            self._park(row.key, refusal.message)
            return
        write_type, outbox, now = (
            self.write_type_of(row),
            self._cache.outbox,
            self._context.clock.now(),
        )
        is_again, self._refused[row.key] = row.key in self._refused, write_type
        if [*self._refused.values()].count(write_type) >= _TRIES:
            self._paused[write_type, is_again] = now + (PAUSE_S if is_again else _PROBE_EVERY_S)
        with self._cache.transaction(durable=False):
            if entry := outbox.get(row.key):
                outbox.put(replace(entry, ticket=outbox.new_ticket(), due_at=now + PAUSE_S))
            self._save()
        error = SyncError(
            f"Notion does not let this token write, so changes wait here. {refusal.message}",
            hint="Give the connection the insert and update capabilities, check the workspace's "
            "block limit, or set sync.readOnly: true.",
        )
        if Notice.WRITES_REFUSED not in self._cache.state.notices():
            self._context.notice(Notice.WRITES_REFUSED, str(error))
        raise SyncError(self._cache.state.notices()[Notice.WRITES_REFUSED])

    def on_success(self, write_type: str) -> None:
        """A write of this type succeeded, so those that were refused get one more try."""
        if others := [key for key, each in self._refused.items() if each == write_type]:
            self._paused = {
                which: at for which, at in self._paused.items() if which[0] != write_type
            }
            self._refused = {key: each for key, each in self._refused.items() if each != write_type}
            self._refused_alone.update(others)
            with self._cache.transaction(durable=False):
                for key in others:
                    self._cache.outbox.postpone(key, 0)
                self._save()

    def prune(self) -> None:
        """Forgets rows that are no longer pending."""
        now = self._context.clock.monotonic()
        if (
            self._refused or self._refused_alone or self._blocked
        ) and now - self._pruned_at >= MINUTE_S:
            self._pruned_at = now
            self._forget(
                {*self._refused, *self._refused_alone, *self._blocked}
                - {*self._cache.outbox.row_keys()}
            )

    def park_if_blocked(self, key: int, error: Unavailable) -> bool:
        """Counts a 403 from Notion's firewall, and parks the row at the third. True if it did."""
        if error.status != 403:
            return False
        self._blocked[key] = self._blocked.get(key, 0) + 1
        self._save()
        if is_blocked := self._blocked[key] >= _TRIES:
            self._park(key, _BLOCKED)
        return is_blocked

    def _park(self, key: int, reason: str) -> None:
        with self._cache.transaction():
            if row := self._cache.rows.at(key):
                self._context.store.park(row, reason)
            self._forget({key})

    def _forget(self, keys: set[int]) -> None:
        for key in keys:
            self._refused.pop(key, None)
            self._blocked.pop(key, None)
        self._refused_alone -= keys
        self._save()

    def _save(self) -> None:
        known = [[*self._refused.items()], [*self._refused_alone], [*self._blocked.items()]]
        with self._cache.transaction(durable=False):
            self._cache.state.set(StateKey.REFUSED_WRITES, known if any(known) else None)
            if not self._refused:
                self._cache.state.clear_notice(Notice.WRITES_REFUSED)
