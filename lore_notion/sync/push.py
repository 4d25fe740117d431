"""Chooses which row is pushed next, and what follows when Notion refuses it or does not answer."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from lore_notion.model.derived import natural_key
from lore_notion.model.outgoing import OutboxEntry, SendKind
from lore_notion.model.row import Row
from lore_notion.model.time import MINUTE_S
from lore_notion.notion.calls import Pause, Task, retrying
from lore_notion.notion.errors import Forbidden, Refused, Unavailable, Undecodable
from lore_notion.notion.pacer import Priority
from lore_notion.store.ordering import is_derived
from lore_notion.sync.context import Context
from lore_notion.sync.jobs import Job, Work
from lore_notion.sync.push_row import RowPusher
from lore_notion.sync.reader import Reader
from lore_notion.sync.recover import Recovery, give_up_at
from lore_notion.sync.review_races import awaits_verdict
from lore_notion.sync.scans import Scans
from lore_notion.sync.schema_refresh import SchemaRefresher
from lore_notion.sync.send import Sender
from lore_notion.sync.write_permissions import PAUSE_S, WritePermissions

_QUICK_CHECKS_S = (0.0, 1.5, 1.5)  # most unclear writes did land, and a query soon shows them
_CHECK_EVERY_S = 30.0
_MAX_REFUSALS = 4
_MAX_HELD = 50  # rows passed over in one go while they wait for a poll


class Pusher:
    def __init__(
        self, context: Context, reader: Reader, scans: Scans, schemas: SchemaRefresher
    ) -> None:
        self._context = context
        self._cache = context.cache
        self._outbox = context.cache.outbox
        self._scans = scans
        self._schemas = schemas
        self.sender = Sender(context, reader)
        self._row_pusher = RowPusher(context, reader, self.sender)
        self._recovery = Recovery(context, reader, self.sender)
        self._permissions = WritePermissions(context)
        self.only_keys: Collection[int] | None = None  # push only these rows

    def retry_all(self) -> None:
        """Try everything again now, as somebody has asked for a pass."""
        self._permissions.resume()
        self._outbox.make_all_due()

    def work(self) -> Iterator[Work]:
        context = self._context
        if context.options.read_only or not self._cache.state.binding().sources:
            return  # no database is bound until the first schema refresh
        self._permissions.prune()
        held: list[int] = []
        for bulk, priority in ((False, Priority.WRITE), (True, Priority.BULK_WRITE)):
            limit = len(held) + _MAX_HELD
            while context.free_slots(Job.PUSH, priority) > 0 and len(held) < limit:
                busy = [*context.busy(Job.PUSH), *held]
                entry = self._outbox.next_due(
                    context.clock.now(), bulk=bulk, busy=busy, among=self.only_keys
                )
                row = entry and self._cache.rows.at(entry.row_key)
                if not entry or not row:
                    break
                if self._postpone_if_blocked(row):
                    continue
                awaits_merge_target = entry.merged_into_key and self._outbox.get(
                    entry.merged_into_key
                )
                if (
                    awaits_merge_target
                    or self._awaits_poll(row, entry)
                    or self._awaits_natural_key(row)
                    or awaits_verdict(self._cache, row)
                ):
                    held.append(row.key)
                else:
                    yield Work(Job.PUSH, row.key, self._push(row.key), priority)

    def _postpone_if_blocked(self, row: Row) -> bool:
        """Rows that are sure to fail wait without a request, and stay pending."""
        now = self._context.clock.now()
        until = self._permissions.paused_until(row)
        if row.database not in self._context.sources():
            until = now + MINUTE_S
        if not now < until <= now + PAUSE_S:
            return False
        with self._cache.transaction(durable=False):
            self._outbox.postpone(row.key, until)
        return True

    def _awaits_poll(self, row: Row, entry: OutboxEntry) -> bool:
        """Another machine may have made the same row, or linked to one that an undo would trash."""
        databases = list(self._context.sources()) if entry.trash_guard else []
        shared = row.base is None and (natural_key(row) or is_derived(row.id))
        if shared and not self._outbox.send_of(row.key):
            databases = [row.database]
        behind = [
            database
            for database in databases
            if self._scans.scanned_through_ticket.get(database, 0) < entry.ticket
        ]
        for database in behind:
            self._scans.request_poll(database, entry.ticket)
        return bool(behind)

    def _awaits_natural_key(self, row: Row) -> bool:
        """Whether a create must wait for another row's push, which gives up the same natural key.

        Until Notion has that change, the new page would look like a duplicate.
        """
        if row.base is not None or self._outbox.send_of(row.key) or not (key := natural_key(row)):
            return False
        return any(
            natural_key(replace(other, local=other.base or {})) == key
            and (entry := self._outbox.get(other.key))
            and not entry.parked
            for other in self._cache.rows.edited_without_key(row.database)
        )

    def _push(self, key: int) -> Task[None]:
        had_send, row = self._outbox.send_of(key), self._cache.rows.at(key)
        write_type = self._permissions.write_type_of(row) if row else ""
        refusals: list[object] = []
        while True:
            try:
                yield from retrying(lambda: self._push_once(key))
                break
            except Unavailable as error:
                if self._permissions.park_if_blocked(key, error):
                    return
                raise
            except (Refused, Undecodable) as error:
                row = self._cache.rows.at(key)
                if row is None:
                    return
                if isinstance(error, Forbidden):
                    self._permissions.on_forbidden(row, error)
                    return
                # A column or the page may have changed under the write. If not, the write is bad.
                rebound = yield from self._schemas.refresh(row.database)
                attempt = (row.base, row.local, self._context.source(row.database))
                will_fail_again = (row.base is None and not rebound) or attempt in refusals
                refusals.append(attempt)
                if will_fail_again or len(refusals) >= _MAX_REFUSALS:
                    with self._cache.transaction():
                        self._context.store.park(row, error.message)
                    self._context.log("WARNING", f"Parked {row.id}: {error.message}", row=row.id)
                    return
        send = self._outbox.send_of(key)
        for pause_s in _QUICK_CHECKS_S if send and send != had_send else ():
            if (send := self._outbox.send_of(key)) and send.kind is not SendKind.PURGE:
                yield Pause(pause_s)
                yield from retrying(lambda: self._push_once(key))
        self._requeue(key)
        if key in self._context.counts.pushed and not self._outbox.get(key):
            self._permissions.on_success(write_type)

    def _push_once(self, key: int) -> Task[None]:
        row, send = self._cache.rows.at(key), self._outbox.send_of(key)
        if row is None or self._outbox.get(key) is None:
            return  # a pull has brought the same change meanwhile
        if send and send.kind is SendKind.PURGE:
            yield from self._row_pusher.purge(row, send)
        elif send:
            if (yield from self._recovery.check_outcome(row, send)):
                yield from self._row_pusher.create(key, again=send)
        elif row.base is None:
            yield from self._row_pusher.create(key)
        else:
            yield from self._row_pusher.update(row)

    def _requeue(self, key: int) -> None:
        context = self._context
        with self._cache.transaction(durable=False):
            row, send = self._cache.rows.at(key), self._outbox.send_of(key)
            if row:
                context.store.requeue(row)
            if send and send.kind is not SendKind.PURGE:
                left_s = give_up_at(send) + 2 - context.notion_now()
                delay_s = min(_CHECK_EVERY_S, max(left_s, 2))
                self._outbox.postpone(key, context.clock.now() + delay_s)
