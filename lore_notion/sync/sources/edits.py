"""Learns of edits from Notion's search, in which one request covers a hundred pages of any source.

A *poll* reads it as far back as the last poll. A *listing* reads on to its end, and so also shows
what was moved, restored or unshared, which changes no stamp. *Dating* reads it for the stamps of
pages that were just read, as their text comes with none. Search can miss a page, so none of this
is relied on: every document is also read again in rotation.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.model.documents import Document, DocumentKind, Need
from lore_notion.model.progress import BodyDue
from lore_notion.notion import nodes
from lore_notion.notion.calls import Task
from lore_notion.notion.errors import Refused, Undecodable
from lore_notion.notion.nodes import Node, SearchPage
from lore_notion.sync import timing
from lore_notion.sync.context import Context
from lore_notion.sync.sources.tree import Tree

SHORT_LISTING = 5  # requests

_LONGEST_POLL = 10  # requests
_PAGES_A_REQUEST_MUST_DATE = 20
_FAILURES = (Refused, Undecodable)


@dataclass(slots=True)
class SearchMarks:
    polled: float = 0  # when the last finished poll started
    listed: float = 0  # and the last listing
    listing_requests: int = 0  # how many that one took
    reconciled: float = 0
    # The listing under way.
    is_listing: bool = False
    started_at: float = 0
    cursor: str | None = None
    requests: int = 0
    budget: int = 0  # in requests, for one that somebody waits for; 0 in the background
    checks_the_rest: bool = False  # at its end, each page that it has not shown is checked


def search_marks(cache: Cache) -> SearchMarks:
    return SearchMarks(**cache.state.get(StateKey.SOURCE_SEARCH) or {})


class Edits:
    def __init__(self, context: Context, tree: Tree) -> None:
        self._context = context
        self._cache = context.cache
        self._queue = context.cache.document_queue
        self._tree = tree

    def poll(self) -> Task[None]:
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
            self._context.sources_need_reconciling = True
        self.mark(polled=started_at)

    def begin_listing(self, budget: int = 0, *, checks_the_rest: bool = False) -> None:
        marks = search_marks(self._cache)
        if not (marks.is_listing and marks.budget > budget):
            fresh = {"started_at": 0, "cursor": None, "requests": 0}
            self.mark(is_listing=True, budget=budget, checks_the_rest=checks_the_rest, **fresh)

    def list_more(self) -> Task[None]:
        before = search_marks(self._cache)
        page = None
        with suppress(*_FAILURES):  # as when the cursor has expired; it ends incomplete
            page = yield from self._read(before.cursor)
        with self._cache.transaction(durable=False):
            marks = search_marks(self._cache)
            if replace(marks, polled=before.polled) != before:
                return  # another listing has begun in its place
            marks.started_at = marks.started_at or (page.read_at if page else 0)
            marks.cursor, marks.requests = page.cursor if page else None, marks.requests + 1
            if not marks.cursor or marks.requests == marks.budget:
                self._end_listing(marks, is_complete=bool(page and not page.cursor))
            self.mark(**asdict(marks))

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

    def mark(self, **changes: object) -> None:
        self._cache.state.set(StateKey.SOURCE_SEARCH, asdict(search_marks(self._cache)) | changes)

    def _still_undated(self, ids: list[str]) -> Iterator[Document]:
        return (each for each in map(self._cache.documents.get, ids) if each and not each.stamp)

    def _take_stamps(self, stamps: dict[str, float]) -> None:
        with self._cache.transaction(durable=False):
            for document in list(self._still_undated([*stamps])):
                place = nodes.Place(document.parent)
                seen = (place, stamps[document.id], False, self._context.notion_now())
                node = Node(document.id, document.kind, document.title, *seen)
                self._tree.note(document, node, has_cells=False)

    def _end_listing(self, marks: SearchMarks, *, is_complete: bool) -> None:
        now = self._context.notion_now()
        if is_complete or marks.checks_the_rest:
            absent = self._queue.unlisted(
                marks.started_at or now, listed_before=not marks.checks_the_rest
            )
            self._queue.ask(absent, Need.CHECK, BodyDue.FIRST)
            self._queue.note_listed(absent, 0)
        marks.is_listing, marks.listed = False, now
        marks.listing_requests = marks.requests + (not is_complete)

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
        if known and known.kind in (DocumentKind.PAGE, DocumentKind.ROW):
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
            for added in self._tree.add_children(parent, new, BodyDue.CHANGED):
                self._cache.documents.put(replace(added, need=Need.BOTH))
