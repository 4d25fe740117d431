"""Other vaults: upstream ones, which are only read, and the targets of promotion."""

from lore_notion.app.syncing import deliver, sync_once
from lore_notion.app.vault import OpenVault
from lore_notion.cache.file import CACHE_FILE
from lore_notion.model.errors import LoreError, SyncError
from lore_notion.model.row import Row
from lore_notion.model.time import MINUTE_S
from lore_notion.settings import paths
from lore_notion.settings.load import Settings
from lore_notion.settings.schema import Vault
from lore_notion.sync.engine import Limits
from lore_notion.vault.session import Work

_TRIED = "neighbours tried"
_EVERY_S = 10 * MINUTE_S
_PATIENCE_S = 2 * MINUTE_S


def are_due(vault: OpenVault, settings: Settings) -> bool:
    is_old = abs(vault.clock.now() - (vault.cache.state.get(_TRIED) or 0)) >= _EVERY_S
    return (
        is_old
        and not settings.env.offline
        and bool(settings.upstream_vaults or settings.promotion_targets)
    )


def sync_neighbours(vault: OpenVault) -> list[str]:
    """Returns what went wrong, which `lore status` then shows too."""
    settings, state, troubles = vault.settings, vault.cache.state, []
    upstream = {each.page_id: each.name for each in settings.upstream_vaults}
    targets = {each.page_id: each.name for each in settings.promotion_targets}
    if upstream or targets:
        state.set(_TRIED, vault.clock.now())
    for page_id, name in (targets | upstream).items():
        if (
            page_id not in upstream
            and not (paths.neighbour_folder(vault.folder, page_id) / CACHE_FILE).exists()
        ):
            continue
        with _opened(vault, page_id) as other:
            pushes = page_id in targets and other.cache.outbox.any_ready()
            if page_id not in upstream and not pushes:
                continue
            errors = _pass(other, Limits(pushes, None if page_id in upstream else tuple), None)
        if errors:
            troubles.append(f'The vault "{name}" could not be synced. {errors}')
            state.raise_notice(f"event neighbour {page_id}", troubles[-1], vault.clock.now())
        else:
            state.clear_notice(f"event neighbour {page_id}")
    return troubles


def write_abroad(vault: OpenVault, page_id: str, work: Work) -> tuple[Row | None, str]:
    """The row that `work` names, as it is once pushed; and why it is not, if it is not."""
    with _opened(vault, page_id) as other:
        if error := _pass(other, Limits(push=False, bodies=tuple), _PATIENCE_S):
            raise SyncError(f"The other vault cannot be read, so nothing was copied. {error}")
        row = work(other.session())
        why = deliver(other, [row.key]).why if row else ""
        return row and other.cache.rows.at(row.key), why


def _opened(vault: OpenVault, page_id: str) -> OpenVault:
    own = {"vault": Vault(page_id=page_id), "projects": ()}
    folder = paths.neighbour_folder(vault.folder, page_id)
    settings = vault.settings.model_copy(update=own | {"folder": folder})
    return OpenVault(settings, clock=vault.clock, transport=vault.transport)


def _pass(other: OpenVault, limits: Limits, timeout_s: float | None) -> str:
    try:
        return "".join(sync_once(other, limits=limits, timeout_s=timeout_s).errors[:1])
    except LoreError as error:
        return str(error)
