"""How alike two texts are. Likeness never decides that they say the same thing."""

import unicodedata
from collections.abc import Set

from lore_notion.model.keys import decode_entities


def padded(text: str) -> str:
    """The form of a text that its trigrams are cut from."""
    plain = " ".join(unicodedata.normalize("NFC", decode_entities(text)).lower().split())
    return f"  {plain}  " if plain else ""


def trigrams(text: str) -> set[str]:
    """As classic makes them."""
    whole = padded(text)
    return {whole[i : i + 3] for i in range(len(whole) - 2)}


def jaccard(one: Set[str], other: Set[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0
