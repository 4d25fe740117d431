"""What commands share: opening the vault, running a pass with progress, and finishing a write."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lore_notion.cli.output import mark_saved, note, warn
from lore_notion.model.errors import SyncError
from lore_notion.model.text import printable
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import load_settings
from lore_notion.sync.progress import ProgressEstimator, last_sync_at

if TYPE_CHECKING:
    from lore_notion.sync.report import Report

_PROGRESS_AFTER_S = 1.0
_PROGRESS_LINE_EVERY_S = 5.0


def open_vault() -> OpenVault:
    """The vault of the working directory. Use it in a `with`."""
    settings = load_settings()
    for warning in settings.warnings:
        warn(warning)
    return OpenVault(settings)


def sync_with_progress(
    vault: OpenVault, *, full: bool = False, bodies: bool = False, timeout_s: float | None = None
) -> "Report":
    from lore_notion.runtime.sync_now import sync_once

    with sync_progress(vault) as tick:
        return sync_once(vault, full=full, bodies=bodies, timeout_s=timeout_s, tick=tick)


def freshen(vault: OpenVault, max_age_s: float, *, push: bool) -> None:
    """Sync if the mirror is older than this, or raise. Somebody who is offline has chosen so."""
    synced_at = last_sync_at(vault.cache)
    if vault.is_local or (synced_at and 0 <= vault.clock.now() - synced_at < max_age_s):
        return
    if vault.settings.env.offline:
        warn("LORE_OFFLINE is set, so this works from the mirror as it is.")
        return
    from lore_notion.runtime.sync_now import sync_once
    from lore_notion.sync.engine import PassLimits

    with sync_progress(vault) as tick:
        report = sync_once(vault, tick=tick, limits=None if push else PassLimits(push=False))
    if report.errors:
        raise SyncError(
            f"The mirror could not be refreshed. {report.errors[0]}",
            hint="Try again, or set LORE_OFFLINE=1 to work from it as it is.",
        )


@contextmanager
def sync_progress(vault: OpenVault, *, pushing: bool = False) -> Iterator[Callable[[], None]]:
    """Yields a function for a pass to call often."""
    meter = ProgressEstimator(vault.cache, vault.settings.notion.rate_limit.requests_per_second)
    every_s = _PROGRESS_AFTER_S if sys.stderr.isatty() else _PROGRESS_LINE_EVERY_S
    due = vault.clock.monotonic() + _PROGRESS_AFTER_S
    with status_line() as show:

        def tick() -> None:
            nonlocal due
            if (now := vault.clock.monotonic()) >= due:
                due = now + every_s
                if text := meter.describe(now, pushing=pushing):
                    show(text)

        yield tick


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Shows progress on stderr: in place on a terminal, and a line at a time anywhere else."""
    if not sys.stderr.isatty():
        yield note
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text("Working")) as status:
        yield lambda text: status.update(Text(printable(text)))


def finish_write(vault: OpenVault, row_keys: Collection[int]) -> int:
    """Push what a command has just written, or say why not. Returns how many rows are pending."""
    if row_keys:
        mark_saved()
    if vault.is_local or not row_keys:
        return len(row_keys)
    from lore_notion.runtime.sync_now import deliver

    delivery = deliver(vault, row_keys)
    if delivery.why:
        note(f"Saved on this machine. {delivery.why}")
    return delivery.pending
