"""One vault, opened by one process: its settings, its cache, and the way in for writes."""

from contextlib import AbstractContextManager
from types import TracebackType
from typing import TYPE_CHECKING, Self

from lore_notion.cache.file import CACHE_FILE, Cache
from lore_notion.cache.identity import FileIdentity
from lore_notion.cache.state_keys import StateKey
from lore_notion.files.atomic import private_folder
from lore_notion.model.change import Cause, Origin
from lore_notion.model.plan import Run
from lore_notion.model.time import Clock
from lore_notion.recall.searcher import Searcher
from lore_notion.store.store import Store
from lore_notion.store.writer import Writer, writing
from lore_notion.vault.session import Caller, Session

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
        private_folder(self.folder)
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
        identity = self.cache.state.get(StateKey.IDENTITY) or {}
        return self.settings.env.user_name or str(identity.get("name", ""))

    @property
    def actor(self) -> str:
        return self.caller().actor

    def session(self) -> Session:
        return Session(self.settings, self.store, self.searcher, self.caller())

    def caller(self, run: Run | None = None) -> Caller:
        """With a `run`, the caller is an MCP client, and its writes belong to that run."""
        return Caller(self.user, self.settings.env.agent_name or "", run is not None, run)

    def cause(self, reason: str) -> Cause:
        return Cause(Origin.LOCAL, self.clock.now(), self.actor, reason)

    def writing(
        self, reason: str, *, allow_secrets: bool = False
    ) -> AbstractContextManager[Writer]:
        return writing(self.store, self.cause(reason), allow_secrets=allow_secrets)
