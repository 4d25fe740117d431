"""A profile's `manifestDigest`, in classic's format.

It is the SHA-256 of each file's name and content, with YAML as canonical JSON, so that comments and
layout do not count. Classic also hashes its own text for each prompt that a profile leaves out.
Lore does not have those texts, so it can give classic's digest for such a profile only when it is
shown a copy of classic.
"""

import hashlib
import json
import math
import re
import string
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from lore_notion.files.text_file import read_text
from lore_notion.model.errors import SettingsError
from lore_notion.settings.document import compose, parse
from lore_notion.settings.profile_contents import PROMPTS, Contents, Form, ProfileFile
from lore_notion.settings.profile_reading import file_in, read_document, read_manifest, text_at

_LIMIT_BYTES = 1024 * 1024
# As JavaScript trims and sorts.
_SPACES = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
_SPACES += "".join(map(chr, range(0x2000, 0x200B)))
_ALPHABET = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$" + string.digits + string.ascii_lowercase
# YAML 1.2's core schema.
_CONSTANTS = {
    spelling: word
    for word in ("null", "true", "false")
    for spelling in (word, word.title(), word.upper())
} | {"": "null", "~": "null"}
_DECIMAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_OTHER_BASE = re.compile(r"0o[0-7]{1,300}|0x[0-9a-fA-F]{1,250}")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


def digest_of(contents: Contents, classic: Path | None = None) -> str:
    """With the folder of `classic`'s package, it is the digest that this copy would print."""
    texts = {name: _canonical(file) for name, file in contents.files.items()}
    if classic:
        texts |= _default_prompts(classic, contents.prompts)
    entries = (f"{name}\0{texts[name]}\0" for name in sorted(texts, key=_collated))
    return "sha256:" + hashlib.sha256("".join(entries).encode()).hexdigest()


def _default_prompts(classic: Path, own: Mapping[str, str]) -> dict[str, str]:
    folder, texts = classic / "profiles" / "default", {}
    if not folder.is_dir():
        raise SettingsError(
            f"{classic} has no profiles/default.",
            hint="Name the folder of classic's package, or of a checkout of it.",
        )
    manifest, _ = read_manifest(folder)
    for key in (key for key in PROMPTS if key not in own):
        name = text_at(manifest, ("prompts", key))
        path = file_in(folder, name, manifest.place(("prompts", key)))
        texts[f"core-default/{key}:{name}"] = _canonical(ProfileFile(path, Form.TEXT))
    return texts


def _canonical(file: ProfileFile) -> str:
    if file.form is Form.WORDS:
        data = read_document(file.path).data
        return _escaped(json.dumps(data, ensure_ascii=False, sort_keys=True, separators=(",", ":")))
    # This refuses a NUL, so no file's text can pass for the start of another file.
    text = read_text(file.path, limit_bytes=_LIMIT_BYTES)
    if file.form is Form.TEXT:
        with file.path.open("rb") as start:
            mark = "\ufeff" if start.read(3) == "\ufeff".encode() else ""
        return (mark + text).rstrip(_SPACES)
    parse(text, file.path)  # refuses aliases that expand too far
    root = compose(text, file.path)
    return _as_json(root) if root else "null"


def _as_json(node: Node) -> str:
    if isinstance(node, ScalarNode):
        return _typed(node) or _quoted(node.value)
    if isinstance(node, MappingNode):
        values = {_typed(key) or key.value: value for key, value in node.value}
        names = sorted(values, key=lambda name: name.encode("utf-16-be", "surrogatepass"))
        return "{" + ",".join(f"{_quoted(name)}:{_as_json(values[name])}" for name in names) + "}"
    return "[" + ",".join(map(_as_json, node.value)) + "]"


def _quoted(text: str) -> str:
    return _escaped(json.dumps(text, ensure_ascii=False))


def _escaped(text: str) -> str:
    """Two halves of a character that YAML escaped separately are joined. A lone one is escaped."""
    joined = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return joined.encode(errors="backslashreplace").decode()


def _typed(node: ScalarNode) -> str | None:
    """As JSON, or None if it is text."""
    text: str = node.value
    if node.style:
        return None
    if _NOT_FINITE.fullmatch(text):
        return "null"
    if _OTHER_BASE.fullmatch(text):
        return _number(float(int(text, 0)))
    return _number(float(text)) if _DECIMAL.fullmatch(text) else _CONSTANTS.get(text)


def _number(value: float) -> str:
    """As JavaScript prints it."""
    if not math.isfinite(value):
        return "null"
    if not value:
        return "0"
    return format(Decimal(repr(value)).normalize(), "f" if 1e-6 <= abs(value) < 1e21 else "e")


def _collated(name: str) -> tuple[list[int], str, list[bool]]:
    """Unicode's usual order: by letters, then by accents, then lower case first."""
    folded = unicodedata.normalize("NFD", name.lower())
    letters = (each for each in folded if not unicodedata.combining(each))
    places = [_ALPHABET.index(each) if each in _ALPHABET else ord(each) for each in letters]
    return places, folded, [each.isupper() for each in name]
