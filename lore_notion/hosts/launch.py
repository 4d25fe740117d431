"""How a host starts Lore, and for whom that is set up. No entry ever holds a secret."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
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
LONG_NAME = "lore-notion"  # `lore` may be classic Lore
UNLESS_MISSING = f"! command -v {LONG_NAME} >/dev/null || "

_MANAGED_VARIABLES = (
    *FORWARDED,
    "LORE_CONFIG_ROOT",
    "LORE_SUPPRESS_DEPRECATIONS",
    "LORE_NOTION_TOKEN",
)


class Scope(StrEnum):
    LOCAL = "local"  # this checkout, on this machine
    SHARED = "shared"  # files that the team commits
    USER = "user"  # every checkout and worktree on this machine


@dataclass(frozen=True, slots=True)
class Launch:
    command: list[str]
    forwarded: list[str]
    config_root: Path | None  # None if Lore finds it from the working directory
    scope: Scope = Scope.LOCAL

    @property
    def server_command(self) -> list[str]:
        return [*self.command, "mcp", *["--optional"] * (self.scope is Scope.USER)]

    def server_env(self, agent: str, reference: str = "") -> dict[str, str]:
        """`reference` is the host's syntax for a variable, as ${NAME}."""
        env = {name: reference.replace("NAME", name) for name in self.forwarded if reference}
        env |= {"LORE_AGENT_NAME": agent} if agent else {}
        return env | ({"LORE_CONFIG_ROOT": str(self.config_root)} if self.config_root else {})

    def hook_options(self, agent: str, *, saves: bool = True) -> list[str]:
        # Sessions of the user's other projects may read this vault, but are not saved to it.
        root = None if saves and self.scope is Scope.USER else self.config_root
        options = {"--agent": agent, "--config-root": root}
        return [word for name, value in options.items() if value for word in (name, str(value))]

    def hook_line(self, hook: str, agent: str) -> str:
        words = [*self.command, "hooks", hook, *self.hook_options(agent, saves=hook != "wakeup")]
        if self.scope is Scope.SHARED:
            return UNLESS_MISSING + shlex.join(words)
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def launch_for(config_root: Path | None, env: Mapping[str, str], scope: Scope) -> Launch:
    if scope is Scope.SHARED:  # the same on every machine
        return Launch([LONG_NAME], [TOKEN], None, scope)
    forwarded = [name for name in FORWARDED if variable(env, name)]
    return Launch(_command(env, scope), forwarded, config_root, scope)


def user_variables(env: Mapping[str, Any]) -> dict[str, Any]:
    """The variables of Lore's entry that a reinstall keeps: the user's own, and forwarded ones."""
    return {
        name: value
        for name, value in env.items()
        if name not in _MANAGED_VARIABLES or (name in FORWARDED and str(value).startswith("${"))
    }


def _command(env: Mapping[str, str], scope: Scope) -> list[str]:
    """Another checkout may have another PATH, so the user's files get a whole path."""
    short, long = (shutil.which(name, path=env.get("PATH", "")) for name in ("lore", LONG_NAME))
    if not long:
        return [Path(sys.executable).as_posix(), "-P", "-m", "lore_notion"]
    if scope is Scope.USER:
        return [Path(long).absolute().as_posix()]
    is_ours = short and Path(short).resolve().parent == Path(long).resolve().parent
    return ["lore" if is_ours else LONG_NAME]
