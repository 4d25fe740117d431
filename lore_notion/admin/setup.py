"""What `lore init` does: looks at a page, proposes a vault, and joins this machine to it.

`propose` writes nothing. Each step of `join` can be repeated, so an interrupted run is finished by
running it again.
"""

import uuid
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import httpx

from lore_notion.admin.setup_upload import LocalVault, require_idle
from lore_notion.cache.file import CACHE_FILE
from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.files.atomic import private_folder
from lore_notion.model.binding import Binding
from lore_notion.model.errors import VaultUnreachable
from lore_notion.model.ids import page_url
from lore_notion.model.registry import Layout
from lore_notion.model.time import Clock
from lore_notion.notion import databases, pages
from lore_notion.notion.errors import Forbidden, Refused
from lore_notion.notion.pages import Identity
from lore_notion.runtime.connect import connect
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.discovery import CONFIG_NAME
from lore_notion.settings.edit import update_config
from lore_notion.settings.load import Settings
from lore_notion.settings.paths import user_settings_file
from lore_notion.sync import setup
from lore_notion.sync.binder import without_bound_types
from lore_notion.sync.context import SHARE_HINT
from lore_notion.sync.discovery import Discovery, discover
from lore_notion.sync.schema_refresh import adopt
from lore_notion.sync.setup import Additions
from lore_notion.sync.view_setup import AddedViews, add_to_new_databases


@dataclass(frozen=True, slots=True)
class Proposal:
    page_id: str
    identity: Identity
    found: Discovery
    additions: Additions


@dataclass(frozen=True, slots=True)
class Joined:
    binding: Binding
    refusal: str  # why Notion would not take the additions
    local_rows: int  # rows that came from a local vault
    runs_sweeps: bool  # whether this run made the machine a runner
    views: AddedViews


def config_path(settings: Settings) -> Path:
    return (settings.config_root or settings.cwd) / CONFIG_NAME


def start_local(settings: Settings, keys: dict[str, object]) -> bool:
    """Names a vault that is only on this machine. Returns whether that made it a runner."""
    if settings.vault.local_id:
        update_config(config_path(settings), keys)
        return False
    named = {"vault.localId": uuid.uuid4().hex, **_creator_keys(settings), **keys}
    update_config(config_path(settings), named)
    return _become_runner(settings)


def pending_elsewhere(settings: Settings, page_id: str) -> int:
    """How many rows are still bound for the page that the project named until now."""
    if settings.vault.page_id in (None, page_id) or not _has_cache(settings):
        return 0
    with OpenVault(settings) as vault:
        return vault.cache.outbox.counts()[0]


