"""In the daemon: a pass over each checkout's `.lore.md`, when it or the vault has changed."""

from concurrent.futures import Future
from pathlib import Path

from lore_notion.cache.state_keys import Notice
from lore_notion.daemon.file_watcher import FileWatcher
from lore_notion.daemon.log import log
from lore_notion.lore_md.checkouts import add_checkout, remove_checkout, roots
from lore_notion.lore_md.file_format import FILE
from lore_notion.model.errors import LoreError, SyncError
from lore_notion.ops.operation import call_operation
from lore_notion.ops.table import commands_under
from lore_notion.runtime.vault import OpenVault
from lore_notion.runtime.worker import Worker
from lore_notion.settings.discovery import CONFIG_NAME
from lore_notion.settings.load import Settings, load_settings

_PASSES_PER_REST = 20  # after the vault changes, it spends at most a twentieth of its time on this


class LoreMdWatcher:
    def __init__(self, vault: OpenVault, worker: Worker) -> None:
        self._vault = vault
        self._worker = worker
        self._watch = FileWatcher()
        self._done_for: object = None
        self._pass: Future[None] | None = None
        self._rest_until = float("-inf")

    def look(self, settings: Settings) -> None:
        cache = self._vault.cache
        add_checkout(cache, settings)
        enrolled = roots(cache)
        self._watch.follow([root / name for root in enrolled for name in (FILE, CONFIG_NAME)])
        if not enrolled or (self._pass and not self._pass.done()):
            return
        state = (enrolled, cache.journal.last_id())
        rested = self._vault.clock.monotonic() >= self._rest_until
        if self._watch.was_edited() or (state != self._done_for and rested):
            self._done_for = state
            self._pass = self._worker.submit(lambda: self._pass_over(settings, enrolled))

    def close(self) -> None:
        self._watch.close()

    def _pass_over(self, own: Settings, enrolled: list[Path]) -> None:
        clock = self._vault.clock
        began = clock.monotonic()
        env = {name: value for name, value in own.environ.items() if name != "LORE_CONFIG_ROOT"}
        for root in enrolled:
            cache, subject = self._worker.vault(own).cache, Notice.LORE_MD_FAILED.of(root)
            try:
                settings = load_settings(root, env) if (root / CONFIG_NAME).exists() else None
                if not (
                    settings
                    and settings.lore_md.enabled
                    and settings.vault_folder == own.vault_folder
                ):
                    remove_checkout(cache, root)
                else:
                    self._export(root, settings)
                cache.state.clear_notice(subject)
            except SyncError:
                self._done_for = None  # the mirror is still filling
            except (LoreError, OSError) as error:
                cache.state.raise_notice(subject, f"In {root}: {error}", clock.now())
        self._rest_until = clock.monotonic() + _PASSES_PER_REST * (clock.monotonic() - began)

    def _export(self, root: Path, settings: Settings) -> None:
        export = commands_under("lore-md")["export"]
        answer, _ = call_operation(self._worker.vault(settings), export, {})
        run_id = answer.data["runId"]
        if answer.data["written"] or run_id:
            log("INFO", f"{root / FILE}: {answer.headline} {answer.vault_text}", run=run_id)
