"""Wires up `lore mcp`: the vault behind the tools, and a syncer for when no daemon runs."""

import os
import sys
import threading
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from lore_notion.cache.state_keys import Notice
from lore_notion.mcp.after_exit import AfterExit
from lore_notion.model.errors import LoreError
from lore_notion.model.plan import Run
from lore_notion.model.text import one_line, printable
from lore_notion.ops.calling import call_operation
from lore_notion.ops.operation import Answer, Operation
from lore_notion.runtime.frontend import Frontend
from lore_notion.runtime.indexer import Indexer
from lore_notion.runtime.locks import daemon_syncs, running_daemon, syncer_lock
from lore_notion.runtime.sync_now import deliver, make_engine
from lore_notion.runtime.syncer import Syncer
from lore_notion.runtime.vault import OpenVault
from lore_notion.runtime.worker import Worker
from lore_notion.settings.load import Settings, load_settings
from lore_notion.store.plans import new_run

_CHECK_EVERY_S = 0.5
_REOPEN_AFTER_S = 15.0
_NOTICES = (Notice.NOTION_UNREACHABLE, Notice.VAULT_UNREADABLE, Notice.WRITES_REFUSED)


class _Client(Frontend):
    has_own_run = True

    def __init__(self) -> None:
        self.written: set[int] = set()  # pushed when the session ends, if nothing has by then

    def push(self, vault: OpenVault, row_keys: Collection[int]) -> int:
        self.written.update(row_keys)
        return super().push(vault, row_keys)


class McpBackend:
    """A broken set-up is reported at each call, and tried again at the next."""

    def __init__(self) -> None:
        self._worker = Worker(beside_daemon=True)
        self._settings: Settings | None = None
        self._stamp: object = None
        self._background = ExitStack()
        self._run: Run | None = None
        self._client = _Client()
        self._after_exit, self._handed_over = AfterExit(), set[int]()
        self._why_not_syncing = ""
        self._warned: set[str] = set()

    def start(self) -> bool:
        """False if the set-up is broken."""
        try:
            self._worker.submit(self._vault).result()
        except (LoreError, OSError) as error:
            self._log("WARNING", str(error))
            return False
        return True

    def call(
        self, op: Operation, arguments: Mapping[str, Any], client: str = ""
    ) -> Future[Answer[Any]]:
        return self._worker.submit(lambda: self._call(op, arguments, client))

    def close(self) -> None:
        self._worker.submit(self._finish)
        self._worker.close()

    def _call(self, op: Operation, arguments: Mapping[str, Any], client: str) -> Answer[Any]:
        vault = self._vault()
        if self._run is None or vault.cache.runs.has_undo(self._run.id):
            self._run = new_run(vault.store, "mcp", "An MCP session", vault.actor)
        notices = vault.cache.state.notices()  # first: nothing may fail once a write is saved
        answer, touched = call_operation(
            vault, op, arguments, mcp_run=self._run, frontend=self._client, client=client
        )
        self._client.written |= touched
        is_pushed = not (
            vault.is_local or vault.settings.env.offline or vault.settings.sync.read_only
        )
        if is_pushed and (new := self._client.written - self._handed_over):
            self._after_exit.push(new)
            self._handed_over |= new
        problems = [self._why_not_syncing, *(notices.get(n, "") for n in _NOTICES)]
        new_warnings = [
            text
            for text in (*vault.settings.warnings, *problems)
            if text and text not in self._warned
        ]
        self._warned.update(new_warnings)
        answer.warnings += [text for text in new_warnings if text not in answer.warnings]
        return answer

    def _vault(self) -> OpenVault:
        settings = self._settings
        if settings is None or _stamp(settings.config_file) != self._stamp:
            settings = load_settings()
            self._worker.vault(settings)
            self._settings, self._stamp = settings, _stamp(settings.config_file)
            self._start_background(settings)
        return self._worker.vault(settings)

    def _start_background(self, settings: Settings) -> None:
        self._background.close()
        self._why_not_syncing = ""
        if not running_daemon(settings.vault_folder):
            self._worker.warm_up(settings)
        self._background.enter_context(Indexer(lambda: settings, self._log, manages_model=False))
        if settings.vault.page_id and not settings.env.offline:
            stopping = threading.Event()
            thread = threading.Thread(target=self._sync, args=(settings, stopping), name="sync")
            thread.start()
            self._background.callback(thread.join)
            self._background.callback(stopping.set)

    def _sync(self, settings: Settings, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                with OpenVault(settings) as vault:
                    self._sync_cache(vault, stopping)
                if not stopping.is_set():
                    self._log("WARNING", "The cache was deleted or replaced, so it is opened anew.")
            except (LoreError, OSError) as error:
                self._log("ERROR", str(error))
                stopping.wait(_REOPEN_AFTER_S)

    def _sync_cache(self, vault: OpenVault, stopping: threading.Event) -> None:
        """Be the syncer whenever nobody else is, and give way to a daemon."""
        folder = vault.folder
        syncer = Syncer(vault.store, lambda: make_engine(vault, continuous=True), self._log)

        def keep_running() -> bool:
            return not stopping.is_set() and not vault.file.has_changed()

        while keep_running():
            if not daemon_syncs(folder):
                with syncer_lock(folder).if_free() as ours:
                    while ours and keep_running() and not daemon_syncs(folder):
                        until = vault.clock.monotonic() + _CHECK_EVERY_S
                        while vault.clock.monotonic() < until and not stopping.is_set():
                            syncer.tick()
                    syncer.restart()
            stopping.wait(_CHECK_EVERY_S)

    def _finish(self) -> None:
        self._background.close()
        if self._settings and self._client.written:
            with suppress(LoreError):  # the writes are safe here, and the next syncer takes them
                vault = self._worker.vault(self._settings)
                if not deliver(vault, self._client.written).pending:
                    self._after_exit.cancel()

    def _log(self, level: str, message: str, **context: str | None) -> None:
        if level in ("ERROR", "EXCEPTION"):
            self._why_not_syncing = (
                f"Writes are kept on this machine, but sync has stopped. {message}"
            )
        if level != "DEBUG":
            print(f"[lore] {printable(one_line(message))}", file=sys.stderr, flush=True)


def _stamp(path: Path | None) -> object:
    try:
        status = os.stat(path or "")  # noqa: PTH116
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
