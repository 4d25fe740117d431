"""Reuses loaded settings until a settings file or a variable changes.

A hook keeps them in a JSON file, because importing pydantic alone would double its running time.
The daemon keeps them in memory.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from lore_notion.files.atomic import write_private
from lore_notion.model.version import VERSION
from lore_notion.settings import paths
from lore_notion.settings.discovery import find_config

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings

_VARIABLE_PREFIXES = ("LORE_", "NOTION_", "CLAUDECODE", "XDG_")
_SECTION_MARK = "is a section"  # tells a section from a mapping whose keys are the user's


class LazySection:
    """A proxy for a settings model. Fields come from the cache; anything else loads the model."""

    def __init__(self, fields: dict[str, Any], load: Callable[..., Any]) -> None:
        self._load = load
        for name, value in fields.items():
            setattr(self, name, _from_json(value, lambda name=name: getattr(load(), name)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._load(), name)


def settings_for(config_file: Path, cwd: Path, env: Mapping[str, str]) -> "Settings":
    """`load_settings` for a hook. When the cache is current, the result is a lazy proxy."""
    fingerprint = _fingerprint(config_file, env)
    file = paths.vault_folder("hook-settings", env) / f"{_digest(config_file)}.json"

    def load() -> "Settings":
        return _load(cwd, tuple(sorted(env.items())), fingerprint)

    with suppress(OSError, ValueError, KeyError, TypeError):  # a damaged cache is written again
        cached = json.loads(file.read_bytes())
        if cached["stamp"] == fingerprint:
            fields = cached | {
                "vault_folder": Path(cached["vault_folder"]),
                "cwd": cwd.resolve(),
                "config_file": config_file,
                "config_root": config_file.parent,
            }
            proxy = LazySection(fields, load)
            vars(proxy)["environ"] = env  # never written to the cache, as it may hold a token
            return cast("Settings", proxy)
    settings = load()
    cached = _to_json(settings) | {"stamp": fingerprint, "vault_folder": settings.vault_folder}
    with suppress(OSError):
        write_private(file, json.dumps(cached, default=_to_json))
    return settings


def current_settings(cwd: Path, env: Mapping[str, str]) -> "Settings":
    """`load_settings` for a process that stays up, which parses the files only when they change."""
    return _load(cwd, tuple(sorted(env.items())), _fingerprint(find_config(cwd, env), env))


@lru_cache(maxsize=32)
def _load(cwd: Path, env: tuple[tuple[str, str], ...], fingerprint: str) -> "Settings":
    from lore_notion.settings.load import load_settings

    return load_settings(cwd, dict(env))


def _fingerprint(config_file: Path | None, env: Mapping[str, str]) -> str:
    """A digest of everything that the settings depend on."""
    files = (config_file, paths.user_settings_file(env), Path(__file__).with_name("schema.py"))
    variables = sorted((n, v) for n, v in env.items() if n.startswith(_VARIABLE_PREFIXES))
    is_claude = any(name.startswith("CLAUDE_CODE_") for name in env)
    return _digest(
        VERSION, variables, is_claude, *((p, p and p.exists() and p.read_bytes()) for p in files)
    )


def _to_json(value: Any) -> Any:
    if hasattr(value, "get_secret_value"):
        return None  # no hook needs a secret, so none is written
    return str(value) if isinstance(value, Path) else {_SECTION_MARK: True, **dict(value)}


def _from_json(value: Any, load: Callable[..., Any]) -> Any:
    """`load` gives the same value from the real settings."""
    if isinstance(value, list):
        return tuple(_from_json(item, lambda n=n: load()[n]) for n, item in enumerate(value))
    if not isinstance(value, dict):
        return value
    if value.get(_SECTION_MARK) is True:
        return LazySection(value, load)
    return {key: _from_json(item, lambda key=key: load()[key]) for key, item in value.items()}


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
