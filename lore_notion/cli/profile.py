"""`lore profile`."""

from pathlib import Path
from typing import Any

import click

from lore_notion.cli.output import json_option, say, say_json, say_table, warn
from lore_notion.model.errors import SettingsError, unknown
from lore_notion.model.text import one_line
from lore_notion.settings.edit import update_config
from lore_notion.settings.load import Settings, load_settings
from lore_notion.settings.profiles import (
    CLASSICS,
    DEFAULT,
    LISTS,
    Profile,
    profile_files,
    profile_of,
    read_profile,
)


@click.group("profile")
def profile_command() -> None:
    """A team's own tags, predicates and entity kinds, as a file in .lore/profiles."""


def _all(settings: Settings) -> list[Profile]:
    found = [
        DEFAULT,
        *(Profile(name, "Classic's. The vault's own options apply.", {}) for name in CLASSICS),
    ]
    for path in profile_files(settings):
        try:
            found.append(read_profile(path))
        except SettingsError as error:
            warn(str(error))
    return found


def _named(settings: Settings, name: str | None) -> Profile:
    wanted = name or settings.profile or DEFAULT.name
    if found := profile_of(settings, wanted):
        return found
    known = _all(settings)
    for profile in known:
        if wanted in (profile.name, profile.name.partition("@")[0]):
            return profile
    raise unknown(
        "profile", wanted, [p.name for p in known], otherwise="Put its file in .lore/profiles."
    )


def _document(profile: Profile) -> dict[str, Any]:
    lists = {key: [*profile.options.get(place, ())] for key, place in LISTS.items()}
    return {
        "name": profile.name,
        "description": profile.description,
        "path": profile.path and str(profile.path),
    } | lists


@profile_command.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List the built-in profiles, this project's and your own.

    \b
    Example:
      lore profile list
    """
    settings = load_settings(required=False)
    found, active = _all(settings), settings.profile or DEFAULT.name
    if as_json:
        say_json({"active": active, "profiles": [*map(_document, found)]})
    else:
        rows = (
            ("*" if p.name == active else "", p.name, p.path or "built in", p.description)
            for p in found
        )
        say_table(("", "Profile", "From", "Description"), rows)


@profile_command.command("show")
@click.argument("name", required=False)
@json_option
def show_command(name: str | None, as_json: bool) -> None:
    """Show a profile's lists, by default those in force.

    \b
    Example:
      lore profile show default
    """
    shown = _document(_named(load_settings(required=False), name))
    if as_json:
        say_json(shown)
        return
    say(one_line(f"{shown['name']}  {shown['description']}"))
    for key in (key for key in LISTS if shown[key]):
        say(f"{key}: {', '.join(shown[key])}")


@profile_command.command("validate")
@click.argument("path", type=click.Path(path_type=Path))
def validate_command(path: Path) -> None:
    """Check a profile's file.

    \b
    Example:
      lore profile validate .lore/profiles/legal.yaml
    """
    say(f"{read_profile(path).name} is valid.")


@profile_command.command("set")
@click.argument("name")
def set_command(name: str) -> None:
    """Record a profile in .lore.yaml. No row changes.

    \b
    Example:
      lore profile set legal@1.0.0
    """
    settings = load_settings()
    chosen = _named(settings, name)
    assert settings.config_file
    update_config(settings.config_file, {"profile": chosen.name})
    say(f"The profile is {chosen.name}. `lore migrate` adds its options to Notion's columns.")
