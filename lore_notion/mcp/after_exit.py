"""Pushes a session's last writes after its host has ended `lore mcp`.

Hosts allow a server as little as 0.1 s to stop. So the server starts this process at its first
write, and tells it each written row's key through a pipe. The pipe closes however the server ends.
"""

import os
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from lore_notion.client.detach import PYTHON, spawn_detached
from lore_notion.settings.discovery import lasting_place

_ALL_PUSHED = "pushed"
_ATTEMPTS = 6
_PAUSE_S = 10.0


class AfterExit:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def push(self, row_keys: Collection[int]) -> None:
        with suppress(OSError):  # the write is safe here, and the next syncer takes it
            if self._process is None:
                self._process = spawn_detached(
                    [*PYTHON, __name__, str(Path.cwd())],
                    cwd=str(lasting_place(Path.cwd())),
                    stdin=subprocess.PIPE,
                )
                if sys.platform != "win32":
                    self._process.wait()  # until it has forked
            self._tell(" ".join(map(str, row_keys)))

    def cancel(self) -> None:
        with suppress(OSError):
            self._tell(_ALL_PUSHED)

    def _tell(self, words: str) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.write(f"{words}\n".encode())
            self._process.stdin.flush()


def _wait_and_push(cwd: Path) -> None:
    if sys.platform != "win32" and os.fork():
        return  # some hosts kill all of a server's descendants
    if _ALL_PUSHED in (words := sys.stdin.read().split()):
        return
    from lore_notion.runtime.sync_now import deliver
    from lore_notion.runtime.vault import OpenVault
    from lore_notion.settings.load import load_settings

    row_keys = set(map(int, words))
    with OpenVault(load_settings(cwd if cwd.is_dir() else None)) as vault:
        for _ in range(_ATTEMPTS):
            deliver(vault, row_keys)
            # A request that the server's end cut short is settled once Notion's lists show it.
            if not any(map(vault.cache.outbox.send_of, row_keys)):
                return
            vault.clock.sleep(_PAUSE_S)


if __name__ == "__main__":
    _wait_and_push(Path(sys.argv[1]))
