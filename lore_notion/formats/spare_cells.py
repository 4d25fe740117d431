"""Cells that fit no field, kept as a list in a row's text."""

import re
from collections.abc import Iterable

from lore_notion.model.markdown import occurrences, words

_BEFORE_A_CELL = re.compile(r"\n(?=- [^\n]*: )")


def as_text(cells: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- {name or 'Also'}: {text}" for name, text in cells)


def merged_into(text: str, cells: str) -> str:
    """Each cell replaces the first line of its namesake in `text`, or else goes at the end.

    Further lines stay, since nothing tells an old cell's from what a person wrote below it.
    """
    parts = _BEFORE_A_CELL.split(text) if text else []
    names = [_name(part) for part in parts]
    for cell in _BEFORE_A_CELL.split(cells):
        if (name := _name(cell)) is None or name not in names:
            parts.append(cell)
            continue
        names[at := names.index(name)] = None
        first, _, more = cell.partition("\n")
        _, line_end, below = parts[at].partition("\n")
        parts[at] = (
            (first if occurrences(more, below) or not words(more) else cell) + line_end + below
        )
    return "\n".join(parts)


def _name(part: str) -> list[str] | None:
    name, colon, _ = part.partition("\n")[0].partition(": ")
    return words(name) if colon and name.startswith("- ") else None
