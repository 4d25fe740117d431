"""One vault, opened by one process: its settings, its cache, and the way in for writes."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from lore_notion.cache.file import CACHE_FILE, Cache
from lore_notion.cache.identity import FileIdentity
from lore_notion.model.change import Cause, Origin
from lore_notion.model.ids import page_url
from lore_notion.model.plan import Run
from lore_notion.model.row import Row
from lore_notion.model.time import Clock
from lore_notion.ops import operation
from lore_notion.ops.operation import Answer, Operation
from lore_notion.recall.searcher import Searcher
from lore_notion.settings import paths
from lore_notion.store.door import Door, writing
from lore_notion.store.ordering import renamed
from lore_notion.store.store import Store
from lore_notion.vault.session import Caller, Session, Work

if TYPE_CHECKING:
    import httpx

    from lore_notion.settings.load import Settings


class OpenVault:
    """Opening one touches no network. Tests pass their own clock and transport."""

    def __init__(
        self,
        settings: "Settings",
        *,
        clock: Clock | None = None,
        transport: "httpx.BaseTransport | None" = None,
    ) -> None:
        self.settings = settings
        self.clock = clock or Clock()
        self.transport = transport
        self.folder = settings.vault_folder
        paths.private_folder(self.folder)
        self.cache = Cache(self.folder / CACHE_FILE)
        self.file = FileIdentity(self.folder / CACHE_FILE)
        self.store = Store(self.cache, self.clock)
        self.searcher = Searcher(self.cache, settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        self.cache.close()

    @property
    def is_local(self) -> bool:
        """Whether it has no page in Notion yet."""
        return self.settings.vault.page_id is None

    @property
    def user(self) -> str:
        """LORE_USER_NAME, else the name of the token's owner once a sync has learnt it."""
        identity = self.cache.state.get("identity") or {}
        return self.settings.env.user_name or str(identity.get("name", ""))

    @property
    def actor(self) -> str:
        return self._caller().actor

    def session(self, run: Run | None = None) -> Session:
        """With a `run`, the caller is an MCP client, and its writes belong to that run."""
        session = Session(self.settings, self.store, self.searcher, self._caller(run))
        session.abroad = self._abroad
        return session

    def _abroad(self, page_id: str, work: Work) -> tuple[Row | None, str]:
        from lore_notion.app.neighbours import write_abroad

        return write_abroad(self, page_id, work)

    def call(
        self,
        op: Operation,
        arguments: Mapping[str, Any],
        *,
        from_cli: bool = False,
        run: Run | None = None,
    ) -> tuple[Answer, set[int]]:
        """The answer, and the keys of the rows that it wrote."""
        session = self.session(run)
        return operation.run(op, session, arguments, from_cli=from_cli), session.touched

    def with_page_ids(self, answer: Answer, row_keys: Collection[int]) -> Answer:
        """The answer as it would be now that these rows, or some of them, have their pages."""
        rows = filter(None, map(self.cache.rows.at, row_keys))
        pages = {old: row.id for row in rows for old in self.cache.rows.aliases(row.key)}

        def current(value: Any) -> Any:
            if isinstance(value, dict):
                born = "url" in value and value.get("id") in pages
                link = {"url": page_url(pages[value["id"]])} if born else {}
                return {key: current(part) for key, part in value.items()} | link
            if isinstance(value, list):
                return [*map(current, value)]
            return renamed({"": value}, pages)[""]

        return Answer(**current(asdict(answer)))

    def _caller(self, run: Run | None = None) -> Caller:
        return Caller(self.user, self.settings.env.agent_name or "", run is not None, run)

    def cause(self, reason: str) -> Cause:
        return Cause(Origin.LOCAL, self.clock.now(), self.actor, reason)

    def writing(self, reason: str, *, allow_secrets: bool = False) -> AbstractContextManager[Door]:
        return writing(self.store, self.cause(reason), allow_secrets=allow_secrets)
