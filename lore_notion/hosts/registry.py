"""The assistants that Lore can be installed in."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lore_notion.hosts import routing, transcripts
from lore_notion.hosts.parts import CodexServer, Event, Hooks, Part, Plugin, Server
from lore_notion.settings.variables import home_folder, path_variable


@dataclass(frozen=True, kw_only=True)
class Host:
    key: str  # also the name of its program
    name: str
    folder: str  # its own, in the home folder
    moved_by: tuple[str, str] = ("", "")  # a variable, and the folder's place below its value
    parts: tuple[Part, ...]
    transcript: transcripts.Reader | None = None  # None if its events carry the turns
    router: routing.Router | None = None  # None if the proxy cannot serve it
    names_itself: bool = False  # Lore can tell it from the environment
    by_default: bool = False  # a project gets its files even if this machine lacks it
    next_step: str

    @property
    def agent(self) -> str:
        """For `--agent`."""
        return "" if self.names_itself else self.name

    def user_file(self, name: str, env: Mapping[str, str]) -> Path:
        if moved := path_variable(env, self.moved_by[0]):
            return moved / self.moved_by[1] / name.removeprefix("~/")
        return home_folder(env) / (name[2:] if name.startswith("~/") else f"{self.folder}/{name}")

    def program(self, env: Mapping[str, str]) -> str | None:
        return shutil.which(self.key, path=env.get("PATH", ""))

    def is_here(self, env: Mapping[str, str]) -> bool:
        return bool(self.program(env)) or self.user_file("", env).is_dir()


_CLAUDE_EVENTS = (
    Event("SessionStart", "wakeup", "compact"),
    Event("UserPromptSubmit", "wakeup"),
    Event("SubagentStart", "wakeup"),
    Event("Stop", "autosave"),
    Event("SessionEnd", "session-end"),
)

_CLAUDE = Host(
    key="claude",
    name="Claude Code",
    folder=".claude",
    moved_by=("CLAUDE_CONFIG_DIR", ""),
    parts=(
        # Without `alwaysLoad`, the model has to search for the tools before it can use them.
        Server(
            project=".mcp.json",
            user="~/.claude.json",
            reference="${NAME:-}",
            defaults={"alwaysLoad": True},
        ),
        Hooks(
            project=".claude/settings.local.json",
            shared=".claude/settings.json",
            user="settings.json",
            events=_CLAUDE_EVENTS,
        ),
    ),
    transcript=transcripts.claude,
    router=routing.claude,
    names_itself=True,
    by_default=True,
    next_step="Start Claude Code again, and approve the server `lore`.",
)

_CODEX = Host(
    key="codex",
    name="Codex",
    folder=".codex",
    moved_by=("CODEX_HOME", ""),
    parts=(
        CodexServer(project=".codex/config.toml", user="config.toml"),
        Hooks(project=".codex/hooks.json", user="hooks.json", events=_CLAUDE_EVENTS),
    ),
    transcript=transcripts.codex,
    router=routing.codex,
    by_default=True,
    next_step="In Codex, trust this project, and review the hooks with /hooks. `codex exec` cannot "
    'ask before a write: to allow those, add default_tools_approval_mode = "approve" under '
    "[mcp_servers.lore].",
)

_CURSOR = Host(
    key="cursor",
    name="Cursor",
    folder=".cursor",
    parts=(
        Server(
            project=".cursor/mcp.json",
            user="mcp.json",
            reference="${env:NAME}",
            folder="${workspaceFolder}",
            kind="stdio",
        ),
        Hooks(
            project=".cursor/hooks.json",
            user="hooks.json",
            events=(
                Event("sessionStart", "wakeup"),
                Event("preCompact", "wakeup"),
                Event("postToolUse", "wakeup"),
                Event("beforeSubmitPrompt", "autosave"),
                Event("afterAgentResponse", "autosave"),
                Event("sessionEnd", "session-end"),
            ),
            grouped=False,
            version=1,
        ),
    ),
    by_default=True,
    next_step="In Cursor's settings, switch the server `lore` on.",
)

_OPENCODE = Host(
    key="opencode",
    name="OpenCode",
    folder=".config/opencode",
    moved_by=("XDG_CONFIG_HOME", "opencode"),
    parts=(
        Server(
            project="opencode.json",
            user="opencode.json",
            table="mcp",
            env_key="environment",
            one_list=True,
            kind="local",
        ),
        Plugin(project=".opencode/plugins/lore.js", user="plugins/lore.js", source="opencode.js"),
    ),
    router=routing.opencode,
    next_step="Start OpenCode again.",
)

_PI = Host(
    key="pi",
    name="Pi",
    folder=".pi/agent",
    moved_by=("PI_CODING_AGENT_DIR", ""),
    parts=(
        Server(project=".pi/mcp.json", user="mcp.json", defaults={"exposure": "direct"}),
        Plugin(project=".pi/extensions/lore.js", user="extensions/lore.js", source="pi.js"),
    ),
    transcript=transcripts.pi,
    router=routing.pi,
    next_step="Start Pi again, and trust this project.",
)

_GEMINI = Host(
    key="gemini",
    name="Gemini CLI",
    folder=".gemini",
    moved_by=("GEMINI_CLI_HOME", ".gemini"),
    parts=(
        Server(project=".gemini/settings.json", user="settings.json", reference="${NAME}"),
        Hooks(
            project=".gemini/settings.json",
            user="settings.json",
            events=(
                Event("BeforeAgent", "wakeup"),
                Event("AfterTool", "wakeup"),
                Event("AfterAgent", "autosave"),
                Event("SessionEnd", "session-end"),
            ),
            ticks_per_second=1_000,
        ),
    ),
    transcript=transcripts.gemini,
    next_step="Start Gemini CLI again, and trust this folder.",
)

HOSTS = {host.key: host for host in (_CLAUDE, _CODEX, _CURSOR, _OPENCODE, _PI, _GEMINI)}
