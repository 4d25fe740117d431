"""Whether a hit bears on the query, by evidence that means the same from one query to the next.

A hit's score cannot say, as it is relative to the best hit even when that is a poor one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lore_notion.cache.term_matches import TermMatches
from lore_notion.model.words import query_terms

# A few rows cannot tell which words are common, so this many that have none are counted in.
_PRIOR_ROWS = 20
# With a vector: closeness, plus this much for all the words, must reach the bar.
_WORDS_WEIGHT, _BAR = 4.0, 5.5
# The coverage that is enough: alone with a vector; then with none, for several words and for one.
_BESIDE_VECTOR, _SEVERAL_WORDS, _ONE_WORD = 0.75, 0.28, 0.5
_LONG_QUERY_TERMS = 8
_CLEAR = 1.25
_NEARBY_PASSAGES = 2


@dataclass(frozen=True, slots=True)
class Evidence:
    coverage: float = 0  # the share of the query's words that it has, rare words counting more
    shared: int = 0  # how many those are
    closeness: float | None = None  # see `recall.baseline`; None with no vector
    names_title: bool = False  # the query has much of its title
    is_long: bool = False  # the query is, so that no hit can cover it

    @property
    def strength(self) -> float:
        """From 1 up, it is relevant."""
        stands_in = self.names_title and self.is_long
        if self.closeness is None:
            found = self.coverage / (_SEVERAL_WORDS if self.shared > 1 else _ONE_WORD)
            return max(found, _CLEAR if stands_in else 0)
        words = max(self.coverage, _ONE_WORD if stands_in else 0)
        return max((self.closeness + _WORDS_WEIGHT * words) / _BAR, self.coverage / _BESIDE_VECTOR)

    @property
    def is_relevant(self) -> bool:
        return self.strength >= 1

    @property
    def is_clear(self) -> bool:
        """Strong enough to show to somebody who has not asked."""
        return self.strength >= (1 if self.names_title else _CLEAR)


def evidence_for(
    matches: TermMatches,
    key: int,
    closeness: float | None = None,
    title: str = "",
    passages: Sequence[str] = (),
) -> Evidence:
    """A word that no row has counts the most, so a question about something else is not covered."""
    rows = matches.rows + _PRIOR_ROWS + 1
    weights = {term: math.log(rows / (count + 0.5)) for term, count in matches.counts.items()}
    shared = [term for term in weights if key in matches.holders[term]]
    if len(passages) > _NEARBY_PASSAGES:  # a long page has most words somewhere
        starts = range(len(passages) - _NEARBY_PASSAGES + 1)
        parts = (" ".join([title, *passages[at : at + _NEARBY_PASSAGES]]).lower() for at in starts)
        together = (
            [term for term in shared if term[:4] in part or not term.isascii()] for part in parts
        )
        shared = max(together, key=lambda terms: sum(map(weights.__getitem__, terms)))
    in_title = stems(title) if len(shared) > 1 else set()
    names_title = 3 * len(in_title & {term[:5] for term in shared}) >= max(6, len(in_title))
    coverage = sum(map(weights.__getitem__, shared)) / (sum(weights.values()) or 1)
    return Evidence(coverage, len(shared), closeness, names_title, len(weights) > _LONG_QUERY_TERMS)


def stems(text: str) -> set[str]:
    return {term[:5] for term in query_terms(text)}
