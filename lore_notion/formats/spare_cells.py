"""Cells that fit no field, kept as a list in a row's text. Each is one line, to be found again."""

import html
import re
from collections.abc import Callable, Iterable

from lore_notion.model.markdown import blocks, words_and_signs

_STYLING = re.compile(r"[\\*_]")


def as_text(cells: Iterable[tuple[str, str]]) -> str:
    return "\n".join(_line(name, text) for name, text in cells)


def _line(name: str, text: str) -> str:
    label = " ".join(f"{name} ".replace(": ", " ").split()) or "Also"
    joined = "<br>".join(line.rstrip() for line in text.strip().splitlines())
    return f"- {label}: " + joined.replace("\\<br>", "\\ <br>")  # or it would escape the break


def merged_into(text: str, cells: str) -> str:
    """Each cell replaces its own line in `text`, or else goes at the end.

    Of several lines with its label, its own is one that says the same, or else the last.
    """
    items = [b for b in blocks(text) if b.key.startswith("- ") and ": " in b.key]
    unplaced, placed = cells.split("\n"), {}
    for likeness in _LIKENESSES:
        free = {b: likeness(text[b.start : b.end]) for b in reversed(items) if b not in placed}
        for at in reversed(range(len(unplaced))):
            wanted = likeness(unplaced[at])
            if item := next((item for item, found in free.items() if found == wanted), None):
                placed[item] = unplaced.pop(at)
                del free[item]
    for item in sorted(placed, key=lambda item: -item.start):
        text = text[: item.start] + placed[item] + text[item.end :]
    lines = set(text.split("\n"))  # a fence that is never closed takes in what was added below it
    return "\n".join(filter(None, [text, *(cell for cell in unplaced if cell not in lines)]))


def _label(line: str) -> str:
    return _STYLING.sub("", html.unescape(line[2:].partition(": ")[0])).casefold()


_LIKENESSES: tuple[Callable[[str], object], ...] = (
    str.strip,
    lambda line: (_label(line), words_and_signs(line)),
    _label,
    words_and_signs,  # Notion has respelled the label
)
