"""How alike two texts are. Only `same_words` may decide that they say the same thing."""

import re
import unicodedata
from collections.abc import Set

from lore_notion.model.keys import decode_entities
from lore_notion.model.markdown import blocks

# A mark that ends a clause. One inside a token (`1.5`, `!=`) or standing alone (`rm -r .`) counts.
_SENTENCE_MARK = re.compile(r"(?<=[^\s.,;:!?/])[.,;:!?…]+(?=[\"'”’)\]]*(?:\s|$))|[。、，；：！？]")
_CODE = re.compile(r"`[^`]+`|(?<!\S)--?[A-Za-z]\w*")


def plain_words(text: str) -> str:
    """`text` without its case, spacing and sentence punctuation."""
    return " ".join(_SENTENCE_MARK.sub("", unicodedata.normalize("NFC", text)).lower().split())


def same_words(one: str, other: str) -> bool:
    """For bodies too: what Notion rewrites in Markdown makes no difference."""
    ours, theirs = (" ".join(block.key for block in blocks(text)) for text in (one, other))
    return plain_words(ours) == plain_words(theirs) and _code(ours) == _code(theirs)


def _code(text: str) -> list[str]:
    """Code and flags, where case and punctuation are meaning."""
    return ["".join(found.split()) for found in _CODE.findall(text)]


def trigrams(text: str) -> set[str]:
    """As classic makes them."""
    plain = " ".join(unicodedata.normalize("NFC", decode_entities(text)).lower().split())
    padded = f"  {plain}  " if plain else ""
    return {padded[i : i + 3] for i in range(len(padded) - 2)}


def jaccard(one: Set[str], other: Set[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0
