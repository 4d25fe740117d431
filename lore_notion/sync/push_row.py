"""One step of pushing a row: read its page, merge, and send the next thing that differs."""

from dataclasses import replace

from lore_notion.cache.state_keys import Notice
from lore_notion.document.compare import keeps_words
from lore_notion.document.fixed import sub_pages
from lore_notion.document.read import parse
from lore_notion.document.tree import walk
from lore_notion.model.change import Cause, Origin
from lore_notion.model.outgoing import SendKind, SendRecord
from lore_notion.model.plan import TrashGuard
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.reviews import has_unsent_verdict
from lore_notion.model.row import Row
from lore_notion.model.values import Values, patched, picked
from lore_notion.notion import pages, writes
from lore_notion.notion.calls import Task, Turn, once
from lore_notion.notion.decode import Page
from lore_notion.store.pending import outgoing
from lore_notion.sync.body_pull import version_to_read
from lore_notion.sync.body_push import BodyPusher
from lore_notion.sync.body_upgrade import upgraded_body
from lore_notion.sync.context import Context
from lore_notion.sync.reader import Reader
from lore_notion.sync.recover import GONE
from lore_notion.sync.send import Sender

MOVED = "Its page was moved out of the vault's databases. Move it back in Notion."


class RowPusher:
    def __init__(self, context: Context, reader: Reader, sender: Sender) -> None:
        self._context = context
        self._cache = context.cache
        self._store = context.store
        self._reader = reader
        self._sender = sender
        self._bodies = BodyPusher(context, reader.merger, sender)

    def create(self, key: int, again: SendRecord | None = None) -> Task[None]:
        """`again` is an earlier create that Notion never saved. The same payload is sent again."""
        yield Turn(1)
        with self._cache.transaction():
            if held := self._cache.rows.at(key):
                upgraded_body(self._store, held)
            row, sent = self._sendable(key)
            if row is None or row.base is not None or self._cache.outbox.send_of(key) != again:
                return  # a pull has bound it meanwhile
            if not sent:
                if again:
                    self._sender.close(again)
                return
            if again:
                sent, payload = again.sent, again.payload
            else:
                body, version = self._bodies.opening(sent.get(BODY, ""))
                sent, source = patched(sent, {BODY: body}), self._context.source(row.database)
                payload = writes.create_payload(source, sent, self._database_of, version)
            send = self._sender.record(row, SendKind.CREATE, sent, payload)
        if not (yield from self._sender.send(row, send)):
            return
        row, rest = self._sendable(key)
        if row and BODY in rest and BODY not in sent:
            yield Turn(1)
            # A new page's body is known without a read: it is empty.
            yield from self._edit_body(key, pages.Body("", False, 0, self._bodies.version_for(row)))
        elif row and row.base is not None and BODY in sent:
            yield from self._reader.fetch_body(row.id)

    def update(self, row: Row) -> Task[None]:
        if not (yield from self._merge_target_has_the_text(row)):
            return
        entry, (_, sendable) = self._cache.outbox.get(row.key), self._sendable(row.key)
        is_guarded = bool(entry and entry.trash_guard)
        restoring = ARCHIVED in (row.base or {})
        cells = sendable.keys() - {BODY, ARCHIVED}
        reads_body = row.record.has_body and (is_guarded or (BODY in sendable and not cells))
        is_verdict = has_unsent_verdict(row)  # it holds only if the text is still as it was seen
        reads_body = (reads_body or is_verdict) and not restoring
        yield Turn(3 if reads_body else 2)
        page = yield from self._reader.fetch(row.id, row.database, retry=False)
        if not isinstance(page, Page):
            if page:
                self._park(row.key, GONE)
            return
        if self._cache.state.binding().source_at(page.data_source_id) is None:
            self._park(row.key, MOVED)
            return
        if reads_body and not page.archived:
            row = self._cache.rows.at(row.key) or row
            markdown = self._bodies.version_for(row) if BODY in sendable else None
            body = yield from self._reader.fetch_body(row.id, retry=False, markdown=markdown)
            if body is None:
                return
            if BODY in self._sendable(row.key)[1] and not is_verdict:
                yield from self._edit_body(row.key, body)
                return
        yield from self._edit_cells(row.key, page, guard_checked=is_guarded)

    def purge(self, row: Row, send: SendRecord) -> Task[None]:
        """Every request here can be repeated, so one that fails is simply made again."""
        page = yield from self._reader.read_page(row.id, row.database)
        if page:
            if page.archived:  # Notion edits no page in the trash, and polls would not see it
                flags = {"in_trash": False} | (
                    {"is_archived": False} if page.archived_in_notion else {}
                )
                yield from once(writes.update_page(row.id, flags))
            # The body goes first: the title tells other mirrors that there is nothing left.
            yield from self._blank_body(row.id)
            source = self._cache.state.binding().source_at(page.data_source_id)
            yield from once(writes.update_page(row.id, writes.blank_cells_payload(source, page)))
        with self._cache.transaction():
            self._sender.close(send)
            self._cache.pages.queue_refetch(row.id, row.database)
            self._reader.merger.invalidate_reads(row)
            self._context.counts.pushed.add(row.key)

    def _blank_body(self, page_id: str) -> Task[None]:
        body = yield from pages.get_body(page_id, self._context.markdown_version)
        if body.truncated:  # what it hides may be a sub-page, which a replacement would delete
            yield from writes.delete_blocks(page_id)
        elif body.text:
            blank = writes.blank_body_payload(sub_pages(parse(body.text)), body.version)
            yield from once(writes.update_body(page_id, blank))

    def _edit_cells(self, key: int, page: Page, *, guard_checked: bool) -> Task[None]:
        with self._cache.transaction():
            row, patch = self._sendable(key)
            entry = self._cache.outbox.get(key)
            if row is None or entry is None or self._cache.outbox.send_of(key):
                return
            if entry.trash_guard and not guard_checked:
                return
            if entry.trash_guard == TrashGuard.UNLESS_USED and self._cancel_trash_if_linked(row):
                return
            # A page is restored before it is edited, and trashed after all else is done.
            if ARCHIVED in (row.base or {}):
                patch = {ARCHIVED: None} if ARCHIVED in patch else {}
            elif BODY in patch:
                patch = {name: v for name, v in patch.items() if name not in (BODY, ARCHIVED)}
            if not patch:
                return
            payload = writes.update_payload(
                self._context.source(row.database), patch, self._database_of, page
            )
            send = self._sender.record(row, SendKind.UPDATE, patch, payload)
        yield from self._sender.send(row, send)

    def _edit_body(self, key: int, body: pages.Body) -> Task[None]:
        with self._cache.transaction():
            row, patch = self._sendable(key)
            if row is None or BODY not in patch or self._cache.outbox.send_of(key):
                return
            if not body.text and BODY in (row.base or {}):
                return  # a pull has shown that the new page is not empty after all
            send = self._bodies.next_send(row, body)
        if send and not (yield from self._sender.send(row, send)):
            return
        # The stored body goes back to what this machine's own version returns.
        if body.version is not version_to_read(
            self._cache.rows.at(key), self._context.markdown_version
        ):
            yield from self._reader.fetch_body(row.id)

    def _merge_target_has_the_text(self, row: Row) -> Task[bool]:
        """Whether Notion shows the text that this row is losing in the row that it is merged into.

        If it does not, this row's pending change is cancelled.
        """
        entry = self._cache.outbox.get(row.key)
        merged_into = (
            self._cache.rows.at(entry.merged_into_key) if entry and entry.merged_into_key else None
        )
        if merged_into is None:
            return True
        if merged_into.base is not None:
            page = yield from self._reader.fetch(merged_into.id, merged_into.database)
            if isinstance(page, Page) and not page.archived:
                yield from self._reader.fetch_body(merged_into.id)
        with self._cache.transaction():
            merged_into, now = self._cache.rows.at(merged_into.key), self._cache.rows.at(row.key)
            entry = self._cache.outbox.get(row.key)
            if not (merged_into and now and entry and entry.merged_into_key):
                return False  # somebody has written it meanwhile, so the next push starts afresh
            base, held = now.base or {}, parse((merged_into.base or {}).get(BODY, "").lower())
            stays = set() if now.archived else {b.head for b in walk(parse(now.body.lower()))}
            every = walk(parse(base.get(BODY, "").lower()))
            leaving = (block.with_children(()) for block in every if block.head not in stays)
            if (
                merged_into.live
                and merged_into.base is not None
                and all(keeps_words([b], held) for b in leaving)
            ):
                self._cache.outbox.put(replace(entry, merged_into_key=0))
                return True
            why = f"the row {merged_into.id} does not have its text"
            kept = patched(now.local, picked(base, outgoing(self._cache, now).pending))
            self._store.save(
                replace(now, local=kept),
                now,
                Cause(Origin.SYNC, self._context.clock.now(), reason=why),
            )
            self._context.notice(
                Notice.MERGE_CANCELLED.of(now.id), f"The row {now.id} stays as it was, as {why}."
            )
        return False

    def _cancel_trash_if_linked(self, row: Row) -> bool:
        if not any(other.live for other in self._cache.rows.linking_to(row.id)):
            return False
        local = self._reader.merger.cancel_trash(row, row.local, "another row links to it")
        cause = Cause(Origin.SYNC, self._context.clock.now(), reason="another row links to it")
        self._store.save(replace(row, local=local), row, cause)
        return True

    def _sendable(self, key: int) -> tuple[Row | None, Values]:
        row = self._cache.rows.at(key)
        return row, outgoing(self._cache, row).sendable if row else {}

    def _park(self, key: int, reason: str) -> None:
        with self._cache.transaction():
            if row := self._cache.rows.at(key):
                self._store.park(row, reason)

    def _database_of(self, row_id: str) -> str | None:
        row = self._cache.rows.get(row_id)
        return row.database if row else None
