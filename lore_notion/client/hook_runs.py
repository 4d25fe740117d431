"""Small files in which a hook leaves a note for the next one, and for `lore doctor`."""

from __future__ import annotations

import os
import sys
import time
import zlib

from lore_notion.client.home import state_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

DOCTOR_EVENT = "LoreDoctor"  # a hook answers it with the settings file that it finds

_FOLDER = "hook-runs"
_REPEAT_S = 5.0


def record_run(agent: str, hook: str, event: str) -> bool:
    """False if it has just run for this very event, as when both a project and its user have it."""
    cwd, now, mark = os.getcwd(), time.time(), str(zlib.crc32(event.encode(errors="replace")))

    def recent(note: str) -> list[str]:
        runs = note.partition("\n")[0].split()
        return [run for run in runs if abs(now - float(run.partition("@")[2] or 0)) < _REPEAT_S]

    last = _rewrite(
        f"{agent} {hook} {zlib.crc32(os.fsencode(cwd))}",
        lambda note: " ".join([*recent(note), f"{mark}@{now}"]) + f"\n{cwd}",
    )
    return not any(run.startswith(f"{mark}@") for run in recent(last))


def last_runs(agent: str, hook: str, env: Mapping[str, str]) -> dict[str, float]:
    """By working directory."""
    folder, prefix = os.path.split(_path(f"{agent} {hook} ", env))
    found = {}
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        if entry.name.startswith(prefix):
            with open(entry, encoding="utf-8", errors="surrogateescape") as file:
                found[file.read().partition("\n")[2]] = entry.stat().st_mtime
    return found


def swap(key: str, note: str) -> str:
    """Returns the note that this one replaces."""
    return _rewrite(key, lambda _: note) if note or os.path.exists(_path(key, os.environ)) else ""


def _rewrite(key: str, change: Callable[[str], str]) -> str:
    """Returns the note as it was. A machine with no vault keeps none."""
    path = _path(key, os.environ)
    if not os.path.isdir(state_home(os.environ)):
        return ""
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with open(path, "a+", encoding="utf-8", errors="surrogateescape") as file:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            last = file.read()
            file.truncate(0)
            file.write(change(last))
    except (OSError, ValueError):
        return ""  # a full disk must not cost a session its wake-up
    return last


def prune_notes(env: Mapping[str, str], written_before: float) -> None:
    folder = os.path.dirname(_path("", env))
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        if entry.stat().st_mtime < written_before:
            os.unlink(entry.path)


def _path(key: str, env: Mapping[str, str]) -> str:
    name = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in key[:120])
    return os.path.join(state_home(env), _FOLDER, name)
