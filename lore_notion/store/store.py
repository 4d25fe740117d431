"""The one place where a row is saved. Its journal entry and its outbox entry commit with it."""

import uuid
from collections.abc import Callable
from dataclasses import replace

from lore_notion.cache.file import Cache
from lore_notion.model import cells
from lore_notion.model.binding import Binding
from lore_notion.model.change import Action, Cause, Origin
from lore_notion.model.derived import derived_values
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.ids import as_id, as_short_id, parse_id
from lore_notion.model.outgoing import FROM_BACKUP, OutboxEntry
from lore_notion.model.plan import TrashGuard
from lore_notion.model.registry import EXTRA, LORE_ID
from lore_notion.model.row import Row
from lore_notion.model.time import Clock
from lore_notion.model.values import Patch, Values, difference, picked
from lore_notion.store.ordering import renamed
from lore_notion.store.pending import ids_in, is_local_only, outgoing

# Edits that follow each other this quickly go out as one, though never for longer than the cap.
_DEBOUNCE_S = 1.0
_MAX_DEBOUNCE_S = 10.0
TOOK_PAGE_ID = "a row that it refers to got its page id"


class Store:
    def __init__(
        self, cache: Cache, clock: Clock, new_id: Callable[[], uuid.UUID] = uuid.uuid4
    ) -> None:
        self.cache = cache
        self.clock = clock
        self._new_id = new_id

    def new_id(self) -> str:
        return str(self._new_id())

    def find(self, reference: str) -> Row | None:
        """By a link, a page id, any machine's provisional id, or either id's last 8 characters."""
        rows = self.cache.rows
        if (short := as_short_id(reference)) is None:
            row_id = parse_id(reference)
            # Notion's Duplicate button copies a Lore ID, and the original is the older page.
            return rows.get(row_id) or next(iter(rows.with_lore_id(row_id)), None)
        found = rows.with_short_id(short)
        ids = (i for row in found for i in (row.id, row.text(LORE_ID), *rows.aliases(row.key)))
        meant = {
            row.key: row for i in ids if i.endswith(short) and as_id(i) and (row := self.find(i))
        }
        if len(meant) > 1:
            raise InvalidInput(
                f"{short} could be the {' or the '.join(row.label for row in meant.values())}.",
                hint="Give the whole id.",
            )
        return next(iter(meant.values()), None)

    def require(self, reference: str) -> Row:
        if (row := self.find(reference)) is None:
            row_id = as_short_id(reference) or parse_id(reference)
            raise NotFound(
                f"The vault has no row with the id {row_id}.",
                hint="Find it with `lore search`, or run `lore sync` if it is new in Notion.",
            )
        return row

    def save(self, row: Row, before: Row | None, cause: Cause, action: Action | None = None) -> Row:
        """Only `Writer` and sync call this, inside a transaction."""
        row = self.cache.rows.put(row, before)
        was = before.local if before else {}
        change = difference(was, row.local)
        if before is None:
            action = Action.CREATE
        elif row.hidden != before.hidden:
            action = Action.HIDE if row.hidden else Action.SHOW
        if action is Action.READ:  # a formula can differ at every reading
            change = {name: value for name, value in change.items() if not name.startswith(EXTRA)}
        if change or action in (Action.CREATE, Action.HIDE, Action.SHOW):
            undone = picked(was, change) if before else {}
            now = self.clock.now()
            self.cache.journal.append(row.key, action or Action.UPDATE, cause, undone, change, now)
        if before or row.base != row.local:
            written = cause if change and cause.origin is Origin.LOCAL else None
            self.requeue(row, written, is_new=before is None)
        if before and before.base is None:
            self._update_waiters(row, before)
        return row

    def requeue(self, row: Row, written: Cause | None = None, *, is_new: bool = False) -> None:
        """Make the outbox agree with the row. `written` says that somebody just changed it."""
        outbox = self.cache.outbox
        work, entry = outgoing(self.cache, row), None if is_new else outbox.get(row.key)
        unconfirmed = entry is not None and outbox.send_of(row.key) is not None
        if work.waits or not is_new:
            outbox.set_waits(row.key, work.waits)
        if not work.pending and not unconfirmed:
            if entry:
                outbox.drop(row.key)
            return
        now = self.clock.now()
        if entry is None:
            entry = OutboxEntry(
                row.key, outbox.new_ticket(), bool(written and written.bulk), True, now, 0
            )
        if written:
            # A new value deserves a new try, even if Notion refused the last.
            entry.parked = FROM_BACKUP if entry.parked == FROM_BACKUP else None
            entry.trash_guard, entry.merged_into_key = TrashGuard.NONE, 0
            entry.bulk = entry.bulk and written.bulk
            if not unconfirmed and not written.bulk:
                entry.due_at = min(now + _DEBOUNCE_S, entry.queued_at + _MAX_DEBOUNCE_S)
        entry.ready = bool(work.sendable) or unconfirmed
        (outbox.add if is_new else outbox.put)(entry)
        if work.waits and not entry.bulk:
            outbox.prioritise(outbox.with_prerequisites(work.waits))

    def park(self, row: Row, reason: str | None) -> None:
        """Stops pushing a row, for this reason. With None, it is pushed again."""
        if reason and (names := cells.mentioning(row.local, reason)):
            reason += (
                f" That id is a mention in {' and '.join(names)}. Give the token access to it and "
                "run `lore sync retry`, or edit the mention out."
            )
        if entry := self.cache.outbox.get(row.key):
            self.cache.outbox.put(replace(entry, parked=reason, due_at=0))
            self._requeue_all(self.cache.outbox.waiters(row.key))

    def rebind(self, binding: Binding) -> None:
        """Adopt a binding, which decides where new rows go and which fields can be pushed."""
        with self.cache.transaction():
            self.cache.state.set_binding(binding)
            keys = self.cache.rows.unconfirmed()
            for key in keys:
                row = self.cache.rows.at(key)
                if row and row.base is None and not self.cache.outbox.send_of(key):
                    database = binding.database_for(row.collection)
                    if database != row.database:
                        self.cache.rows.put(replace(row, database=database), row)
            self._requeue_all(keys)

    def current_ids(self, values: Patch) -> Values:
        """`values`, with each provisional id that has since become a page id replaced."""

        rows = {found: self.cache.rows.get(found) for found in set(ids_in(values))}
        new_ids = {found: row.id for found, row in rows.items() if row and row.id != found}
        return renamed(values, new_ids)

    def _update_waiters(self, row: Row, before: Row) -> None:
        binding = self.cache.state.binding()
        waiters = self.cache.outbox.waiters(row.key)
        if row.id != before.id:
            # Its own fields may name it too, and after a merge its waits no longer say so.
            for key in {*waiters, row.key}:
                self._take_page_ids(key)
        elif (
            is_local_only(row, binding) != is_local_only(before, binding)
            or row.local != before.local
        ):
            self._requeue_all(waiters)

    def _take_page_ids(self, key: int) -> None:
        row = self.cache.rows.at(key)
        if row is None:
            return
        current = replace(row, local=cells.refitted(self.current_ids(row.local)))
        if derived_values(current) != derived_values(row):
            current = current.patched(derived_values(current))
        self.save(current, row, Cause(Origin.SYNC, self.clock.now(), reason=TOOK_PAGE_ID))

    def _requeue_all(self, keys: list[int]) -> None:
        for key in keys:
            if row := self.cache.rows.at(key):
                self.requeue(row)
