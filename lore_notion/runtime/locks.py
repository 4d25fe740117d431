"""Who syncs a cache: one process at a time, by a file lock that the system frees if it dies."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from lore_notion.client.daemon import CARD
from lore_notion.files.atomic import write_private
from lore_notion.model.errors import LoreError
from lore_notion.model.time import iso

STOP_FILE = "daemon.stop"  # asks the daemon to end, on systems with no signals too

_GLANCE_S = 1.0  # a command that asks whether a daemon runs holds its lock for an instant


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

    def take(self, patience_s: float = 0) -> bool:
        try:
            self._file.acquire(timeout=patience_s)
        except Timeout:
            return False
        return True

    def release(self) -> None:
        self._file.release()

    @contextmanager
    def if_free(self, patience_s: float = 0) -> Iterator[bool]:
        taken = self.take(patience_s)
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
    if not (folder / CARD).exists():
        return None
    # The wait outlasts another command's glance, which would otherwise pass for a daemon.
    with Lock(folder / "daemon.lock").if_free(0.05) as free:
        return None if free else _card(folder)


def daemon_syncs(folder: Path) -> bool:
    """One that was started offline only serves searches."""
    card = running_daemon(folder)
    return bool(card and card.syncs)


@contextmanager
def as_daemon(
    folder: Path, config_file: Path | None, now: float, *, syncs: bool
) -> Iterator[Callable[[str], None]]:
    """Be this vault's one daemon, or raise naming the one that is. Yields a way to give its URL."""
    with Lock(folder / "daemon.lock").if_free(_GLANCE_S) as free:
        if not free:
            first = _card(folder)
            raise LoreError(
                f"A daemon already serves this vault: process {first.pid}, started "
                f"{first.started_at} from {first.config_file}.",
                hint="One is enough for every checkout; stop it first to start another.",
            )

        def announce(url: str | None) -> None:
            card = LockHolder(os.getpid(), iso(now), str(config_file), url, syncs)
            write_private(folder / CARD, json.dumps(asdict(card)))

        (folder / STOP_FILE).unlink(missing_ok=True)
        announce(None)
        try:
            yield announce
        finally:
            # If the folder was deleted meanwhile, these may be the next daemon's.
            if _card(folder).pid in (None, os.getpid()):
                (folder / CARD).unlink(missing_ok=True)
                (folder / STOP_FILE).unlink(missing_ok=True)


def _card(folder: Path) -> LockHolder:
    try:
        saved = json.loads((folder / CARD).read_bytes())
        return LockHolder(**{name: saved.get(name) for name in LockHolder.__match_args__})
    except (OSError, ValueError, AttributeError):
        return LockHolder()
