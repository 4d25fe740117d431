"""Settings as they were last loaded, for a hook: importing pydantic alone would double its time."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

from lore_notion.files.atomic import write_private
from lore_notion.model.version import VERSION
from lore_notion.settings import paths
from lore_notion.settings.discovery import find_config

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings

_READ_FROM = ("LORE_", "NOTION_", "CLAUDECODE", "XDG_")
_SECTION = "is a section"


def settings_for(config_file: Path, cwd: Path, env: Mapping[str, str]) -> "Settings":
    """It has the values of `load_settings`, but perhaps none of a model's methods."""
    stamp = _stamp(config_file, env)
    file = paths.vault_folder("hook-settings", env) / f"{_digest(config_file)}.json"
    with suppress(OSError, ValueError, AttributeError):
        held = json.loads(file.read_bytes(), object_hook=_revived)
        if held.stamp == stamp:
            held.vault_folder, held.environ, held.cwd = Path(held.vault_folder), env, cwd.resolve()
            held.config_file, held.config_root = config_file, config_file.parent
            return cast("Settings", held)
    from lore_notion.settings.load import load_settings

    settings = load_settings(cwd, env)
    plain = _plain(settings) | {"stamp": stamp, "vault_folder": settings.vault_folder}
    with suppress(OSError):
        write_private(file, json.dumps(plain, default=_plain))
    return settings


def current_settings(cwd: Path, env: Mapping[str, str]) -> "Settings":
    """`load_settings` for a process that stays up, which parses the files only when they change."""
    return _loaded(cwd, tuple(sorted(env.items())), _stamp(find_config(cwd, env), env))


@lru_cache(maxsize=32)
def _loaded(cwd: Path, env: tuple[tuple[str, str], ...], stamp: str) -> "Settings":
    from lore_notion.settings.load import load_settings

    return load_settings(cwd, dict(env))


def _stamp(config_file: Path | None, env: Mapping[str, str]) -> str:
    sources = (config_file, paths.user_settings_file(env), Path(__file__).with_name("schema.py"))
    variables = sorted((n, v) for n, v in env.items() if n.startswith(_READ_FROM))
    is_claude = any(name.startswith("CLAUDE_CODE_") for name in env)
    return _digest(
        VERSION, variables, is_claude, *((p, p and p.exists() and p.read_bytes()) for p in sources)
    )


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else {_SECTION: True, **dict(value)}


def _revived(values: dict[str, Any]) -> Any:
    return SimpleNamespace(**values) if values.pop(_SECTION, False) is True else values


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
