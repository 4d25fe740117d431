"""One call into the vault: its caller, its settings, the rows it touched, and its warnings."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lore_notion.files.checkout import Checkout
from lore_notion.model.change import Cause, Origin
from lore_notion.model.citations import Citation
from lore_notion.model.errors import InvalidInput, NotFound, nearest
from lore_notion.model.ids import as_short_id, parse_id
from lore_notion.model.plan import Run
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.time import local_date, utc_date
from lore_notion.recall.searcher import Searcher
from lore_notion.settings.repository import current_repository
from lore_notion.store.plans import new_run
from lore_notion.store.store import Store
from lore_notion.store.writer import Writer, writing
from lore_notion.vault.scopes import reader_of

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings

MEMORY_LIKE = ("memories", "tasks", "decisions")


@dataclass(frozen=True, slots=True)
class Caller:
    user: str
    agent: str
    over_mcp: bool = False
    run: Run | None = None  # what an MCP session's writes belong to

    @property
    def is_agent(self) -> bool:
        return self.over_mcp or bool(self.agent)

    @property
    def outside_runs(self) -> "Caller":
        return replace(self, run=None)

    @property
    def actor(self) -> str:
        """Who the journal says is writing."""
        agent = self.agent or ("An agent" if self.over_mcp else "")
        return f"{agent} for {self.user}" if agent and self.user else agent or self.user


class Session:
    def __init__(
        self, settings: "Settings", store: Store, searcher: Searcher, caller: Caller
    ) -> None:
        self.settings = settings
        self.store = store
        self.cache = store.cache
        self.searcher = searcher
        self.caller = caller
        self.now = store.clock.now()
        self.today = utc_date(self.now)
        self.local_day = local_date(self.now, settings.environ)  # what is due goes by this
        self.checked_citations: dict[Citation, Any] = {}
        self.reason = ""  # for the journal
        self.allow_secrets = False
        self.warnings: list[str] = []
        self.touched: set[int] = set()  # the keys of the rows that it wrote
        self.read: set[int] = set()  # and of those that it showed
        self._writer: Writer | None = None

    @cached_property
    def reader(self) -> dict[str, list[str]]:
        return reader_of(self.settings)

    @cached_property
    def checkout(self) -> Checkout:
        return Checkout(self.settings.cwd, self.settings.config_root)

    @cached_property
    def repository(self) -> str:
        """By its git remote. Empty if it has none."""
        return current_repository(self.settings.cwd) or ""

    @property
    def writer(self) -> Writer:
        assert self._writer, "a write needs `with session.writing()`"
        return self._writer

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Everything inside commits as one, or not at all."""
        run, cause = self.caller.run, self.cause(self.reason)
        with writing(self.store, cause, allow_secrets=self.allow_secrets) as self._writer:
            yield
            if run and self._writer.touched:
                self.cache.runs.add(run)
        self.touched |= self._writer.touched
        self._writer = None

    def cause(self, reason: str) -> Cause:
        """What the journal records of a write that is made now."""
        run = self.caller.run
        return Cause(Origin.LOCAL, self.now, self.caller.actor, reason, run.id if run else None)

    def begin_run(self, kind: str, summary: str) -> Run:
        """Start a run for the writes that follow. It is only recorded once something is written."""
        run = new_run(self.store, kind, summary, self.caller.actor)
        self.caller, self.reason = replace(self.caller, run=run), summary
        return run

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def shown(self, rows: Iterable[Row]) -> None:
        self.read.update(row.key for row in rows)

    def require(self, reference: str, *collections: str, archived: bool = False) -> Row:
        """The live row that an id or a link names, which must be in one of these collections."""
        row, noun = self.store.find(reference), COLLECTIONS[collections[0]].noun
        if row is None:
            row_id = as_short_id(reference) or parse_id(reference)
            alike = filter(None, map(self.cache.rows.get, self._ids_like(row_id)))
            likely = "".join(f" Did you mean the {other.label}?" for other in alike)
            raise NotFound(
                f"The vault has no {noun} with the id {row_id}.{likely}",
                hint="Search for it, or run `lore sync` if it is new in Notion.",
            )
        if row.collection not in collections:
            raise InvalidInput(f"That is the {row.label}.", hint=f"Give the id of a {noun}.")
        if not row.live and not archived:
            raise NotFound(
                f"The {row.label} is {'gone from Notion' if row.hidden else 'archived'}.",
                hint=f"`lore restore {row.id}` brings it back.",
            )
        return row

    def _ids_like(self, row_id: str) -> list[str]:
        return nearest(row_id, self.cache.rows.ids_resembling(row_id), 1, cutoff=0.85)
