"""Sorts a file's keys into those that the schema knows, and the rest."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args, get_origin

from lore_notion.settings.document import Document, KeyPath, dotted
from lore_notion.settings.schema import ROLES, SettingsFile
from lore_notion.settings.section import Section

_DATABASES = ("vault", "databases")


def known_keys(kind: Any = SettingsFile, prefix: str = "") -> Iterator[str]:
    """Every key, dotted. `[]` stands for a list's entry and `*` for a name of one's own."""
    if get_origin(kind) is tuple:
        yield from known_keys(get_args(kind)[0], f"{prefix}[]")
    elif get_origin(kind) is dict:
        yield from known_keys(get_args(kind)[1], f"{prefix}.*")
    for name, inner in _fields(kind).items():
        key = f"{prefix}.{name}".removeprefix(".")
        yield key
        yield from known_keys(inner, key)


def keep_known(document: Document) -> tuple[dict[str, Any], list[str]]:
    """The data without its unknown and empty keys, and a warning for each unknown one."""
    warnings: list[str] = []

    def prune(value: Any, kind: Any, key: KeyPath) -> Any:
        if isinstance(value, list) and get_origin(kind) is tuple:
            return [prune(item, get_args(kind)[0], (*key, n)) for n, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if get_origin(kind) is dict:
            inner = get_args(kind)[1]
            if type(None) in get_args(inner):
                return value  # under `columns`, null is a choice and not an omission
            fields = dict.fromkeys(ROLES if key == _DATABASES else value, inner)
        elif not (fields := _fields(kind)):
            return value
        for name in (name for name in value if name not in fields):
            meant = _likely_key(name, key, fields)
            # The top of a file is also where people keep YAML anchors, and other tools' sections.
            if meant or key:
                warnings.append(
                    f"{document.place((*key, name))}: {dotted((*key, name))} is not a setting and "
                    f"is ignored. {f'Did you mean {meant}?' if meant else _known(fields)}"
                )
        return {
            name: prune(item, fields[name], (*key, name))
            for name, item in value.items()
            if name in fields and item is not None
        }

    return prune(document.data, SettingsFile, ()), warnings


def _known(fields: Iterable[str]) -> str:
    return f"That section has {', '.join(fields)}."


def _fields(kind: Any) -> dict[str, Any]:
    if get_origin(kind) or not (isinstance(kind, type) and issubclass(kind, Section)):
        return {}
    return {f.alias or name: f.annotation for name, f in kind.model_fields.items() if not f.exclude}


def _likely_key(name: str, section: KeyPath, siblings: Iterable[str]) -> str | None:
    typed = _letters(name)
    nearby = {_letters(sibling): dotted((*section, sibling)) for sibling in siblings}
    if typed in nearby:
        return nearby[typed]
    close = difflib.get_close_matches(typed, nearby, n=1, cutoff=0.75)
    if section == _DATABASES:
        return nearby[close[0]] if close else f"one of {', '.join(ROLES)}"
    if close and difflib.SequenceMatcher(None, typed, close[0]).ratio() > 0.85:
        return nearby[close[0]]
    # The right name at the wrong depth, or several levels written as one dotted name.
    elsewhere = [key for key in known_keys() if typed in _endings(key)]
    if elsewhere:
        within = f"{dotted(section)}."
        best = min(elsewhere, key=lambda k: (not k.startswith(within), "[" in k or "*" in k))
        # Words such as `name` and `path` are keys of list entries, and say nothing on their own.
        if best.startswith(within) or not ("[" in best or "*" in best):
            return f"{best}, with each part indented under the one before" if "." in best else best
    return nearby[close[0]] if close else None


def _endings(key: str) -> list[str]:
    parts = key.split(".")
    return [_letters("".join(parts[start:])) for start in range(len(parts))]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
