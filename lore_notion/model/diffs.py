"""Shows how a value changed: on one line if it is short, and as a line diff if it is text."""

import difflib
import json
from collections.abc import Callable

from lore_notion.document.tree import unsigned
from lore_notion.model import cells
from lore_notion.model.fields import Field
from lore_notion.model.outgoing import Conflict
from lore_notion.model.plan import Step
from lore_notion.model.registry import ARCHIVED, BODY, DETAIL
from lore_notion.model.text import one_line
from lore_notion.model.values import Patch, Value, Values

_SHORT = 70

TitleOf = Callable[[str], str | None]  # the title of the row with that id, if there is one


def readable(before: Patch, after: Patch) -> tuple[Values, Values]:
    """A change with its details in plain words, and only those that say something new."""
    old, new = (
        {n: v for n, v in side.items() if not n.startswith(DETAIL)} for side in (before, after)
    )
    for name in cells.fields_with_detail(after):
        was, now = before.get(DETAIL + name), after[DETAIL + name]
        if cells.described(was) != cells.described(now):
            label = f"{name} {'formatting' if 'spans' in (was or now) else 'range'}"
            new[label] = cells.described(now)
            if before:
                old[label] = cells.described(was)
    return old, new


def readable_step(step: Step) -> dict[str, Values | None]:
    before, after = readable(step.before or {}, step.after)
    return {"before": None if step.before is None else before, "after": after}


def field_diffs(before: Patch, after: Patch, title_of: TitleOf) -> list[str]:
    """The lines for every field in `after`."""
    before, after = readable(before, after)
    return [
        line
        for name, value in after.items()
        if name != Field.LORE_ID
        for line in field_diff(name, before.get(name), value, title_of)
    ]


def conflict_diff(conflict: Conflict, values: Patch, title_of: TitleOf) -> list[str]:
    """The diff from the row's current `values` to our side of the conflict."""
    detail = {DETAIL + conflict.field: conflict.detail} if conflict.detail else {}
    return field_diffs(values, {conflict.field: conflict.ours, **detail}, title_of)


def field_diff(name: str, old: Value, new: Value, title_of: TitleOf) -> list[str]:
    if name == ARCHIVED:
        return ["moved to the trash" if new else "taken out of the trash"]
    if (old or new) and all(isinstance(side or [], list) for side in (old, new)):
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
    was, now = (
        [line for line in unsigned(str(text)).split("\n") if line.strip()] for text in (old, new)
    )
    lines = list(difflib.unified_diff(was, now, lineterm="", n=1))[3:]
    return ["..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines]


def _member(member: Value, title_of: TitleOf) -> str:
    """A link keeps its id, as two rows may have one title."""
    title = title_of(str(member))
    return f"{_shown(one_line(title, _SHORT))} ({member})" if title else str(member)


def _shown(value: Value) -> str:
    return "(empty)" if value is None else json.dumps(value, ensure_ascii=False)
