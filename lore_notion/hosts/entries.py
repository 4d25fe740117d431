"""The MCP server and hook entries for a host's settings. They need no secret or POSIX shell."""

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
# Variables that the host forwards to Lore, if they are set at install time. Only names are written.
FORWARDED = (
    *(TOKEN, "NOTION_API_TOKEN_FILE", "NOTION_WORKSPACE_ID", "LORE_USER_NAME", "LORE_HOME"),
    *("LORE_NOTION_BASE_URL", "NOTION_BASE_URL", "NOTION_API_BASE_URL", "NOTION_ENV"),
    *("LORE_EMBEDDINGS", "XDG_DATA_HOME", "XDG_CONFIG_HOME"),
)

_MANAGED_VARIABLES = (
    *FORWARDED,
    "LORE_CONFIG_ROOT",
    "LORE_SUPPRESS_DEPRECATIONS",
    "LORE_NOTION_TOKEN",
)
_LORE_HOOK = re.compile(
    r"""(?:^|[\s/\\])lore(?:[-_]notion)?(?:\.exe)?["']?\s+hooks\s
        | \blore[\w.-]*/hooks/(?:wakeup|autosave|session-end)\.sh["']?\s*$""",
    re.VERBOSE,
)
_EVENTS = {  # event: (hook, matcher, timeout in seconds)
    "SessionStart": ("wakeup", "compact", 10),
    "UserPromptSubmit": ("wakeup", None, 10),
    "Stop": ("autosave", None, 10),
    "SessionEnd": ("session-end", None, 3),
}


@dataclass(frozen=True, slots=True)
class Launch:
    """How a host starts Lore."""

    command: list[str]
    forwarded: list[str]
    config_root: Path

    def server(self, reference: str, env: Mapping[str, str]) -> dict[str, Any]:
        """The MCP server entry. `reference` is the host's syntax for a variable, as ${NAME}."""
        forwarded = {name: reference.replace("NAME", name) for name in self.forwarded if reference}
        return {
            "command": self.command[0],
            "args": [*self.command[1:], "mcp"],
            "env": forwarded | dict(env),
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


def is_lore_hook(handler: object) -> bool:
    """Whether a hook runs this Lore or classic Lore."""
    return isinstance(handler, dict) and bool(_LORE_HOOK.search(str(handler.get("command", ""))))


def user_variables(env: Mapping[str, Any]) -> dict[str, Any]:
    """The variables of Lore's entry that a reinstall keeps: the user's own, and forwarded ones."""
    return {
        name: value
        for name, value in env.items()
        if name not in _MANAGED_VARIABLES or (name in FORWARDED and str(value).startswith("${"))
    }


def _command(env: Mapping[str, str]) -> list[str]:
    """A name on PATH if possible, because these files are often shared between machines.

    `lore` may be classic Lore, so it is used only if `lore-notion` is installed beside it.
    """
    short, long = (shutil.which(name, path=env.get("PATH", "")) for name in ("lore", "lore-notion"))
    if short and long and Path(short).resolve().parent == Path(long).resolve().parent:
        return ["lore"]
    return ["lore-notion"] if long else [Path(sys.executable).as_posix(), "-P", "-m", "lore_notion"]
