"""Reads only a part of a stored body, for callers that cannot wait for all of a long one."""

import re
from collections.abc import Iterator

from lore_notion.document.read import Reader, parse
from lore_notion.document.tree import Block, Blocks, Text, Version


def opening(text: str, length: int) -> Blocks:
    """The blocks that start in the first `length` characters. A container is closed there."""
    if len(text) <= length:
        return parse(text)
    reader = _Opening(text, length)
    return reader.blocks(0, len(reader.lines), 0)


def blocks_matching(text: str, line_start: re.Pattern[str]) -> Iterator[Block]:
    """The top-level blocks whose first line starts so. None is inside code or a container."""
    return _Scan(text, Version.V1).matching(line_start)


class _Opening(Reader):
    def __init__(self, text: str, length: int) -> None:
        super().__init__(text, Version.V1)
        self._length = length

    def next_blocks(self, at: int, end: int, depth: int) -> tuple[Blocks, int]:
        if self._offsets[at] >= self._length:
            return (), end
        return super().next_blocks(at, end, depth)

    def inline(self, source: str) -> Text:
        """A line that is longer than all that is wanted ends before a tag or link, not in one."""
        if len(source) > self._length:
            source = re.sub(r"(?:<[^<>]*|\[[^\[\]]*(?:\]\([^()]*)?)$", "", source[: self._length])
        return super().inline(source)


class _Scan(Reader):
    def matching(self, line_start: re.Pattern[str]) -> Iterator[Block]:
        at, end = 0, len(self.lines)
        while at < end:
            line = self.lines[at]
            if line_start.match(line):
                blocks, at = self.next_blocks(at, end, 0)
                yield from blocks
            elif line.lstrip().startswith(("<", "```", "~~~", "$$")):
                at = (self._closing.get(at) or self.closing_fence(at, end) or at) + 1
            else:
                at += 1
