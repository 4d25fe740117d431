"""A page's blocks as one read shows them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from lore_notion.sandbox import autolinks, links
from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.markdown.read import parse
from lore_notion.sandbox.markdown.syntax import Dialect
from lore_notion.sandbox.markdown.write import render
from lore_notion.sandbox.model import Block, Content, Database, Node, Page
from lore_notion.sandbox.workspace import Workspace


@dataclass(slots=True)
class Reading:
    """One read of a body: at most `budget` blocks, with one signature on its files."""

    space: Workspace
    signature: str = "0"
    budget: float = float("inf")
    sees_unshared: bool = False
    unknown_ids: list[str] = field(default_factory=list)
    _showing: set[Node] = field(default_factory=set)

    def markdown(self, node: Node, v2: bool) -> str:
        return render(self.contents(node), v2)

    def contents(self, node: Node) -> list[Content]:
        if isinstance(node, Page) and node.unparsed:
            return _typed(parse(node.unparsed, Dialect(self.space, False)))
        nodes = [node] if isinstance(node, Block) else node.live_children()
        return list(map(self._content, nodes))

    def _content(self, node: Node) -> Content:
        self.budget -= 1
        if self.budget < 0 or (node.unshared and not self.sees_unshared):
            self.unknown_ids.append(node.id)
            return Content(
                "unknown", "", {"url": links.bare_url(node), "alt": kind(node)}, node=node
            )
        content = shown(node, self.signature)
        holder = original_of(self.space, content) if content.kind == "synced_reference" else node
        is_visible = holder is node or self.sees_unshared or not (holder and holder.hidden)
        # A reference inside its own original would be shown without end.
        if isinstance(holder, Block) and is_visible and holder not in self._showing:
            self._showing.add(holder)
            content.children = list(map(self._content, holder.live_children()))
            self._showing.remove(holder)
        return content


def _typed(contents: list[Content]) -> list[Content]:
    return [
        replace(autolinks.linked(content, by_api=False), children=_typed(content.children))
        for content in contents
    ]


def shown(node: Node, signature: str = "0") -> Content:
    """What a block says, or the tag for a page or database, without children."""
    if isinstance(node, Page | Database):
        details: Json = {"url": links.bare_url(node)}
        if isinstance(node, Database):
            details |= {
                "inline": "true" if node.inline else "false",
                "icon": (node.icon or {}).get("emoji"),
                "data-source-url": node.sources and f"collection://{node.sources[0].id}",
            }
        return Content(kind(node), node.title, details, node=node)
    assert isinstance(node, Block)
    content, details = node.content, node.content.details
    if key := details.get("hosted"):
        details = details | {key: links.signed(details[key], signature)}
    elif content.kind == "synced_block":
        details = details | {"url": links.block_url(node)}
    return Content(content.kind, content.text, details, node=node)


def original_of(space: Workspace, reference: Content) -> Block | None:
    node = space.nodes.get(links.id_in(reference.details.get("url", "")))
    is_original = isinstance(node, Block) and kind(node) == "synced_block" and not node.in_trash
    return node if is_original and isinstance(node, Block) else None


def kind(node: Node) -> str:
    if isinstance(node, Block):
        return node.content.kind
    return "child_page" if isinstance(node, Page) else "child_database"


def descendants(node: Node) -> Iterator[Node]:
    """Every block of a body, and the pages and databases in it, but nothing inside those."""
    for child in node.live_children():
        yield child
        if isinstance(child, Block) and child.children:
            yield from descendants(child)
