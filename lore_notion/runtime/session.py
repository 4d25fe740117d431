"""What an operation is given to work with."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from lore_notion.model.plan import Run
from lore_notion.runtime.frontend import Frontend
from lore_notion.runtime.vault import OpenVault
from lore_notion.vault.session import Session

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings


class VaultSession(Session):
    """Through `vault` it can sync or wait for Notion, and through `frontend` show progress."""

    def __init__(
        self, vault: OpenVault, frontend: Frontend | None = None, mcp_run: Run | None = None
    ) -> None:
        super().__init__(vault.settings, vault.store, vault.searcher, vault.caller(mcp_run))
        self.vault = vault
        self.frontend = frontend or Frontend()


@dataclass(frozen=True, slots=True)
class Machine:
    """In place of a session, when the cache may not open, or is about to be replaced."""

    settings: "Settings"
    frontend: Frontend
