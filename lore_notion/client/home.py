"""The folder of all vaults' folders: platformdirs' data folder, without the slow import."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_APP = "lore-notion"


def state_home(env: Mapping[str, str]) -> str:
    def folder(name: str) -> str:
        value = env.get(name, "").strip()
        return "" if value.startswith("${") else value

    user = folder("HOME") or folder("USERPROFILE") or os.path.expanduser("~")
    usual = {
        "win32": folder("LOCALAPPDATA") or os.path.join(user, "AppData", "Local"),
        "darwin": os.path.join(user, "Library", "Application Support"),
    }.get(sys.platform, os.path.join(user, ".local", "share"))
    path = folder("LORE_HOME") or os.path.join(folder("XDG_DATA_HOME") or usual, _APP)
    # No shell may have expanded it.
    return os.path.abspath(user + path[1:] if path[:2] in ("~", "~/", "~\\") else path)
