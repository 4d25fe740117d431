"""Finds the Notion token, and keeps the one that `lore auth login` was given.

A stored token is filed under the API address it was checked against, and is offered to no other.
No error raised here contains a token.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lore_notion.files.atomic import write_private
from lore_notion.files.text_file import read_text
from lore_notion.model.errors import AuthError, InvalidInput
from lore_notion.model.ids import looks_like_token
from lore_notion.settings import keychain, ntn
from lore_notion.settings.environment import DEFAULT_BASE_URL
from lore_notion.settings.load import Settings
from lore_notion.settings.paths import user_settings_file
from lore_notion.settings.variables import path_variable, variable

TOKEN_VARIABLE = "NOTION_API_TOKEN"
FILE_VARIABLE = "NOTION_API_TOKEN_FILE"

_KEYRING = "the system keyring"
_LIMIT_BYTES = 64 * 1024
_WRAPPING = " \t\r\n\u00a0\u200b\ufeff\"'`‘’“”"


@dataclass(frozen=True, slots=True)
class Token:
    secret: str = field(repr=False)
    source: str


def clean_token(text: str, source: str) -> Token:
    """A token from text as it was pasted."""
    secret = text.strip(_WRAPPING).removeprefix("Bearer ")
    if not secret:
        raise AuthError(f"The token from {source} is empty.", hint="Copy it from Notion again.")
    if not all("!" <= character <= "~" for character in secret):
        raise AuthError(
            f"The token from {source} has a space, a line break or another character "
            "that no token has.",
            hint="Copy it from Notion again, with nothing around it.",
        )
    return Token(secret, source)


def find_token(settings: Settings) -> Token | None:
    return _from_environment(settings) or _from_login(settings) or _from_ntn(settings)


def require_token(settings: Settings) -> Token:
    if token := find_token(settings):
        return token
    hint = f"Run `lore auth login`, or set {TOKEN_VARIABLE}."
    if variable(settings.environ, "LORE_NOTION_TOKEN"):
        hint += f" LORE_NOTION_TOKEN is no longer read: rename it to {TOKEN_VARIABLE}."
    if (login := _ntn_login(settings)) and login.workspaces:
        hint += (
            f" To use ntn's login, set NOTION_WORKSPACE_ID to one of {', '.join(login.workspaces)}"
            ", and unlock the keyring."
        )
    address = "" if settings.env.base_url == DEFAULT_BASE_URL else f" for {settings.env.base_url}"
    raise AuthError(f"No Notion auth configured{address}.", hint=hint)


def store_token(settings: Settings, token: Token) -> str:
    """Keeps the token for the current API address, and says where."""
    if token.source in (TOKEN_VARIABLE, FILE_VARIABLE):
        raise AuthError(
            f"A token from {token.source} is never stored.", hint="Run `lore auth login`."
        )
    path, logins = _logins_file(settings), _logins(settings, lenient=True)
    # The keyring serves the whole account, and each LORE_HOME has logins of its own.
    account = f"{settings.env.base_url} ({path.parent})"
    in_keyring = keychain.save(account, token.secret)
    logins[settings.env.base_url] = {"keyring": account} if in_keyring else {"token": token.secret}
    write_private(path, json.dumps(logins, indent=2) + "\n")
    return _KEYRING if in_keyring else str(path)


def overriding_variable(settings: Settings) -> str | None:
    """The variable, if one is set, that outranks a stored token."""
    return next((n for n in (TOKEN_VARIABLE, FILE_VARIABLE) if variable(settings.environ, n)), None)


def has_stored_token(settings: Settings) -> bool:
    return settings.env.base_url in _logins(settings)


def forget_token(settings: Settings) -> bool:
    """Removes what `store_token` kept for the current API address. False if there was nothing."""
    logins = _logins(settings)
    login = logins.pop(settings.env.base_url, None)
    if login is None:
        return False
    if "keyring" in login:
        keychain.remove(login["keyring"])
    if logins:
        write_private(_logins_file(settings), json.dumps(logins, indent=2) + "\n")
    else:
        _logins_file(settings).unlink()
    return True


def _from_environment(settings: Settings) -> Token | None:
    if (text := variable(settings.environ, TOKEN_VARIABLE)) and text.strip(_WRAPPING):
        return clean_token(text, TOKEN_VARIABLE)
    path = path_variable(settings.environ, FILE_VARIABLE)
    if path is None:
        return None
    try:
        return clean_token(read_text(path, limit_bytes=_LIMIT_BYTES), FILE_VARIABLE)
    except InvalidInput as error:
        if looks_like_token(path.name):
            raise AuthError(
                f"{FILE_VARIABLE} holds a token instead of a file's path.",
                hint=f"Put it in {TOKEN_VARIABLE}.",
            ) from None
        raise AuthError(f"{FILE_VARIABLE}: {error.message}", hint=error.hint) from None


def _from_login(settings: Settings) -> Token | None:
    login = _logins(settings).get(settings.env.base_url, {})
    if "keyring" in login:
        secret = keychain.load(login["keyring"])
        return clean_token(secret, _KEYRING) if secret else None
    return clean_token(login["token"], str(_logins_file(settings))) if "token" in login else None


def _logins_file(settings: Settings) -> Path:
    return user_settings_file(settings.environ).with_name("tokens.json")


def _logins(settings: Settings, *, lenient: bool = False) -> dict[str, dict[str, str]]:
    path = _logins_file(settings)
    logins = _json_object(path) if path.exists() else {}
    if logins is not None and all(
        isinstance(login, dict) and all(isinstance(value, str) for value in login.values())
        for login in logins.values()
    ):
        return logins
    if lenient:
        return {}
    raise AuthError(
        f"{path} is damaged or unreadable.", hint="Run `lore auth login` to replace it."
    )


def _from_ntn(settings: Settings) -> Token | None:
    login = _ntn_login(settings)
    found = login.token(settings.auth.workspace_id) if login else None
    return clean_token(*found) if found else None


def _ntn_login(settings: Settings) -> ntn.Login | None:
    return ntn.Login(settings.environ) if settings.env.base_url == DEFAULT_BASE_URL else None


def _json_object(path: Path) -> dict[str, Any] | None:
    try:
        value = json.loads(read_text(path, limit_bytes=_LIMIT_BYTES))
    except (InvalidInput, ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
