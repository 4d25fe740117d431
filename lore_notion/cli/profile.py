"""`lore profile`: the commands that need no vault. `preview` and `migrate` are operations."""

from pathlib import Path
from typing import Any

import click

from lore_notion.cli.operations import build
from lore_notion.cli.output import json_option, say, say_json, say_table, warn
from lore_notion.cli.profile_install import install_command
from lore_notion.hosts.profile_install import staged
from lore_notion.model.text import one_line
from lore_notion.ops.profile_migrate import migration_files
from lore_notion.settings.edit import update_config
from lore_notion.settings.load import load_settings
from lore_notion.settings.profile_contents import contents_of
from lore_notion.settings.profile_digest import digest_of
from lore_notion.settings.profile_model import DEFAULT, LISTS, Profile
from lore_notion.settings.profiles import all_profiles, require_profile

profile_command = build("profile", "A team's own tags, predicates and entity kinds.")
assert isinstance(profile_command, click.Group)
profile_command.add_command(install_command)


def _document(profile: Profile) -> dict[str, Any]:
    lists = {key: [*profile.options[place]] for key, place in LISTS.items()}
    return {
        "name": profile.name,
        "description": profile.description,
        "path": profile.path and str(profile.path),
    } | lists


def _warn_of(unused: list[str]) -> list[str]:
    for sentence in unused:
        warn(sentence)
    return unused


@profile_command.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List the built-in profiles, this project's and your own.

    \b
    Example:
      lore profile list
    """
    settings = load_settings(required=False)
    (found, errors), active = all_profiles(settings), settings.profile or DEFAULT.name
    for error in errors:
        warn(str(error))
    if as_json:
        say_json({"active": active, "profiles": [*map(_document, found)]})
        return
    # Of several with that name, the first on disk is in force, or else the built-in one.
    same_name = sorted((p for p in found if p.name == active), key=lambda p: p.path is None)
    rows = (
        ("*" if p in same_name[:1] else "", p.name, p.path or "built in", p.description)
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
    profile = require_profile(load_settings(required=False), name)
    contents = contents_of(profile)
    shown: dict[str, Any] = {
        **_document(profile),
        "columns": [column.label for column in contents.columns],
        "migrations": contents.migration_names,
        "manifestDigest": digest_of(contents) if profile.path else None,
        "warnings": _warn_of(contents.unused),
    }
    if as_json:
        say_json(shown)
        return
    say(one_line(f"{profile.name}  {profile.description}"))
    for key in (key for key in (*LISTS, "columns", "migrations") if shown[key]):
        say(f"{key}: {', '.join(shown[key])}")
    if profile.path:
        say(f"manifestDigest: {shown['manifestDigest']}")


@profile_command.command("validate")
@click.argument("path", type=click.Path(path_type=Path))
@json_option
def validate_command(path: Path, as_json: bool) -> None:
    """Check a profile's file or folder.

    \b
    Example:
      lore profile validate .lore/profiles/legal.yaml
    """
    with staged(path) as found:
        migration_files(found.profile, found.contents)
    name, warnings = found.profile.name, _warn_of(found.contents.unused)
    if as_json:
        say_json({"name": name, "manifestDigest": found.digest, "warnings": warnings})
    else:
        say(f"{name} is valid.")


@profile_command.command("set")
@click.argument("name")
@json_option
def set_command(name: str, as_json: bool) -> None:
    """Record a profile in .lore.yaml. No row changes.

    \b
    Example:
      lore profile set legal@1.0.0
    """
    settings = load_settings()
    chosen = require_profile(settings, name)
    contents = contents_of(chosen)
    assert settings.config_file
    changed = update_config(settings.config_file, {"profile": chosen.name})
    warnings = _warn_of(contents.unused)
    if as_json:
        say_json({"active": chosen.name, "changed": changed, "warnings": warnings})
    elif contents.columns or contents.migrations:
        say(f"The profile is {chosen.name}. `lore profile migrate {chosen.name}` does the rest.")
    else:
        say(f"The profile is {chosen.name}. `lore migrate` adds its options to Notion's columns.")
