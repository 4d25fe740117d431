"""Fits sections of text into a budget of tokens, and says what was left out."""

from dataclasses import dataclass, field

from lore_notion.model.row import Row
from lore_notion.model.text import tokens_in

_MARKER_TOKENS = 16


@dataclass(slots=True)
class Item:
    row: Row
    text: str
    short: str = ""  # what stands in if the whole does not fit
    group: str = ""  # a subheading


@dataclass(slots=True)
class Section:
    name: str  # its key in JSON
    heading: str
    items: list[Item]
    total: int = 0  # how many there were before the section's own limit, where that is known
    kept: list[Item] = field(default_factory=list)

    @property
    def left_out(self) -> int:
        return max(self.total, len(self.items)) - len(self.kept)


def fit(sections: list[Section], budget: int) -> str:
    """Sections take turns, an item at a time, so that a long one cannot crowd out the others."""
    sections = [section for section in sections if section.items]
    # Room is kept for the last line, which names the sections that got nothing.
    room = (
        budget - _MARKER_TOKENS - min(budget // 4, sum(tokens_in(s.heading) + 3 for s in sections))
    )
    open_sections = list(sections)
    while open_sections:
        for section in list(open_sections):
            cost = _take(section, room)
            room -= cost
            if not cost or len(section.kept) == len(section.items):
                open_sections.remove(section)
    parts = [_shown(section) for section in sections if section.kept]
    if dropped := [f"{s.heading} ({s.left_out})" for s in sections if not s.kept]:
        named = f"Left out for room: {', '.join(dropped)}."
        fits = tokens_in("\n\n".join([*parts, named])) <= budget
        parts.append(named if fits else f"Left out for room: {len(dropped)} sections.")
    return "\n\n".join(parts)


def _take(section: Section, room: int) -> int:
    item, kept = section.items[len(section.kept)], section.kept
    overhead = 0 if kept else tokens_in(section.heading) + _MARKER_TOKENS
    if item.group and not (kept and kept[-1].group == item.group):
        overhead += tokens_in(item.group) + 4
    for text in filter(None, (item.text, item.short)):
        # One long body may take half of what is left, and no more.
        if (cost := tokens_in(text) + overhead + 1) <= (
            room // 2 if text != item.short != "" else room
        ):
            kept.append(Item(item.row, text, group=item.group))
            return cost
    return 0


def _shown(section: Section) -> str:
    lines, group = [f"## {section.heading}"], ""
    for item in section.kept:
        lines += [f"### {item.group}"] if item.group != group else []
        lines.append(item.text)
        group = item.group
    return "\n".join(
        [*lines, *([f"… {section.left_out:,} more left out"] if section.left_out else [])]
    )
