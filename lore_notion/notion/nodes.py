"""Any page, database or data source, and where in the workspace it is. Nothing here writes."""

from contextlib import suppress
from dataclasses import dataclass, field

from lore_notion.model.binding import Column, Source
from lore_notion.model.documents import Cell, DocumentKind
from lore_notion.model.time import floor_minute, from_iso
from lore_notion.model.words import cell_text
from lore_notion.notion.calls import Json, Request, Task, read
from lore_notion.notion.databases import parse_columns
from lore_notion.notion.decode import decoding, plain_text, plain_value, whole_characters
from lore_notion.notion.errors import Forbidden, Missing, Refused, Undecodable
from lore_notion.notion.pages import PAGE_SIZE, all_results

_ENDPOINTS = {
    DocumentKind.PAGE: ("pages.retrieve", "pages"),
    DocumentKind.DATABASE: ("databases.retrieve", "databases"),
    DocumentKind.DATA_SOURCE: ("dataSources.retrieve", "data_sources"),
}
_MOST_BLOCKS_ABOVE = 40


@dataclass(frozen=True, slots=True)
class Place:
    id: str = ""  # empty at the top of the workspace
    is_block: bool = False
    database_id: str = ""  # of a data source


@dataclass(slots=True)
class Node:
    id: str
    kind: DocumentKind
    title: str
    holder: Place
    stamp: float
    is_gone: bool  # in the trash, or archived
    read_at: float
    is_archived: bool = False  # its parent then still names it
    cells: list[Cell] = field(default_factory=list)  # of a row
    data_sources: dict[str, str] = field(default_factory=dict)  # of a database: titles by id
    columns: list[Column] = field(default_factory=list)  # of a data source
    database_holder: Place = field(default_factory=Place)  # of a data source

    @property
    def as_source(self) -> Source:
        """A data source, to query. A relation is left out, as it holds only ids."""
        columns = [column for column in self.columns if column.type != "relation"]
        return Source("", self.holder.id, self.id, self.title, columns)


@dataclass(frozen=True, slots=True)
class SearchPage:
    nodes: list[Node]  # their cells are not asked for
    cursor: str | None
    read_at: float


def parse_node(data: Json, read_at: float) -> Node:
    with decoding("a page or a database"):
        is_gone = any(data.get(flag) for flag in ("in_trash", "archived", "is_archived"))
        stamp, holder = floor_minute(from_iso(data["last_edited_time"])), _place(data["parent"])
        node = Node(data["id"], DocumentKind.PAGE, "", holder, stamp, is_gone, read_at)
        if data["object"] == "page":
            node.is_archived = bool(data.get("is_archived"))
            _read_cells(node, data["properties"])
            return node
        node.title = plain_text(data["title"])
        if data["object"] == "database":
            node.kind = DocumentKind.DATABASE
            node.data_sources = {
                each["id"]: whole_characters(each.get("name", "")) for each in data["data_sources"]
            }
        else:
            node.kind, node.columns = DocumentKind.DATA_SOURCE, parse_columns(data)
            node.database_holder = _place(data.get("database_parent") or {"type": "workspace"})
        return node


def _place(parent: Json) -> Place:
    kind = parent["type"]
    found = parent[kind] if kind.endswith("_id") else ""
    return Place(found, kind == "block_id", parent.get("database_id", ""))


def _read_cells(node: Node, properties: Json) -> None:
    for name, cell in properties.items():
        if cell["type"] == "title":
            node.title = plain_text(cell["title"])
        elif cell["type"] != "relation" and (text := cell_text(plain_value(cell))):
            node.cells.append(Cell(whole_characters(name), cell["type"], text))
    node.cells.sort()  # a query and a page may give them in different orders
    if node.holder.database_id or len(properties) > 1:
        node.kind = DocumentKind.ROW


def get_node(node_id: str, likely: DocumentKind, *, is_guess: bool = False) -> Task[Node]:
    """Notion refuses an id of another kind, or cannot find it, so the others are tried then."""
    first = likely if likely in _ENDPOINTS else DocumentKind.PAGE
    refusals: list[Refused] = []
    for kind in dict.fromkeys([first, *_ENDPOINTS]):
        endpoint, path = _ENDPOINTS[kind]
        try:
            reply = yield from read(Request(endpoint, "GET", f"{path}/{node_id}"))
        except Refused as error:
            if isinstance(error, Forbidden) or (isinstance(error, Missing) and not is_guess):
                raise
            refusals.append(error)
        else:
            return parse_node(reply.json, reply.started_at)
    raise refusals[0]


def page_around(place: Place) -> Task[Place]:
    """For a block, such as a column or a toggle, the page that it is on."""
    for _ in range(_MOST_BLOCKS_ABOVE):
        if not place.is_block:
            break
        try:
            reply = yield from read(Request("blocks.retrieve", "GET", f"blocks/{place.id}"))
        except Missing:
            return Place()
        with decoding("a block"):
            place = _place(reply.json["parent"])
    return place


def search(cursor: str | None) -> Task[SearchPage]:
    """What the token can see, last edited first. It lags and leaves things out: only a hint."""
    body: Json = {
        "sort": {"timestamp": "last_edited_time", "direction": "descending"},
        "page_size": PAGE_SIZE,
    }
    body |= {"start_cursor": cursor} if cursor else {}
    reply = yield from read(
        Request("search", "POST", "search", body, {"filter_properties": "title"})
    )
    nodes = []
    with decoding("a search"):
        for data in reply.json["results"]:
            with suppress(Undecodable):  # if it is one of ours, reading it reports that
                nodes.append(parse_node(data, reply.started_at))
        onward = reply.json["next_cursor"] if reply.json["has_more"] else None
    return SearchPage(nodes, onward, reply.started_at)


def sub_page_stamps(page_id: str) -> Task[dict[str, float]]:
    """Of the pages that are directly on a page."""
    blocks = yield from all_results(
        Request("blocks.children.list", "GET", f"blocks/{page_id}/children")
    )
    with decoding("a page's blocks"):
        pages = (block for block in blocks if block.get("type") == "child_page")
        return {page["id"]: floor_minute(from_iso(page["last_edited_time"])) for page in pages}
