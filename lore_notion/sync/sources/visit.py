"""Asks Notion for what one document needs: its own object, its text, or what it holds."""

from dataclasses import replace

from lore_notion.model.documents import Document, DocumentKind, Need
from lore_notion.model.progress import BodyDue, Scan
from lore_notion.model.time import MINUTE_S
from lore_notion.notion import nodes, pages
from lore_notion.notion.calls import Task
from lore_notion.notion.errors import Missing, Refused, Unclear, Undecodable
from lore_notion.notion.nodes import Node, Place, parse_node
from lore_notion.notion.scan import Batch, Scanner
from lore_notion.sync.context import Context
from lore_notion.sync.sources.tree import Tree, children_in

_ROWS = "rows"  # part of the key that a data source's scan is saved under
_HOLDERS = (DocumentKind.DATABASE, DocumentKind.DATA_SOURCE)


class Visitor:
    """Anything may change during a request, so the document is read afresh after each."""

    def __init__(self, context: Context, tree: Tree) -> None:
        self._context = context
        self._cache = context.cache
        self._documents = context.cache.documents
        self._tree = tree
        self._scans: dict[int, tuple[Node, Scanner]] = {}  # by the key of a data source

    def visit(self, document: Document) -> Task[None]:
        """A data source stays due until its last batch of rows is in."""
        problem = ""
        if document.key not in self._scans:
            with self._cache.transaction(durable=False):
                self._cache.document_queue.begin(document.id)
        try:
            if not (yield from self._read(document)):
                return
        except Missing:
            self._remove(document.id)
        except (Refused, Undecodable) as error:
            problem = error.message
        except Unclear as error:
            self._note_failure(document.id, error.message)
            raise
        self._scans.pop(document.key, None)
        with self._cache.transaction(durable=False):
            if current := self._documents.at(document.key):
                self._finish(current, document, problem)

    def _read(self, document: Document) -> Task[bool]:
        """False while there is more to read."""
        if document.key in self._scans:
            return (yield from self._read_rows(document.id, document.key))
        if Need.CHECK not in document.need and document.kind not in _HOLDERS:
            try:
                yield from self._read_text(document.id)
            except Refused:
                pass  # a check tells whether it is gone, or is a database after all
            else:
                return True
        if document.kind is DocumentKind.PROJECT:  # the vault's own sync checks it
            if Need.CONTENT in document.need:
                yield from self._read_text(document.id)
            return True
        if (node := (yield from self._check(document))) is None:
            return True
        is_edited = node.stamp > document.stamp and document.read_at < node.stamp + MINUTE_S
        if node.kind is DocumentKind.DATABASE and (Need.CONTENT in document.need or is_edited):
            self._set_data_sources(node)
        elif node.kind is DocumentKind.DATA_SOURCE and Need.CONTENT in document.need:
            scan = self._cache.state.scan(_ROWS, node.id) or Scan()
            self._scans[document.key] = (node, Scanner(scan))
            return False
        elif node.kind not in _HOLDERS and (Need.CONTENT in document.need or is_edited):
            yield from self._read_text(document.id)
        return True

    def _check(self, document: Document) -> Task[Node | None]:
        """None if it is no longer a document."""
        is_guess = document.is_root and not document.checked_at
        node = yield from nodes.get_node(document.id, document.kind, is_guess=is_guess)
        if node.is_gone:
            self._remove(document.id, is_archived=node.is_archived)
            return None
        place = node.holder
        if place.is_block and not document.is_root:
            # Finding a block's page costs requests, and its parent's text has named it already.
            is_doubted = Need.CHECK in document.need or document.holder not in ("", place.id)
            place = (yield from nodes.page_around(place)) if is_doubted else Place(document.parent)
        with self._cache.transaction(durable=False):
            current = self._documents.get(document.id)
            placed = current and self._tree.place(current, node, (place.id, place.database_id))
        return node if placed else None

    def _read_text(self, page_id: str) -> Task[None]:
        body = yield from pages.get_body(page_id, self._context.markdown_version)
        with self._cache.transaction(durable=False):
            if before := self._documents.get(page_id):
                read = replace(before, body=body.text, truncated=body.truncated)
                after = self._documents.put(replace(read, read_at=body.read_at))
                self._tree.set_children(before, children_in(body.text), is_whole=not body.truncated)
                is_new = not before.read_at and before.kind is not DocumentKind.PROJECT
                self._context.counts.documents += is_new or after.fingerprint != before.fingerprint

    def _set_data_sources(self, node: Node) -> None:
        kind = DocumentKind.DATA_SOURCE
        with self._cache.transaction(durable=False):
            if before := self._documents.get(node.id):
                self._documents.put(replace(before, read_at=node.read_at))
                held = {id_: (kind, title) for id_, title in node.data_sources.items()}
                self._tree.set_children(before, held)

    def _read_rows(self, data_source_id: str, key: int) -> Task[bool]:
        # Until the batch is saved, a failure must lead back to the scan that the cache holds.
        node, scanner = self._scans.pop(key)
        try:
            batch = yield from scanner.next_batch(node.as_source)
        except Refused:
            self._cache.state.set_scan(_ROWS, data_source_id, None)
            raise
        scan = scanner.scan
        with self._cache.transaction(durable=False):
            if (parent := self._documents.at(key)) is None:
                return True
            has_room = self._take_rows(parent, batch)
            is_over = scan.finished or not has_room
            self._cache.state.set_scan(_ROWS, data_source_id, None if is_over else scan)
            if scan.finished and scan.complete:
                absent = self._cache.document_queue.unqueried(parent.id, scan.started_at or 0)
                self._tree.question(absent)
            if is_over:
                self._documents.put(replace(parent, read_at=scan.started_at or batch.read_at))
            else:
                self._scans[key] = (node, scanner)
        return is_over

    def _take_rows(self, parent: Document, batch: Batch) -> bool:
        """Returns whether the size limit left room for them all."""
        found, new = {}, dict.fromkeys(batch.databases, (DocumentKind.DATABASE, ""))
        for data in batch.results:
            try:
                node = found[data["id"]] = parse_node(data, batch.read_at)
            except Undecodable:
                new[data["id"]] = (DocumentKind.ROW, "")  # its own check then names the fault
                continue
            if (known := self._documents.get(node.id)) and known.spec.fetched:
                self._tree.note(known, node, has_cells=True)
            if not known or known.is_root:
                new[node.id] = (DocumentKind.ROW, node.title)
        for added in self._tree.add_children(parent, new, BodyDue.FIRST, is_seen=True):
            if (row := found.get(added.id)) and Need.CHECK not in added.need:
                added.cells, added.holder = row.cells, row.holder.id
                added.stamp, added.checked_at = row.stamp, row.read_at
            else:
                added.need = Need.BOTH
            self._documents.put(added)
        return not self._tree.is_full(parent.root) or all(map(self._documents.get, new))

    def _remove(self, document_id: str, *, is_archived: bool = False) -> None:
        with self._cache.transaction(durable=False):
            if current := self._documents.get(document_id):
                self._tree.remove(current, is_archived=is_archived)

    def _note_failure(self, document_id: str, problem: str) -> None:
        """A page can be too long for Notion to send. After a second failure nobody waits for it."""
        with self._cache.transaction(durable=False):
            if current := self._documents.get(document_id):
                due = BodyDue.BACKGROUND if current.problem else current.due
                self._documents.put(replace(current, problem=problem, due=due))

    def _finish(self, current: Document, asked_as: Document, problem: str) -> None:
        if problem or Need.CONTENT in asked_as.need or current.read_at != asked_as.read_at:
            current.problem = problem
            if current.read_at == asked_as.read_at:  # so that the rotation goes on to the next
                current.read_at = self._context.notion_now()
        elif current.problem:  # a check has got through, so its content is worth another try
            current.asked |= Need.CONTENT
        current.need = current.asked
        if not current.asked:
            current.due = BodyDue.NO
            if not (problem or current.is_settled):
                current.need = Need.BOTH if current.kind is DocumentKind.ROW else Need.CONTENT
                current.due = BodyDue.SAME_MINUTE
        self._documents.put(current)
