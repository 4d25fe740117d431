"""Tells a token that may not write from a page that may not be written. Both answer 403."""

from collections import Counter, defaultdict
from dataclasses import replace

from lore_notion.model.errors import SyncError
from lore_notion.model.outgoing import SendKind
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.row import Row
from lore_notion.model.time import MINUTE_S
from lore_notion.notion.errors import Forbidden, Unavailable
from lore_notion.store.pending import outgoing
from lore_notion.sync.context import Context

BARRED_S = 10 * MINUTE_S

_TRIES = 3
_BLOCKED = "Notion's firewall refuses this write, probably for something in its text. Reword it."

Sort = tuple[str, SendKind]  # a database, and a kind of write


class Denials:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache = context.cache
        self._refused: dict[Sort, set[int]] = defaultdict(set)  # since the last one that went
        self._barred: dict[Sort, float] = {}  # and until when
        self._alone: set[int] = set()  # refused, and then a like write to another row went
        self._blocked: Counter[int] = Counter()

    def lift(self) -> None:
        self._barred.clear()

    def sort_of(self, key: int) -> Sort | None:
        """None while nothing is refused, which spares working it out."""
        row = self._cache.rows.at(key) if self._refused else None
        return self._sort(row) if row else None

    def barred_until(self, row: Row) -> float:
        return self._barred.get(self._sort(row), 0) if self._barred else 0

    def forbidden(self, row: Row, refusal: Forbidden) -> None:
        """Parks a row that alone is refused. Otherwise others get their turn, and this raises."""
        if row.key in self._alone:
            self._park(row.key, refusal.message)
            return
        sort, outbox = self._sort(row), self._cache.outbox
        until = self._context.clock.now() + BARRED_S
        self._refused[sort].add(row.key)
        if len(self._refused[sort]) >= _TRIES:
            self._barred[sort] = until
        with self._cache.transaction(durable=False):
            if entry := outbox.get(row.key):
                outbox.put(replace(entry, ticket=outbox.new_ticket(), due_at=until))
        error = SyncError(
            f"Notion does not let this token write, so changes wait here. {refusal.message}",
            hint="Give the connection the insert and update capabilities, check the workspace's "
            "block limit, or set sync.readOnly: true.",
        )
        if "writing" not in self._cache.state.notices():
            self._context.notice("writing", str(error))
        raise SyncError(self._cache.state.notices()["writing"])

    def allowed(self, key: int, sort: Sort | None) -> None:
        with self._cache.transaction(durable=False):
            if sort:
                self._barred.pop(sort, None)
                for other in self._refused.pop(sort, ()):
                    self._alone.add(other)
                    self._cache.outbox.rest(other, 0)
            if not self._refused:
                self._cache.state.clear_notice("writing")
        self._alone.discard(key)
        self._blocked.pop(key, None)

    def parks_as_blocked(self, key: int, error: Unavailable) -> bool:
        """A 403 from the edge proxy. Between two of these a probe has got through."""
        if error.status == 403:
            self._blocked[key] += 1
        if is_blocked := self._blocked[key] >= _TRIES:
            self._park(key, _BLOCKED)
        return is_blocked

    def _park(self, key: int, reason: str) -> None:
        self._alone.discard(key)
        self._blocked.pop(key, None)
        with self._cache.transaction():
            if row := self._cache.rows.at(key):
                self._context.store.park(row, reason)

    def _sort(self, row: Row) -> Sort:
        if row.base is None:
            return row.home, SendKind.CREATE
        names = outgoing(self._cache, row).sendable.keys() - {ARCHIVED}
        return row.home, SendKind.BODY if names == {BODY} else SendKind.UPDATE
