"""`lore profile install`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from lore_notion.cli.output import json_option, note, say, say_json, warn
from lore_notion.hosts.profile_install import Staged, install, is_installed, staged, target_of
from lore_notion.hosts.profile_source import entry_for, entry_lines, listed_digests, parse_source
from lore_notion.model.errors import InvalidInput, LoreError
from lore_notion.model.text import one_line
from lore_notion.ops.profile_migrate import migration_files
from lore_notion.settings.load import load_settings
from lore_notion.settings.profile_contents import PROMPTS
from lore_notion.settings.profile_digest import digest_of
from lore_notion.settings.profile_model import LISTS

_KEY = "profiles.allowedInstallSources"


@click.command("install")
@click.argument("typed", metavar="PATH|GIT-URL#COMMIT")
@click.option("-y", "--yes", is_flag=True, help=f"Do not ask. The source must be in {_KEY}.")
@click.option(
    "--classic",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Classic's package, to check a digest that it printed. By default, in node_modules.",
)
@json_option
def install_command(typed: str, yes: bool, classic: Path | None, as_json: bool) -> None:
    """Copy a profile into .lore/profiles/installed, from a path or from one commit in git.

    It shows what it would install, and asks. Nothing in a profile is ever run.

    \b
    Example:
      lore profile install ../legal-profile
    """
    settings, source = load_settings(required=False), parse_source(typed)
    root = settings.config_root or settings.cwd
    for warning in settings.warnings:
        warn(warning)
    listed = listed_digests(source, settings.profiles.allowed_install_sources, root)
    with staged(source) as new:
        migration_files(new.profile, new.contents)
        name, target = new.profile.name, target_of(settings, new.profile)
        was_there = is_installed(settings, new)
        shown: dict[str, Any] = {
            "name": name,
            "source": str(source),
            "path": str(target),
            "manifestDigest": new.digest,
            "entry": entry_for(source, new.digest, root),
            "allowed": not listed.isdisjoint(_digests(new, classic, root)),
            "files": [*new.files],
            "leftOut": new.left_out,
            "warnings": new.contents.unused,
        }
        for line in () if was_there else _summary(new, shown):
            (note if as_json else say)(line)
        for sentence in new.contents.unused:
            warn(sentence)
        refusal = None if was_there else _refusal(new, yes, shown["allowed"], listed)
        if not (was_there or refusal):
            install(settings, new)
    if as_json:
        say_json(shown | {"installed": not refusal, "changed": not (was_there or refusal)})
    elif was_there:
        say(f"{name} is already installed.")
    elif not refusal:
        say(f"Installed {name}. `lore profile preview {name}` shows what it would change.")
    if refusal:
        raise refusal


def _digests(new: Staged, classic: Path | None, root: Path) -> set[str]:
    """Lore's digest, and that of each copy of classic that is at hand."""
    if classic:
        return {new.digest, digest_of(new.contents, classic)}
    found = {new.digest}
    for package in root.glob("node_modules/@*/lore"):
        with suppress(LoreError):  # it is another package, or a classic from before profiles
            found.add(digest_of(new.contents, package))
    return found


def _summary(new: Staged, shown: dict[str, Any]) -> list[str]:
    parts = {
        "From": shown["source"],
        "To": shown["path"],
        **{key: ", ".join(new.profile.options[place]) for key, place in LISTS.items()},
        "Migrations": ", ".join(new.contents.migration_names),
        "Files": ", ".join(new.files),
        "Not copied": one_line(", ".join(new.left_out), 400),
        "Digest": new.digest,
    }
    lines = [f"{new.profile.name}  {new.profile.description}"]
    lines += [f"{label}: {text}" for label, text in parts.items() if text]
    advice = "This entry in .lore.yaml permits it with --yes:"
    return [*map(one_line, lines), advice, *entry_lines(shown["entry"])]


def _refusal(new: Staged, yes: bool, allowed: bool, listed: set[str]) -> InvalidInput | None:
    """Asks, if there is somebody to ask."""
    add_it = "Add the entry above to .lore.yaml, or run this at a terminal without --yes."
    if not yes and sys.stdin and sys.stdin.isatty():
        if listed and not allowed:
            warn(f"{_KEY} has another digest for this source.")
        click.confirm(f"Install {new.profile.name}?", abort=True, err=True)
        return None
    if not yes:
        hint = "Add --yes." if allowed else "Add the entry above to .lore.yaml, and then --yes."
        return InvalidInput("There is no terminal to ask at, so nothing was installed.", hint=hint)
    if allowed:
        return None
    if not listed:
        return InvalidInput(f"--yes works only for a source in {_KEY}.", hint=add_it)
    hint = "If you trust what it holds now, add the entry above."
    if len(new.contents.prompts) < len(PROMPTS):
        hint += " A digest from classic also covers classic's own prompts: give --classic FOLDER."
    return InvalidInput(f"{_KEY} has another digest for this source.", hint=hint)
