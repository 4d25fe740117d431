"""Compares bodies the way that Notion keeps them, so that its rendering of a text is no edit.

A *block* is a line, or a whole code fence, table or container. Blocks are equal when they differ
only in what Notion rewrites: blank lines, escapes, list markers, indentation and signed addresses.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

_LONGEST_REPEAT = 40  # blocks
_SHORTEST_REPEAT_CHARS = 20  # two rules, or two "- yes" lines, are no sign of anything

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_CONTAINER = re.compile(r"\s*<(table|callout|details|columns|synced_block|toggle|quote)\b")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_BULLET = re.compile(r"^[*+] ")
_NUMBER = re.compile(r"^\d+[.)] ")
_SIGNATURE = re.compile(r"\?[^\s)\"'>]*(?:X-Amz-|[Ss]ignature=)[^\s)\"'>]*")
_WORD = re.compile(r"[^\W_]+")
_TICK = re.compile(r"\[[xX]\]")
_QUOTING = re.compile(r"^(?:[ \t]|>(?! ?=))+|(?<=^>) (?==)", re.MULTILINE)  # all but a >=
_WORD_OR_SIGN = re.compile(
    r"[^\W_]+|[!=]==(?!=)|[<>!=+-]=(?!=)|&&|[<>%€£✓]|(?<![\w-])-(?=\d)"
    r"|(?<=[\w`)*] )(?:[=+-]|\|\|)(?= [\w`(*])"
)
# What Notion may add, drop or respell without changing what a text says.
_MARKUP = re.compile(
    r"^[ \t]*(?:\d+[.)] |(?:[-*+] )?\[[xX]\] |(?:`{3,}|~{3,})[^`\n]*$)"
    r"|</?(?:table|tr|td|th|thead|tbody|col|colgroup|br|p|empty-block|span|quote)\b[^<>\n]*>"
    r"|<!-- lore-[^<>\n]*-->",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Block:
    key: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Hunk:
    """Blocks `start:end` of the old text became blocks `new_start:new_end` of the new one."""

    start: int
    end: int
    new_start: int
    new_end: int


def unsigned(text: str) -> str:
    """Without the signatures on file addresses, which are new on every read."""
    return _SIGNATURE.sub("", text)


def blocks(text: str) -> list[Block]:
    found: list[Block] = []
    indents = [0]
    for start, end in _spans(text):
        first, *rest = unsigned(text[start:end]).split("\n")
        line = first.expandtabs(4)
        indent = len(line) - len(line.lstrip())
        while indent < indents[-1]:
            indents.pop()
        if indent > indents[-1]:
            indents.append(indent)
        if _FENCE.match(first):
            key = "\n".join([first.strip(), *rest[:-1], *(last.strip() for last in rest[-1:])])
        else:
            key = "\n".join(_line_key(line) for line in [first, *rest])
        found.append(Block("\t" * (len(indents) - 1) + key, start, end))
    return found


def _line_key(line: str) -> str:
    return _ESCAPE.sub(r"\1", _NUMBER.sub("1. ", _BULLET.sub("- ", line.strip())))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    lines = text.split("\n")
    index = offset = 0
    while index < len(lines):
        last = _last_line(lines, index)
        end = offset + sum(len(line) + 1 for line in lines[index : last + 1]) - 1
        if lines[index].strip():
            yield offset, end
        index, offset = last + 1, end + 1


def _last_line(lines: list[str], first: int) -> int:
    """Where the block that opens on line `first` ends."""
    line, later = lines[first], range(first + 1, len(lines))
    if fence := _FENCE.match(line):
        closing = re.compile(rf"\s*{fence[1]}{fence[1][0]}*\s*$")
        return next((i for i in later if closing.match(lines[i])), len(lines) - 1)
    if (container := _CONTAINER.match(line)) and f"</{container[1]}>" not in line:
        indent = line[: len(line) - len(line.lstrip())]
        return next((i for i in later if lines[i].rstrip() == f"{indent}</{container[1]}>"), first)
    if line.lstrip().startswith("|"):
        return next((i for i in later if not lines[i].lstrip().startswith("|")), len(lines)) - 1
    return first


def is_code(block: Block) -> bool:
    return bool(_FENCE.match(block.key.partition("\n")[0]))


def hunks(old: list[Block], new: list[Block]) -> list[Hunk]:
    """The differences, in order. Text added at the end is always one plain insertion."""
    before, after = [block.key for block in old], [block.key for block in new]
    shortest = min(len(before), len(after))
    head = next((i for i in range(shortest) if before[i] != after[i]), shortest)
    tail = next((i for i in range(shortest - head) if before[~i] != after[~i]), shortest - head)
    middles = before[head : len(before) - tail], after[head : len(after) - tail]
    return [
        Hunk(head + start, head + end, head + new_start, head + new_end)
        for tag, start, end, new_start, new_end in SequenceMatcher(None, *middles).get_opcodes()
        if tag != "equal"
    ]


def same_blocks(one: str, other: str) -> bool:
    return one == other or [b.key for b in blocks(one)] == [b.key for b in blocks(other)]


def repeated_block(text: str) -> str | None:
    """The first block of a passage that the text holds twice running."""
    keys = [block.key for block in blocks(text)]
    for size in range(1, min(len(keys) // 2, _LONGEST_REPEAT) + 1):
        for start in range(len(keys) - 2 * size + 1):
            passage = keys[start : start + size] if keys[start] == keys[start + size] else []
            long_enough = sum(map(len, passage)) >= _SHORTEST_REPEAT_CHARS
            if long_enough and passage == keys[start + size : start + 2 * size]:
                return passage[0]
    return None


def words(text: str) -> list[str]:
    """What a text says, whatever Notion did to its form."""
    return _WORD.findall(html.unescape(_MARKUP.sub(" ", _ESCAPE.sub(r"\1", unsigned(text)))))


def words_and_signs(text: str) -> list[str]:
    """`words`, with the marks among them that change the sense: ticks, operators and units."""
    plain = _QUOTING.sub("", _TICK.sub("✓", _ESCAPE.sub(r"\1", unsigned(text))))
    return _WORD_OR_SIGN.findall(html.unescape(_MARKUP.sub("\n", plain)))


def keeps_words(ours: str, theirs: str) -> bool:
    """Whether every word of `ours` is in `theirs`, in order."""
    remaining = iter(words(theirs))
    return all(word in remaining for word in words(ours))


def occurrences(part: str, text: str) -> int:
    """How often the words of `part` stand together in `text`."""
    needle = words(part)
    return f" {'  '.join(words(text))} ".count(f" {'  '.join(needle)} ") if needle else 0
