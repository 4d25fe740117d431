"""Divides text into passages, each short enough for the search model to read whole."""

import re
from collections.abc import Iterator

PASSAGE_CHARS = 900
_BREAKS = (
    re.compile(r"\n(?=#)"),
    re.compile(r"\n"),
    re.compile(r"[.!?]\s|[。！？]"),
    re.compile(" "),
)


def split_prose(text: str) -> Iterator[str]:
    """At least one passage, which may be empty."""
    # Without blank lines, which Notion drops: its rendering of a text then needs no new vector.
    prose = "\n".join(line for line in text.split("\n") if line.strip())
    start = 0
    while len(prose) - start > PASSAGE_CHARS:
        end = _cut(prose, start)
        yield prose[start:end].strip()
        start = end
    yield prose[start:].strip()


def _cut(prose: str, start: int) -> int:
    """Where to end a passage: at the last of the strongest breaks in its second half."""
    for pattern in _BREAKS:
        ends = list(pattern.finditer(prose, start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS))
        if ends:
            return ends[-1].end()
    return start + PASSAGE_CHARS
