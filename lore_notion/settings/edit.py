"""Changes keys in a settings file and leaves every other character where it was.

The text is spliced at the parser's positions, since dumping the tree again would restyle the
file. Each splice is read back, and nothing is written unless it means exactly what was asked.
"""

import copy
import io
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from lore_notion.files.text_file import rewrite
from lore_notion.model.errors import SettingsError
from lore_notion.settings.document import compose, is_null, parse, read_source


def update_config(path: Path, values: Mapping[str, object]) -> bool:
    """Sets dotted keys, or removes those given as None. Returns whether the file changed."""
    path = path.resolve()
    before = text = read_source(path) if path.exists() else ""
    for key, value in values.items():
        text = _apply(text, path, key.split("."), value)
    if text == before:
        return False
    rewrite(path, text)
    return True


def change_list(path: Path, key: str, *, add: object = None, remove: Collection[int] = ()) -> None:
    """Appends to a top-level list, or takes items out by position. The rest keep their comments."""
    path = path.resolve()
    text = read_source(path)
    items = list(parse(text, path).data.get(key) or ())
    wanted = [item for at, item in enumerate(items) if at not in remove] + ([add] if add else [])
    if not (items and wanted):
        update_config(path, {key: wanted or None})
        return
    text, data = text if text.endswith("\n") else text + "\n", parse(text, path).data
    for at in (*sorted(remove, reverse=True), *([None] if add else [])):
        entries = getattr(compose(text, path), "value", ())
        name, node = next(each for each in entries if each[0].value == key)
        text = (
            _without_item(text, name, node, at)
            if at is not None
            else _with_item(text, name, node, add)
        )
    with suppress(SettingsError):
        if parse(text, path).data == data | {key: wanted}:
            rewrite(path, text)
            return
    raise _cannot_change(key, path)


def _with_item(text: str, name: Node, items: SequenceNode, item: object) -> str:
    end, new = _end(text, name, items.value[-1]), json.dumps(item, ensure_ascii=False)
    if items.flow_style:
        return f"{text[:end]}, {new}{text[end:]}"
    at, margin = text.index("\n", end) + 1, " " * items.start_mark.column
    lines = _block("items", [item], 0).splitlines()[1:]
    return text[:at] + "".join(f"{margin}{line[2:]}\n" for line in lines) + text[at:]


def _without_item(text: str, name: Node, items: SequenceNode, index: int) -> str:
    start, end = items.value[index].start_mark.index, _end(text, name, items.value[index])
    if not items.flow_style:
        start = text.rfind("\n", 0, text.rindex("-", 0, start)) + 1
        end = text.index("\n", end) + 1
    elif index + 1 < len(items.value):
        end = items.value[index + 1].start_mark.index
    else:
        start = _end(text, name, items.value[index - 1])
    return text[:start] + text[end:]


def _apply(text: str, path: Path, key: list[str], value: object) -> str:
    current = parse(text, path).data
    typed = None if value is None else parse(_block("value", value, 0), path).data["value"]
    wanted = _with_value(copy.deepcopy(current), key, typed)
    if wanted == current:
        return text
    text = text if text.endswith("\n") or not text else text + "\n"
    root = compose(text, path)
    edited = _splice(text, root, key, value) if root else text + _lines(key, value, 0)
    try:
        if _without_empty(parse(edited, path).data) == _without_empty(wanted):
            return edited
    except SettingsError:
        pass  # the same refusal as for a splice that parses to something else
    raise _cannot_change(".".join(key), path)


def _cannot_change(key: str, path: Path) -> SettingsError:
    return SettingsError(
        f"Lore cannot change {key} in {path} without disturbing other settings.",
        hint="Edit it by hand, or write that section without YAML anchors.",
    )


def _with_value(data: dict[str, Any], key: list[str], value: object) -> dict[str, Any]:
    name, *rest = key
    inner = data.get(name)
    if not rest and value is None:
        data.pop(name, None)
    elif not rest:
        data[name] = value
    elif isinstance(inner, dict) or value is not None:
        data[name] = _with_value(inner if isinstance(inner, dict) else {}, rest, value)
    return data


def _without_empty(value: object) -> object:
    """A section that lost its last key reads back as null, which means the same."""
    if isinstance(value, dict):
        return {name: _without_empty(item) for name, item in value.items()} or None
    return value


def _splice(text: str, section: MappingNode, key: list[str], value: object) -> str:
    names = [name.value for name, _ in section.value]
    if key[0] not in names:
        return _insert(text, section, key, value)
    index = names.index(key[0])
    name, old = section.value[index]
    if len(key) > 1 and isinstance(old, MappingNode):
        return _splice(text, old, key[1:], value)
    if value is None:
        return _remove(text, section, index)
    start, end, column = name.start_mark.index, _end(text, name, old), name.start_mark.column
    if section.flow_style:
        return text[:start] + _flow(key, value) + text[end:]
    first, _, below = _lines(key, value, column).lstrip(" ").partition("\n")
    # What follows the old value on its line is a comment, and stays beside the key.
    line_end = text.index("\n", end) + 1
    return text[:start] + first + text[end:line_end] + below + text[line_end:]


def _insert(text: str, section: MappingNode, key: list[str], value: object) -> str:
    if not section.value:
        at, new = section.end_mark.index - 1, _flow(key, value)
    elif section.flow_style:
        at, new = _end(text, *section.value[-1]), f", {_flow(key, value)}"
    else:
        at = text.index("\n", _end(text, *section.value[-1])) + 1
        new = _lines(key, value, section.value[0][0].start_mark.column)
    return text[:at] + new + text[at:]


def _remove(text: str, section: MappingNode, index: int) -> str:
    entries = section.value
    start, end = entries[index][0].start_mark.index, _end(text, *entries[index])
    if not section.flow_style:
        start, end = text.rfind("\n", 0, start) + 1, text.index("\n", end) + 1
    elif index + 1 < len(entries):
        end = entries[index + 1][0].start_mark.index
    elif index:
        start = _end(text, *entries[index - 1])
    return text[:start] + text[end:]


def _end(text: str, name: Node, value: Node) -> int:
    """Just past an entry's last character. The parser's own end takes in the comments below."""
    after_colon = text.find(":", name.end_mark.index) + 1
    if is_null(value) and not value.value:
        return after_colon
    if value.start_mark.index < name.end_mark.index:
        # An alias: its node is the anchored one further up.
        star = text.index("*", name.end_mark.index)
        return star + 1 + len(str(value.anchor))
    if isinstance(value, ScalarNode) or getattr(value, "flow_style", False):
        return len(text[: value.end_mark.index].rstrip())
    last = value.value[-1]
    return _end(text, *last) if isinstance(value, MappingNode) else _end(text, name, last)


def _nested(key: list[str], value: object) -> object:
    return {key[0]: _nested(key[1:], value)} if key else value


def _lines(key: list[str], value: object, column: int) -> str:
    return _block(key[0], _nested(key[1:], value), column)


def _block(name: str, value: object, column: int) -> str:
    yaml, out = YAML(), io.StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 4096
    yaml.dump({name: value}, out)
    return "".join(f"{' ' * column}{line}\n" for line in out.getvalue().rstrip("\n").split("\n"))


def _flow(key: list[str], value: object) -> str:
    return json.dumps(_nested(key, value), ensure_ascii=False)[1:-1]
