"""Turning a body into other contents, with all that Notion does to what is written."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from lore_notion.sandbox import autolinks, links, matching
from lore_notion.sandbox.bodies import descendants, kind, original_of
from lore_notion.sandbox.errors import invalid
from lore_notion.sandbox.markdown import syntax
from lore_notion.sandbox.markdown.read import parse, walk
from lore_notion.sandbox.markdown.read_inline import read_inline
from lore_notion.sandbox.markdown.syntax import Dialect
from lore_notion.sandbox.markdown.write_inline import write_inline
from lore_notion.sandbox.model import TITLE, Block, Content, Node, Page, User
from lore_notion.sandbox.workspace import Workspace

_NEEDS_BLOCKS = re.compile(r"<(?:page|database|synced_block|mention-)|X-Amz-")
_OPAQUE = {"unknown", "bookmark", *syntax.V2_ONLY}
_CHILDREN = ("child_page", "child_database")


class Writer(Enum):
    MARKDOWN_API = auto()
    BLOCKS_API = auto()  # stores exactly what it is given
    PERSON = auto()


def set_unparsed(space: Workspace, page: Page, markdown: str) -> bool:
    """Give a new page a v1 body, without making blocks that may never be asked for, if it can."""
    if _NEEDS_BLOCKS.search(markdown):
        return False
    if markdown.strip():
        page.unparsed = markdown
        space.blocks_used += _rough_count(markdown)
    return True


def _rough_count(markdown: str) -> int:
    return sum(1 for line in markdown.split("\n") if line.strip())


def make_blocks(space: Workspace, node: Node) -> None:
    """Call before touching a page's children."""
    if isinstance(node, Page) and node.unparsed:
        markdown, node.unparsed = node.unparsed, ""
        space.blocks_used -= _rough_count(markdown)
        dialect = Dialect(space, False)
        Edit(dialect, Writer.PERSON, parse(markdown, dialect)).insert(node, node.created_by)
        for block in descendants(node):
            block.created = block.edited = node.created


