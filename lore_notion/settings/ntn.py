"""Reads the login of Notion's `ntn` program. The form of its files is undocumented."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lore_notion.files.text_file import read_text
from lore_notion.model.errors import AuthError, InvalidInput
from lore_notion.model.ids import as_id, looks_like_token
from lore_notion.settings import keychain
from lore_notion.settings.variables import home_folder, path_variable, variable

_SERVICE = "notion-cli"
_LIMIT_BYTES = 64 * 1024


class Login:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._folder = _folder(env)
        self._uses_keyring = variable(env, "NOTION_KEYRING") != "0"
        config = self._read("config.json")
        self._in_file: dict[str, str] = {}
        self.workspaces: list[str] = []
        # The tokens of another of Notion's environments are of no use at its public address.
        if not isinstance(config, dict) or config.get("env", "prod") == "prod":
            self._in_file = _tokens_in(self._read("auth.json"))
            listed = [*self._in_file, *_ids_in(self._read("workspaces.json")), *_ids_in(config)]
            self.workspaces = [*{_normalised(each): each for each in listed}.values()]
        self._defaults = {_normalised(each) for each in _ids_in(config)}

    def token(self, wanted: str | None) -> tuple[str, str] | None:
        """The secret and where it is: for `wanted`, or else ntn's default or only workspace."""
        choices = {_normalised(wanted)} if wanted else self._defaults
        found = [each for each in self.workspaces if not choices or _normalised(each) in choices]
        if len(found) != 1:
            return None  # a guess could write a team's memories to another workspace
        with suppress(AuthError):  # where there is no keyring, the file may have it
            if self._uses_keyring and (secret := keychain.load(found[0], _SERVICE)):
                return secret, "ntn's login in the system keyring"
        secret = {_normalised(key): text for key, text in self._in_file.items()}.get(
            _normalised(found[0])
        )
        return (secret, str(self._folder / "auth.json")) if secret else None

    def _read(self, name: str) -> Any:
        try:
            return json.loads(read_text(self._folder / name, limit_bytes=_LIMIT_BYTES))
        except (InvalidInput, ValueError, RecursionError):
            return None


def _folder(env: Mapping[str, str]) -> Path:
    home, config = home_folder(env), path_variable(env, "XDG_CONFIG_HOME")
    usual = [(config or home / ".config") / "notion", home / ".config/notion", home / ".notion"]
    return path_variable(env, "NOTION_HOME") or next(filter(Path.is_dir, usual), usual[0])


def _normalised(workspace: str) -> str:
    return as_id(workspace) or workspace


def _tokens_in(entries: Any) -> dict[str, str]:
    """By workspace. Some versions keep notes beside the tokens."""
    pairs = entries.items() if isinstance(entries, dict) else ()
    texts = {key: value for key, value in pairs if isinstance(value, str) and value}
    return {k: v for k, v in texts.items() if as_id(k) or looks_like_token(v)} or texts


def _ids_in(data: Any) -> list[str]:
    """Workspace ids, as keys or values, from the part for Notion's public environment."""
    if isinstance(data, dict) and data.keys() & {"prod", "dev", "stg"}:
        return _ids_in(data.get("prod"))
    if isinstance(data, dict):
        named = [key for key in data if as_id(key)] or _ids_in(data.get("id"))
        return named or _ids_in([*data.values()])
    if isinstance(data, list):
        return [found for each in data for found in _ids_in(each)]
    return [data] if isinstance(data, str) and as_id(data) else []
