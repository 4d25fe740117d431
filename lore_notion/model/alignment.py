"""Finds the stretches that two versions of a text share, word by word and in about linear time."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate

Match = tuple[int, int, int]  # where it starts in the old and in the new, and its length

# Scripts that put no spaces between words are compared character by character.
_TOKEN = re.compile(r"[^\W\u0e00-\u0eff\u2e80-\ud7ff]+|.", re.DOTALL)
_ANCHOR = 8  # this many equal tokens in a row end a difference
_EXACT_LIMIT = 40_000  # a difference is searched for shorter matches up to this many token pairs


def shared_stretches(old: str, new: str) -> list[Match]:
    """The matches in order, measured in characters. Matches of only white space are left out."""
    was, now = _TOKEN.findall(old), _TOKEN.findall(new)
    old_at, new_at = ([0, *accumulate(map(len, tokens))] for tokens in (was, now))
    return [
        (old_at[i], new_at[j], old_at[i + n] - old_at[i]) for i, j, n in _matches(was, now) if n
    ]


def _matches(was: list[str], now: list[str]) -> Iterator[Match]:
    head = _run(was, now, 0, 0)
    tail = _run(was[head:][::-1], now[head:][::-1], 0, 0)
    was, now = was[: len(was) - tail], now[: len(now) - tail]
    yield 0, 0, head
    i = j = head
    while i < len(was) and j < len(now):
        next_i, next_j = _next_anchor(was, now, i, j)
        if (next_i - i) * (next_j - j) <= _EXACT_LIMIT:
            matcher = SequenceMatcher(None, was[i:next_i], now[j:next_j], autojunk=False)
            for a, b, size in matcher.get_matching_blocks():
                if "".join(was[i + a : i + a + size]).strip():
                    yield i + a, j + b, size
        size = _run(was, now, next_i, next_j)
        yield next_i, next_j, size
        i, j = next_i + size, next_j + size
    yield len(was), len(now), tail


def _run(was: list[str], now: list[str], i: int, j: int) -> int:
    most = min(len(was) - i, len(now) - j)
    return next((n for n in range(most) if was[i + n] != now[j + n]), most)


def _next_anchor(was: list[str], now: list[str], i: int, j: int) -> tuple[int, int]:
    """The nearest positions from which both have `_ANCHOR` equal tokens, or else their ends."""
    in_old: dict[tuple[str, ...], int] = {}
    in_new: dict[tuple[str, ...], int] = {}
    for step in range(max(len(was) - i, len(now) - j) - _ANCHOR + 1):
        one = tuple(was[i + step : i + step + _ANCHOR])
        other = tuple(now[j + step : j + step + _ANCHOR])
        if len(one) == _ANCHOR:
            in_old.setdefault(one, i + step)
        if len(other) == _ANCHOR:
            in_new.setdefault(other, j + step)
        if one in in_new:
            return in_old[one], in_new[one]
        if other in in_old:
            return in_old[other], in_new[other]
    return len(was), len(now)
