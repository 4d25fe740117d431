"""What a workspace is made of. Pages and links remember their recent past, for queries that lag."""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.times import floor_minute

NOW = math.inf  # a viewpoint that sees every write

_decoded = lru_cache(maxsize=4096)(unquote)
TITLE = "title"

# Unformatted text is kept as a string: an item per cell would cost a kilobyte.
Text = str | list[Json]


def plain_text(text: Text | None) -> str:
    return text if isinstance(text, str) else "".join(item["plain_text"] for item in text or ())


@dataclass(slots=True, eq=False)
class User:
    id: str
    name: str
    is_bot: bool = False
    email: str = ""


@dataclass(slots=True, eq=False)
class Token:
    secret: str
    name: str
    user: User
    personal: bool
    can_write: bool
    comments: Collection[str] = ()  # its capabilities for them: "read" and "insert"


@dataclass(slots=True, eq=False)
class Option:
    id: str
    name: str
    color: str = "default"
    group: str = ""
    description: str | None = None
    listed: bool = True  # cells go on holding a deleted option, but no longer show it


@dataclass(slots=True, eq=False)
class Column:
    id: str
    name: str
    type: str
    source: Source
    settings: Json = field(default_factory=dict)
    options: dict[str, Option] = field(default_factory=dict)  # by case-folded name
    target: Source | None = None
    partner: Column | None = None
    description: str | None = None


@dataclass(slots=True, eq=False)
class Links:
    """A relation cell. It is edited in place, since one page may gather 100,000 back-links."""

    added: dict[Page, float] = field(default_factory=dict)
    removed: tuple[tuple[Page, float, float], ...] = ()

    def seen(self, moment: float) -> Iterator[Page]:
        yield from (page for page, since in self.added.items() if since <= moment)
        yield from (page for page, since, until in self.removed if since <= moment < until)


@dataclass(slots=True, eq=False, kw_only=True)
class Node:
    id: str
    parent: Node | None
    created: float
    created_by: User
    edited: float
    edited_by: User
    trashed: bool = False
    unshared: bool = False
    children: list[Node] = field(default_factory=list)
    icon: Json | None = None
    cover: Json | None = None

    def lineage(self) -> Iterator[Node]:
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    @property
    def in_trash(self) -> bool:
        return self.trashed or (self.parent is not None and self.parent.in_trash)

    @property
    def hidden(self) -> bool:
        return self.unshared or (self.parent is not None and self.parent.hidden)

    def live_children(self) -> list[Node]:
        return [child for child in self.children if not child.trashed]


@dataclass(slots=True, eq=False)
class Content:
    """What a block says. `details` has the names and values of its Markdown attributes."""

    kind: str
    text: Text = ""
    details: Json = field(default_factory=dict)
    children: list[Content] = field(default_factory=list)
    node: Node | None = None  # the block that this is an exact copy of


@dataclass(slots=True, eq=False, kw_only=True)
class Block(Node):
    content: Content


@dataclass(slots=True, eq=False, kw_only=True)
class Page(Node):
    number: int  # rises with each page made
    since: float  # when this version was written
    cells: dict[str, Any] = field(default_factory=dict)
    past: Page | None = None
    archived: bool = False
    locked: bool = False
    unparsed: str = ""  # a body that nobody has needed as blocks yet

    @property
    def title(self) -> str:
        return plain_text(self.cells.get(TITLE))

    def seen(self, moment: float) -> Page | None:
        version: Page | None = self
        while version and version.since > moment:
            version = version.past
        return version


@dataclass(slots=True, eq=False, kw_only=True)
class Comment:
    id: str
    parent: Node
    discussion_id: str
    text: Text
    created: float
    edited: float
    created_by: User
    display_name: Json
    resolved: bool = False


@dataclass(slots=True, eq=False, kw_only=True)
class View:
    id: str
    source: Source
    name: str
    type: str
    created: float
    created_by: User
    edited: float
    edited_by: User
    settings: Json = field(default_factory=dict)  # its filter, sorts and configuration


@dataclass(slots=True, eq=False, kw_only=True)
class Database(Node):
    views: list[View] = field(default_factory=list)  # empty until `Workspace.views_of` is asked
    name: Text = ""
    description: Text = ""
    inline: bool = False
    locked: bool = False

    @property
    def sources(self) -> list[Source]:
        return [child for child in self.children if isinstance(child, Source)]

    @property
    def title(self) -> str:
        return plain_text(self.name) or "New database"


def creation_order(page: Page) -> tuple[float, int]:
    return page.created, page.number


@dataclass(slots=True, eq=False, kw_only=True)
class Source(Node):
    """A data source. Its indexes keep rows that have left, which a lagging query still shows."""

    name: Text = ""
    columns: dict[str, Column] = field(default_factory=dict)  # by id
    listed_first: bool = False  # ahead of the older data sources of its database
    size: int = 0
    rows_ever: int = 0
    _rows: list[Page] = field(default_factory=list)
    _sorted: bool = True
    _edited_in: dict[int, list[Page]] = field(default_factory=dict)
    _minutes: list[int] = field(default_factory=list)

    @property
    def database(self) -> Database:
        assert isinstance(self.parent, Database)
        return self.parent

    @property
    def title(self) -> str:
        return plain_text(self.name) or self.database.title

    def column(self, key: str) -> Column | None:
        """By name, or by id whether percent-encoded or not."""
        columns = self.columns.values()
        for column in columns:
            if column.name == key:
                return column
        return self.columns.get(key) or next((c for c in columns if key == _decoded(c.id)), None)

    def admit(self, page: Page) -> None:
        if self._rows and creation_order(page) < creation_order(self._rows[-1]):
            self._sorted = False
        self._rows.append(page)

    def rows(self) -> list[Page]:
        """Every page that has ever been a row here, oldest first."""
        if not self._sorted:
            self._rows.sort(key=creation_order)
            self._sorted = True
        return self._rows

    def note_edit(self, page: Page) -> None:
        minute = floor_minute(page.edited)
        if minute not in self._edited_in:
            insort(self._minutes, minute)
        self._edited_in.setdefault(minute, []).append(page)

    def edited_since(self, moment: float) -> list[Page]:
        """At least the rows with a stamp of `moment` or later, oldest first."""
        minutes = self._minutes[bisect_left(self._minutes, moment) :]
        pages = dict.fromkeys(page for minute in minutes for page in self._edited_in[minute])
        return sorted(pages, key=creation_order)
