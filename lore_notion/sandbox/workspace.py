"""The workspace's contents, and the changes to its tree that the API and people both make."""

import random
from copy import copy
from typing import Any, TypeVar
from urllib.parse import quote

from lore_notion.sandbox.behaviour import Behaviour
from lore_notion.sandbox.links import id_in
from lore_notion.sandbox.model import (
    Block,
    Comment,
    Content,
    Database,
    Node,
    Page,
    Source,
    Text,
    User,
    View,
)

N = TypeVar("N", bound=Node)

_HISTORY_S = 600.0  # kept even when the lag is shorter, so that a test may lengthen it afterwards
_ID_CHARACTERS = [chr(code) for code in range(ord(":"), ord("~") + 1)]


class Workspace:
    def __init__(self, behaviour: Behaviour, seed: int, now: float) -> None:
        self.behaviour = behaviour
        self.now = now
        self.nodes: dict[str, Node] = {}
        self.users: dict[str, User] = {}
        self.ever_trashed: dict[Node, None] = {}
        self.comments: list[Comment] = []
        self.blocks_used = 0
        self.custom_emoji: dict[str, dict[str, str]] = {}  # by name
        self.uploads: set[str] = set()  # their addresses, unsigned
        self.damaged_uploads: list[str] = []
        self.synced_rewrites: list[str] = []
        self.inner_matches: list[str] = []
        self._pages_made = 0
        self._column_ids: set[str] = set()
        self._ids = random.Random(seed)
        # A stream of its own, so that the ids of things do not depend on how often they are read.
        self._noise = random.Random(f"noise {seed}")
        self.id = self.new_id()
        self.name = "Sandbox"

    @property
    def lagged_now(self) -> float:
        return self.now - self.behaviour.query_lag_s

    @property
    def forgotten_before(self) -> float:
        return self.now - max(_HISTORY_S, self.behaviour.query_lag_s)

    def new_id(self) -> str:
        return _uuid(self._ids)

    def nonce(self) -> str:
        return _uuid(self._noise)

    def new_column_id(self) -> str:
        while True:
            column_id = quote("".join(self._ids.choices(_ID_CHARACTERS, k=4)), safe="")
            if column_id not in self._column_ids:
                self._column_ids.add(column_id)
                return column_id

    def add_user(self, name: str, *, is_bot: bool = False) -> User:
        email = "" if is_bot else f"{'.'.join(name.lower().split())}@example.com"
        user = User(self.new_id(), name, is_bot, email)
        self.users[user.id] = user
        return user

    def person_named(self, name: str) -> User:
        people = (user for user in self.users.values() if not user.is_bot and user.name == name)
        return next(people, None) or self.add_user(name)

    def get(self, kind: type[N], node_id: str) -> N:
        """For people and tests, who see what is unshared too. Raises LookupError."""
        node = self.nodes.get(node_id) or self.nodes.get(id_in(node_id))
        if not isinstance(node, kind):
            raise LookupError(f"The sandbox has no {kind.__name__.lower()} {node_id}.")
        return node

    def source(self, node_id: str) -> Source:
        """A data source, by its own id or as the first of a database."""
        node = self.get(Node, node_id)
        return node if isinstance(node, Source) else self.get(Database, node_id).sources[0]

    def add_page(self, parent: Node | None, by: User, at: float | None = None) -> Page:
        self._pages_made += 1
        born = self._birth(parent, by, at)
        page = Page(**born, number=self._pages_made, since=min(born["created"], self.now))
        self._register(page)
        if isinstance(parent, Source):
            parent.admit(page)
        self._place(page)
        return page

    def add_database(self, parent: Node | None, name: Text, by: User) -> Database:
        database = Database(**self._birth(parent, by), name=name)
        self._register(database)
        self._place(database)
        return database

    def add_source(self, database: Database, name: Text, by: User) -> Source:
        source = Source(**self._birth(database, by), name=name)
        self.nodes[source.id] = source
        self._place(source)
        return source

    def views_of(self, database: Database) -> list[View]:
        if not database.views:
            first = self.new_view(database.sources[0], "Default view", "table", database.created_by)
            database.views.append(first)
        return database.views

    def view(self, view_id: str) -> tuple[Database, View] | None:
        databases = (node for node in self.nodes.values() if isinstance(node, Database))
        return next(((d, v) for d in databases for v in d.views if v.id == view_id), None)

    def new_view(self, source: Source, name: str, kind: str, by: User) -> View:
        """The caller puts it among a database's."""
        stamps: dict[str, Any] = {"created": self.now, "edited": self.now}
        stamps |= {"created_by": by, "edited_by": by}
        return View(id=self.nonce(), source=source, name=name, type=kind, **stamps)

    def add_comment(self, parent: Node, text: Text, by: User, discussion_id: str = "") -> Comment:
        comment = Comment(
            id=self.nonce(),
            parent=parent,
            discussion_id=discussion_id or self.nonce(),
            text=text,
            created=self.now,
            edited=self.now,
            created_by=by,
            display_name={"type": "user", "resolved_name": by.name},
        )
        self.comments.append(comment)
        return comment

    def new_block(self, parent: Node, content: Content, by: User) -> Block:
        """A block with no children, which the caller puts in its place."""
        own = Content(content.kind, content.text, content.details)
        block = Block(**self._birth(parent, by), content=own)
        self._register(block)
        return block

    def revise(self, node: Node) -> None:
        """Call before changing a node: lagging queries go on seeing it as it is now."""
        if not isinstance(node, Page) or node.since >= self.now:
            return
        node.past = copy(node)
        node.cells, node.since = dict(node.cells), self.now
        oldest_needed = node.seen(self.forgotten_before)
        if oldest_needed:
            oldest_needed.past = None

    def stamp(self, node: Node, by: User) -> None:
        self.revise(node)
        node.edited, node.edited_by = self.now, by
        if isinstance(node, Page) and isinstance(node.parent, Source):
            node.parent.note_edit(node)

    def stamp_page_of(self, node: Node | None, by: User) -> None:
        """Stamp the page whose body holds `node`, or that is `node`."""
        while isinstance(node, Block):
            node = node.parent
        if isinstance(node, Page):
            self.stamp(node, by)

    def set_trashed(self, node: Node, trashed: bool, by: User) -> None:
        if node.trashed == trashed:
            return
        self.revise(node)
        node.trashed = trashed
        if isinstance(node.parent, Source):
            node.parent.size += -1 if trashed else 1
        # Whether a restore moves the stamp is unknown, so it does not.
        if trashed:
            self.stamp(node, by)
            if not isinstance(node, Block):
                self.ever_trashed[node] = None

    def move(self, node: Node, parent: Node | None) -> None:
        """Moving stamps nothing."""
        self.revise(node)
        self._unplace(node)
        node.parent = parent
        if isinstance(parent, Source) and isinstance(node, Page) and node not in parent.rows():
            parent.admit(node)
        self._place(node)

    def destroy(self, node: Node) -> None:
        self.revise(node)
        self._unplace(node)
        # Whatever is below it, or links to it, must stop showing too.
        node.trashed = node.unshared = True
        self.nodes.pop(node.id, None)
        self.ever_trashed.pop(node, None)

    def _birth(self, parent: Node | None, by: User, at: float | None = None) -> dict[str, Any]:
        moment = self.now if at is None else at
        stamps = {"created": moment, "created_by": by, "edited": moment, "edited_by": by}
        return {"id": self.new_id(), "parent": parent, **stamps}

    def _register(self, node: Node) -> None:
        self.nodes[node.id] = node
        self.blocks_used += 1

    def _place(self, node: Node) -> None:
        parent = node.parent
        if isinstance(parent, Source) and isinstance(node, Page):
            parent.note_edit(node)
            parent.size += not node.trashed
        elif parent:
            parent.children.append(node)

    def _unplace(self, node: Node) -> None:
        if isinstance(node.parent, Source):
            node.parent.size -= not node.trashed
        elif node.parent and node in node.parent.children:
            node.parent.children.remove(node)


def _uuid(source: random.Random) -> str:
    text = f"{source.getrandbits(128):032x}"
    return f"{text[:8]}-{text[8:12]}-4{text[13:16]}-a{text[17:20]}-{text[20:]}"
