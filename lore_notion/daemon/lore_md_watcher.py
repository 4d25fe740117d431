"""Syncs each checkout's `.lore.md` when the file or the vault has changed."""

from concurrent.futures import Future
from pathlib import Path

from lore_notion.cache.state_keys import Notice
from lore_notion.daemon.file_watcher import FileWatcher
from lore_notion.daemon.log import log
from lore_notion.lore_md.checkouts import add_checkout, remove_checkout, roots
from lore_notion.lore_md.file_format import FILE
from lore_notion.model.errors import LoreError, SyncError
from lore_notion.ops.calling import call_operation
from lore_notion.ops.table import commands_under
from lore_notion.runtime.vault import OpenVault
from lore_notion.runtime.worker import Worker
from lore_notion.settings.discovery import CONFIG_NAME
from lore_notion.settings.load import Settings, load_settings

# After a pass, vault changes wait this many times as long as it took. File edits do not wait.
_PAUSE_FACTOR = 20


class LoreMdWatcher:
    def __init__(self, vault: OpenVault, worker: Worker) -> None:
        self._vault = vault
        self._worker = worker
        self._watch = FileWatcher()
        self._synced_state: object = None
        self._pass: Future[None] | None = None
        self._paused_until = float("-inf")

    def sync_if_changed(self, settings: Settings) -> None:
        cache = self._vault.cache
        add_checkout(cache, settings)
        checkouts = roots(cache)
        self._watch.follow([root / name for root in checkouts for name in (FILE, CONFIG_NAME)])
        if not checkouts or (self._pass and not self._pass.done()):
            return
        state = (checkouts, cache.journal.last_id())
        pause_is_over = self._vault.clock.monotonic() >= self._paused_until
        if self._watch.was_edited() or (state != self._synced_state and pause_is_over):
            self._synced_state = state
            self._pass = self._worker.submit(lambda: self._sync_checkouts(settings, checkouts))

    def close(self) -> None:
        self._watch.close()

    def _sync_checkouts(self, daemon_settings: Settings, checkouts: list[Path]) -> None:
        clock = self._vault.clock
        began = clock.monotonic()
        env = {
            name: value
            for name, value in daemon_settings.environ.items()
            if name != "LORE_CONFIG_ROOT"
        }
        for root in checkouts:
            cache, subject = (
                self._worker.vault(daemon_settings).cache,
                Notice.LORE_MD_FAILED.of(root),
            )
            try:
                settings = load_settings(root, env) if (root / CONFIG_NAME).exists() else None
                if not (
                    settings
                    and settings.lore_md.enabled
                    and settings.vault_folder == daemon_settings.vault_folder
                ):
                    remove_checkout(cache, root)
                else:
                    self._export(root, settings)
                cache.state.clear_notice(subject)
            except SyncError:
                self._synced_state = None  # the first sync has not finished
            except (LoreError, OSError) as error:
                cache.state.raise_notice(subject, f"In {root}: {error}", clock.now())
        self._paused_until = clock.monotonic() + _PAUSE_FACTOR * (clock.monotonic() - began)

    def _export(self, root: Path, settings: Settings) -> None:
        export = commands_under("lore-md")["export"]
        answer, _ = call_operation(self._worker.vault(settings), export, {})
        run_id = answer.data["runId"]
        if answer.data["written"] or run_id:
            log("INFO", f"{root / FILE}: {answer.headline} {answer.vault_text}", run=run_id)
