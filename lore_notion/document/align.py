"""Pairs the blocks of an old list with those of a new one, in about linear time."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from lore_notion.document.compare import is_rendering, rendered
from lore_notion.document.text import plain_text
from lore_notion.document.tree import Block, Blocks

_SMALL = 10_000  # pairs of blocks, up to which every pair may be tried
_NEAR = 8  # in a longer stretch, how many places from its own a block's partner is looked for
_ALIKE = 0.3
_ROUNDS = 8
_TOKEN = re.compile(r"[A-Za-z0-9]+|[^\W_]")

Match = tuple[int, int]


class Pair(NamedTuple):
    """Indexes into the two lists. A block that was added or removed has None on the other side."""

    old: int | None
    new: int | None
    same: bool = False  # but for Notion's rewrites


def align(old: Blocks, new: Blocks, *, fixed_stay: bool = False) -> list[Pair]:
    """Every block of both, in order. A block that moved is removed here and added there.

    With `fixed_stay`, it is the text around an upload or a sub-page that is taken to have moved.
    """
    numbers: dict[Hashable, int] = {}
    a, b = ([numbers.setdefault(rendered(x), len(numbers)) for x in side] for side in (old, new))
    anchors = _fixed_matches(old, new) if fixed_stay else []
    same = [m for gap in _gaps(anchors, len(a), len(b)) for m in _equal_matches(a, b, *gap)]
    matches = sorted([*anchors, *same])
    moved = Counter(a) - Counter(a[i] for i, _ in matches)
    moved &= Counter(b) - Counter(b[j] for _, j in matches)
    for olds, news in list(_gaps(matches, len(a), len(b))):
        if olds and news:
            stayed = [i for i in olds if a[i] not in moved], [j for j in news if b[j] not in moved]
            matches += _edited_matches(old, new, *stayed)
    matches.sort()
    pairs: list[Pair] = []
    for (olds, news), match in zip_longest(_gaps(matches, len(a), len(b)), matches):
        pairs += [*(Pair(i, None) for i in olds), *(Pair(None, j) for j in news)]
        if match:
            pairs.append(Pair(match[0], match[1], a[match[0]] == b[match[1]]))
    return pairs


def paired(held: Blocks, wanted: Blocks) -> Iterator[tuple[Blocks, Blocks]]:
    """For writing to a page: each block with the one that is to replace it, or with none."""
    for i, j, _ in align(held, wanted, fixed_stay=True):
        yield () if i is None else (held[i],), () if j is None else (wanted[j],)


def as_held(ours: Blocks, held: Blocks) -> Blocks:
    """`ours`, taking from `held` each block that differs only by Notion's rewrites."""
    if ours == held or not held:
        return held or ours
    result = list(ours)
    for i, j, _ in align(held, ours):
        if i is not None and j is not None and held[i] != ours[j]:
            heads = (replace(ours[j], children=()),), (replace(held[i], children=()),)
            own = held[i] if is_rendering(*heads) else ours[j]
            result[j] = own.with_children(as_held(ours[j].children, held[i].children))
    return tuple(result)


def _gaps(matches: Sequence[Match], old_end: int, new_end: int) -> Iterator[tuple[range, range]]:
    """What lies before each match, and after the last."""
    last = (-1, -1)
    for match in [*matches, (old_end, new_end)]:
        yield range(last[0] + 1, match[0]), range(last[1] + 1, match[1])
        last = match


def _equal_matches(
    a: list[int], b: list[int], olds: range, news: range, rounds: int = _ROUNDS
) -> list[Match]:
    """Patience diff. The start is matched first, so that an append is always a plain insertion."""
    size = min(len(olds), len(news))
    head = next((n for n in range(size) if a[olds[n]] != b[news[n]]), size)
    tail = next((n for n in range(size - head) if a[olds[~n]] != b[news[~n]]), size - head)
    found = [(olds[n], news[n]) for n in (*range(head), *range(-tail, 0))]
    olds, news = olds[head : len(olds) - tail], news[head : len(news) - tail]
    if not olds or not news:
        return found
    left, right = a[olds.start : olds.stop], b[news.start : news.stop]
    counts = Counter(left), Counter(right)
    once = {key for key in counts[0] if counts[0][key] == counts[1][key] == 1}
    if once and rounds:
        anchors = _in_order([x if x in once else -1 for x in left], right)
        for i, j in _gaps(anchors, len(left), len(right)):
            found += _equal_matches(
                a, b, olds[i.start : i.stop], news[j.start : j.stop], rounds - 1
            )
    elif len(left) * len(right) <= _SMALL:
        runs = SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks()
        anchors = [(i + n, j + n) for i, j, length in runs for n in range(length)]
    else:
        anchors = _in_order(left, right)
    return found + [(olds[i], news[j]) for i, j in anchors]


