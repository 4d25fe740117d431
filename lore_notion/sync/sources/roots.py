"""Keeps one tree of documents for each source, and for each part of the vault that needs one."""

from dataclasses import replace

from lore_notion.cache.state_keys import Notice
from lore_notion.model import labels
from lore_notion.model.documents import Cell, Document, DocumentKind, Need, Root, RootKind
from lore_notion.model.filter import Filter
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import EXTRA
from lore_notion.model.row import Row
from lore_notion.model.words import cell_text
from lore_notion.sync import timing
from lore_notion.sync.context import Context
from lore_notion.sync.sources.marks import set_marks
from lore_notion.sync.sources.tree import Tree, children_in

_WITH_PAGES = Filter(("memories", "decisions", "tasks"), labels=[labels.HOLDS_PAGES])


class Roots:
    def __init__(self, context: Context, tree: Tree) -> None:
        self._context = context
        self._cache = context.cache
        self._documents = context.cache.documents
        self._tree = tree
        self._seen_change: int | None = None  # the last journal entry that was looked at

    def refresh(self) -> None:
        with self._cache.transaction(durable=False):
            self._follow_databases()
            self._follow_rows()
            self._follow_project_edits()
            self._follow_settings()
            self._follow_limits()

    def _follow_settings(self) -> None:
        """A source that no file names is kept for a while, as another git branch may name it."""
        declared = self._tree.declared()
        now = self._context.notion_now()
        for root in self._documents.roots(RootKind.SOURCE, RootKind.UPSTREAM).values():
            if now - (root.unused_at or root.lost_at or now) > timing.KEEP_UNUSED_SOURCE_S:
                self._documents.drop(root.id)
            elif root.id not in declared:
                self._retire(root, now)
            elif root.kind is not declared[root.id].kind:
                self._documents.drop(root.id)
            elif root.unused_at or root.name != declared[root.id].name:
                self._documents.put_root(replace(root, unused_at=0, name=declared[root.id].name))
                if root.unused_at:
                    set_marks(self._cache, needs_reconciling=True)
        for root in declared.values():
            is_new = root.kind is RootKind.SOURCE and not self._documents.root(root.id)
            if is_new and not self._tree.is_the_vaults(root.id):
                self._add(root, DocumentKind.PAGE, root.name)
                self._cache.document_queue.ask([root.id], Need.BOTH, BodyDue.CHANGED)

    def _retire(self, root: Root, now: float) -> None:
        for notice in (Notice.SOURCE_LOST, Notice.SOURCE_TOO_LARGE):
            self._cache.state.clear_notice(notice.of(root.id))
        document = self._documents.get(root.id)
        parent = document and self._documents.get(document.parent)
        if root.lost_at or root.kind is RootKind.UPSTREAM:
            self._documents.drop(root.id)
        elif document and parent:
            self._documents.merge_root(document, parent.root)
        elif not root.unused_at:
            self._documents.put_root(replace(root, unused_at=now))

    def _follow_limits(self) -> None:
        """Once there is room again, what was left out is looked for."""
        for subject in self._cache.state.notices():
            notice, _, root_id = subject.rpartition(" ")
            if notice == Notice.SOURCE_TOO_LARGE and not self._tree.is_full(root_id):
                self._cache.state.clear_notice(Notice.SOURCE_TOO_LARGE.of(root_id))
                set_marks(self._cache, needs_reconciling=True)

    def _follow_databases(self) -> None:
        bound = self._cache.state.binding().sources.values()
        for source in bound:
            if self._documents.get(source.data_source_id):
                self._documents.drop(source.data_source_id)  # its rows are the vault's now
            root = self._documents.root(source.database_id)
            if not (root and root.kind is RootKind.VAULT):
                new = Root(source.database_id, RootKind.VAULT, "")
                self._add(new, DocumentKind.DATABASE, source.title)
                self._cache.document_queue.ask([new.id], Need.CONTENT, BodyDue.BACKGROUND)
        kept = {source.database_id for source in bound}
        for database_id in set(self._documents.vault_databases()) - kept:
            self._documents.drop(database_id)

    def _follow_rows(self) -> None:
        cache, latest = self._cache, self._cache.journal.last_id()
        keys: set[int] = set()
        if latest != self._seen_change:
            keys = {*cache.listings.keys(_WITH_PAGES), *self._documents.row_keys()}
        if keys and self._seen_change is not None:
            keys &= set(cache.journal.rows_changed_after(self._seen_change))
        for row in cache.rows.each_at(sorted(keys.union(self._documents.projects_without_one()))):
            self._follow_row(row)
        self._seen_change = latest

    def _follow_row(self, row: Row) -> None:
        held = self._documents.get(row.id)
        is_ours = bool(held and held.kind in (DocumentKind.MEMORY, DocumentKind.PROJECT))
        is_live = row.live and not row.purged and row.base is not None
        children = children_in(row.body) if is_live else {}
        is_project = is_live and row.collection == "projects"
        # A page that was moved into the vault is a row now, and one moved out is a row no more.
        if held and (not (children or is_project) if is_ours else row.live):
            self._documents.drop(row.id, is_gone=is_ours)
        if not (children or is_project):
            return
        kind = DocumentKind.PROJECT if is_project else DocumentKind.MEMORY
        if not is_ours:
            self._add(Root(row.id, RootKind.VAULT, ""), kind, row.title)
        if document := self._documents.get(row.id):
            cells = self._added_cells(row) if is_project else []
            document = self._documents.put(replace(document, title=row.title, cells=cells))
            if children:
                self._tree.set_children(document, children)

    def _follow_project_edits(self) -> None:
        """An edit to a project's text changes its stamp, and leaves no entry in the journal."""
        for project_id, stamp in self._documents.edited_projects():
            if document := self._documents.get(project_id):
                self._documents.put(replace(document, stamp=stamp))
                due = BodyDue.CHANGED if document.read_at else BodyDue.FIRST
                self._cache.document_queue.ask([project_id], Need.CONTENT, due)

    def _added_cells(self, row: Row) -> list[Cell]:
        source = self._cache.state.binding().sources.get(row.database)
        return [
            Cell(column.name, column.type, text)
            for column in (source.columns if source else ())
            if not column.holds and (text := cell_text(row.local.get(EXTRA + column.id)))
        ]

    def _add(self, root: Root, kind: DocumentKind, title: str) -> None:
        """A document that another tree holds already becomes a root, with what is below it."""
        held = self._documents.get(root.id)
        if held and not held.spec.fetched:
            self._documents.drop(held.id)
            held = None
        self._documents.put(replace(held or Document(root.id, kind, "", title=title), root=root.id))
        self._documents.put_root(root)
