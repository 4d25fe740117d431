"""Fits sections of text into a budget of tokens, and says what was left out."""

from dataclasses import dataclass, field

from lore_notion.model.documents import Document
from lore_notion.model.row import Row
from lore_notion.model.text import tokens_in

_LEFT_OUT_NOTE_TOKENS = 16


@dataclass(slots=True)
class Item:
    row: Row | Document
    text: str
    short: str = ""  # shown in place of `text` if that does not fit
    group: str = ""  # a subheading


@dataclass(slots=True)
class Section:
    name: str  # its key in JSON
    heading: str
    items: list[Item]
    total: int = 0  # how many items there were before the section's own limit, if that is known
    comes_first: bool = False  # it gets its room before the others get any
    kept: list[Item] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return [item.row for item in self.items if isinstance(item.row, Row)]

    @property
    def left_out(self) -> int:
        return max(self.total, len(self.items)) - len(self.kept)


def fit_sections(sections: list[Section], budget: int) -> str:
    """Sections take turns, an item at a time, so that a long one cannot crowd out the others."""
    sections = [section for section in sections if section.items]
    # Reserve tokens for the last line, which names the sections that were left out entirely.
    reserved = min(budget // 4, sum(tokens_in(section.heading) + 3 for section in sections))
    remaining = budget - _LEFT_OUT_NOTE_TOKENS - reserved
    for first in (True, False):
        open_sections = [section for section in sections if section.comes_first is first]
        while open_sections:
            for section in list(open_sections):
                cost = _keep_next_item(section, remaining)
                remaining -= cost
                if not cost or len(section.kept) == len(section.items):
                    open_sections.remove(section)
    parts = [_section_text(section) for section in sections if section.kept]
    if dropped := [f"{s.heading} ({s.left_out})" for s in sections if not s.kept]:
        note = f"Left out for room: {', '.join(dropped)}."
        if tokens_in("\n\n".join([*parts, note])) > budget:
            note = f"Left out for room: {len(dropped)} sections."
        parts.append(note)
    return "\n\n".join(parts)


def _keep_next_item(section: Section, remaining: int) -> int:
    """Returns the tokens that the item takes, or 0 if it does not fit."""
    item, kept = section.items[len(section.kept)], section.kept
    overhead = 0 if kept else tokens_in(section.heading) + _LEFT_OUT_NOTE_TOKENS
    if item.group and not (kept and kept[-1].group == item.group):
        overhead += tokens_in(item.group) + 4
    for text in filter(None, (item.text, item.short)):
        # A text that has a short form may take at most half of what remains.
        allowed = remaining // 2 if item.short and text != item.short else remaining
        if (cost := tokens_in(text) + overhead + 1) <= allowed:
            kept.append(Item(item.row, text, group=item.group))
            return cost
    return 0


def _section_text(section: Section) -> str:
    lines, group = [f"## {section.heading}"], ""
    for item in section.kept:
        if item.group != group:
            lines.append(f"### {item.group}")
        lines.append(item.text)
        group = item.group
    if section.left_out:
        lines.append(f"… {section.left_out:,} more left out")
    return "\n".join(lines)
