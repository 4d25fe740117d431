"""Edits JSON that may have comments and trailing commas, and keeps the rest of its text."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

KeyPath = Sequence[str | int]

_SPACE_OR_COMMENT = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\n]|\\.)*+"|-?\d[\d.eE+-]*|true|false|null')
_MAX_DEPTH = 100


class JsonError(ValueError):
    def __init__(self, text: str, at: int) -> None:
        super().__init__(f"line {text.count(chr(10), 0, at) + 1}")


@dataclass(slots=True)
class _Node:
    value: Any
    start: int
    end: int
    key_start: int = 0  # in a list, where the value starts
    comma: int | None = None  # the offset of the comma after it
    members: dict[str | int, "_Node"] = field(default_factory=dict)


def loads(text: str) -> Any:
    return _root(text).value


def put(text: str, path: KeyPath, value: object) -> str:
    """Sets a value, creating missing parents. An index past the end of a list appends."""
    node, rest = _walk(_root(text), path)
    if not rest:
        return text if node.value == value else _splice(text, node.start, node.end, value)
    for key in reversed(rest[1:]):
        value = [value] if isinstance(key, int) else {key: value}
    if not isinstance(node.value, list if isinstance(rest[0], int) else dict):
        raise JsonError(text, node.start)
    name = "" if isinstance(rest[0], int) else f"{json.dumps(rest[0])}: "
    last = max(node.members.values(), key=lambda member: member.end, default=None)
    outer = _indent(text, node.start)
    inner = (
        _indent(text, last.key_start)
        if last and "\n" in text[node.start : last.key_start]
        else outer + "  "
    )
    inside = text[: node.end - 1].rstrip()  # so that it comes after any closing comment
    if last and last.comma is None:
        inside = f"{inside[: last.end]},{inside[last.end :]}"
    return f"{inside}\n{inner}{name}{_dumps(value, inner)}\n{outer}{text[node.end - 1 :]}"


def drop(text: str, path: KeyPath) -> str:
    """Removes a key or a list item, with its comma."""
    parent, rest = _walk(_root(text), path[:-1])
    if rest or (node := parent.members.get(path[-1])) is None:
        return text
    start = len(text[: node.key_start].rstrip(" \t"))
    previous_line = text[text.rfind("\n", 0, start - 1) : start]
    if text[start - 1] == "\n" and "//" not in previous_line:
        start -= 1  # the line break goes too, unless it ends a comment
    if node.comma is not None:
        return text[:start] + text[node.end : node.comma] + text[node.comma + 1 :]
    text = text[:start] + text[node.end :]
    commas = [member.comma for member in parent.members.values() if member.comma is not None]
    return text[: max(commas)] + text[max(commas) + 1 :] if commas else text


def _splice(text: str, start: int, end: int, value: object) -> str:
    return text[:start] + _dumps(value, _indent(text, start)) + text[end:]


def _dumps(value: object, indent: str) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", f"\n{indent}")


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def _walk(node: _Node, path: KeyPath) -> tuple[_Node, KeyPath]:
    while path and path[0] in node.members:
        node, path = node.members[path[0]], path[1:]
    return node, path


def _root(text: str) -> _Node:
    node = _parse(text, 0, 0)
    if (end := _skip(text, node.end)) < len(text):
        raise JsonError(text, end)
    return node


def _skip(text: str, at: int) -> int:
    found = _SPACE_OR_COMMENT.match(text, at)
    return found.end() if found else at


def _parse(text: str, at: int, depth: int) -> _Node:
    start = _skip(text, at)
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None or depth > _MAX_DEPTH:
        scalar = _SCALAR.match(text, start)
        try:
            return _Node(
                json.loads(scalar[0] if scalar else ""), start, scalar.end() if scalar else 0
            )
        except ValueError:
            raise JsonError(text, start) from None
    members: dict[str | int, _Node] = {}
    at = _skip(text, start + 1)
    while not text.startswith(closer, at):
        key_start, member = at, _parse(text, at, depth + 1)
        key = member.value if closer == "}" else len(members)
        if closer == "}":
            at = _skip(text, member.end)
            if not isinstance(key, str) or key in members or not text.startswith(":", at):
                raise JsonError(text, at)
            member = _parse(text, at + 1, depth + 1)
        members[key], member.key_start, at = member, key_start, _skip(text, member.end)
        if text.startswith(",", at):
            member.comma, at = at, _skip(text, at + 1)
        elif not text.startswith(closer, at):
            raise JsonError(text, at)
    values = {key: member.value for key, member in members.items()}
    return _Node(values if closer == "}" else [*values.values()], start, at + 1, members=members)
