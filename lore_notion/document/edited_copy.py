"""Finds the blocks of a typed text that are the held body's, as they were or edited.

Those are Notion's Markdown, in which `1) x` is a paragraph and `**a:**b` is bold. CommonMark would
read them otherwise, or join them to their neighbours.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from lore_notion.document.align import align
from lore_notion.document.languages import known_language
from lore_notion.document.read import parse
from lore_notion.document.text import plain_text
from lore_notion.document.tree import Block, Blocks, Type, walk

_ALIKE = 0.3  # the share of its words that an edited block still has
_DEFINITION = re.compile(r"^ {0,3}\[[^\]\n]+\]:", re.MULTILINE)
_REFERENCE = re.compile(r"(?<!\\)\](?!\()")
_TOKEN = re.compile(r"[A-Za-z0-9]+|[^\W_]")


def copied_blocks(text: str, held: str, as_commonmark: Callable[[str], Blocks]) -> Iterator[Block]:
    """Each has its place in `text`."""
    old, new = parse(held), parse(text)
    sources = {_source(held, block) for block in old}
    origin = {
        j: old[i]
        for i, j, _ in align(old, new)
        if i is not None and j is not None and _is_alike(old[i], new[j])
    }
    copied = origin.keys() | {j for j, block in enumerate(new) if _source(text, block) in sources}
    has_definitions = bool(_DEFINITION.search(text))
    for j in sorted(copied):
        block, source = new[j], _source(text, new[j])
        if source in sources:
            yield block
        elif all(k in copied or _is_apart(text, new, j, k) for k in (j - 1, j + 1)):
            was, typed = origin[j], as_commonmark(source)
            misread = as_commonmark(_source(held, was)) != (was,)
            own_text = _shape(typed) == _shape((was,)) != _shape((block,))
            no_new_tags = _fixed(block) <= _fixed(was)
            # By itself, a link to a definition elsewhere in the text looks like plain brackets.
            if has_definitions and _REFERENCE.search(source):
                continue
            if typed == (block,) or (misread and no_new_tags and not own_text):
                yield _with_known_languages(block, was)


def _source(text: str, block: Block) -> str:
    assert block.place
    return text[block.place.start : block.place.end]


def _is_alike(old: Block, new: Block) -> bool:
    was, now = (set(_TOKEN.findall(plain_text([block]))) for block in (old, new))
    short = old.type is new.type and bool(now) and max(len(was), len(now)) <= 2
    return short or len(was & now) > _ALIKE * len(was | now)


def _is_apart(text: str, blocks: Blocks, one: int, other: int) -> bool:
    """Whether a blank line, or an end of the text, keeps two blocks from being one paragraph."""
    if not 0 <= other < len(blocks):
        return True
    first, second = (blocks[index].place for index in sorted((one, other)))
    return bool(first and second and text.count("\n", first.end, second.start) > 1)


def _shape(blocks: Blocks) -> list[object]:
    return [(block.type, [span.marks for span in block.text]) for block in walk(blocks)]


def _fixed(block: Block) -> set[Block]:
    return {part for part in walk([block]) if part.is_fixed}


def _with_known_languages(block: Block, was: Block) -> Block:
    held = {part.attrs.get("language") for part in walk([was])}
    if block.type is Type.CODE and block.attrs["language"] not in held:
        return replace(block, attrs={"language": known_language(block.attrs["language"])})
    return block.with_children(_with_known_languages(child, was) for child in block.children)
