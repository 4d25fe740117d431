"""Turns a changed body into edits that Notion can make, one small request at a time.

An edit is an append or one anchored replacement, so every other block keeps its identity, and
with it its comments and mentions.
"""

import json
import re
from dataclasses import dataclass
from typing import Literal

from lore_notion.model.markdown import Block, blocks, hunks, is_code, unsigned

_MAX_LINES = 900
_MAX_BYTES = 200_000

# Blocks that Markdown cannot express, or that Notion refuses to delete through it.
_PROTECTED = re.compile(r"<(?:unknown|page|database)[\s/>]")
_OWN_TAGS = (
    "br|p|span|table|tr|td|th|thead|tbody|col|colgroup|callout|details|summary|columns|column"
    "|toggle|quote|empty-block|synced_block|synced_block_reference|table_of_contents|unknown"
    "|page|database|file|pdf|audio|video|embed|meeting-notes|mention-[a-z-]+"
)
_CODE_OR_TAG = re.compile(
    rf"(?P<code>(?<![`\\])(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`))|\\."
    rf"|<(?!/?(?:{_OWN_TAGS})[\s/>]|!-- lore-)(?P<tag>[/!?]?[A-Za-z-][^<>\n]*)?(?(tag)>)"
)


@dataclass(frozen=True, slots=True)
class BodyEdit:
    where: Literal["start", "end", "anchor"]
    old: str  # the text to replace, which the body holds exactly once
    new: str  # what takes its place, as it is sent
    added: str  # our own text in it
    expected: str  # the whole body afterwards, before Notion renders it


def for_notion(text: str) -> str:
    """`text` with `List<String>` and the like escaped, which Notion would drop as unknown tags."""

    def escaped(match: re.Match[str]) -> str:
        return f"\\<{match['tag']}\\>" if match["tag"] else match[0]

    parts, position = [], 0
    for block in blocks(text) if "<" in text else ():
        if not is_code(block):
            piece = _CODE_OR_TAG.sub(escaped, text[block.start : block.end])
            parts += [text[position : block.start], piece]
            position = block.end
    return "".join([*parts, text[position:]])


def opening(text: str) -> str:
    """As much of a body as may go with its create. Notion drops a leading H1 there."""
    found = blocks(text)
    if not found or re.match(r"\s*#\s", found[0].key):
        return ""
    fitting = _fitting(text, found)
    return text if len(fitting) == len(found) else text[: fitting[-1].end]


def protected_lines(text: str) -> str:
    """The sub-pages and databases of a body, which Notion will not delete along with its text."""
    lines = (block.key.strip() for block in blocks(text) if not is_code(block))
    return "\n".join(
        line
        for key in lines
        for line in key.split("\n")
        if line.startswith(("<page ", "<database "))
    )


def has_attachments(text: str) -> bool:
    """Whether it has a sub-page, database, upload or unknown block, which text cannot copy."""
    return with_protected(text, "") != ""


def with_protected(base: str, local: str) -> str:
    """`local`, with any sub-page, database, upload or unknown block of `base` put back."""
    old, new = blocks(base), blocks(local)
    present = {block.key.strip() for block in new}
    for hunk in reversed(hunks(old, new)):
        lost = [
            line
            for block in old[hunk.start : hunk.end]
            if not is_code(block) and block.key.strip() not in present
            for line in base[block.start : block.end].split("\n")
            # An upload's address is new on every read, so no edit could name its block.
            if _PROTECTED.match(line.strip()) or unsigned(line) != line
            if unsigned(line.strip()) not in unsigned(local)
        ]
        if lost:
            at = new[hunk.new_end - 1].end if hunk.new_end else 0
            local = "\n".join(filter(None, [local[:at], *lost, local[at:].removeprefix("\n")]))
    return local


def next_edit(base: str, local: str) -> BodyEdit | None:
    """The first edit on the way from `base` to `local`, or None if Notion would keep them alike."""
    old, new = blocks(base), blocks(local)
    changes = hunks(old, new)
    if not changes:
        return None
    hunk = changes[0]
    coming = _fitting(local, new[hunk.new_start : hunk.new_end])
    added = local[coming[0].start : coming[-1].end] if coming else ""
    leaving = _fitting(base, old[hunk.start : hunk.end])
    if not leaving:
        # Whatever separates it from its neighbour here does so in Notion too.
        gap = local[new[hunk.new_start - 1].end : coming[0].start] if hunk.new_start else "\n"
        if hunk.start == len(old):
            expected = f"{base.rstrip()}{gap}{added}" if old else added
            if not added[0].isspace():  # a nested block needs its parent beside it
                return BodyEdit("end", "", for_notion(added), added, expected)
        if hunk.start == 0:
            expected = f"{added}\n{base}" if old else added
            return BodyEdit("start", "", for_notion(added), added, expected)
        start = end = old[hunk.start - 1].end
        return _anchored(base, start, end, gap + added)
    start, end = leaving[0].start, leaving[-1].end
    if not added:  # the line break goes with it, or an empty block would stay
        start, end = (start - 1, end) if start else (start, min(len(base), end + 1))
    return _anchored(base, start, end, added)


def _anchored(base: str, start: int, end: int, text: str) -> BodyEdit:
    """Widens the span a line at a time until the body holds it only once."""
    left, right = start, end
    while not base[left:right].strip() or base.find(base[left:right]) != base.rfind(
        base[left:right]
    ):
        wider_left = base.rfind("\n", 0, max(0, left - 1)) + 1
        wider_right = found if (found := base.find("\n", right + 1)) >= 0 else len(base)
        # A signed address is new on every read, so text that holds one would never match.
        signed = unsigned(base[wider_left:left]) != base[wider_left:left]
        if left > 0 and not (signed and right < len(base)):
            left = wider_left
        elif right < len(base):
            right = wider_right
        else:
            break
    new = base[left:start] + for_notion(text) + base[end:right]
    return BodyEdit("anchor", base[left:right], new, text, base[:start] + text + base[end:])


def _fitting(text: str, found: list[Block]) -> list[Block]:
    """The first blocks that fit in one request. A nested block stays with its parent if it can."""
    lines = size = whole = 0
    for count, block in enumerate(found):
        piece = text[block.start : block.end]
        lines += 1 if is_code(block) else piece.count("\n") + 1
        size += len(json.dumps(piece, ensure_ascii=False).encode())
        whole = whole if block.key.startswith("\t") else count
        if count and (lines > _MAX_LINES or size > _MAX_BYTES):
            return found[: whole or count]
    return found
