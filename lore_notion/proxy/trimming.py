"""Keeps a history within a budget: notes take the place of old turns, and then of old results.

A cut frees about half of the budget, so the requests after it keep one prefix for a long time.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from pydantic_core import to_json

from lore_notion.hosts.transcripts import parts_of, text_of
from lore_notion.proxy.protocols import Item, Role
from lore_notion.proxy.requests import Asked

NOTES_SHARE = 0.15

_TAIL_SHARE = 0.3
_LARGEST_TAIL_SHARE = 0.55
_HEAD_SHARE = 0.25
_INSTRUCTIONS_SHARE = 0.1  # for those among the old turns
_FEWEST_INSTRUCTIONS = 2
_SHORT_RESULT_CHARS = 200
_ENCODED = re.compile(rb'(?:base64,|"data":")[A-Za-z0-9+/=]{8000,}')
_IMAGE_BYTES = 6_000  # of text that costs as many tokens


@dataclass(frozen=True, slots=True)
class Cut:
    start: int  # of the tail, which is kept
    mark: str  # of the turns up to there
    notes: str = ""
    short_until: int = 0  # the results before it are shortened
    longest_result: int = 0  # characters, for those from there to `seen`. 0 for any length
    seen: int = 0
    longest_opening: int = 0  # characters of the first prompt. 0 for any length
    instruction_bytes: int = 0


def size_of(part: object) -> int:
    """In bytes, with each image counted by what it costs and not by its length."""
    data = to_json(part)
    return len(data) - sum(len(found[0]) - _IMAGE_BYTES for found in _ENCODED.finditer(data))


def applied(asked: Asked, items: list[Item], cut: Cut, carried: str) -> list[Item]:
    """`items` are the history with what Lore has added. `carried` goes before the notes."""
    protocol, head = asked.protocol, items[: asked.head_end]
    last = max(at for at, item in enumerate(head) if protocol.role(item) is Role.USER)
    if cut.longest_opening:
        head[last] = _with_short_text(head[last], cut.longest_opening)
    if text := "\n".join(filter(None, [carried, cut.notes])):
        head[last] = protocol.with_text(head[last], text)
    tail = items[cut.start :]
    for at, item in enumerate(tail[: max(0, cut.seen - cut.start)], cut.start):
        length = _SHORT_RESULT_CHARS if at < cut.short_until else cut.longest_result
        if length and protocol.role(item) is Role.RESULT:
            tail[at - cut.start] = protocol.with_result(item, _shortening(length))
    return [*head, *_instructions(asked, cut), *tail]


def next_cut(asked: Asked, items: list[Item], budget: int, earliest: int) -> Cut | None:
    """Without its notes. `budget` is in bytes. None if the model has not spoken yet."""
    starts = [at for at in _starts(asked) if at >= max(earliest, asked.head_end)]
    if not starts or not asked.opening:
        return None
    after = [*accumulate(map(size_of, reversed(items)), initial=0)][::-1]
    fitting = (at for at in starts if after[at] <= budget * _TAIL_SHARE)
    # If it can, the tail has the prompt that is being worked on, and not only the work.
    before_prompt = [at for at in starts if at < (asked.last_user_item or 0)][-1:]
    whole_turn = [at for at in before_prompt if after[at] <= budget * _LARGEST_TAIL_SHARE]
    start = min([next(fitting, starts[-1]), *whole_turn])
    opening = [item for item in items[: asked.head_end] if asked.protocol.role(item) is Role.USER]
    longest_opening = int(budget * _HEAD_SHARE) * (size_of(opening[-1]) > budget * _HEAD_SHARE)
    cut = Cut(start, asked.mark_up_to(start), seen=len(items), longest_opening=longest_opening)
    cut = replace(cut, instruction_bytes=int(budget * _INSTRUCTIONS_SHARE))
    if after[start] <= budget * _LARGEST_TAIL_SHARE:
        return cut
    latest = max(at for at, item in enumerate(items) if asked.protocol.role(item) is Role.MODEL)
    results = sum(len(asked.protocol.answers(item)) for item in items[latest:]) or 1
    longest = max(_SHORT_RESULT_CHARS, int(budget * _TAIL_SHARE / results))
    return replace(cut, short_until=latest, longest_result=longest)


def _starts(asked: Asked) -> Iterator[int]:
    """Where a tail may start: where the model begins to speak, with no call awaiting its result.

    A turn that began with reasoning can be entered only at more reasoning, as the upstream would
    otherwise miss it.
    """
    protocol, waiting = asked.protocol, set[str]()
    before, has_reasoned = Role.USER, False
    answered = set[str]().union(*map(protocol.answers, asked.history))
    for at, item in enumerate(asked.history):
        role = protocol.role(item)
        if role is Role.USER:
            waiting, has_reasoned = waiting & answered, False
        elif role is Role.MODEL:
            reasons = protocol.starts_with_reasoning(item)
            if before is not Role.MODEL and not waiting and (reasons or not has_reasoned):
                yield at
            has_reasoned |= reasons
        waiting = (waiting | protocol.calls(item)) - protocol.answers(item)
        before = before if role is Role.INSTRUCTION else role


def _instructions(asked: Asked, cut: Cut) -> list[Item]:
    """Of those among the old turns: the latest that fit, and any that is more than text."""
    kept: list[Item] = []
    room = cut.instruction_bytes
    for item in reversed(asked.history[asked.head_end : cut.start]):
        if asked.protocol.role(item) is not Role.INSTRUCTION:
            continue
        if "content" not in item or not all("text" in part for part in parts_of(item["content"])):
            kept.append(item)
        elif item not in kept and (size_of(item) <= room or len(kept) < _FEWEST_INSTRUCTIONS):
            kept.append(item)
            room -= size_of(item)
    return kept[::-1]


def _shortening(length: int) -> Callable[[Any], Any]:
    def shorten(content: Any) -> Any:
        is_plain = isinstance(content, str) or all("text" in part for part in parts_of(content))
        if len(text := content if isinstance(content, str) else text_of(content)) <= length:
            keeps = is_plain or length > _SHORT_RESULT_CHARS
            return content if keeps else f"{text}\n[Lore left out what was not text.]"
        return _without_middle(text, length)

    return shorten


def _with_short_text(item: Item, length: int) -> Item:
    if isinstance(content := item["content"], str):
        return item | {"content": _without_middle(content, length)}
    parts = (
        p | {"text": _without_middle(p["text"], length)} if "text" in p else p for p in content
    )
    return item | {"content": [*parts]}


def _without_middle(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    gap = f"\n[Lore left out {len(text) - length:,} characters here, to fit the context.]\n"
    return text[: length // 2] + gap + text[len(text) - length // 2 :]
