"""Who syncs a cache: one process at a time, by a file lock that the system frees if it dies."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from lore_notion.client.daemon import DAEMON_FILE
from lore_notion.files.atomic import write_private
from lore_notion.model.errors import LoreError
from lore_notion.model.time import iso

STOP_FILE = "daemon.stop"  # asks the daemon to end, on systems with no signals too

_START_TIMEOUT_S = 1.0  # a command that checks for a daemon holds its lock for an instant


@dataclass(frozen=True, slots=True)
class LockHolder:
    """What a running daemon says about itself."""

    pid: int | None = None
    started_at: str | None = None
    config_file: str | None = None
    url: str | None = None
    syncs: bool | None = True


class Lock:
    def __init__(self, path: Path) -> None:
        self._file = FileLock(path, mode=0o600, thread_local=False)

    def take(self, timeout_s: float = 0) -> bool:
        try:
            self._file.acquire(timeout=timeout_s)
        except Timeout:
            return False
        return True

    def release(self) -> None:
        self._file.release()

    @contextmanager
    def if_free(self, timeout_s: float = 0) -> Iterator[bool]:
        taken = self.take(timeout_s)
        try:
            yield taken
        finally:
            if taken:
                self.release()


def syncer_lock(folder: Path) -> Lock:
    return Lock(folder / "sync.lock")


def index_lock(folder: Path) -> Lock:
    return Lock(folder / "index.lock")


def sweep_lock(folder: Path) -> Lock:
    return Lock(folder / "sweep.lock")


def running_daemon(folder: Path) -> LockHolder | None:
    if not (folder / DAEMON_FILE).exists():
        return None
    # Another command making this check holds the lock briefly, and must not be taken for a daemon.
    with Lock(folder / "daemon.lock").if_free(0.05) as free:
        return None if free else _read_holder(folder)


def daemon_syncs(folder: Path) -> bool:
    """Whether a daemon runs and syncs. One that was started offline only serves searches."""
    holder = running_daemon(folder)
    return bool(holder and holder.syncs)


@contextmanager
def as_daemon(
    folder: Path, config_file: Path | None, now: float, *, syncs: bool
) -> Iterator[Callable[[str], None]]:
    """Takes the daemon lock, or raises naming its holder. Yields a function to publish the URL."""
    with Lock(folder / "daemon.lock").if_free(_START_TIMEOUT_S) as free:
        if not free:
            first = _read_holder(folder)
            raise LoreError(
                f"A daemon already serves this vault: process {first.pid}, started "
                f"{first.started_at} from {first.config_file}.",
                hint="One is enough for every checkout; stop it first to start another.",
            )

        def announce(url: str | None) -> None:
            holder = LockHolder(os.getpid(), iso(now), str(config_file), url, syncs)
            write_private(folder / DAEMON_FILE, json.dumps(asdict(holder)))

        (folder / STOP_FILE).unlink(missing_ok=True)
        announce(None)
        try:
            yield announce
        finally:
            # If the folder was deleted meanwhile, these may be the next daemon's.
            if _read_holder(folder).pid in (None, os.getpid()):
                (folder / DAEMON_FILE).unlink(missing_ok=True)
                (folder / STOP_FILE).unlink(missing_ok=True)


def _read_holder(folder: Path) -> LockHolder:
    try:
        saved = json.loads((folder / DAEMON_FILE).read_bytes())
        return LockHolder(**{name: saved.get(name) for name in LockHolder.__match_args__})
    except (OSError, ValueError, AttributeError):
        return LockHolder()
