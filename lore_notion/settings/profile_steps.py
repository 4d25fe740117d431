"""Classic's migrations between two versions of a profile: `migrations/<from>__<to>.yaml`."""

from dataclasses import dataclass
from pathlib import Path

from lore_notion.model.errors import SettingsError
from lore_notion.settings.document import Document, KeyPath
from lore_notion.settings.profile_columns import DATABASES, ProfileColumn, column_at, options_at
from lore_notion.settings.profile_reading import list_at, read_document, text_at, value_at

_OPTION_KINDS = {"add_select_options": "select", "add_multi_select_options": "multi_select"}
_BACKFILL = "backfill_empty_property"


@dataclass(frozen=True, slots=True)
class Step:
    id: str
    kind: str
    place: str


@dataclass(frozen=True, slots=True)
class AddColumn(Step):
    column: ProfileColumn


@dataclass(frozen=True, slots=True)
class AddOptions(Step):
    column: ProfileColumn


@dataclass(frozen=True, slots=True)
class SetProfile(Step):
    pass


@dataclass(frozen=True, slots=True)
class Unsupported(Step):
    reason: str


def versions_in(path: Path) -> tuple[str, str] | None:
    """What it goes from and to, or None if it is not named as classic names a migration."""
    parts = path.stem.split("__")
    is_classics = path.suffix == ".yaml" and len(parts) == 2 and all(parts)
    return (parts[0], parts[1]) if is_classics else None


def read_steps(path: Path, family: str) -> list[Step]:
    document, versions = read_document(path), versions_in(path)
    assert versions
    for key, expected in zip(("profile", "from", "to"), (family, *versions), strict=True):
        _expect(document, (key,), expected)
    places = range(len(list_at(document, ("steps",))))
    return [_step(document, ("steps", place), f"{family}@{versions[1]}") for place in places]


def _step(document: Document, key: KeyPath, target: str) -> Step:
    kind = text_at(document, (*key, "kind"))
    common = (text_at(document, (*key, "id")), kind, document.place(key))
    if str(value_at(document, (*key, "destructive"))).lower() == "true":
        return Unsupported(*common, "it is marked destructive")
    if kind == "write_config_profile_pin":
        _expect(document, (*key, "selector"), target)
        return SetProfile(*common)
    if kind == _BACKFILL:
        return Unsupported(*common, "Lore does not write to a profile's columns")
    if kind != "add_property" and kind not in _OPTION_KINDS:
        return Unsupported(*common, "Lore has no such kind of step")
    _expect(document, (*key, "database"), *DATABASES)
    database, name = (text_at(document, (*key, part)) for part in ("database", "property"))
    if kind == "add_property":
        return AddColumn(*common, column_at(document, (*key, "config"), database, name))
    options = options_at(document, (*key, "options"))
    return AddOptions(*common, ProfileColumn(database, name, _OPTION_KINDS[kind], options))


def _expect(document: Document, key: KeyPath, *allowed: str) -> None:
    if (given := text_at(document, key)) not in allowed:
        raise SettingsError(
            f'{document.place(key)}: {key[-1]} cannot be "{given[:80]}".',
            hint=f"Set it to {' or '.join(allowed)}.",
        )
