"""Finds a profile: the tags, predicates and entity kinds that a team writes with."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from lore_notion.model.errors import SettingsError, unknown
from lore_notion.settings.paths import user_settings_file
from lore_notion.settings.profile_model import (
    BUILT_IN,
    DEFAULT,
    LISTS,
    MANIFEST,
    Profile,
    Vocabulary,
)

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings

__all__ = ["LISTS", "Vocabulary"]

LOCAL, INSTALLED = "local", "installed"  # each holds folders called <name>/<version>


def project_profiles(settings: "Settings") -> Path:
    """Before there is a .lore.yaml, it is where `lore init` would put one."""
    return (settings.config_root or settings.cwd) / ".lore" / "profiles"


def profile_of(settings: "Settings", name: str | None = None) -> Profile | None:
    """The one in force, or that `name@version`, or the newest of that `name`."""
    wanted = name or settings.profile or DEFAULT.name
    family, _, version = wanted.partition("@")
    found, broken = [], None
    for path, place in _places(settings):
        if place and place != wanted and not place.startswith(f"{wanted}@"):
            continue
        if not place and family == DEFAULT.family:
            continue  # so that a write under the default profile parses no file
        try:
            found.append(_read(path, place))
        except SettingsError as error:
            broken = error if place or path.stem.startswith(family) else broken
            continue
        if found[-1].name == wanted:
            return found[-1]
    found = [each for each in found if each.family == wanted]
    if broken and not found:
        raise broken
    found += [each for each in BUILT_IN if wanted in (each.name, each.family)]
    if version and family == DEFAULT.family:
        return DEFAULT
    return max(found, key=_age, default=None)


def require_profile(settings: "Settings", name: str | None = None) -> Profile:
    if found := profile_of(settings, name):
        return found
    raise unknown(
        "profile",
        name or settings.profile or "",
        [each.name for each in all_profiles(settings)[0]],
        otherwise="Put its file in .lore/profiles, or run `lore profile install`.",
    )


def all_profiles(settings: "Settings") -> tuple[list[Profile], list[SettingsError]]:
    """Those that can be read, and what is wrong with the rest."""
    found, errors = [*BUILT_IN], []
    for path, place in _places(settings):
        try:
            found.append(_read(path, place))
        except SettingsError as error:
            errors.append(error)
    return found, errors


def _places(settings: "Settings") -> Iterator[tuple[Path, str]]:
    """Each file or folder in order of precedence, with its profile's name if the path tells it."""
    users = user_settings_file(settings.environ).with_name("profiles")
    for root in filter(Path.is_dir, (project_profiles(settings), users)):
        yield from _versioned(root / LOCAL)
        yield from ((path, "") for path in sorted(root.glob("*.y*ml")))
        yield from ((path.parent, "") for path in sorted(root.glob(f"[!.]*/{MANIFEST}")))
        yield from _versioned(root / INSTALLED)


def _versioned(root: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(root.glob(f"[!.]*/*/{MANIFEST}")):
        yield path.parent, f"{path.parent.parent.name}@{path.parent.name}"


def _read(path: Path, place: str) -> Profile:
    from lore_notion.settings.profile_reading import read_profile

    profile = read_profile(path)
    if place not in ("", profile.name):
        raise SettingsError(
            f"{path} holds {profile.name}, and not {place}.",
            hint=f"Move it to {path.parent.parent / profile.family / profile.version}.",
        )
    return profile


def _age(profile: Profile) -> tuple[list[int], bool, list[int]]:
    """1.10.0 comes after 1.9.0, and after 1.10.0-rc.1."""
    release, _, early = profile.version.partition("+")[0].partition("-")
    numbers = [[*map(int, re.findall(r"\d+", part))] for part in (release, early)]
    return numbers[0], not early, numbers[1]
