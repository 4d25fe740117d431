"""Shows how a value changed: on one line if it is short, and as a line diff if it is text."""

import difflib
import json
from collections.abc import Callable

from lore_notion.model.registry import ARCHIVED, BODY, RECEIPT
from lore_notion.model.text import one_line
from lore_notion.model.values import Patch, Value

_SHORT = 70

TitleOf = Callable[[str], str | None]  # the title of the row with that id, if there is one


def field_diffs(before: Patch, after: Patch, title_of: TitleOf) -> list[str]:
    """The lines for every field in `after`."""
    return [
        line
        for name, value in after.items()
        if name != RECEIPT
        for line in field_diff(name, before.get(name), value, title_of)
    ]


def field_diff(name: str, old: Value, new: Value, title_of: TitleOf) -> list[str]:
    if name == ARCHIVED:
        return ["moved to the trash" if new else "taken out of the trash"]
    if isinstance(old or new, list):
        was, now = old or [], new or []
        gone = [f"-{_member(member, title_of)}" for member in was if member not in now]
        come = [f"+{_member(member, title_of)}" for member in now if member not in was]
        return [f"{name}: {one_line(' '.join([*gone, *come]))}"]
    texts = [value for value in (old, new) if isinstance(value, str)]
    if name == BODY or any("\n" in text or len(text) > _SHORT for text in texts):
        return [f"{name}:", *(f"  {line}" for line in text_diff(old or "", new or ""))]
    return [f"{name}: {_shown(new)}" if old is None else f"{name}: {_shown(old)} -> {_shown(new)}"]


def text_diff(old: str, new: str) -> list[str]:
    """Changed lines, with one line of context. Blank lines are Notion's to drop, so are ignored."""
    was, now = ([line for line in str(text).split("\n") if line.strip()] for text in (old, new))
    lines = list(difflib.unified_diff(was, now, lineterm="", n=1))[3:]
    return ["..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines]


def _member(member: Value, title_of: TitleOf) -> str:
    """A link keeps its id, as two rows may have one title."""
    title = title_of(str(member))
    return f"{_shown(one_line(title, _SHORT))} ({member})" if title else str(member)


def _shown(value: Value) -> str:
    return "(empty)" if value is None else json.dumps(value, ensure_ascii=False)
