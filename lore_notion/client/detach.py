"""Starts a `lore` command that keeps running after this process exits."""

import subprocess
import sys

LORE = (sys.executable, "-P", "-m", "lore_notion")  # -P: not a package in the working directory

_DETACHED_ON_WINDOWS = 0x08000000 | 0x00000200  # no window, and a process group of its own


def start_detached(*arguments: str, cwd: str | None = None) -> None:
    # No output is inherited: an assistant waits until a hook's output is closed by every process.
    subprocess.Popen(
        [*LORE, *arguments],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=_DETACHED_ON_WINDOWS if sys.platform == "win32" else 0,
    )
