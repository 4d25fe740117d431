"""Finds out what became of a write that got no clear answer.

If Notion shows the write, it is confirmed. If not, it may still commit, so it is sent again only
after a check that started three minutes after it was sent, or four for a create.
"""

from lore_notion.document.passage import passages_between
from lore_notion.document.read import parse
from lore_notion.document.stored import merge_texts
from lore_notion.document.tree import Version, walk
from lore_notion.model import cells
from lore_notion.model.fields import Field
from lore_notion.model.merge import alike, from_members, members
from lore_notion.model.outgoing import SendKind, SendRecord
from lore_notion.model.progress import Scan, Window
from lore_notion.model.registry import BODY, DETAIL, Rule
from lore_notion.model.row import Row
from lore_notion.model.time import MINUTE_S, floor_minute, iso
from lore_notion.model.values import Patch, Values, same
from lore_notion.notion import pages
from lore_notion.notion.calls import Json, Task
from lore_notion.notion.decode import page_values
from lore_notion.notion.errors import Refused, Undecodable
from lore_notion.notion.scan import Scanner
from lore_notion.sync.body_pull import has_write
from lore_notion.sync.context import Context
from lore_notion.sync.reader import Reader
from lore_notion.sync.send import Sender, markdown_version_of
from lore_notion.sync.timing import LATE_COMMIT_S, LATE_CREATE_S

GONE = "Its page is gone from Notion, or is no longer shared with this token."
UNSURE = "it is unclear whether Notion took this text, and the page has grown since"


class Recovery:
    def __init__(self, context: Context, reader: Reader, sender: Sender) -> None:
        self._context = context
        self._cache = context.cache
        self._reader = reader
        self._sender = sender

    def check_outcome(self, row: Row, send: SendRecord) -> Task[bool]:
        """True if it is a create that is now known not to have landed. Its record is still open."""
        if send.kind is SendKind.CREATE:
            return (yield from self._find_page(row, send))
        if send.kind is SendKind.BODY:
            yield from self._check_body(row, send)
        else:
            yield from self._check_cells(row, send)
        return False

    def _find_page(self, row: Row, send: SendRecord) -> Task[bool]:
        if send.committed_id and not self._cache.rows.get(send.committed_id):
            page = yield from self._reader.read_page(send.committed_id, row.database)
            with self._cache.transaction():
                source = page and self._cache.state.binding().source_at(page.data_source_id)
                held = self._cache.rows.at(row.key)
                free = page and not self._cache.rows.get(page.id)
                if page and source and held and held.base is None and free:
                    self._reader.new_pages.claim(held, page, source)
                    return False
        source = self._context.source(row.database)
        lore_id_columns = source.by_field.get(Field.LORE_ID) if Field.LORE_ID in send.sent else None
        where: Json | None = None
        if lore_id_columns:
            where = {
                "property": lore_id_columns[0].id,
                lore_id_columns[0].type: {"equals": send.sent[Field.LORE_ID]},
            }
        since = None if where else floor_minute(send.sent_at) - MINUTE_S
        scanner = Scanner(Scan(windows=[Window(created_from=since)]), where)
        while not scanner.scan.finished:
            batch = yield from scanner.next_batch(self._context.source(row.database))
            found = yield from self._reader.prepare(batch, row.database)
            with self._cache.transaction():
                self._reader.merge_batch(
                    found, row.database
                )  # which binds the row, as any pull would
        if not (
            self._cache.outbox.send_of(row.key) and _is_late(send, scanner.scan.started_at or 0)
        ):
            return False
        yield from self._check_trash(row, send)
        return self._cache.outbox.send_of(row.key) is not None

    def _check_trash(self, row: Row, send: SendRecord) -> Task[None]:
        """No query shows a page that somebody trashed before we heard of it."""
        try:
            trashed = yield from pages.recently_trashed()
        except (Refused, Undecodable):
            return  # it is only a hint
        source, earliest = (
            self._context.source(row.database),
            iso(floor_minute(send.sent_at) - MINUTE_S),
        )
        for candidate in trashed:
            likely = (
                candidate.data_source_id == source.data_source_id
                and candidate.created_at >= earliest
            )
            if likely and not self._cache.rows.get(candidate.id):
                page = yield from self._reader.read_page(candidate.id, row.database)
                with self._cache.transaction():
                    if page and not self._cache.rows.get(page.id):
                        self._reader.new_pages.claim_if_sent(page, source)

    def _check_cells(self, row: Row, send: SendRecord) -> Task[None]:
        page = yield from self._reader.read_page(row.id, row.database)
        with self._cache.transaction():
            row = self._cache.rows.at(row.key) or row
            source = page and self._cache.state.binding().source_at(page.data_source_id)
            if page and source and source.record is row.record:
                shown = page_values(page, source)
                there = {n: shown[n] for n in send.sent if n in shown}
                whole = all(_shows_sent_value(row, send.sent, there, name) for name in send.sent)
                if not whole and not _is_late(send, page.read_at):
                    return
                self._cache.outbox.close_send(row.key)
                landed = _landed(row, send.sent, there)
                kept = {n: there[n] for n in landed if _shows_sent_value(row, send.sent, there, n)}
                row = self._reader.merger.confirm(row, landed, kept)
                if whole:
                    self._context.counts.pushed.add(row.key)
            self._sender.close(send)
            self._reader.merge_page(row, page)

    def _check_body(self, row: Row, send: SendRecord) -> Task[None]:
        in_v2 = Version.V2 in (markdown_version_of(send), self._context.markdown_version)
        try:
            body = yield from pages.get_body(row.id, Version.V2 if in_v2 else Version.V1)
        except Refused:
            # With the page out of reach there is no telling, so the record must wait for it.
            if (yield from self._reader.read_page(row.id, row.database)):
                raise
            with self._cache.transaction():
                self._reader.merge_page(self._cache.rows.at(row.key), None)
                self._context.store.park(row, GONE)
            return
        merger, expected, added = self._reader.merger, send.sent[BODY], send.payload["added"]
        with self._cache.transaction():
            row = self._cache.rows.at(row.key) or row
            before = (row.base or {}).get(BODY, "")
            found = has_write(before, expected, added, body.text)
            if not found and not _is_late(send, body.read_at):
                return
            self._cache.outbox.close_send(row.key)
            inserts = _block_count(expected) > _block_count(before)
            grown = _block_count(body.text) > _block_count(before) or body.truncated
            if not found and inserts and grown:
                # It may have landed and been reworded, and sending it again would then double it.
                with_ours, _ = merge_texts(before, expected, body.text, ours_win=True)
                unsure = passages_between(parse(body.text), parse(with_ours))
                merger.keep_passages(row, body.text, unsure, UNSURE)
            if found or (inserts and grown):
                merger.merge_body(row, body, sent=expected)
                self._context.counts.pushed.add(row.key)
            else:
                merger.merge_body(row, body)
            self._sender.close(send)
            # Pulls skipped this row while its write was unconfirmed.
            self._cache.pages.queue_refetch(row.id, row.database)


