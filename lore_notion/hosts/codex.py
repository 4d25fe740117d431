"""Lore's entry in Codex's config.toml.

When tomlkit removes a table, it also removes the comments above the next one. So the whole table is
added or removed as text, and tomlkit edits an entry that exists or is not a table of its own. Each
result is parsed again, to check that no other setting has changed.
"""

import re
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from lore_notion.hosts.launch import FORWARDED, Launch, user_variables

# Codex gives a server only the variables that it names, and a keyring or a proxy needs some.
PASSED_VARIABLES = (
    *FORWARDED,
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
)
_LORE_TABLE = re.compile(
    r"""^[ \t]*\[mcp_servers\.["']?lore["']?[.\]].*\n?"""
    r"(?:(?:[ \t]*(?:#.*)?\n)*(?![ \t]*[\[#]).+\n?)*",
    re.MULTILINE,
)


def codex_config(before: str, launch: Launch | None) -> str:
    """The file's text with Lore's entry set, or removed if `launch` is None."""
    try:
        return _edited(before, launch)
    except TOMLKitError as error:
        raise ValueError(str(error)) from None


def _edited(before: str, launch: Launch | None) -> str:
    others, existing = _split_settings(before)
    wanted = _entry(launch, existing or {}) if launch else None
    if wanted == existing:
        return before
    with suppress(TOMLKitError):
        if not (wanted and existing):
            text = _edit_as_text(before, wanted)
            if _split_settings(text) == (others, wanted):
                return text
    text = _edit_with_tomlkit(before, wanted)
    if _split_settings(text) != (others, wanted):
        raise TOMLKitError("Lore's entry cannot be changed without changing others")
    return text


def _split_settings(text: str) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """All other settings, and Lore's entry."""
    settings = tomlkit.parse(text).unwrap()
    return settings, settings.setdefault("mcp_servers", {}).pop("lore", None)


def _entry(launch: Launch, existing: dict[str, Any]) -> dict[str, Any]:
    program, *arguments = launch.server_command
    return existing | {
        "command": program,
        "args": arguments,
        "env": user_variables(existing.get("env", {})) | launch.server_env("Codex"),
        "env_vars": [*dict.fromkeys([*existing.get("env_vars", ()), *PASSED_VARIABLES])],
        "startup_timeout_sec": existing.get("startup_timeout_sec", 30),
    }


def _edit_as_text(before: str, wanted: dict[str, Any] | None) -> str:
    rest = _LORE_TABLE.sub("", before).strip("\n")
    entry = tomlkit.table()
    _update(entry, wanted or {})
    table = f"[mcp_servers.lore]\n{entry.as_string().rstrip()}" if wanted else ""
    return "\n".join(f"{part}\n" for part in (rest, table) if part)


def _edit_with_tomlkit(before: str, wanted: dict[str, Any] | None) -> str:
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
