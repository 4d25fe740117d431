"""Each host's files, and their text with Lore's entries put in or taken out."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from lore_notion.files.text_file import read_text_or_empty
from lore_notion.hosts import jsonc
from lore_notion.hosts.codex import codex_config
from lore_notion.hosts.entries import Launch, is_ours, own_variables
from lore_notion.model.errors import InvalidInput

HOSTS = {"claude": "Claude Code", "codex": "Codex", "cursor": "Cursor"}

_LONGEST_BYTES = 5_000_000
_SERVER = ("mcpServers", "lore")


@dataclass(frozen=True, slots=True)
class Edit:
    path: Path
    before: str
    after: str  # empty if nothing would be left in it


def edits(
    host: str, project: Path, home: Path, launch: Launch | None, *, for_user: bool
) -> list[Edit]:
    """With no `launch`, those that uninstall. One file that cannot be read stops them all."""
    found = []
    for path, change in _changes(host, project, home, launch, for_user):
        before = read_text_or_empty(path, _LONGEST_BYTES)
        try:
            found.append(Edit(path, before, change(before)))
        except (jsonc.JsonError, TOMLKitError, TypeError, AttributeError, RecursionError) as error:
            raise InvalidInput(
                f"{path} is not as {HOSTS[host]} expects it ({error}), so it was left alone.",
                hint="Correct it, or add what `lore install --print-config json` prints by hand.",
            ) from None
    return found


def _changes(
    host: str, project: Path, home: Path, launch: Launch | None, for_user: bool
) -> Iterator[tuple[Path, Callable[[str], str]]]:
    root = {"LORE_CONFIG_ROOT": str(launch.config_root)} if launch else {}
    if host == "claude":  # which starts a server in the project, so that it finds .lore.yaml
        root = {} if launch and project.is_relative_to(launch.config_root) else root
        server = launch.server("${NAME:-}", root) if launch else None
        yield project / ".mcp.json", partial(_json, server=server)
        hooks = launch.hook_groups() if launch else {}
        yield project / ".claude/settings.local.json", partial(_json, hooks=hooks)
        # Classic's place, which Claude Code does not document.
        mangled = project.as_posix().replace("/", "-").replace(":", "-")
        yield home / ".claude/projects" / mangled / "settings.json", _json
    elif host == "codex":
        yield project / ".codex/config.toml", partial(codex_config, launch=launch)
        hooks = launch.hook_groups("--agent", "Codex") if launch else {}
        yield project / ".codex/hooks.json", partial(_json, hooks=hooks)
    else:
        if launch and not for_user and launch.config_root == project:
            root = {"LORE_CONFIG_ROOT": "${workspaceFolder}"}
        server = (
            launch.server("${env:NAME}", root | {"LORE_AGENT_NAME": "Cursor"}) if launch else None
        )
        yield (home if for_user else project) / ".cursor/mcp.json", partial(_json, server=server)


def _json(
    before: str, server: dict[str, Any] | None = None, hooks: Mapping[str, Any] | None = None
) -> str:
    text = before if before.strip() else "{}\n"
    held = jsonc.loads(text).get("mcpServers", {}).get("lore")
    if server:
        kept = {key: value for key, value in (held or {}).items() if key not in ("url", "type")}
        env = own_variables(kept.get("env", {})) | server["env"]
        text = jsonc.put(text, _SERVER, kept | server | {"env": env})
    elif held is not None:
        text = _without_empty(jsonc.drop(text, _SERVER), _SERVER[:1])
    for event in dict.fromkeys([*jsonc.loads(text).get("hooks", {}), *(hooks or ())]):
        text = _with_group(text, event, (hooks or {}).get(event))
    return "" if "".join(text.split()) == "{}" and text != before else text


def _with_group(text: str, event: str, wanted: dict[str, Any] | None) -> str:
    """With `wanted` as the event's only hook of Lore's."""
    groups = jsonc.loads(text).get("hooks", {}).get(event, [])
    ours = [
        (g, h)
        for g, group in enumerate(groups)
        for h, handler in enumerate(group.get("hooks", []))
        if is_ours(handler)
    ]
    if [groups[g] for g, _ in ours] == ([wanted] if wanted else []):
        return text
    for g, h in reversed(ours):
        text = jsonc.drop(text, ("hooks", event, g, "hooks", h))
        if not jsonc.loads(text)["hooks"][event][g]["hooks"]:
            text = jsonc.drop(text, ("hooks", event, g))
    if wanted:
        return jsonc.put(text, ("hooks", event, len(groups)), wanted)
    return _without_empty(_without_empty(text, ("hooks", event)), ("hooks",))


def _without_empty(text: str, path: tuple[str, ...]) -> str:
    value = jsonc.loads(text)
    for key in path:
        value = value[key]
    return text if value else jsonc.drop(text, path)
