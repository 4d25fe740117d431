"""The sandbox as its users hold it: the service, its people, and the truth about its contents."""

import time
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import httpx

from lore_notion.sandbox import cells as cell_store
from lore_notion.sandbox import links, rich
from lore_notion.sandbox.api.columns import column_json
from lore_notion.sandbox.api.values import whole_value
from lore_notion.sandbox.api.views import view_json
from lore_notion.sandbox.behaviour import Behaviour
from lore_notion.sandbox.bodies import Reading, descendants
from lore_notion.sandbox.edits import make_blocks
from lore_notion.sandbox.markdown.syntax import is_v2
from lore_notion.sandbox.model import (
    TITLE,
    Column,
    Content,
    Database,
    Node,
    Page,
    Source,
    plain_text,
)
from lore_notion.sandbox.person import Person
from lore_notion.sandbox.service import Service
from lore_notion.sandbox.times import Date
from lore_notion.sandbox.transport import InProcess


class Sandbox(Service):
    """The methods that tell what it holds have no lag, see what is unshared, and are not logged."""

    def __init__(
        self,
        clock: Callable[[], float] = time.time,
        behaviour: Behaviour | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(clock, behaviour or Behaviour(), seed)
        self.token = self.add_token("Lore")

    def transport(self) -> httpx.BaseTransport:
        return InProcess(self)

    def person(self, name: str = "Ada") -> Person:
        """The same name gives the same user."""
        with self.turn() as space:
            return Person(self.turn, space.person_named(name))

    @property
    def blocks_used(self) -> int:
        """What counts towards `Behaviour.block_limit`."""
        with self.turn() as space:
            return space.blocks_used

    def databases(self, page: str) -> dict[str, str]:
        """Those on the page, in toggles and columns too, but not those on its sub-pages."""
        with self.turn() as space:
            nodes = descendants(space.get(Page, page))
            return {node.title: node.id for node in nodes if isinstance(node, Database)}

    def data_source(self, db: str) -> str:
        with self.turn() as space:
            return space.source(db).id

    def columns(self, db: str) -> dict[str, str]:
        with self.turn() as space:
            return {column.name: column.type for column in space.source(db).columns.values()}

    def rows(self, db: str, include_trashed: bool = False) -> list[str]:
        with self.turn() as space:
            source = space.source(db)
            rows = (row for row in source.rows() if row.parent is source and row.id in space.nodes)
            return [row.id for row in rows if include_trashed or not row.trashed]

    def cells(self, page: str) -> dict[str, Any]:
        """Empty cells, and boxes that are not ticked, are left out."""
        with self.turn() as space:
            node = space.get(Page, page)
            if not isinstance(node.parent, Source):
                return {TITLE: node.title} if node.title else {}
            values = {c.name: cell_store.read_plain(node, c) for c in node.parent.columns.values()}
            return {name: value for name, value in values.items() if value is not None}

    def cell_json(self, page: str, column: str) -> Any:
        """What a page object holds under the column's type, but never cut short."""
        with self.turn() as space:
            node = space.get(Page, page)
            if column == TITLE and not isinstance(node.parent, Source):
                return deepcopy(rich.items(node.cells.get(TITLE)))
            return deepcopy(whole_value(node, _column(node.parent, column)))

    def time_zone(self, page: str, column: str) -> str | None:
        """The zone that a person gave a date. The API never shows it, and a write drops it."""
        with self.turn() as space:
            node = space.get(Page, page)
            date: Date | None = node.cells.get(_column(node.parent, column).id)
            return date[2] if date else None

    def column_json(self, db: str, column: str) -> dict[str, Any]:
        with self.turn() as space:
            return deepcopy(column_json(_column(space.source(db), column)))

    def body(self, page: str, version: str = "v1") -> str:
        """Uploads always have the signature 0 here."""
        with self.turn() as space:
            return Reading(space, sees_unshared=True).markdown(
                space.get(Page, page), is_v2(version)
            )

    def blocks(self, page: str) -> list[dict[str, Any]]:
        """The exact body: `id`, `type`, `text`, `rich_text`, `details` and `children` of each."""
        with self.turn() as space:
            node = space.get(Page, page)
            make_blocks(space, node)
            return deepcopy(list(map(_block, Reading(space, sees_unshared=True).contents(node))))

    @property
    def synced_rewrites(self) -> list[str]:
        """The id of a synced original, for each time that the API wrote it through a reference."""
        with self.turn() as space:
            return list(space.synced_rewrites)

    @property
    def inner_matches(self) -> list[str]:
        """Each `old_str` that matched only a part of a line."""
        with self.turn() as space:
            return list(space.inner_matches)

    @property
    def damaged_uploads(self) -> list[str]:
        """The address of an upload, for each time that the API made an external link of it."""
        with self.turn() as space:
            return list(space.damaged_uploads)

    def views(self, db: str) -> list[dict[str, Any]]:
        """A database's tabs in order, as the API gives each."""
        with self.turn() as space:
            database = space.get(Database, db)
            return deepcopy([view_json(database, view) for view in space.views_of(database)])

    def comments(self, page: str) -> list[str]:
        """The text of each, resolved or not, oldest first."""
        with self.turn() as space:
            node = space.get(Node, page)
            return [plain_text(each.text) for each in space.comments if each.parent is node]

    def in_trash(self, page: str) -> bool:
        with self.turn() as space:
            return space.get(Node, page).in_trash

    def block_ids(self, page: str) -> list[str]:
        """Of every block in the body, nested ones included, in reading order."""
        with self.turn() as space:
            node = space.get(Page, page)
            make_blocks(space, node)
            return [block.id for block in descendants(node)]

    def url(self, id: str) -> str:
        with self.turn() as space:
            return links.url(space.get(Node, id))


def _block(content: Content) -> dict[str, Any]:
    assert content.node is not None
    return {
        "id": content.node.id,
        "type": content.kind,
        "text": plain_text(content.text),
        "rich_text": rich.items(content.text),
        "details": content.details,
        "children": list(map(_block, content.children)),
    }


def _column(source: Node | None, name: str) -> Column:
    column = source.column(name) if isinstance(source, Source) else None
    if column is None:
        raise LookupError(f'There is no column "{name}".')
    return column
