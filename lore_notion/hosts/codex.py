"""Lore's entry in Codex's config.toml.

tomlkit takes the comments above the next table to belong to this one, and may put a new table above
keys that then fall into it. So whole tables are added and removed as text, where that reads right.
"""

import re
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from lore_notion.hosts.entries import Launch, own_variables

# Codex gives a server only the variables that it names, and a keyring or a proxy needs these.
_AMBIENT = (
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
)
_OUR_TABLE = re.compile(
    r"""^[ \t]*\[mcp_servers\.["']?lore["']?[.\]].*\n?"""
    r"(?:(?:[ \t]*(?:#.*)?\n)*(?![ \t]*[\[#]).+\n?)*",
    re.MULTILINE,
)


def codex_config(before: str, launch: Launch | None) -> str:
    """With no `launch`, without the entry."""
    others, held = _read(before)
    wanted = _entry(launch, held or {}) if launch else None
    if wanted == held:
        return before
    with suppress(TOMLKitError):
        if not (wanted and held) and _read(text := _as_text(before, wanted)) == (others, wanted):
            return text
    if _read(text := _in_place(before, wanted)) != (others, wanted):
        raise TOMLKitError("Lore's entry cannot be changed without changing others")
    return text


def _read(text: str) -> tuple[dict[str, Any], dict[str, Any] | None]:
    settings = tomlkit.parse(text).unwrap()
    return settings, settings.setdefault("mcp_servers", {}).pop("lore", None)


def _entry(launch: Launch, held: dict[str, Any]) -> dict[str, Any]:
    env = {"LORE_AGENT_NAME": "Codex", "LORE_CONFIG_ROOT": str(launch.config_root)}
    passed = [*dict.fromkeys([*held.get("env_vars", ()), *launch.forwarded, *_AMBIENT])]
    return held | launch.server("", own_variables(held.get("env", {})) | env) | {"env_vars": passed}


def _as_text(before: str, wanted: dict[str, Any] | None) -> str:
    rest = _OUR_TABLE.sub("", before).strip("\n")
    entry = tomlkit.table()
    _update(entry, wanted or {})
    table = f"[mcp_servers.lore]\n{entry.as_string().rstrip()}" if wanted else ""
    return "\n".join(f"{part}\n" for part in (rest, table) if part)


def _in_place(before: str, wanted: dict[str, Any] | None) -> str:
    document: Any = tomlkit.parse(before)
    servers = document["mcp_servers"]
    if wanted is None:
        del servers["lore"]
    else:
        _update(servers, servers.unwrap() | {"lore": wanted})
    return tomlkit.dumps(document)


def _update(table: Any, wanted: dict[str, Any]) -> None:
    for key in table.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict):
            _update(table.setdefault(key, tomlkit.inline_table()), value)
        elif table.get(key) != value:
            table[key] = value
