"""Learns of edits from Notion's search, in which one request covers a hundred pages of any source.

A *poll* reads it as far back as the last poll. A *listing* reads on to its end, and so also shows
what was moved, restored or unshared, which changes no stamp. *Dating* reads it for the stamps of
pages that were just read, as their text comes with none. Search can miss a page, so none of this
is relied on: every document is also read again in rotation.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from lore_notion.model.documents import PAGES, Document, DocumentKind, Need
from lore_notion.model.progress import BodyDue
from lore_notion.notion import nodes
from lore_notion.notion.calls import Task
from lore_notion.notion.errors import Refused, Undecodable
from lore_notion.notion.nodes import Node, SearchPage
from lore_notion.sync import timing
from lore_notion.sync.context import Context
from lore_notion.sync.sources.marks import Listing, search_marks, set_marks
from lore_notion.sync.sources.tree import Tree

SHORT_LISTING = 5  # requests

_LONGEST_POLL = 10  # requests
_PAGES_A_REQUEST_MUST_DATE = 20
_FAILURES = (Refused, Undecodable)


class Edits:
    def __init__(self, context: Context, tree: Tree) -> None:
        self._context = context
        self._cache = context.cache
        self._queue = context.cache.document_queue
        self._tree = tree

    def poll(self, *, is_requested: bool) -> Task[None]:
        since, cursor, started_at = search_marks(self._cache).polled, None, 0.0
        for _ in range(_LONGEST_POLL):
            try:
                page = yield from self._read(cursor)
            except _FAILURES:
                return  # the mark stays, so the next poll covers this one's time
            started_at, cursor = started_at or page.read_at, page.cursor
            oldest = min((node.stamp for node in page.nodes), default=since)
            if not (cursor and since) or oldest < since - timing.POLL_OVERLAP_S:
                break
        else:
            # A workspace that is always this busy is left to the listing and the rotation.
            reconciled = search_marks(self._cache).reconciled
            if is_requested or started_at - reconciled > timing.RESCAN_EVERY_S:
                set_marks(self._cache, needs_reconciling=True)
        set_marks(self._cache, polled=started_at)

    def begin_listing(self, listing: Listing) -> None:
        """One with a larger budget that is under way goes on instead."""
        held = search_marks(self._cache).listing
        if not (held and held.budget > listing.budget):
            set_marks(self._cache, listing=listing)

    def list_more(self, listing: Listing) -> Task[None]:
        page = None
        with suppress(*_FAILURES):  # as when the cursor has expired; it ends incomplete
            page = yield from self._read(listing.cursor)
        with self._cache.transaction(durable=False):
            if search_marks(self._cache).listing != listing:
                return  # another has begun in its place
            listing.started_at = listing.started_at or (page.read_at if page else 0)
            listing.cursor, listing.requests = page.cursor if page else None, listing.requests + 1
            if listing.cursor and listing.requests != listing.budget:
                set_marks(self._cache, listing=listing)
            else:
                self._end_listing(listing, is_complete=bool(page and not page.cursor))

    def date(self) -> Task[None]:
        """By search while that pays, then by listing each parent's blocks, then one by one."""
        undated, cursor = self._queue.undated(), None
        with suppress(*_FAILURES):
            for _ in range(1 + len(undated) // _PAGES_A_REQUEST_MUST_DATE):
                cursor = (yield from self._read(cursor)).cursor
                if not (cursor and self._queue.undated()):
                    break
        parents = Counter(document.parent for document in self._still_undated(undated))
        for parent_id in (parent_id for parent_id, count in parents.items() if count > 1):
            with suppress(*_FAILURES):
                self._take_stamps((yield from nodes.sub_page_stamps(parent_id)))
        rest = [document.id for document in self._still_undated(undated)]
        self._queue.ask(rest, Need.CHECK, BodyDue.FIRST)

    def _still_undated(self, ids: list[str]) -> Iterator[Document]:
        return (each for each in map(self._cache.documents.get, ids) if each and not each.stamp)

    def _take_stamps(self, stamps: dict[str, float]) -> None:
        with self._cache.transaction(durable=False):
            for document in list(self._still_undated([*stamps])):
                place = nodes.Place(document.parent)
                seen = (place, stamps[document.id], False, self._context.notion_now())
                node = Node(document.id, document.kind, document.title, *seen)
                self._tree.note(document, node, has_cells=False)

    def _end_listing(self, listing: Listing, *, is_complete: bool) -> None:
        now = self._context.notion_now()
        if is_complete or listing.checks_the_rest:
            since = listing.started_at or now
            absent = self._queue.unlisted(since, listed_before=not listing.checks_the_rest)
            self._queue.ask(absent, Need.CHECK, BodyDue.FIRST)
            self._queue.note_listed(absent, 0)
        requests = listing.requests + (not is_complete)
        set_marks(self._cache, listing=None, listed=now, listing_requests=requests)

    def _read(self, cursor: str | None) -> Task[SearchPage]:
        page = yield from nodes.search(cursor)
        with self._cache.transaction(durable=False):
            for node in page.nodes:
                if node.kind is DocumentKind.DATA_SOURCE:
                    self._take_data_source(node)
                else:
                    self._take_page(node)
            self._queue.note_listed([node.id for node in page.nodes], page.read_at)
        return page

    def _take_page(self, node: Node) -> None:
        known = self._cache.documents.get(node.id)
        if known and known.kind in PAGES:
            self._tree.note(known, node, has_cells=False)
        elif not (known or node.is_gone):
            self._suspect(node.id, node.kind, node.holder.id)

    def _take_data_source(self, node: Node) -> None:
        get = self._cache.documents.get
        if node.is_gone:
            return
        if known := get(node.id):
            if node.stamp > known.stamp > 0:  # its columns have changed, and so how its rows read
                self._queue.ask([node.id], Need.CONTENT, BodyDue.BACKGROUND)
            places = ((known, node.holder.id), (get(known.parent), node.database_holder.id))
            moved = [
                each.id
                for each, holder in places
                if each and holder and not each.is_root and each.holder not in ("", holder)
            ]
            self._queue.ask(moved, Need.CHECK, BodyDue.CHANGED)
        elif get(node.holder.id):
            self._suspect(node.id, node.kind, node.holder.id)
        else:
            self._suspect(node.holder.id, DocumentKind.DATABASE, node.database_holder.id)

    def _suspect(self, node_id: str, kind: DocumentKind, parent_id: str) -> None:
        """It seems to be new under one of ours. It is not searched until a check has said so."""
        parent = self._cache.documents.get(parent_id)
        # A parent that has yet to be read will name it, and a mirror's copy has no children.
        if parent and (parent.read_at or parent.kind is DocumentKind.MEMORY):
            holds = parent.spec.fetched or parent.kind is DocumentKind.MEMORY
            new = {node_id: (kind, "")} if holds else {}
            for added in self._tree.add_children(parent, new, BodyDue.CHANGED, is_seen=True):
                self._cache.documents.put(replace(added, need=Need.BOTH))
