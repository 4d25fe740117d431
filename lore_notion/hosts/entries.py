"""The entries that make a host run Lore. None holds a secret, or needs a POSIX shell."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lore_notion.settings.variables import variable

TOKEN = "NOTION_API_TOKEN"
# Passed on by name, if they are set when Lore is installed.
FORWARDED = (
    *(TOKEN, "NOTION_API_TOKEN_FILE", "NOTION_WORKSPACE_ID", "LORE_USER_NAME", "LORE_HOME"),
    *("LORE_NOTION_BASE_URL", "NOTION_BASE_URL", "NOTION_API_BASE_URL", "NOTION_ENV"),
    *("LORE_EMBEDDINGS", "XDG_DATA_HOME", "XDG_CONFIG_HOME"),
)

_REPLACED = (*FORWARDED, "LORE_CONFIG_ROOT", "LORE_SUPPRESS_DEPRECATIONS", "LORE_NOTION_TOKEN")
_OURS = re.compile(
    r"""(?:^|[\s/\\])lore(?:[-_]notion)?(?:\.exe)?["']?\s+hooks\s
        | \blore[\w.-]*/hooks/(?:wakeup|autosave|session-end)\.sh["']?\s*$""",
    re.VERBOSE,
)
_EVENTS = {  # each with its hook, its matcher, and the seconds that it may take
    "SessionStart": ("wakeup", "compact", 10),
    "UserPromptSubmit": ("wakeup", None, 10),
    "Stop": ("autosave", None, 10),
    "SessionEnd": ("session-end", None, 3),
}


@dataclass(frozen=True, slots=True)
class Launch:
    command: list[str]
    forwarded: list[str]
    config_root: Path

    def server(self, reference: str, env: Mapping[str, str]) -> dict[str, Any]:
        """`reference` is how the host writes "the variable of this name"."""
        passed = {name: reference.replace("NAME", name) for name in self.forwarded if reference}
        return {
            "command": self.command[0],
            "args": [*self.command[1:], "mcp"],
            "env": passed | dict(env),
        }

    def hook_groups(self, *flags: str) -> dict[str, dict[str, Any]]:
        groups = {}
        for event, (hook, matcher, timeout) in _EVENTS.items():
            words = [*self.command, "hooks", hook, *flags]
            line = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
            handlers = [{"type": "command", "command": line, "timeout": timeout}]
            groups[event] = ({"matcher": matcher} if matcher else {}) | {"hooks": handlers}
        return groups


def launch_for(config_root: Path, env: Mapping[str, str]) -> Launch:
    return Launch(_command(env), [name for name in FORWARDED if variable(env, name)], config_root)


def is_ours(handler: object) -> bool:
    """A hook of this Lore's, or of classic's."""
    return isinstance(handler, dict) and bool(_OURS.search(str(handler.get("command", ""))))


def own_variables(env: Mapping[str, Any]) -> dict[str, Any]:
    """Of Lore's entry, what somebody added by hand, such as a role, or is passed on by name."""
    return {
        name: value
        for name, value in env.items()
        if name not in _REPLACED or (name in FORWARDED and str(value).startswith("${"))
    }


def _command(env: Mapping[str, str]) -> list[str]:
    """A bare name where there is one, as these files are often shared. `lore` may be classic's."""
    short, long = (shutil.which(name, path=env.get("PATH", "")) for name in ("lore", "lore-notion"))
    if short and long and Path(short).resolve().parent == Path(long).resolve().parent:
        return ["lore"]
    return ["lore-notion"] if long else [Path(sys.executable).as_posix(), "-P", "-m", "lore_notion"]
