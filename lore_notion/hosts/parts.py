"""The kinds of entry that Lore has in a host's files. Each adds or removes itself in a text."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from lore_notion.hosts import jsonc
from lore_notion.hosts.launch import FORWARDED, UNLESS_MISSING, Launch, Scope, user_variables

_LORE_HOOK = re.compile(
    r"""(?:^|[\s/\\])lore(?:[-_]notion)?(?:\.exe)?["']?\s+hooks\s
        | \blore[\w.-]*/hooks/(?:wakeup|autosave|session-end)\.sh["']?\s*$""",
    re.VERBOSE,
)
_PLUGINS = Path(__file__).with_name("plugins")
_PLUGIN_HEAD = "// Written by `lore install`, which will overwrite any change.\n"


@dataclass(frozen=True, kw_only=True)
class Part:
    project: str  # its file, below the project
    user: str  # below the host's own folder. With ~/, in the home folder unless that was moved
    shared: str = ""  # if the team's file is another than `project`

    def edit(self, before: str, launch: Launch | None, agent: str) -> str:
        """The text with this entry, or without it if `launch` is None. Raises `ValueError`."""
        raise NotImplementedError

    def is_shared(self, text: str) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class Server(Part):
    """The MCP server, in a JSON file."""

    table: str = "mcpServers"
    env_key: str = "env"
    reference: str = ""  # how the file names a variable. Empty if the server inherits them all
    folder: str = ""  # how it names the open folder, if the server may start somewhere else
    one_list: bool = False  # the command and its arguments
    kind: str = ""
    defaults: Mapping[str, Any] = field(default_factory=dict)  # which the user may change

    def edit(self, before: str, launch: Launch | None, agent: str) -> str:
        text, path = before if before.strip() else "{}\n", (self.table, "lore")
        existing = jsonc.loads(text).get(self.table, {}).get("lore")
        if launch:
            return jsonc.put(text, path, self.entry(launch, agent, existing or {}))
        if existing is None:
            return before
        return _unless_empty(_drop_if_empty(jsonc.drop(text, path), path[:1]))

    def entry(self, launch: Launch, agent: str, existing: Mapping[str, Any]) -> dict[str, Any]:
        words = launch.server_command
        words += ["--folder", self.folder] if self.folder and not launch.config_root else []
        entry = {key: value for key, value in existing.items() if key not in ("url", "type")}
        entry |= {"type": self.kind} if self.kind else {}
        entry |= {"command": words} if self.one_list else {"command": words[0], "args": words[1:]}
        own = user_variables(entry.get(self.env_key, {}))
        if launch.scope is Scope.SHARED and existing.get("command") != entry["command"]:
            own = {name: value for name, value in own.items() if name not in FORWARDED}
        entry[self.env_key] = own | launch.server_env(agent, self.reference)
        return entry | {key: value for key, value in self.defaults.items() if key not in entry}


@dataclass(frozen=True, kw_only=True)
class CodexServer(Part):
    def edit(self, before: str, launch: Launch | None, agent: str) -> str:
        from lore_notion.hosts.codex import codex_config  # slow to import

        return codex_config(before, launch)


class Event(NamedTuple):
    name: str
    hook: str
    matcher: str = ""


@dataclass(frozen=True, kw_only=True)
class Hooks(Part):
    """Commands for events, in a JSON file."""

    events: tuple[Event, ...]
    ticks_per_second: int = 1  # the unit of its timeouts
    grouped: bool = True  # an event lists groups of handlers, and not handlers
    version: int = 0  # that the file has to state

    def edit(self, before: str, launch: Launch | None, agent: str) -> str:
        text = start = before if before.strip() else "{}\n"
        wanted = {event.name: self._item(event, launch, agent) for event in self.events if launch}
        if launch and self.version and "version" not in jsonc.loads(text):
            text = jsonc.put(text, ("version",), self.version)
        for name, items in (
            jsonc.loads(text).get("hooks", {}) | {name: [] for name in wanted}
        ).items():
            if isinstance(items, list):  # a host may keep switches beside the events
                text = _set_hook(text, name, wanted.get(name))
        if text == start:
            return before
        if self.version and jsonc.loads(text).keys() == {"version"}:
            text = jsonc.drop(text, ("version",))
        return _unless_empty(text)

    def is_shared(self, text: str) -> bool:
        return UNLESS_MISSING in text

    def _item(self, event: Event, launch: Launch, agent: str) -> dict[str, Any]:
        timeout = (3 if event.hook == "session-end" else 10) * self.ticks_per_second
        handler = {"command": launch.hook_line(event.hook, agent), "timeout": timeout}
        if not self.grouped:
            return handler
        matcher = {"matcher": event.matcher} if event.matcher else {}
        return {**matcher, "hooks": [{"type": "command", **handler}]}


@dataclass(frozen=True, kw_only=True)
class Plugin(Part):
    """A whole file of JavaScript, which passes the host's events to `lore hooks`."""

    source: str

    def edit(self, before: str, launch: Launch | None, agent: str) -> str:
        is_ours = before.startswith(_PLUGIN_HEAD.strip())
        if launch is None:
            return "" if is_ours else before
        if before.strip() and not is_ours:
            raise ValueError("it is another plugin of the same name")
        values = {
            "LORE": launch.command,
            "OPTIONS": launch.hook_options(agent),
            "SHARED": launch.scope is Scope.SHARED,
        }
        head = "".join(f"const {name} = {json.dumps(value)};\n" for name, value in values.items())
        code = ((_PLUGINS / name).read_text(encoding="utf-8") for name in ("hook.js", self.source))
        return "\n".join([_PLUGIN_HEAD + head, *code])

    def is_shared(self, text: str) -> bool:
        return "const SHARED = true" in text


def _is_lore_hook(handler: object) -> bool:
    """Whether a hook runs this Lore or classic Lore."""
    return isinstance(handler, dict) and bool(_LORE_HOOK.search(str(handler.get("command", ""))))


def _set_hook(text: str, event: str, wanted: dict[str, Any] | None) -> str:
    """Replaces Lore's hooks for `event` with `wanted`, or removes them if that is None."""
    items = jsonc.loads(text).get("hooks", {}).get(event, [])
    ours = {
        at: found
        for at, item in enumerate(items)
        if (found := [n for n, each in enumerate(item.get("hooks", [item])) if _is_lore_hook(each)])
    }
    if [items[at] for at in ours] == ([wanted] if wanted else []):
        return text
    for at, found in reversed(ours.items()):
        is_all = len(found) == len(items[at].get("hooks", found))
        for below in [()] if is_all else [("hooks", number) for number in reversed(found)]:
            text = jsonc.drop(text, ("hooks", event, at, *below))
    if wanted:
        return jsonc.put(text, ("hooks", event, len(items)), wanted)
    return _drop_if_empty(_drop_if_empty(text, ("hooks", event)), ("hooks",))


def _drop_if_empty(text: str, path: tuple[str, ...]) -> str:
    value = jsonc.loads(text)
    for key in path:
        value = value[key]
    return text if value else jsonc.drop(text, path)


def _unless_empty(text: str) -> str:
    return "" if "".join(text.split()) == "{}" else text
