"""How alike two texts are. Likeness never decides that they say the same thing."""

import unicodedata
from collections.abc import Set

from lore_notion.model.keys import decode_entities


def trigrams(text: str) -> set[str]:
    """As classic makes them."""
    plain = " ".join(unicodedata.normalize("NFC", decode_entities(text)).lower().split())
    padded = f"  {plain}  " if plain else ""
    return {padded[i : i + 3] for i in range(len(padded) - 2)}


def jaccard(one: Set[str], other: Set[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0