def give_up_at(send: SendRecord) -> float:
    return send.sent_at + (LATE_CREATE_S if send.kind is SendKind.CREATE else LATE_COMMIT_S)


def _is_late(send: SendRecord, looked_at: float) -> bool:
    return looked_at >= give_up_at(send)


def _shows_sent_value(row: Row, sent: Patch, there: Patch, name: str) -> bool:
    """Whether the page shows the sent value, as Notion would have respelt it, and not the old."""
    if name not in there:
        return False
    sent, base = cells.relabelled(sent, there), cells.relabelled(row.base or {}, there)
    old, owner = base.get(name), name.removeprefix(DETAIL)
    if name != owner and not same(base.get(owner), sent[owner]):
        return _shows_sent_value(row, sent, there, owner)  # the two went as one cell
    return same(sent[name], there[name]) or (
        alike(sent[name], there[name]) and not same(old, there[name])
    )


def _landed(row: Row, sent: Patch, there: Patch) -> Values:
    """The part of a write that the page shows, now that others may have written over it."""
    landed: Values = {}
    for name, value in there.items():
        field, old = row.record.field(name), (row.base or {}).get(name)
        # A counter that has moved at all may include our delta, which must not be added twice.
        moved = field.merge is Rule.COUNTER and not same(value, old)
        if moved or _shows_sent_value(row, sent, there, name):
            landed[name] = sent[name]
        elif field.merge is Rule.SET:
            was, ours, now = (members(field, part) for part in (old, sent[name], value))
            kept = [member for member in was if member in ours or member in now]
            landed[name] = from_members(field, kept + [m for m in ours if m in now])
    return landed


def _block_count(body: str) -> int:
    return sum(1 for _ in walk(parse(body)))
