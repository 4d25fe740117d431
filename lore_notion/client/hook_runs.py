"""Small files in which a hook leaves a note for the next one, and for `lore doctor`."""

from __future__ import annotations

import os
import sys
import time
import zlib

from lore_notion.client.home import state_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

DOCTOR_EVENT = "LoreDoctor"  # a hook answers it with the settings file that it finds

_FOLDER = "hook-runs"
_REPEAT_S = 5.0


def record_run(agent: str, hook: str, event: str) -> bool:
    """False if it has just run for this very event, as when both a project and its user have it."""
    note = str(zlib.crc32(event.encode(errors="replace")))
    last, written_at = swap(f"{agent} {hook}", note)
    return last != note or not 0 <= time.time() - written_at < _REPEAT_S


def last_run(agent: str, hook: str, env: Mapping[str, str]) -> float | None:
    path = _path(f"{agent} {hook}", env)
    return os.path.getmtime(path) if os.path.exists(path) else None


def swap(key: str, note: str) -> tuple[str, float]:
    """The note that this one replaces, and its time. A machine with no vault keeps none."""
    path = _path(key, os.environ)
    if not os.path.isdir(state_home(os.environ)) or not (note or os.path.exists(path)):
        return "", 0
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with open(path, "a+", encoding="ascii", errors="replace") as file:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            last = file.read(), os.fstat(file.fileno()).st_mtime
            file.truncate(0)
            file.write(note)
    except OSError:
        return "", 0  # a full disk must not cost a session its wake-up
    return last


def prune_notes(env: Mapping[str, str], written_before: float) -> None:
    folder = os.path.dirname(_path("", env))
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        if entry.name.startswith("compaction") and entry.stat().st_mtime < written_before:
            os.unlink(entry.path)


def _path(key: str, env: Mapping[str, str]) -> str:
    name = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in key[:120])
    return os.path.join(state_home(env), _FOLDER, name)
