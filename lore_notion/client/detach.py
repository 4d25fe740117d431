"""Starts a process that keeps running after this one exits."""

import subprocess
import sys
from collections.abc import Mapping

PYTHON = (sys.executable, "-P", "-m")  # -P: not a package in the working directory
LORE = (*PYTHON, "lore_notion")

_DETACHED_ON_WINDOWS = 0x08000000 | 0x00000200  # no window, and a process group of its own


def start_detached(
    *arguments: str, cwd: str | None = None, env: Mapping[str, str] | None = None
) -> None:
    spawn_detached([*LORE, *arguments], cwd=cwd, env=env)


def spawn_detached(
    command: list[str],
    *,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    stdin: int = subprocess.DEVNULL,
) -> subprocess.Popen[bytes]:
    # No output is inherited: an assistant waits until a hook's output is closed by every process.
    return subprocess.Popen(
        command,
        cwd=cwd,
        env=env,
        stdin=stdin,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=_DETACHED_ON_WINDOWS if sys.platform == "win32" else 0,
    )
