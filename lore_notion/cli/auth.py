"""`lore auth`: shows which token is in use, and stores or removes one."""

import sys
from typing import TYPE_CHECKING

import click

from lore_notion.cli.output import json_option, note, say, say_json, warn
from lore_notion.files.text_file import decode_text
from lore_notion.model.errors import AuthError, LoreError
from lore_notion.settings import token as tokens
from lore_notion.settings.environment import DEFAULT_BASE_URL
from lore_notion.settings.load import Settings, load_settings
from lore_notion.settings.token import Token

if TYPE_CHECKING:
    from lore_notion.notion.pages import Identity

_GUIDE = """\
Lore needs a Notion token to reach your vault.

  1. Open https://www.notion.so/developers/tokens and choose New token.
  2. Name it, pick the vault's workspace and the Notion API capability, and create it.
  3. Copy the token and paste it below. It will not show as you paste.

If Notion offers no New token, ask a workspace owner to allow personal access tokens,
or for the token of an internal connection that has the vault's page shared with it.
"""
_LONGEST_INPUT = 4096

_yes_option = click.option("-y", "--yes", is_flag=True, help="Log out without asking.")


@click.group("auth", invoke_without_command=True)
@click.option("--status", is_flag=True, help="The same as `lore auth status`.")
@click.option("--whoami", is_flag=True, help="Print only whom the token acts as.")
@click.option("--logout", is_flag=True, help="The same as `lore auth logout`.")
@click.option("--login", is_flag=True, hidden=True)
@_yes_option
@json_option
@click.pass_context
def auth_command(
    ctx: click.Context,
    status: bool,
    whoami: bool,
    logout: bool,
    login: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Show, store or remove the Notion token. On its own, shows the status.

    \b
    Example:
      lore auth --whoami
    """
    if sum((status, whoami, logout, login, ctx.invoked_subcommand is not None)) > 1:
        raise click.UsageError("Give one action at a time.")
    if ctx.invoked_subcommand:
        ctx.default_map = {ctx.invoked_subcommand: {"yes": yes, "as_json": as_json}}
    elif login:
        raise AuthError("--login is Notion-internal.", hint="Use `lore auth login`.")
    elif logout:
        ctx.invoke(_logout, yes=yes)
    elif whoami and not as_json:
        settings = _settings()
        say(_describe(_identify(settings, tokens.require_token(settings))))
    else:
        ctx.invoke(_status, as_json=as_json)


@auth_command.command("login")
def _login() -> None:
    """Get a token step by step, check it with Notion, and keep it.

    The token may also be piped in: lore auth login < token.txt
    """
    settings = _settings()
    token = tokens.clean_token(_ask_for_token(), "your input")
    try:
        identity = _identify(settings, token)
    except AuthError as error:
        raise AuthError(
            f"{error.message} It was not stored.",
            hint="Copy all of it again, or create a new one, and repeat `lore auth login`.",
        ) from error
    place = tokens.store_token(settings, token)
    say(f"Logged in as {_describe(identity)}.")
    address = "" if settings.env.base_url == DEFAULT_BASE_URL else f" for {settings.env.base_url}"
    say(f"The token{address} is kept in {place}.")
    if name := tokens.overriding_variable(settings):
        warn(f"{name} is set and outranks this login. Unset it to use the stored token.")
    if not identity.personal:
        say("A connection sees only pages shared with it: add it under the page's Connections.")
    say(f"Next: {'lore sync' if settings.vault.page_id else 'lore init <page link>'}")


@auth_command.command("status")
@json_option
def _status(as_json: bool) -> None:
    """Say where the token comes from and whether Notion accepts it. Exits 1 if it does not.

    \b
    Example:
      lore auth status --json
    """
    settings = _settings()
    token = identity = problem = None
    try:
        token = tokens.require_token(settings)
        identity = None if settings.env.offline else _identify(settings, token)
    except LoreError as error:
        problem = error
    if as_json:
        say_json(_status_document(settings, token, identity, problem))
    elif token:
        say(f"Token: from {token.source}")
        say(f"API: {settings.env.base_url}")
        if identity:
            say(f"Acts as: {_describe(identity)}")
            say(f"Kind: {'personal access token' if identity.personal else 'connection'}")
        elif not problem:
            say("Not checked with Notion, because LORE_OFFLINE is set.")
    if problem:
        raise problem


@auth_command.command("logout")
@_yes_option
def _logout(yes: bool) -> None:
    """Remove the token that `lore auth login` stored.

    \b
    Example:
      lore auth logout --yes
    """
    settings = _settings()
    if not yes and sys.stdin.isatty() and tokens.has_stored_token(settings):
        click.confirm("Notion cannot show this token again. Remove it?", abort=True, err=True)
    if tokens.forget_token(settings):
        say("Removed the stored token. It stays valid in Notion until you revoke it there.")
    else:
        say("No token is stored by `lore auth login`.")
    if name := tokens.overriding_variable(settings):
        say(f"{name} is still set, and Lore will use it. Unset it to log out fully.")
    elif token := tokens.find_token(settings):
        say(f"Lore will use the token in {token.source}. Run `ntn logout` to remove that.")


def _settings() -> Settings:
    settings = load_settings(required=False)
    for warning in settings.warnings:
        warn(warning)
    return settings


def _ask_for_token() -> str:
    if sys.stdin.isatty():
        note(_GUIDE)
        return str(click.prompt("Token", hide_input=True, err=True))
    text = decode_text(sys.stdin.buffer.read(_LONGEST_INPUT), "Standard input")
    if not text.strip():
        note(_GUIDE)
        raise AuthError(
            "No token came on standard input.", hint="Run this in a terminal, or pipe the token in."
        )
    return text


def _identify(settings: Settings, token: Token) -> "Identity":
    # Imported here so that help and logout do not load the HTTP stack.
    from lore_notion.runtime.connect import whoami

    return whoami(settings, token)


def _describe(identity: "Identity") -> str:
    name = identity.name or identity.user_id
    return f"{name} in {identity.workspace}" if identity.workspace else name


def _status_document(
    settings: Settings, token: Token | None, identity: "Identity | None", problem: LoreError | None
) -> dict[str, object]:
    return {
        "authenticated": identity is not None,
        "source": token.source if token else None,
        "baseUrl": settings.env.base_url,
        "userId": identity.user_id if identity else None,
        "name": identity.name if identity else None,
        "workspace": identity.workspace if identity else None,
        "personal": identity.personal if identity else None,
        "error": str(problem) if problem else None,
    }