class Edit:
    """A checked plan for `contents`: as the new body of `root`, or else as new blocks.

    Making it changes nothing, and raises ApiError on a tag that names nothing it may.
    """

    def __init__(
        self, dialect: Dialect, writer: Writer, contents: list[Content], root: Node | None = None
    ) -> None:
        self._dialect, self._space, self._writer = dialect, dialect.space, writer
        self._contents, self._root = contents, root
        self._before = {node.id: node for node in descendants(root)} if root else {}
        self._nodes: matching.Pairs = {}
        self._exact: set[Content] = set()  # those that leave their block as it is
        self._whole: set[Content] = set()  # and those that leave its children too
        new = list(walk(contents))
        taken = self._match_named(new)
        old = [n for n in self._before.values() if isinstance(n, Block) and n not in taken]
        free = [c for c in new if c not in self._nodes and c.kind not in _CHILDREN]
        same = matching.unchanged(old, free, dialect)
        self._exact |= {content for content, node in same.items() if self._survives(node)}
        self._nodes |= same
        unseen = taken.difference(self._nodes.values())
        visible = [node for node in self._before.values() if node not in unseen]
        self._nodes |= matching.reworded(visible, new, self._nodes)
        references = [content for content in new if content.kind == "synced_reference"]
        self._rewrites = [edit for content in references for edit in self._rewrite(content)]
        self.written = sum(content.node is None for content in new)
        self.added: int = len(new) - len(self._nodes) + sum(edit.added for edit in self._rewrites)
        self.lost_pages: list[Node] = [
            *(n for n in self._before.values() if not isinstance(n, Block) and n not in taken),
            *(node for edit in self._rewrites for node in edit.lost_pages),
        ]

    def apply(self, by: User) -> None:
        root = self._root
        assert root is not None
        self._fill(root, self._contents, by)
        kept = set(descendants(root))
        for node in self._before.values():
            if node not in kept:
                node.children = [child for child in node.children if child.parent is node]
                self._space.set_trashed(node, True, by)
                if not isinstance(node, Block):
                    self._space.move(node, root)
        self._rewrite_originals(by)

    def insert(self, parent: Node, by: User, index: int | None = None) -> None:
        nodes = [self._place(parent, content, by) for content in self._contents]
        index = len(parent.children) if index is None else index
        parent.children[index:index] = nodes
        self._rewrite_originals(by)

    def _match_named(self, new: list[Content]) -> set[Node]:
        """Pair the untouched blocks, and the tags that hold an id. Gives the nodes spoken for."""
        taken: set[Node] = set()
        for content in new:
            url = content.details.get("url", "")
            is_tag = content.kind in (*_CHILDREN, "unknown", "bookmark", "synced_block")
            named = content.node.id if content.node else links.id_in(url) if is_tag else ""
            node = self._before.get(named)
            alt = content.details.get("alt", "bookmark")
            is_stand_in = node and content.kind in ("unknown", "bookmark") and alt == kind(node)
            if node and node not in taken and (is_stand_in or kind(node) == content.kind):
                self._nodes[content] = node
                taken.add(node)
                if content.node or is_stand_in:
                    self._exact.add(content)
                if is_stand_in and isinstance(node, Block):
                    self._whole.add(content)
                    taken.update(descendants(node))
            elif content.kind in _CHILDREN:
                may_create = self._dialect.v2 or self._writer is Writer.PERSON
                if url or content.kind == "child_database" or not may_create:
                    raise invalid(f"{url or 'A tag with no url'} is not a child of this page.")
        return taken

    def _survives(self, node: Node) -> bool:
        """Whether a block whose text is sent back unchanged escapes being read again."""
        return self._writer is Writer.PERSON or kind(node) in _OPAQUE

    def _rewrite(self, reference: Content) -> Iterator["Edit"]:
        """The edit that writing a synced reference makes to its original, if any."""
        original, is_person = original_of(self._space, reference), self._writer is Writer.PERSON
        if original is None or (original.hidden and not is_person):
            if reference not in self._nodes:
                raise invalid("Block not found in record map.")
            return
        inside = list(walk(reference.children))
        if reference.node and [content.node for content in inside] == list(descendants(original)):
            return
        if is_person and not inside:
            return
        edit = Edit(self._dialect, self._writer, reference.children, original)
        as_it_was = [edit._nodes.get(c) for c in inside] == list(edit._before.values())
        if not (is_person and as_it_was and edit._exact.issuperset(inside)):
            yield edit

    def _rewrite_originals(self, by: User) -> None:
        for planned in self._rewrites:
            original = planned._root
            if original and not original.in_trash:
                # Planned again, since the original may be on this page and have just changed.
                Edit(self._dialect, self._writer, planned._contents, original).apply(by)
                self._space.stamp_page_of(original, by)
                if self._writer is not Writer.PERSON:
                    self._space.synced_rewrites.append(original.id)

    def _fill(self, parent: Node, contents: list[Content], by: User) -> None:
        trashed = [child for child in parent.children if child.trashed]
        parent.children = [self._place(parent, content, by) for content in contents] + trashed

    def _place(self, parent: Node, content: Content, by: User) -> Node:
        """The node for `content`, with its children. The caller lists it in `parent`."""
        node = self._nodes.get(content)
        if node is None and content.kind == "child_page":
            node = self._space.add_page(parent, by)
            parent.children.pop()
        if node is None:
            node = self._space.new_block(parent, self._stored(content, None), by)
        elif content not in self._exact:
            self._update(node, content, by)
        node.parent = parent
        is_read_only = (
            content.kind == "meeting_transcript_section" and self._writer is not Writer.PERSON
        )
        is_closed = content in self._whole or (is_read_only and bool(node.children))
        if isinstance(node, Block) and content.kind != "synced_reference" and not is_closed:
            self._fill(node, content.children, by)
        return node

    def _update(self, node: Node, content: Content, by: User) -> None:
        if isinstance(node, Block):
            stored = self._stored(content, node)
            if (stored.text, stored.details) != (node.content.text, node.content.details):
                node.content = stored
                self._space.stamp(node, by)
        elif isinstance(node, Page) and content.text != node.cells.get(TITLE, ""):
            as_read = read_inline(write_inline(node.title, self._dialect.v2), self._dialect)
            if self._writer is not Writer.PERSON or content.text != as_read:
                self._space.stamp(node, by)
                node.cells[TITLE] = content.text

    def _stored(self, content: Content, old: Block | None) -> Content:
        is_person, details = self._writer is Writer.PERSON, dict(content.details)
        if content.kind == "synced_block":
            details.pop("url", None)
        key = "icon" if content.kind in ("callout", "tab") else "url"
        address = details.get(key, "") if content.kind not in _OPAQUE else ""
        if links.is_signed(address):
            if is_person or _is_same_line(old, content, key):
                details |= {key: links.unsigned(address), "hosted": key}
                self._space.uploads.add(details[key])
            elif links.unsigned(address) in self._space.uploads:
                details.pop("hosted", None)
                self._space.damaged_uploads.append(links.unsigned(address))
        own = Content(content.kind, content.text, details)
        if content.node or self._writer is Writer.BLOCKS_API:
            return own
        spared = autolinks.bare_addresses(old.content) if old and is_person else ()
        return autolinks.linked(own, by_api=not is_person, spared=spared)


def _is_same_line(old: Block | None, content: Content, key: str) -> bool:
    """Whether an upload's block is sent back as it was read, whatever its signature."""
    if old is None:
        return False
    details = content.details | {key: links.unsigned(content.details[key]), "hosted": key}
    texts = (write_inline(each.text, False).strip() for each in (old.content, content))
    return details == old.content.details and len(set(texts)) == 1
