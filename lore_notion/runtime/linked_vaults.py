"""Other vaults: upstream ones, which are only read, and the targets of promotion."""

from collections.abc import Callable
from contextlib import closing, suppress

from lore_notion.cache.file import CACHE_FILE, Cache
from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.model.errors import CacheError, InvalidInput, LoreError, SyncError
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.row import PURGED, Row
from lore_notion.model.time import MINUTE_S
from lore_notion.runtime.sync_now import deliver, sync_once
from lore_notion.runtime.upstream_documents import copy_upstream
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings import paths
from lore_notion.settings.load import Settings
from lore_notion.settings.schema import Vault
from lore_notion.store.erase import purge, scrub_if_due
from lore_notion.sync.engine import PassLimits
from lore_notion.vault.session import Session

_EVERY_S = 10 * MINUTE_S
_TIMEOUT_S = 2 * MINUTE_S


def are_due(vault: OpenVault, settings: Settings) -> bool:
    is_old = (
        abs(vault.clock.now() - (vault.cache.state.get(StateKey.LINKED_VAULTS_TRIED_AT) or 0))
        >= _EVERY_S
    )
    return (
        is_old
        and not settings.env.offline
        and bool(settings.upstream_vaults or settings.promotion_targets)
    )


def sync_linked_vaults(vault: OpenVault) -> list[str]:
    """Returns what went wrong, which `lore status` then shows too."""
    settings, state, problems = vault.settings, vault.cache.state, []
    upstream = {each.page_id: each.name for each in settings.upstream_vaults}
    targets = {each.page_id: each.name for each in settings.promotion_targets}
    if upstream or targets:
        state.set(StateKey.LINKED_VAULTS_TRIED_AT, vault.clock.now())
    for page_id, name in (targets | upstream).items():
        try:
            error = _sync_one(vault, page_id, page_id in upstream, page_id in targets)
        except CacheError:
            folder = paths.linked_vault_folder(vault.folder, page_id)
            error = f"Its mirror cannot be read. Delete {folder}, and sync."
        if error:
            problems.append(f'The vault "{name}" could not be synced. {error}')
            state.raise_notice(
                Notice.LINKED_VAULT_FAILED.of(page_id), problems[-1], vault.clock.now()
            )
        else:
            state.clear_notice(Notice.LINKED_VAULT_FAILED.of(page_id))
    return problems


def _sync_one(vault: OpenVault, page_id: str, is_upstream: bool, is_target: bool) -> str:
    if not (
        is_upstream or (paths.linked_vault_folder(vault.folder, page_id) / CACHE_FILE).exists()
    ):
        return ""
    with _open_linked(vault, page_id) as other:
        _drop_purged(vault, other)
        pushes = is_target and other.cache.outbox.any_ready()
        limits = PassLimits(pushes, None if is_upstream else tuple)
        error = _sync_pass(other, limits, None) if is_upstream or pushes else ""
        if is_upstream:
            copy_upstream(vault, other)
        return error


def _drop_purged(vault: OpenVault, other: OpenVault) -> None:
    """Purges each promoted copy that is not pushed yet and whose source was purged."""
    for copy in filter(None, map(other.cache.rows.at, other.cache.outbox.row_keys())):
        source = vault.cache.rows.get(
            as_id(copy.text(Field.PROMOTION_SOURCE_KEY).rpartition(":")[2]) or ""
        )
        if source and source.title == PURGED:
            with suppress(InvalidInput):  # a copy that is being pushed is purged next time
                purge(other.store, copy.id, other.cause("its source was purged"))
    scrub_if_due(other.store)


def pending_promotions(vault: OpenVault) -> int:
    count = 0
    for path in paths.linked_vault_folder(vault.folder, "*").parent.glob(f"*/{CACHE_FILE}"):
        with suppress(CacheError), closing(Cache(path)) as cache:
            count += cache.outbox.counts()[0]
    return count


def write_to_linked_vault(
    vault: OpenVault, page_id: str, work: Callable[[Session], Row | None]
) -> tuple[Row | None, str]:
    """Runs `work` there and pushes its writes. Returns its row, and why any is still pending."""
    with _open_linked(vault, page_id) as other:
        if error := _sync_pass(other, PassLimits(push=False, bodies=tuple), _TIMEOUT_S):
            raise SyncError(f"The other vault cannot be read, so nothing was copied. {error}")
        row = work(session := other.session())
        why = deliver(other, [*session.touched]).why if session.touched else ""
        for entry in other.cache.outbox.parked() if why else ():
            why = f"Notion refused it: {entry.parked} Promote it again once that is fixed."
        return row and other.cache.rows.at(row.key), why


def _open_linked(vault: OpenVault, page_id: str) -> OpenVault:
    own = {"vault": Vault(page_id=page_id), "projects": (), "sources": (), "upstream_vaults": ()}
    folder = paths.linked_vault_folder(vault.folder, page_id)
    settings = vault.settings.model_copy(update=own | {"folder": folder})
    return OpenVault(settings, clock=vault.clock, transport=vault.transport)


def _sync_pass(other: OpenVault, limits: PassLimits, timeout_s: float | None) -> str:
    try:
        return "".join(sync_once(other, limits=limits, timeout_s=timeout_s).errors[:1])
    except LoreError as error:
        return str(error)
