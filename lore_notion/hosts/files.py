"""Works out the edits that add Lore's entries to a host's settings files, or remove them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from lore_notion.files.text_file import read_text_or_empty
from lore_notion.hosts import jsonc
from lore_notion.hosts.codex import codex_config
from lore_notion.hosts.entries import Launch, is_lore_hook, user_variables
from lore_notion.model.errors import InvalidInput

HOSTS = {"claude": "Claude Code", "codex": "Codex", "cursor": "Cursor"}

_MAX_BYTES = 5_000_000
_SERVER = ("mcpServers", "lore")


@dataclass(frozen=True, slots=True)
class Edit:
    path: Path
    before: str
    after: str  # empty if nothing would be left in it


def edits(
    host: str, project: Path, home: Path, launch: Launch | None, *, for_user: bool
) -> list[Edit]:
    """The edits that install, or uninstall if `launch` is None. Raises if any file is invalid."""
    found = []
    for path, change in _file_editors(host, project, home, launch, for_user):
        before = read_text_or_empty(path, _MAX_BYTES)
        try:
            found.append(Edit(path, before, change(before)))
        except (jsonc.JsonError, TOMLKitError, TypeError, AttributeError, RecursionError) as error:
            raise InvalidInput(
                f"{path} is not a valid {HOSTS[host]} settings file ({error}). It was not changed.",
                hint="Correct it, or add what `lore install --print-config json` prints by hand.",
            ) from None
    return found


def _file_editors(
    host: str, project: Path, home: Path, launch: Launch | None, for_user: bool
) -> Iterator[tuple[Path, Callable[[str], str]]]:
    root = {"LORE_CONFIG_ROOT": str(launch.config_root)} if launch else {}
    if host == "claude":  # Claude Code starts the server in the project, where .lore.yaml is found
        root = {} if launch and project.is_relative_to(launch.config_root) else root
        server = launch.server("${NAME:-}", root) if launch else None
        yield project / ".mcp.json", partial(_edit_json, server=server)
        hooks = launch.hook_groups() if launch else {}
        yield project / ".claude/settings.local.json", partial(_edit_json, hooks=hooks)
        # Classic Lore put its hooks in this undocumented file, so they are removed from it.
        project_slug = project.as_posix().replace("/", "-").replace(":", "-")
        yield home / ".claude/projects" / project_slug / "settings.json", _edit_json
    elif host == "codex":
        yield project / ".codex/config.toml", partial(codex_config, launch=launch)
        hooks = launch.hook_groups("--agent", "Codex") if launch else {}
        yield project / ".codex/hooks.json", partial(_edit_json, hooks=hooks)
    else:
        if launch and not for_user and launch.config_root == project:
            root = {"LORE_CONFIG_ROOT": "${workspaceFolder}"}
        server = (
            launch.server("${env:NAME}", root | {"LORE_AGENT_NAME": "Cursor"}) if launch else None
        )
        yield (
            (home if for_user else project) / ".cursor/mcp.json",
            partial(_edit_json, server=server),
        )


def _edit_json(
    before: str, server: dict[str, Any] | None = None, hooks: Mapping[str, Any] | None = None
) -> str:
    text = before if before.strip() else "{}\n"
    existing = jsonc.loads(text).get("mcpServers", {}).get("lore")
    if server:
        kept = {key: value for key, value in (existing or {}).items() if key not in ("url", "type")}
        env = user_variables(kept.get("env", {})) | server["env"]
        text = jsonc.put(text, _SERVER, kept | server | {"env": env})
    elif existing is not None:
        text = _drop_if_empty(jsonc.drop(text, _SERVER), _SERVER[:1])
    for event in dict.fromkeys([*jsonc.loads(text).get("hooks", {}), *(hooks or ())]):
        text = _set_hook(text, event, (hooks or {}).get(event))
    return "" if "".join(text.split()) == "{}" and text != before else text


def _set_hook(text: str, event: str, wanted: dict[str, Any] | None) -> str:
    """Replaces Lore's hooks for `event` with `wanted`, or removes them if that is None."""
    groups = jsonc.loads(text).get("hooks", {}).get(event, [])
    lore_hooks = [
        (group_index, hook_index)
        for group_index, group in enumerate(groups)
        for hook_index, handler in enumerate(group.get("hooks", []))
        if is_lore_hook(handler)
    ]
    if [groups[group_index] for group_index, _ in lore_hooks] == ([wanted] if wanted else []):
        return text
    for group_index, hook_index in reversed(lore_hooks):
        text = jsonc.drop(text, ("hooks", event, group_index, "hooks", hook_index))
        if not jsonc.loads(text)["hooks"][event][group_index]["hooks"]:
            text = jsonc.drop(text, ("hooks", event, group_index))
    if wanted:
        return jsonc.put(text, ("hooks", event, len(groups)), wanted)
    return _drop_if_empty(_drop_if_empty(text, ("hooks", event)), ("hooks",))


def _drop_if_empty(text: str, path: tuple[str, ...]) -> str:
    value = jsonc.loads(text)
    for key in path:
        value = value[key]
    return text if value else jsonc.drop(text, path)
