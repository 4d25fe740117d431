"""Profiles: the tags, predicates and entity kinds that a team writes with."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lore_notion.model.errors import SettingsError, nearest
from lore_notion.model.registry import RECORDS
from lore_notion.settings.paths import user_settings_file

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings

Vocabulary = Mapping[tuple[str, str], Sequence[str]]  # by record and field

LISTS = {
    "tags": ("memory", "Tags"),
    "predicates": ("fact", "Predicate"),
    "entityKinds": ("entity", "Kind"),
}
# Classic has these built in. Their lists are not published, but a vault made with one holds them.
CLASSICS = ("support@1.0.0", "conversational@1.0.0")

_KEYS = ("name", "version", "description", "extends", *LISTS)
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_MOST_OPTIONS = 100
_FORM = "It needs a name and a version, and may have description, extends: default, and the lists."


@dataclass(frozen=True, slots=True)
class Profile:
    name: str  # with its version
    description: str
    options: Vocabulary
    path: Path | None = None


DEFAULT = Profile(
    "default@1.0.0",
    "For software teams.",
    {place: RECORDS[place[0]].fields[place[1]].options for place in LISTS.values()},
)


def profile_files(settings: "Settings") -> list[Path]:
    """The project's profile files, then the user's."""
    own = [settings.config_root / ".lore" / "profiles"] if settings.config_root else []
    folders = [*own, user_settings_file(settings.environ).with_name("profiles")]
    return [path for folder in folders for path in sorted(folder.glob("*.y*ml"))]


def profile_of(settings: "Settings", name: str | None = None) -> Profile | None:
    """The one in force, or one by `name` or `name@version`. None if there is no such file."""
    wanted = name or settings.profile or DEFAULT.name
    if wanted.partition("@")[0] == "default":
        return DEFAULT
    broken = None
    for path in profile_files(settings):
        try:
            found = read_profile(path)
        except SettingsError as error:
            broken = error if path.stem.startswith(wanted.partition("@")[0]) else broken
            continue
        if wanted in (found.name, found.name.partition("@")[0]):
            return found
    if broken:
        raise broken
    return None


def read_profile(path: Path) -> Profile:
    from lore_notion.settings.document import parse, read_source

    document = parse(read_source(path), path)
    data = document.data
    for key in data.keys() - set(_KEYS):
        likely = "".join(f"Did you mean {other}? " for other in nearest(key, _KEYS, 1))
        raise SettingsError(
            f"{document.place((key,))}: {key} is no key of a profile.", hint=likely + _FORM
        )
    for key in ("name", "version"):
        if not _NAME.fullmatch(str(data.get(key) or "")):
            raise SettingsError(
                f"{document.place((key,))}: {key} is missing, or is not one lower-case word.",
                hint=_FORM,
            )
    if str(data.get("extends") or "default").partition("@")[0] != "default":
        raise SettingsError(
            f"{document.place(('extends',))}: only default can be extended.", hint=_FORM
        )
    options = {}
    for key, place in LISTS.items():
        given = data.get(key)
        inherited = DEFAULT.options[place] if given is None or data.get("extends") else ()
        options[place] = _checked(given or [], inherited, f"{document.place((key,))}: {key}")
    return Profile(
        f"{data['name']}@{data['version']}", str(data.get("description") or ""), options, path
    )


def _checked(given: object, inherited: Sequence[str], subject: str) -> list[str]:
    if not isinstance(given, list) or not all(isinstance(word, str) for word in given):
        raise SettingsError(f"{subject} is not a list of words.", hint="Write it like [one, two].")
    for word in given:
        if "," in word or not word.isprintable() or not 0 < len(word.strip()) <= _MOST_OPTIONS:
            raise SettingsError(
                f"{subject} has {word[:40]!r}, which Notion would refuse.",
                hint="An option has 1 to 100 characters, and no comma.",
            )
    words = list({word.strip().lower(): word.strip() for word in (*inherited, *given)}.values())
    if len(words) > _MOST_OPTIONS:
        raise SettingsError(f"{subject} has over {_MOST_OPTIONS} words.", hint="Keep it to that.")
    return words