class Setup:
    """Holds a connection to Notion, so close it."""

    def __init__(
        self,
        settings: Settings,
        *,
        clock: Clock | None = None,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        require_idle(settings)
        self._settings = settings
        self._choices = settings.vault.databases
        self._runner = connect(settings, clock=clock, transport=transport)

    def close(self) -> None:
        self._runner.gateway.close()

    def create_page(self, title: str) -> str:
        try:
            return self._runner.run(databases.create_vault_page(title))
        except Refused as error:
            raise VaultUnreachable(
                f"This token cannot make a page at the top of the workspace. {error.message}",
                hint="Make the page in Notion, share it with the token, and run "
                "`lore init <page link>`.",
            ) from error

    def propose(self, page_id: str, layout: Layout | None, *, recreate: bool = False) -> Proposal:
        identity = self._runner.run(pages.whoami())
        previous = without_bound_types(self._saved_binding(page_id))
        found = self._discover(page_id, previous)
        gone = {
            database: source
            for database, source in previous.sources.items()
            if database in found.unreachable and database in found.binding.sources
        }
        if gone:
            rest = {
                database: source
                for database, source in previous.sources.items()
                if database not in gone
            }
            found = self._discover(page_id, replace(previous, sources=rest))
        # An unshared database looks just like a deleted one, and must not be created again.
        lost = [
            source.title
            for database, source in gone.items()
            if database not in found.binding.sources
        ]
        if lost and not recreate:
            raise VaultUnreachable(
                f'Notion cannot find the database "{lost[0]}", and the page has no replacement.',
                hint=f"{SHARE_HINT}, or restore it; `lore init --recreate` makes an empty one.",
            )
        additions = setup.plan_additions(found, layout, self._choices)
        if self._settings.sync.read_only and not found.binding.sources:
            raise VaultUnreachable(
                f"The page {page_url(page_id)} holds no vault, and sync.readOnly is set.",
                hint="Run `lore init` on a machine that may write, or check the link.",
            )
        return Proposal(page_id, identity, found, additions)

    def join(self, proposal: Proposal, keys: dict[str, object]) -> Joined:
        """`keys` are further settings for .lore.yaml."""
        settings, binding, refusal = self._settings, proposal.found.binding, ""
        adding = not settings.sync.read_only
        if adding:
            binding, refusal = self._add(proposal)
        # An old vault lacks only Entities. Whoever adds any other database is creating the vault.
        is_creator = (
            adding and not refusal and bool(set(proposal.additions.databases) - {"entities"})
        )
        if settings.vault.page_id != proposal.page_id:  # else it stays as typed, perhaps a link
            keys = {"vault.pageId": proposal.page_id, **keys}
        if is_creator:
            keys = keys | _creator_keys(settings) | _shared_vault_keys(settings, proposal)
        mine = _at_page(settings, proposal.page_id)
        with LocalVault(settings) as local:
            local.seed(mine.vault_folder)
            with OpenVault(mine, clock=self._runner.clock) as vault:
                with vault.cache.transaction():
                    vault.cache.state.set(StateKey.IDENTITY, asdict(proposal.identity))
                    _save_binding(vault, binding)
                local_rows = local.copy_changes(vault)
                update_config(config_path(settings), keys)
                local.copy_changes(vault)  # whatever was written there while the file changed
            local.erase()
        update_config(config_path(settings), {"vault.localId": None})
        is_runner, views = is_creator and _become_runner(settings), AddedViews()
        if is_creator:
            new, version = proposal.additions.databases, self._runner.gateway.markdown_version
            views = self._runner.run(add_to_new_databases(proposal.page_id, binding, new, version))
        return Joined(binding, refusal, local_rows, is_runner, views)

    def _add(self, proposal: Proposal) -> tuple[Binding, str]:
        page_id, found, plan = proposal.page_id, proposal.found, proposal.additions
        while True:
            try:
                return self._runner.run(setup.add(page_id, found.binding, plan, self._choices)), ""
            except Forbidden as error:
                binding = self._discover(page_id, found.binding).binding
                if binding.sources:
                    return binding, error.message
                raise VaultUnreachable(
                    f"The page holds no vault, and this token cannot create one. {error.message}",
                    hint="Give the token's connection the insert and update capabilities, or "
                    "have a teammate run `lore init` first.",
                ) from error
            except setup.Unconfirmed as error:
                # The write may have landed. Going on is safe only once the page shows that it did.
                found = self._discover(page_id, found.binding)
                plan = setup.plan_additions(found, plan.layout, self._choices)
                if error.database in (plan.databases if error.creating else plan.columns):
                    raise

    def _discover(self, page_id: str, previous: Binding) -> Discovery:
        return self._runner.run(discover(page_id, previous, self._choices, thorough=True))

    def _saved_binding(self, page_id: str) -> Binding:
        mine = _at_page(self._settings, page_id)
        if not _has_cache(mine):
            return Binding()
        with OpenVault(mine) as vault:
            return vault.cache.state.binding()


def _save_binding(vault: OpenVault, binding: Binding) -> None:
    adopt(vault.store, binding)
    for database, source in binding.sources.items():
        vault.cache.state.clear_notice(Notice.DATABASE_UNREACHABLE.of(database))
        if not any(column.retyped for column in source.columns):
            vault.cache.state.clear_notice(Notice.COLUMNS_RETYPED.of(database))


def _at_page(settings: Settings, page_id: str) -> Settings:
    vault = settings.vault.model_copy(update={"page_id": page_id})
    return settings.model_copy(update={"vault": vault})


def _has_cache(settings: Settings) -> bool:
    return (settings.vault_folder / CACHE_FILE).exists()


def _creator_keys(settings: Settings) -> dict[str, object]:
    chosen = "propose_shared" in settings.curation.model_fields_set
    return {} if chosen else {"curation.proposeShared": True}


def _shared_vault_keys(settings: Settings, proposal: Proposal) -> dict[str, object]:
    """A team that has memories already, or has turned curation off, goes on as it was."""
    chosen = settings.curation.model_fields_set
    is_off = "propose_shared" in chosen and not settings.curation.propose_shared
    is_new = "memories" in proposal.additions.databases
    wanted = is_new and not is_off and "propose_unscoped" not in chosen
    return {"curation.proposeUnscoped": True} if wanted else {}


def _become_runner(settings: Settings) -> bool:
    """In the user-level file: teammates copy .lore.yaml, and would all become runners."""
    if "runner" in settings.sweeps.model_fields_set:
        return False
    path = user_settings_file(settings.environ)
    private_folder(path.parent)
    return update_config(path, {"sweeps.runner": True})
