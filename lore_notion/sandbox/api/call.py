"""One authorised request, and what endpoints share: finding things, paging and write guards."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from lore_notion.sandbox.errors import (
    MAX_ITEMS,
    ApiError,
    Json,
    invalid,
    need,
    need_id,
    need_object,
    should_be,
)
from lore_notion.sandbox.model import Database, Node, Page, Source, Token
from lore_notion.sandbox.workspace import Workspace

VERSIONS = ("2025-09-03", "2026-03-11", "2026-12-01")

N = TypeVar("N", bound=Node)
T = TypeVar("T")

_NOUNS: dict[type, str] = {Page: "page", Database: "database", Source: "data_source"}


@dataclass(frozen=True, slots=True)
class Cursor:
    issued_at: float
    question: str
    served: int
    next_row: Page
    candidates: list[Page] | None


@dataclass(slots=True)
class Pending:
    """What the API remembers from one request to a later one."""

    cursors: dict[str, Cursor] = field(default_factory=dict)
    tasks: dict[str, Json] = field(default_factory=dict)


@dataclass(slots=True)
class Call:
    space: Workspace
    pending: Pending
    token: Token
    version: str
    query: dict[str, list[str]]
    body: Json
    ids: tuple[str, ...] = ()  # the variable parts of the path

    @property
    def says_archived(self) -> bool:
        return self.version == VERSIONS[0]

    @property
    def is_latest(self) -> bool:
        return self.version == VERSIONS[-1]

    def accept(self, *keys: str) -> Json:
        """The body, which may hold nothing but `keys`."""
        old_names = ["archived"] if self.says_archived and "in_trash" in keys else []
        return need_object(self.body, "body", [*keys, *old_names])

    def parameter(self, name: str) -> str | None:
        return next(iter(self.query.get(name, ())), None)

    def flag(self, name: str) -> bool | None:
        if name == "in_trash" and "archived" in self.body:
            name = "archived"
        return need(self.body[name], bool, f"body.{name}") if name in self.body else None

    def target(self, kind: type[N]) -> N:
        """What the path names."""
        return self.find(kind, self.ids[0], f"path.{_NOUNS.get(kind, 'block')}_id")

    def find(self, kind: type[N], value: object, where: str, noun: str = "block") -> N:
        node_id = need_id(value, where)
        node = self.space.nodes.get(node_id)
        if node and not node.hidden:
            if isinstance(node, kind):
                return node
            if {kind, type(node)} == {Page, Database}:
                found, wanted = _NOUNS[type(node)], _NOUNS[kind]
                raise invalid(
                    f"Provided ID {node_id} is a {found}, not a {wanted}. "
                    f"Use the retrieve {found} API instead."
                )
        raise self.not_found(_NOUNS.get(kind, noun), node_id)

    def not_found(self, noun: str, missing_id: str, advice: str = "") -> ApiError:
        advice = advice or (
            "Make sure the relevant pages and databases are shared with your integration "
            f'"{self.token.name}".'
        )
        message = f"Could not find {noun} with ID: {missing_id}. {advice}"
        return ApiError(404, message, extra={"integration_id": self.token.user.id})

    def page_size(self, asked: object, where: str) -> int:
        if isinstance(asked, str) and where.startswith("query") and asked.isdecimal():
            asked = int(asked[:9])
        if asked is None:
            asked = MAX_ITEMS
        if not isinstance(asked, int) or isinstance(asked, bool) or not 1 <= asked <= MAX_ITEMS:
            raise should_be(where, f"a number from `1` to `{MAX_ITEMS}`", asked)
        return min(asked, self.space.behaviour.max_page_size)

    def page_of(self, items: Sequence[T], key: Callable[[T], str]) -> tuple[list[T], str | None]:
        """The asked-for stretch of `items`, and the key of the one after it."""
        cursor = self.body.get("start_cursor") or self.parameter("start_cursor")
        if "page_size" in self.body:
            size = self.page_size(self.body["page_size"], "body.page_size")
        else:
            size = self.page_size(self.parameter("page_size"), "query.page_size")
        start = next(
            (i for i, item in enumerate(items) if key(item) == cursor), 0 if not cursor else -1
        )
        if start < 0:
            raise bad_cursor(cursor)
        end = start + size
        return list(items[start:end]), key(items[end]) if end < len(items) else None

    def spend_blocks(self, count: int) -> None:
        limit = self.space.behaviour.block_limit
        exempt = limit is None or self.token.personal or count <= 0
        if not exempt and self.space.blocks_used + count > (limit or 0):
            raise ApiError(
                403,
                "This workspace has used all the blocks of its free plan. Upgrade it to add more.",
                extra={"block_limit": "block_creation"},
            )


def bad_cursor(cursor: object) -> ApiError:
    return invalid(f"The start_cursor provided is invalid: {cursor}")


def require_editable(node: Node) -> None:
    if node.in_trash:
        raise invalid(
            "Can't edit block that is archived. You must unarchive the block before editing."
        )


def require_restorable(call: Call, node: Node, edits: Collection[str]) -> None:
    """Something in the trash takes no change but its own restoring."""
    wanted = call.flag("in_trash")
    if wanted is False and node.parent:
        require_editable(node.parent)
    elif wanted is None or (wanted and any(key in call.body for key in edits)):
        require_editable(node)


def listing(kind: str, results: list[Any], cursor: str | None, about: Json | None = None) -> Json:
    paging = {"next_cursor": cursor, "has_more": cursor is not None}
    return {"object": "list", "results": results, **paging, "type": kind, kind: about or {}}
