"""One vault, opened by one process: its settings, its cache, and the way in for writes."""

from contextlib import AbstractContextManager
from types import TracebackType
from typing import TYPE_CHECKING, Self

from lore_notion.cache.file import CACHE_FILE, Cache
from lore_notion.model.change import Cause, Origin
from lore_notion.model.time import Clock
from lore_notion.settings import paths
from lore_notion.settings.load import Settings
from lore_notion.store.door import Door, writing
from lore_notion.store.store import Store

if TYPE_CHECKING:
    import httpx


class OpenVault:
    """Opening one touches no network. Tests pass their own clock and transport."""

    def __init__(
        self,
        settings: Settings,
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
        self.store = Store(self.cache, self.clock)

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
        """Who the journal says is writing."""
        agent = self.settings.env.agent_name
        return f"{agent} for {self.user}" if agent and self.user else agent or self.user

    def cause(self, reason: str) -> Cause:
        return Cause(Origin.LOCAL, self.clock.now(), self.actor, reason)

    def writing(self, reason: str, *, allow_secrets: bool = False) -> AbstractContextManager[Door]:
        return writing(self.store, self.cause(reason), allow_secrets=allow_secrets)
