"""About how many pages a source has, from far fewer requests than reading it takes."""

from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from lore_notion.document.tree import Version
from lore_notion.model.binding import Binding
from lore_notion.model.documents import PAGES, DocumentKind
from lore_notion.model.progress import Scan
from lore_notion.notion import nodes, pages
from lore_notion.notion.calls import Task
from lore_notion.notion.errors import Refused
from lore_notion.notion.nodes import Node
from lore_notion.notion.scan import Scanner
from lore_notion.sync.sources.tree import children_in

_OTHER_PAGES = 5_000  # how far past the limit a listing goes, as it has the whole workspace
_MOST_READS = 30


@dataclass(frozen=True, slots=True)
class Estimate:
    pages: int
    is_lower_bound: bool


class Estimator:
    """Notion's search says what holds each page. The top of the tree is read to fill its gaps."""

    def __init__(
        self, binding: Binding, version: Version, limit: int, progress: Callable[[], None]
    ) -> None:
        self._binding = binding
        self._version = version
        self._limit = limit
        self._progress = progress
        self._children: dict[str, dict[str, DocumentKind]] = defaultdict(dict)
        self._listed: set[str] = set()
        self._is_listed_whole = False
        self._any_in_blocks = False  # search does not say which page such a block is on

    def estimate(self, root: Node) -> Task[Estimate]:
        """It stops counting once it is past the limit."""
        if root.kind in PAGES:
            yield from self._list()
        waiting, seen = deque([(root.id, root.kind)]), {root.id}
        count, reads, has_gaps = 0, 0, False
        while waiting and count <= self._limit:
            node_id, kind = waiting.popleft()
            count += kind in PAGES
            is_vouched_for = self._is_listed_whole and node_id in self._listed
            may_hide_some = kind is DocumentKind.PAGE and self._any_in_blocks
            if node_id == root.id or (
                kind is not DocumentKind.ROW and (may_hide_some or not is_vouched_for)
            ):
                reads += 1
                has_gaps |= reads > _MOST_READS and not is_vouched_for
                if reads <= _MOST_READS:
                    with suppress(Refused):  # it will not be read either
                        yield from self._read(node_id, kind)
            for child in self._children[node_id].items():
                if child[0] not in seen and not self._binding.source_at(child[0]):
                    seen.add(child[0])
                    waiting.append(child)
        return Estimate(count, has_gaps or count > self._limit)

    def _list(self) -> Task[None]:
        cursor = None
        with suppress(Refused):  # as when a cursor expires: what is missing is read instead
            for _ in range((self._limit + _OTHER_PAGES) // pages.PAGE_SIZE):
                page = yield from nodes.search(cursor)
                for node in page.nodes:
                    self._take(node)
                self._progress()
                if not (cursor := page.cursor):
                    self._is_listed_whole = True
                    return

    def _take(self, node: Node) -> None:
        if node.is_gone:
            return
        self._listed.add(node.id)
        self._children[node.holder.id][node.id] = node.kind
        self._any_in_blocks |= node.holder.is_block or node.database_holder.is_block
        if node.kind is DocumentKind.DATA_SOURCE:
            self._listed.add(node.holder.id)
            self._children[node.database_holder.id][node.holder.id] = DocumentKind.DATABASE

    def _read(self, node_id: str, kind: DocumentKind) -> Task[None]:
        found = self._children[node_id]
        if kind in PAGES:
            body = yield from pages.get_body(node_id, self._version)
            found |= {child: held[0] for child, held in children_in(body.text).items()}
            return
        node = yield from nodes.get_node(node_id, kind)
        found |= dict.fromkeys(node.data_sources, DocumentKind.DATA_SOURCE)
        scanner = Scanner(Scan())
        while kind is DocumentKind.DATA_SOURCE and not scanner.scan.finished:
            batch = yield from scanner.next_batch(node.as_source)
            found |= {row["id"]: DocumentKind.ROW for row in batch.results}
            self._progress()
            if len(found) > self._limit:
                return
