"""A page's blocks as Markdown, and the edit that turns them into other Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from lore_notion.sandbox import links
from lore_notion.sandbox.errors import invalid
from lore_notion.sandbox.markdown import inline
from lore_notion.sandbox.markdown.read import parse
from lore_notion.sandbox.markdown.write import render
from lore_notion.sandbox.model import TITLE, Block, Content, Database, Node, Page, User
from lore_notion.sandbox.workspace import Workspace

_UNKNOWN_URL = re.compile(r'<unknown url="([^"]*)"')


@dataclass(slots=True)
class Reading:
    """One read of a body: at most `budget` blocks, with one signature on its files."""

    signature: str = "0"
    budget: float = float("inf")
    sees_unshared: bool = False
    unknown_ids: list[str] = field(default_factory=list)

    def markdown(self, node: Node, version: str = "v1") -> str:
        if isinstance(node, Page) and node.unparsed:
            return render(parse(node.unparsed), version)
        nodes = [node] if isinstance(node, Block) else node.live_children()
        return render([self._content(child) for child in nodes], version)

    def _content(self, node: Node) -> Content:
        self.budget -= 1
        if self.budget < 0 or (node.unshared and not self.sees_unshared):
            self.unknown_ids.append(node.id)
            return Content("opaque", f'<unknown url="{links.bare_url(node)}" alt="{kind(node)}"/>')
        if not isinstance(node, Block):
            assert isinstance(node, Page | Database)
            tag, title = kind(node).removeprefix("child_"), inline.escape(node.title)
            return Content("opaque", f'<{tag} url="{links.bare_url(node)}">{title}</{tag}>')
        content = replace(node.content, children=list(map(self._content, node.live_children())))
        return _resigned(content, self.signature) if content.details.get("hosted") else content


def kind(node: Node) -> str:
    if isinstance(node, Block):
        return node.content.kind
    return "child_page" if isinstance(node, Page) else "child_database"


def _resigned(content: Content, signature: str) -> Content:
    details = {**content.details, "url": links.signed(content.details.get("url", ""), signature)}
    return replace(content, text=links.signed(content.text, signature), details=details)


def descendants(node: Node) -> Iterator[Node]:
    """Every block of a body, and the pages and databases in it, but nothing inside those."""
    for child in node.live_children():
        yield child
        if isinstance(child, Block):
            yield from descendants(child)


def set_unparsed(space: Workspace, page: Page, markdown: str) -> None:
    """Give a new page its body, without the cost of making blocks that may never be asked for."""
    if links.is_signed(markdown):
        Edit(space, page, page.created_by, uploads=True).apply(parse(markdown))
    elif markdown.strip():
        page.unparsed = markdown
        space.blocks_used += _rough_count(markdown)


def _rough_count(markdown: str) -> int:
    return sum(1 for line in markdown.split("\n") if line.strip())


def make_blocks(space: Workspace, node: Node) -> None:
    """Call before touching a page's children."""
    if isinstance(node, Page) and node.unparsed:
        markdown, node.unparsed = node.unparsed, ""
        space.blocks_used -= _rough_count(markdown)
        Edit(space, node, node.created_by).apply(parse(markdown))
        for block in descendants(node):
            block.created = block.edited = node.created


class Edit:
    """Turns a body into other contents. A block that says the same as before keeps its id."""

    def __init__(
        self,
        space: Workspace,
        root: Node,
        by: User,
        *,
        uploads: bool = False,
        renames: bool = False,
    ) -> None:
        make_blocks(space, root)
        self._space, self._root, self._by = space, root, by
        self._uploads = uploads  # a signed address is a file put in Notion, not a link to one
        self._renames = renames
        self._before = {node.id: node for node in descendants(root)}

    def lost_pages(self, contents: list[Content]) -> list[Node]:
        """The pages and databases that `contents` leaves out. Raises on a tag that names none."""
        named = set(self._named(contents))
        return [n for n in self._before.values() if not isinstance(n, Block) and n not in named]

    def apply(self, contents: list[Content], *, keep_blocks: bool = True) -> None:
        self._fill(self._root, contents, keep_blocks)
        kept = set(descendants(self._root))
        for node in self._before.values():
            if node not in kept:
                self._space.set_trashed(node, True, self._by)
                if not isinstance(node, Block):
                    self._space.move(node, self._root)

    def build(self, parent: Node, content: Content) -> Node:
        """A new block with all its children, which the caller puts in its place."""
        if self._uploads and links.is_signed(content.text + content.details.get("url", "")):
            content = replace(content, details={**content.details, "hosted": True})
        block = self._space.new_block(parent, content, self._by)
        self._fill(block, content.children, keep_blocks=False)
        return block

    def _named(self, contents: list[Content]) -> Iterator[Node]:
        for content in contents:
            if node := self._referred_to(content):
                yield node
            elif content.kind == "reference":
                raise invalid(f"{content.details['url']} is not a child of this page.")
            yield from self._named(content.children)

    def _referred_to(self, content: Content) -> Node | None:
        if content.kind == "reference":
            return self._before.get(links.id_in(content.details["url"]))
        match = _UNKNOWN_URL.match(content.text) if content.kind == "opaque" else None
        return self._before.get(links.id_in(match[1])) if match else None

    def _fill(self, parent: Node, contents: list[Content], keep_blocks: bool) -> None:
        blocks = [child for child in parent.live_children() if isinstance(child, Block)]
        same = _unchanged(blocks, contents) if keep_blocks else {}
        children: dict[Node, None] = {}
        for index, content in enumerate(contents):
            node = same.get(index)
            if node:
                self._fill(node, content.children, keep_blocks)
            elif (named := self._referred_to(content)) and named not in parent.lineage():
                named.parent = parent
                self._rename(named, content)
                children[named] = None
                continue
            children[node or self.build(parent, content)] = None
        parent.children = [*children, *(child for child in parent.children if child.trashed)]

    def _rename(self, node: Node, content: Content) -> None:
        title = "".join(run[0] for run in inline.runs(content.text))
        renamed = isinstance(node, Page) and content.kind == "reference" and title != node.title
        if self._renames and renamed and isinstance(node, Page):
            self._space.stamp(node, self._by)
            node.cells[TITLE] = title


def _key(content: Content) -> tuple[object, ...]:
    own = _resigned(content, "")
    facts = [own.details.get(name) for name in ("url", "checked", "language", "has_column_header")]
    text = (
        own.text if content.rich is None or own.kind == "code" else inline.normal(own.text.strip())
    )
    return own.kind, text, *facts


def _unchanged(blocks: list[Block], contents: list[Content]) -> dict[int, Block]:
    old, new = [_key(block.content) for block in blocks], list(map(_key, contents))
    shortest = min(len(old), len(new))
    # Matching the ends first keeps an append to a long page cheap.
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[~i] != new[~i]), shortest - head)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    stretches = [(head + a, head + b, size) for a, b, size in matcher.get_matching_blocks()]
    stretches += [(0, 0, head), (len(old) - tail, len(new) - tail, tail)]
    return {b + i: blocks[a + i] for a, b, size in stretches for i in range(size)}
