"""Adds a page that we do not hold yet.

It is a new row, the result of our own create, or a duplicate of a row that we have not sent yet.
"""

from dataclasses import replace

from lore_notion.model import cells
from lore_notion.model.binding import Source
from lore_notion.model.change import Action, Cause, Origin
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.merge import alike, merge_duplicate
from lore_notion.model.outgoing import SendKind, SendRecord
from lore_notion.model.progress import BodyDue, PageState
from lore_notion.model.registry import BODY, DETAIL
from lore_notion.model.row import Row
from lore_notion.model.time import MINUTE_S, floor_minute, from_iso
from lore_notion.model.values import Values, difference, patched, same
from lore_notion.notion.decode import Page, page_values
from lore_notion.store.pending import is_local_only
from lore_notion.store.undo import JOINED_EXISTING_PAGE
from lore_notion.sync.context import Context
from lore_notion.sync.follow_ups import note_new_page
from lore_notion.sync.pull_merge import PullMerger

MADE_TWICE = "another machine or person made the same row"


class NewPages:
    def __init__(self, context: Context, merger: PullMerger) -> None:
        self._context = context
        self._cache = context.cache
        self._merger = merger

    def add_page(self, page: Page, source: Source, listing: int, body_due: BodyDue) -> None:
        new = self.claim_if_sent(page, source)
        if new is None:
            return
        if duplicate := self._unsent_duplicate(new):
            row = self._join_existing_page(duplicate, new)
        else:
            at = min(page.read_at, from_iso(page.created_at))
            row = self._context.store.save(new, None, Cause(Origin.NOTION, at, page.created_by))
        note_new_page(self._context, row)
        due = body_due if row.record.has_body else BodyDue.NO
        self._cache.pages.put(PageState(row.key, page.stamp, listing, body_due=due))
        self._context.counts.pulled.add(row.key)
        self._context.rows_changed = True

    def claim_if_sent(self, page: Page, source: Source) -> Row | None:
        """Binds the page if a create of ours made it. If not, returns it as an unsaved row."""
        values = {n: v for n, v in page_values(page, source).items() if v is not None}
        new = _on_page(Row("", source.database, values, dict(values)), page)
        if ours := self._sender_of(new, source):
            self.claim(ours, page, source)
            return None
        return new

    def claim(self, row: Row, page: Page, source: Source, *, answered: bool = False) -> Row:
        """Bind a provisional row to the page that its create made."""
        values = page_values(page, source)
        send = self._cache.outbox.send_of(row.key)
        # With no record of what was sent, only what both sides agree on is known to have been.
        agreed = {n: v for n, v in row.local.items() if n == BODY or same(v, values.get(n))}
        sent = send.sent if send else agreed
        self._cache.outbox.close_send(row.key)
        due = BodyDue.CHANGED if row.record.has_body else BodyDue.NO
        listing = self._cache.state.watermarks(source.database).listing
        state = PageState(row.key, page.stamp, listing, page.read_at, due, unrendered=BODY in sent)
        if send:  # we know what body it was made with
            state.body_read_at = page.read_at
        elif page.created_by != self._context.me.user_id:
            self._note_join(row)
        self._cache.pages.put(state)
        named = cells.relabelled(sent, values)
        kept = {n: v for n, v in values.items() if n in sent and (answered or alike(named[n], v))}
        cause = Cause(Origin.SYNC, self._context.clock.now(), reason="as Notion keeps it")
        placed = replace(_on_page(row, page), database=source.database)
        row = self._merger.merge_remote(
            row,
            cells.refitted(patched(sent, kept)),
            cause,
            Action.UPDATE,
            ancestor=sent,
            into=placed,
        )
        self._context.counts.pushed.add(row.key)
        self._context.rows_changed = True
        # Whatever else the page shows is a column's default, or somebody's edit since.
        action = Action.READ if answered else Action.UPDATE
        row = self._cache.rows.at(row.key) or row
        return self._merger.update(row, page, source, values, action=action)

    def _sender_of(self, new: Row, source: Source) -> Row | None:
        if lore_id := new.local.get(Field.LORE_ID):
            row = self._cache.rows.get(lore_id)
            if row is None or row.base is not None or row.record is not new.record:
                return None
            # Notion's Duplicate button copies the Lore ID, and that page is not the one we made.
            send = self._cache.outbox.send_of(row.key)
            return None if send and send.sender not in ("", new.created_by) else row
        for send in self._cache.outbox.sends():
            if send.kind is SendKind.CREATE and _is_result(new, send, source):
                return self._cache.rows.at(send.row_key)
        return None

    def _unsent_duplicate(self, new: Row) -> Row | None:
        key, binding = natural_key(new), self._cache.state.binding()
        for row in self._cache.rows.with_natural_key(key) if key else ():
            unsent = row.base is None and not self._cache.outbox.send_of(row.key)
            if unsent and not is_local_only(row, binding):
                return row
        return None

    def _join_existing_page(self, row: Row, new: Row) -> Row:
        """Our row becomes that page, and what it adds to the page is pushed as an edit."""
        merged = merge_duplicate(row.record, new.local, row.local)
        for conflict in merged.conflicts:
            self._merger.keep_conflict(
                row, conflict.field, conflict.ours, conflict.theirs, MADE_TWICE
            )
        cause = Cause(Origin.SYNC, self._context.clock.now(), reason=JOINED_EXISTING_PAGE)
        if not difference(row.local, merged.local):
            self._note_join(row)
        return self._context.store.save(replace(new, local=merged.local, key=row.key), row, cause)

    def _note_join(self, row: Row) -> None:
        """Though no value changes, an undo must know that the page is somebody else's."""
        now = self._context.clock.now()
        self._cache.journal.append(
            row.key,
            Action.UPDATE,
            Cause(Origin.SYNC, now, reason=JOINED_EXISTING_PAGE),
            {},
            {},
            now,
        )


def _on_page(row: Row, page: Page) -> Row:
    return replace(
        row,
        id=page.id,
        created_at=page.created_at,
        edited_at=page.edited_at,
        created_by=page.created_by,
        edited_by=page.edited_by,
    )


def _is_result(new: Row, send: SendRecord, source: Source) -> bool:
    """For a database with no Lore ID column: by creator, time and content."""
    sent = cells.relabelled(send.sent, new.local)
    plain: Values = {n: v for n, v in sent.items() if n != BODY and not n.startswith(DETAIL)}
    return (
        Field.LORE_ID not in send.sent
        and send.payload["parent"]["data_source_id"] == source.data_source_id
        and new.created_by == send.sender
        and from_iso(new.created_at) >= floor_minute(send.sent_at) - MINUTE_S
        and all(alike(value, new.local.get(name)) for name, value in plain.items())
    )
