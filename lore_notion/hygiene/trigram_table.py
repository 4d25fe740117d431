"""The trigrams of many texts, packed into arrays, so that pairs of texts can be compared in bulk.

It gives exactly what `jaccard(trigrams(a), trigrams(b))` gives, in about four bytes a trigram.
"""

from array import array
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from lore_notion.model.similarity import padded

Numbers = NDArray[np.int64]

_TEXTS_AT_ONCE = 500
_PAIRS_AT_ONCE = 400
_MOST_MARKS = 4_000_000  # bytes
_LETTER_BITS = 21


class TrigramTable:
    """Texts are known by their place in `texts`, and each distinct trigram by a number."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._codes: Numbers = np.empty(0, np.int64)  # every trigram met so far, sorted
        self._numbers: Numbers = np.empty(0, np.int64)  # the number of each of those
        trigrams, sizes, rest = array("I"), array("q"), iter(texts)
        while batch := [padded(text) for text in islice(rest, _TEXTS_AT_ONCE)]:
            owners, numbers = self._distinct_trigrams(batch)
            trigrams.frombytes(numbers.astype(np.uintc).tobytes())
            sizes.extend(np.bincount(owners, minlength=len(batch)).tolist())
        self._trigrams = np.frombuffer(trigrams, np.uintc)
        self._sizes = np.frombuffer(sizes, np.int64)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def similarities(self, ones: Sequence[int], others: Sequence[int]) -> list[float]:
        """For each pair. It is quickest when pairs with the same first text come together."""
        first, second = np.array(ones, np.int64), np.array(others, np.int64)
        found: list[float] = []
        texts_at_once = max(1, _MOST_MARKS // max(1, len(self._codes)))
        while (start := len(found)) < len(first):
            changes = np.flatnonzero(np.diff(first[start : start + _PAIRS_AT_ONCE])) + 1
            count = changes[texts_at_once - 1] if len(changes) >= texts_at_once else _PAIRS_AT_ONCE
            part = slice(start, start + count)
            shared = self._shared(first[part], second[part])
            either = self._sizes[first[part]] + self._sizes[second[part]] - shared
            found += (shared / np.maximum(either, 1)).tolist()
        return found

    def _shared(self, first: Numbers, second: Numbers) -> Numbers:
        """Marks each first text's trigrams in a line of a grid, and looks the second's up there."""
        texts, lines = np.unique(first, return_inverse=True)
        width = len(self._codes)
        marks = np.zeros(len(texts) * width, np.bool_)
        marks[self._cells(texts, np.arange(len(texts)) * width)] = True
        hits = np.flatnonzero(marks.take(self._cells(second, lines * width)))
        return np.diff(np.searchsorted(hits, np.cumsum(self._sizes[second])), prepend=0)

    def _cells(self, texts: Numbers, offsets: Numbers) -> Numbers:
        """The trigrams of these texts, one text after another, each plus its text's offset."""
        sizes = self._sizes[texts]
        places = np.repeat(self._starts[texts] - (np.cumsum(sizes) - sizes), sizes)
        places += np.arange(len(places))
        cells = np.repeat(offsets, sizes)
        cells += self._trigrams.take(places)
        return cells

    def _distinct_trigrams(self, texts: list[str]) -> tuple[Numbers, Numbers]:
        """For each trigram of each text, in the texts' order: the text's place, and its number."""
        joined = "".join(texts).encode("utf-32-le", "surrogatepass")
        letters = np.frombuffer(joined, "<u4").astype(np.int64)
        owners = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
        codes = letters[:-2] << 2 * _LETTER_BITS | letters[1:-1] << _LETTER_BITS | letters[2:]
        in_one_text = owners[:-2] == owners[2:]
        distinct, which = np.unique(codes[in_one_text], return_inverse=True)
        both = np.sort(owners[2:][in_one_text] << 32 | self._numbers_of(distinct)[which])
        both = both[np.diff(both, prepend=-1) != 0]
        return both >> 32, both & 0xFFFFFFFF

    def _numbers_of(self, codes: Numbers) -> Numbers:
        """`codes` are sorted and distinct. Those that are new take the next numbers."""
        places = np.searchsorted(self._codes, codes)
        is_new = places == np.searchsorted(self._codes, codes, side="right")
        numbers = len(self._codes) + np.arange(np.count_nonzero(is_new))
        self._codes = np.insert(self._codes, places[is_new], codes[is_new])
        self._numbers = np.insert(self._numbers, places[is_new], numbers)
        return self._numbers[np.searchsorted(self._codes, codes)]
