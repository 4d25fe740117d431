"""Applies what Notion says of a document to its tree. Call each method inside a transaction.

Only a direct read of a document moves or removes it. A list that lacks it, or a search that shows
it elsewhere, may be stale or partial, and just has it checked.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.document.read import parse
from lore_notion.document.sections import may_hold_sub_pages, sub_pages
from lore_notion.document.tree import Type
from lore_notion.model.documents import PAGES, Document, DocumentKind, Need, Root, RootKind
from lore_notion.model.ids import as_id, page_url
from lore_notion.model.progress import BodyDue
from lore_notion.model.text import one_line
from lore_notion.model.time import MINUTE_S
from lore_notion.notion.nodes import Node
from lore_notion.sync import timing
from lore_notion.sync.context import SHARE_HINT, Context
from lore_notion.sync.sources.marks import set_marks

NARROWING = (
    "Add the pages below it that matter, each as a source of its own, or raise sync.maxSourcePages."
)
Children = Mapping[str, tuple[DocumentKind, str]]  # kind and title, by id

_FEW = 20  # more new pages than this are read as a first read is, behind edits


def children_in(body: str) -> Children:
    """The pages and databases that a stored body holds. Links to others are not among them."""
    blocks = sub_pages(parse(body)) if may_hold_sub_pages(body) else ()
    kinds = {Type.PAGE: DocumentKind.PAGE, Type.DATABASE: DocumentKind.DATABASE}
    return {
        found: (kinds[block.type], block.plain)
        for block in blocks
        if (found := as_id(block.attrs.get("url", "").strip("{}")))
    }


class Tree:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache = context.cache
        self._documents = context.cache.documents
        self._ask = context.cache.document_queue.ask

    def declared(self) -> dict[str, Root]:
        """What the checkouts' settings name. As an upstream vault, a page shows the least."""
        files = (self._cache.state.get(StateKey.SOURCES) or {}).values()
        roots = [Root(id_, RootKind(k), name) for each in files for id_, (k, name) in each.items()]
        return {root.id: root for root in sorted(roots, key=lambda r: r.kind is RootKind.UPSTREAM)}

    def is_the_vaults(self, node_id: str) -> bool:
        """Whether it is mirrored as a row, or holds such rows."""
        row = self._cache.rows.get(node_id)
        return bool((row and row.live) or self._cache.state.binding().source_at(node_id))

    def is_full(self, root_id: str) -> bool:
        return self._room(root_id) <= 0

    def set_children(self, parent: Document, children: Children, *, is_whole: bool = True) -> None:
        """From a list of what it holds. `parent` is as it was before that list was read."""
        held = self._documents.children(parent.id)
        # A page that is cut short is silent about what it has never named.
        expected = held if is_whole else children_in(parent.body)
        new = {id_: child for id_, child in children.items() if id_ not in held}
        is_edit = bool(held or parent.read_at) and len(new) <= _FEW
        for added in self.add_children(parent, new, BodyDue.CHANGED if is_edit else BodyDue.FIRST):
            self._documents.put(added)
        self.question([id_ for id_ in held if id_ in expected and id_ not in children])

    def add_children(
        self, parent: Document, children: Children, due: BodyDue, *, is_seen: bool = False
    ) -> Iterator[Document]:
        """Yields the documents to put for those that are new, as far as the size limit allows.

        `is_seen` says that Notion has just shown them as live, which a parent's tag does not.
        """
        room, declined_since = None, self._context.notion_now() - timing.RECONCILE_EVERY_S
        declared = self.declared() if children else {}
        upstream = {id_ for id_, root in declared.items() if root.kind is RootKind.UPSTREAM}
        for child_id, (kind, title) in children.items():
            if known := self._documents.get(child_id):
                self._found_under(known, parent)
            elif not (
                child_id in upstream
                or self.is_the_vaults(child_id)
                or (not is_seen and self._documents.declined_at(child_id) > declined_since)
            ):
                if kind in PAGES:
                    room = (self._room(parent.root) if room is None else room) - 1
                    if room < 0:
                        self._report_size(parent.root)
                        continue
                need = Need.BOTH if self._documents.was_dropped(child_id) else Need.CONTENT
                yield Document(child_id, kind, parent.root, parent.id, title, need=need, due=due)

    def question(self, document_ids: list[str]) -> None:
        """Their parent no longer shows them."""
        for document in filter(None, map(self._documents.get, document_ids)):
            if document.is_root:
                self._documents.put(replace(document, parent=""))
        self._ask(document_ids, Need.CHECK, BodyDue.CHANGED)

    def note(self, document: Document, node: Node, *, has_cells: bool) -> None:
        """Takes in a search's or a query's result, which may be older than what we hold."""
        need, due = Need.NOTHING, BodyDue.CHANGED
        expected = document.holder or ("" if node.holder.is_block else document.parent)
        if node.is_gone or (not document.is_root and expected not in ("", node.holder.id)):
            need |= Need.CHECK
        seen = replace(document, holder=document.holder or node.holder.id)
        if node.stamp >= document.stamp:
            shown = replace(seen, title=node.title, cells=node.cells if has_cells else seen.cells)
            may_lag = node.read_at < document.checked_at + timing.QUERY_LAG_S
            if node.stamp == document.stamp and may_lag:
                need |= Need.CHECK if shown != seen else Need.NOTHING
            else:
                seen = replace(shown, stamp=node.stamp)
        if has_cells and not need:
            seen = replace(seen, checked_at=max(seen.checked_at, node.read_at))
        if node.stamp > document.stamp:
            if node.kind is DocumentKind.ROW and not has_cells:
                need |= Need.CHECK
            if 0 < document.read_at < node.stamp + MINUTE_S:
                if not (need or document.stamp) and node.stamp <= document.read_at:
                    due = BodyDue.SAME_MINUTE  # this first stamp may be of an edit that we have
                need |= Need.CONTENT
        if seen != document:
            self._documents.put(seen)
        if need:
            self._ask([document.id], need, due)

    def place(self, document: Document, node: Node, parent_ids: tuple[str, ...]) -> Document | None:
        """Takes in a direct read. `parent_ids` are what may hold it, nearest first."""
        if not document.is_root:
            parent = next(filter(None, map(self._documents.get, parent_ids)), None)
            if self._cache.state.binding().source_at(node.holder.id):
                self._documents.drop(document.id)  # it has become a row of the vault
                return None
            if parent is None:
                self.remove(document)
                return None
            if document.id in dict(self._documents.lineage(parent.id)):
                # What it held now holds it. Reading both again from above puts that right.
                self._documents.drop(document.id)
                self._ask([document.parent], Need.CONTENT, BodyDue.CHANGED)
                return None
            document = replace(document, parent=parent.id, root=parent.root)
        document = replace(document, kind=node.kind, title=node.title, cells=node.cells)
        document.holder, document.stamp = node.holder.id, node.stamp
        document.checked_at = node.read_at
        document = self._documents.put(document)
        self._show_if_hidden(document)
        return document

    def remove(self, document: Document, *, is_archived: bool = False) -> None:
        """Notion does not show it. A source is only hidden, as it may well be shared again."""
        root = self._documents.root(document.id)
        if root is None:
            self._documents.drop(document.id, is_gone=True)
            if is_archived or not (document.checked_at or document.read_at):
                # Its parent names it all the same, as with an archived page or a linked view.
                self._documents.decline(document.id, self._context.notion_now())
            # If its parent went too, one request says so for all the rest.
            self._ask([document.parent], Need.CHECK, BodyDue.CHANGED)
        elif root.kind is not RootKind.SOURCE:
            for child in filter(None, map(self._documents.get, self._documents.children(root.id))):
                if not child.is_root:
                    self._documents.drop(child.id, is_gone=True)
        elif not root.lost_at:
            self._documents.put_root(replace(root, lost_at=self._context.notion_now()))
            self._context.notice(
                Notice.SOURCE_LOST.of(root.id),
                f'The source "{one_line(root.name, 80)}" is left out of search: Notion cannot find '
                f"{page_url(root.id)}, which is in the trash or is not shared with this token. "
                f"{SHARE_HINT}, or run `lore sources remove`.",
            )

    def _show_if_hidden(self, document: Document) -> None:
        root = self._documents.root(document.id)
        if root and root.lost_at:
            self._documents.put_root(replace(root, lost_at=0))
            self._cache.state.clear_notice(Notice.SOURCE_LOST.of(root.id))
            self._ask([root.id], Need.CONTENT, BodyDue.CHANGED)
            set_marks(self._cache, needs_reconciling=True)

    def _found_under(self, known: Document, parent: Document) -> None:
        if known.parent == parent.id:
            return
        if not known.is_root:
            self._ask([known.id], Need.CHECK, BodyDue.CHANGED)
        elif known.id not in dict(self._documents.lineage(parent.id)):
            self._documents.put(replace(known, parent=parent.id))

    def _room(self, root_id: str) -> int:
        return self._context.options.max_source_pages - self._documents.page_count(root_id)

    def _report_size(self, root_id: str) -> None:
        title = next(iter(self._documents.lineage(root_id)), ("", ""))[1]
        self._context.notice(
            Notice.SOURCE_TOO_LARGE.of(root_id),
            f'"{one_line(title, 80)}" has more than {self._context.options.max_source_pages:,} '
            f"pages, and the rest are not read. {NARROWING}",
        )
