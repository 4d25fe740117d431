"""Reads a profile's name and words, from one YAML file or from a folder with a profile.yaml."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from lore_notion.model.errors import SettingsError, nearest
from lore_notion.model.text import one_line
from lore_notion.settings.document import Document, KeyPath, dotted, parse, read_source
from lore_notion.settings.profile_model import DEFAULT, LISTS, MANIFEST, Profile

MIGRATIONS = "migrations"
MOST_OPTIONS = 100

_FILE_KEYS = ("taxonomy", "schema", "prompts", "evals")
_KEYS = ("name", "version", "description", "extends", *LISTS, *_FILE_KEYS)
_IN_TAXONOMY = {key: key for key in LISTS} | {"predicates": "writableFactPredicates"}
# They become folders' names.
_FORMS = {"name": r"[a-z0-9][a-z0-9._-]{0,63}", "version": r"[a-z0-9][A-Za-z0-9.+_-]{0,63}"}
_FORM = "It needs a name and a version, and may have description, extends: default, and the lists."


def read_document(path: Path) -> Document:
    return parse(read_source(path), path)


def read_manifest(path: Path) -> tuple[Document, Path]:
    """With the profile's folder, or its file if it is that alone."""
    if path.is_dir():
        if not (path / MANIFEST).exists():
            raise SettingsError(
                f"{path} has no {MANIFEST}.", hint="A profile has one at the top of its folder."
            )
        return read_document(file_in(path, MANIFEST, str(path))), path
    document = read_document(path)
    named = [key for key in _FILE_KEYS if key in document.data]
    if path.name == MANIFEST and (named or path.with_name(MIGRATIONS).is_dir()):
        return read_manifest(path.parent)
    if named:
        raise SettingsError(
            f"{document.place((named[0],))}: only a profile in a folder can have {named[0]}.",
            hint=f"Give it a folder of its own, and call this file {MANIFEST}.",
        )
    return document, path


def read_profile(path: Path) -> Profile:
    manifest, path = read_manifest(path)
    data = manifest.data
    check_keys(manifest, (), _KEYS, _FORM)
    for key, form in _FORMS.items():
        if not re.fullmatch(form, str(data.get(key) or "")):
            raise SettingsError(
                f"{manifest.place((key,))}: {key} is missing, or is not one lower-case word.",
                hint=_FORM,
            )
    if str(data.get("extends") or "default").partition("@")[0] != "default":
        raise SettingsError(
            f"{manifest.place(('extends',))}: only default can be extended.", hint=_FORM
        )
    lists, keys = manifest, {key: key for key in LISTS}
    if data.get("taxonomy") is not None:
        lists, keys = _taxonomy(manifest, path), _IN_TAXONOMY
    options = {}
    for key, place in ((keys[key], place) for key, place in LISTS.items()):
        given = lists.data.get(key)
        inherited = DEFAULT.options[place] if given is None or data.get("extends") else ()
        options[place] = checked_words(given or [], inherited, f"{lists.place((key,))}: {key}")
    return Profile(
        f"{data['name']}@{data['version']}", str(data.get("description") or ""), options, path
    )


def _taxonomy(manifest: Document, folder: Path) -> Document:
    if twice := next((key for key in LISTS if key in manifest.data), None):
        raise SettingsError(
            f"{manifest.place((twice,))}: {twice} and taxonomy are both given.",
            hint="Keep the lists in one file.",
        )
    path = file_in(folder, manifest.data["taxonomy"], manifest.place(("taxonomy",)))
    document, known = read_document(path), [*_IN_TAXONOMY.values()]
    check_keys(document, (), known, f"A taxonomy has {', '.join(known)}.")
    return document


def file_in(folder: Path, named: object, place: str) -> Path:
    """The file that a profile names. It is a plain file, inside the profile's own folder."""
    hint = "Name a file in the profile's folder, such as prompts/tone.txt."
    if not isinstance(named, str):
        raise SettingsError(f"{place}: this is not a file's name.", hint=hint)
    name = named.strip().replace("\\", "/")
    parts, shown = [part for part in name.split("/") if part not in ("", ".")], one_line(name, 80)
    if name.startswith("/") or ".." in parts or ":" in name:
        raise SettingsError(f'{place}: "{shown}" is outside the profile\'s folder.', hint=hint)
    # Without these, the installed files could make up a git repository, whose settings git obeys.
    if not (name.isprintable() and Path(name).suffix) or any(part[0] == "." for part in parts):
        raise SettingsError(f'{place}: "{shown}" is hidden, or has no extension.', hint=hint)
    path = folder
    for part in parts:
        if (path := path / part).is_symlink():
            raise symbolic_link(path)
    if not path.is_file():
        raise SettingsError(f'{place}: there is no file "{shown}".', hint=hint)
    return path


def symbolic_link(path: Path) -> SettingsError:
    return SettingsError(
        f"{path} is a symbolic link, which a profile may not have.",
        hint="Put the file itself there.",
    )


def mapping_at(document: Document, key: KeyPath) -> dict[str, object]:
    """The section there, which is empty if it is absent."""
    value = value_at(document, key)
    if not isinstance(value, dict | None):
        raise SettingsError(
            f"{document.place(key)}: {dotted(key)} has the wrong form.",
            hint="Write indented `key: value` lines under it.",
        )
    return value or {}


def list_at(document: Document, key: KeyPath) -> list[object]:
    value = value_at(document, key)
    if not isinstance(value, list | None):
        raise SettingsError(
            f"{document.place(key)}: {dotted(key)} is not a list.",
            hint="Put each entry on its own line, after a dash.",
        )
    return value or []


def text_at(document: Document, key: KeyPath) -> str:
    value = value_at(document, key)
    if not (isinstance(value, str) and value.strip() and value.strip().isprintable()):
        raise SettingsError(
            f"{document.place(key)}: {dotted(key)} is missing, or is not one line of text.",
            hint="Give it one.",
        )
    return value.strip()


def value_at(document: Document, key: KeyPath) -> object:
    if not key:
        return document.data
    if isinstance(key[-1], int):
        return list_at(document, key[:-1])[key[-1]]
    return mapping_at(document, key[:-1]).get(key[-1])


def check_keys(document: Document, section: KeyPath, known: Collection[str], hint: str) -> None:
    for key in (key for key in mapping_at(document, section) if key not in known):
        likely = "".join(f"Did you mean {other}? " for other in nearest(key[:200], known, 1))
        raise SettingsError(
            f"{document.place((*section, key))}: {one_line(key, 80)} is no key of a profile.",
            hint=likely + hint,
        )


def checked_words(given: object, inherited: Sequence[str], subject: str) -> list[str]:
    if not isinstance(given, list) or not all(isinstance(word, str) for word in given):
        raise SettingsError(f"{subject} is not a list of words.", hint="Write it like [one, two].")
    for word in given:
        if "," in word or not word.isprintable() or not 0 < len(word.strip()) <= MOST_OPTIONS:
            raise SettingsError(
                f"{subject} has {word[:40]!r}, which Notion would refuse.",
                hint="An option has 1 to 100 characters, and no comma.",
            )
    words = list({word.strip().lower(): word.strip() for word in (*inherited, *given)}.values())
    if len(words) > MOST_OPTIONS:
        raise SettingsError(f"{subject} has over {MOST_OPTIONS} words.", hint="Keep it to that.")
    return words
