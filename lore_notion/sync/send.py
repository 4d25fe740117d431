"""Sends one write and merges Notion's answer. Its send record is on disk before it is sent."""

from contextlib import suppress
from dataclasses import replace

from lore_notion.document.tree import Version
from lore_notion.model.errors import LoreError
from lore_notion.model.outgoing import SendKind, SendRecord
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.values import Values
from lore_notion.notion import writes
from lore_notion.notion.calls import Json, Reply, Task, once
from lore_notion.notion.decode import cut_short, page_values, parse_page
from lore_notion.notion.errors import Unclear, Undecodable
from lore_notion.notion.pages import parse_body
from lore_notion.sync.context import Context
from lore_notion.sync.reader import Reader


class Sender:
    def __init__(self, context: Context, reader: Reader) -> None:
        self._context = context
        self._cache = context.cache
        self._reader = reader

    def record(self, row: Row, kind: SendKind, sent: Values, payload: Json) -> SendRecord:
        """Inside the transaction that read `row`."""
        context = self._context
        send = SendRecord(row.key, kind, sent, payload, context.notion_now(), context.me.user_id)
        self._cache.outbox.open_send(send)
        self._reader.merger.invalidate_reads(row)
        return send

    def send(self, row: Row, send: SendRecord) -> Task[bool]:
        """False if the outcome is unclear, and then the record stays. A refusal is raised."""
        if send.kind is SendKind.CREATE:
            request = writes.create_page(send.payload)
        elif send.kind is SendKind.BODY:
            request = writes.update_body(row.id, send.payload["request"])
        else:
            request = writes.update_page(row.id, send.payload)
        try:
            reply = yield from once(request)
        except Unclear as error:
            self.leave_open(send, error.committed_id)
            return False
        except LoreError:
            self.close(send)
            raise
        # An answer that makes no sense is as unclear as none, so the page must be read.
        with suppress(Undecodable), self._cache.transaction():
            self._merge_answer(send, reply)
        return self._cache.outbox.send_of(row.key) is None

    def leave_open(self, send: SendRecord, committed_id: str | None) -> None:
        with self._cache.transaction():
            if committed_id and self._cache.outbox.send_of(send.row_key) == send:
                self._cache.outbox.open_send(replace(send, committed_id=committed_id))

    def close(self, send: SendRecord) -> None:
        with self._cache.transaction():
            self._cache.outbox.close_send(send.row_key)
            if row := self._cache.rows.at(send.row_key):
                self._context.store.requeue(row)

    def _merge_answer(self, send: SendRecord, reply: Reply) -> None:
        row, merger = self._cache.rows.at(send.row_key), self._reader.merger
        if row is None:
            return
        if send.kind is SendKind.BODY:
            self._cache.outbox.close_send(row.key)
            body = parse_body(reply, markdown_version_of(send))
            # The write moved the stamp to about now, though its answer does not say so.
            row = merger.merge_body(row, body, sent=send.sent[BODY], added=send.payload["added"])
            self._cache.pages.put(replace(merger.state_of(row), body_due=BodyDue.SAME_MINUTE))
            self._context.counts.pushed.add(row.key)
            return
        page = parse_page(reply.json, reply.started_at)
        # A cell that the answer cuts short was either just written, or just read whole.
        page.properties = {k: cell for k, cell in page.properties.items() if not cut_short(cell)}
        source = self._cache.state.binding().source_at(page.data_source_id)
        if send.kind is SendKind.UPDATE:
            self._cache.outbox.close_send(row.key)
            values = page_values(page, source) if source and source.record is row.record else {}
            row = merger.confirm(row, send.sent, {n: values[n] for n in send.sent if n in values})
            merger.merge_fetched(row, page, own_write=True)
            self._context.counts.pushed.add(row.key)
        elif self._cache.rows.get(page.id):
            return  # a poll has brought the page already, and bound it
        elif source and row.base is None:
            self._reader.new_pages.claim(row, page, source, answered=True)
        else:  # an earlier create of this row landed after all, so this page is a duplicate
            self._reader.merge_page(None, page)


def markdown_version_of(send: SendRecord) -> Version:
    """Of a write to a body, which is also the version of its answer."""
    return Version(send.payload["request"].get("markdown_version", Version.V1))