def _in_order(left: Sequence[Hashable], right: Sequence[Hashable]) -> list[Match]:
    """Pairs each value's first places, its second and so on, and keeps the longest ordered run."""
    places: dict[Hashable, deque[int]] = defaultdict(deque)
    for j, value in enumerate(right):
        places[value].append(j)
    matches = [(i, places[value].popleft()) for i, value in enumerate(left) if places[value]]
    tails: list[int] = []  # by length, the lowest `j` that ends an ordered run
    lengths = []
    for _, j in matches:
        lengths.append(length := bisect_left(tails, j))
        tails[length : length + 1] = [j]
    run: list[Match] = []
    for match, length in zip(reversed(matches), reversed(lengths), strict=True):
        if length == len(tails) - len(run) - 1:
            run.append(match)
    return run[::-1]


def _fixed_matches(old: Blocks, new: Blocks) -> list[Match]:
    """Blocks that hold the same upload, sub-page or the like, whatever else in them has changed."""

    def first_fixed(block: Block) -> Hashable:
        while not (block.is_fixed or "url" in block.attrs or block.is_signed):
            block = next((child for child in block.children if child.holds_fixed), block)
            if not block.children:
                break
        return block.type, frozenset(v for k, v in block.head[2] if k != "color")

    left, right = (
        [first_fixed(block) if block.holds_fixed else other for block in side]
        for side, other in ((old, "old"), (new, "new"))
    )
    return _in_order(left, right)


def _edited_matches(old: Blocks, new: Blocks, olds: list[int], news: list[int]) -> list[Match]:
    """Blocks that share words are edits of each other. The rest are replaced one for one."""
    alike = _alike([old[i] for i in olds], [new[j] for j in news]) if len(olds + news) > 2 else []
    found = list(alike)
    for left, right in _gaps(alike, len(olds), len(news)):
        found += zip(left, right, strict=False)
    return [(olds[i], news[j]) for i, j in found]


def _alike(old: list[Block], new: list[Block]) -> list[Match]:
    """The ordered pairs that share the most. Each cell holds its score, and the pairs behind it."""
    left, right = ([set(_TOKEN.findall(plain_text([x]))) for x in side] for side in (old, new))
    if not old or not new:
        return []
    near = len(new) if len(old) * len(new) <= _SMALL // 4 else _NEAR
    drift = len(new) - len(old)
    shares: list[tuple[int, int, float]] = []
    best_old, best_new = [0.0] * len(old), [0.0] * len(new)  # among blocks of their own type
    for i, tokens in enumerate(left):
        centres = (i, i + drift, i * len(new) // len(old))
        tried = {j for c in centres for j in range(max(0, c - near), min(len(new), c + near + 1))}
        for j in sorted(tried, reverse=True):
            shared = len(tokens & right[j])
            share = shared / (len(tokens) + len(right[j]) - shared) if shared else 0.0
            if share >= _ALIKE and old[i].type is new[j].type:
                best_old[i], best_new[j] = max(best_old[i], share), max(best_new[j], share)
            if share >= _ALIKE or _same_container(old[i], new[j]):
                shares.append((i, j, share))
    scored = []
    for i, j, share in shares:
        # A title that is used again does not outweigh the block that now has the contents.
        score = share + (share >= max(best_old[i], best_new[j]) and _same_container(old[i], new[j]))
        if score >= _ALIKE:  # of two that are as alike, the same type and the same place win
            scored.append((i, j, score + (old[i].type is new[j].type) / 10 - abs(i - j) / 1e7))
    return _heaviest_run(scored, len(new))


def _same_container(old: Block, new: Block) -> bool:
    """Such as a toggle that kept its title, however much has changed inside it."""
    return old.head == new.head and bool(old.text or (old.holds_fixed and new.holds_fixed))


def _heaviest_run(scored: list[tuple[int, int, float]], width: int) -> list[Match]:
    """By a Fenwick tree of the best total that ends before each `j`."""
    best = [(0.0, -1)] * (width + 2)
    previous: list[int] = []

    def best_before(j: int) -> tuple[float, int]:
        found = (0.0, -1)
        while j:
            found, j = max(found, best[j]), j & (j - 1)
        return found

    for index, (_, j, score) in enumerate(scored):
        total, last = best_before(j)
        previous.append(last)
        j += 1
        while j <= width:
            best[j], j = max(best[j], (total + score, index)), j + (j & -j)
    run, index = [], best_before(width)[1]
    while index >= 0:
        run.append(scored[index][:2])
        index = previous[index]
    return run[::-1]
