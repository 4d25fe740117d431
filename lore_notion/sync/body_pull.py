"""Tells what a body that Notion returned means: somebody's edit, or its rendering of our write."""

from lore_notion.document.compare import is_changed, is_rendering, keeps_words, says_the_same
from lore_notion.document.passage import Passage, passages_between
from lore_notion.document.read import parse
from lore_notion.document.stored import merge_texts
from lore_notion.document.text import words
from lore_notion.document.tree import Version, unsigned, walk
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row

LOST_WORDS = "Notion did not keep every word"
NOT_TAKEN = "Notion accepted the edit but did not apply it"


def version_to_read(row: Row | None, usual: Version) -> Version:
    """A fence of four backticks can only come from v2, so such a body is read in v2 again."""
    base = (row and row.base) or {}
    return Version.V2 if "````" in base.get(BODY, "") else usual


def is_same_text(held: str, text: str) -> bool:
    """A new signature on a file's address is not worth storing."""
    return held == text or (unsigned(held) == unsigned(text) and not is_changed(held, text))


def is_our_write(sent: str, text: str) -> bool:
    """Whether `text` is only our own write, even if Notion rewrote it in a way new to us."""
    return is_rendering(parse(sent), parse(text)) or says_the_same(sent, text)


def lost_passages(before: str, sent: str, added: str, text: str) -> tuple[list[Passage], str]:
    """What Notion did not keep of a write that turned `before` into `sent`, and the reason."""
    held, expected = parse(text), parse(sent)
    if is_rendering(expected, held):
        return [], ""
    if sent != before and not is_changed(before, text):
        return passages_between(held, expected), NOT_TAKEN
    if keeps_words(parse(added), held):
        return [], ""
    ours = {block.head for block in walk(parse(added))}
    return [
        passage
        for passage in passages_between(held, expected)
        if any(block.head in ours for block in walk(passage.ours))
        if not keeps_words(passage.ours, passage.theirs)
    ], LOST_WORDS


def has_write(before: str, sent: str, added: str, text: str) -> bool:
    """Whether a write with no clear answer is in `text`, though others may have edited since."""
    if not is_changed(before, text):
        return False
    merged, conflicts = merge_texts(before, sent, text)
    if not conflicts and not is_changed(text, merged):
        return True
    # Notion may have rewritten it in a way that we do not know, or a person added to its line.
    counts = [_occurrences(added, body) for body in (before, sent, text)]
    return counts[0] < counts[1] <= counts[2]


def _occurrences(part: str, body: str) -> int:
    """How often the words of `part` occur together in `body`."""
    needle, haystack = (f" {'  '.join(words(parse(text)))} " for text in (part, body))
    return haystack.count(needle) if needle.strip() else 0
