"""The rich text of a title or text cell, as a list of spans.

A span has its `text`, and any of the marks (as true), `color`, `link`, `mention` and `equation`.
A mention or an equation is *atomic*: it is kept whole or dropped, and its text is only a label.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from lore_notion.model.alignment import shared_stretches
from lore_notion.model.text import one_line, utf16_length

Span = dict[str, Any]
# What one character has: pairs of a span's key and its value as JSON. A mention or an equation is
# under `_ATOMIC`, together with its text.
_Style = frozenset[tuple[str, str]]

MARKS = ("bold", "italic", "strikethrough", "underline", "code")
_ITEM_UNITS = 2_000
_ATOMIC = "whole"
_PLAIN: _Style = frozenset()


def text_of(spans: list[Span]) -> str:
    return "".join(span["text"] for span in spans)


def is_atomic(span: Span) -> bool:
    return "mention" in span or "equation" in span


def joined(spans: Iterable[Span]) -> list[Span]:
    """As Notion stores them: neighbours that look alike are one span."""
    found: list[Span] = []
    for span in spans:
        if found and not is_atomic(span) and found[-1] | {"text": ""} == span | {"text": ""}:
            found[-1] = span | {"text": found[-1]["text"] + span["text"]}
        elif span["text"]:
            found.append(span)
    return found


def items(spans: list[Span]) -> Iterator[Span]:
    """As a request takes them: at most 2,000 UTF-16 units each, never cut inside a character."""
    for span in spans:
        if is_atomic(span):
            yield span
            continue
        text = span["text"]
        while text:
            size = _ITEM_UNITS
            while (excess := utf16_length(text[:size]) - _ITEM_UNITS) > 0:
                size = min(size, len(text)) - (excess + 1) // 2
            yield span | {"text": text[:size]}
            text = text[size:]


def with_text(spans: list[Span], text: str) -> list[Span]:
    """`text`, with the formatting of whatever it has kept of `spans`."""
    return joined(spans) if text_of(spans) == text else _spans(text, _styles_on(spans, text))


def merged(base: list[Span], ours: list[Span], theirs: list[Span], text: str) -> list[Span] | None:
    """`text` with both sides' formatting. None if they gave a word two links, or two colours."""
    sides = list(zip(*(_styles_on(spans, text) for spans in (base, ours, theirs)), strict=True))
    outcomes: dict[tuple[_Style, ...], _Style] = {}
    for was, mine, other in set(sides):
        style = (mine & other) | (mine - was) | (other - was)
        if len(dict(style)) < len(style):
            return None
        outcomes[was, mine, other] = style
    return _spans(text, [outcomes[side] for side in sides])


def relabelled(spans: list[Span], current: list[Span]) -> list[Span]:
    """Each mention under the name that `current` shows for it."""
    names = {_json(span["mention"]): span["text"] for span in current if "mention" in span}
    return [span | {"text": names.get(_json(span.get("mention")), span["text"])} for span in spans]


def described(spans: list[Span]) -> str:
    """Such as `'docs' bold, linked to https://example.com; '@Ada' a mention of user 1a2b…`."""
    return "; ".join(
        f"'{one_line(span['text'], 40)}' {', '.join(_in_words(span))}"
        for span in spans
        if len(span) > 1
    )


def _in_words(span: Span) -> Iterator[str]:
    yield from (mark for mark in MARKS if mark in span)
    if "color" in span:
        yield span["color"].replace("_", " ")
    if "link" in span:
        yield f"linked to {span['link']}"
    if "equation" in span:
        yield "an equation"
    for kind, target in span.get("mention", {}).items():
        yield f"a mention of {kind.replace('_', ' ')} {target.get('id', '')}".rstrip()


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _style(span: Span) -> _Style:
    atom = {key: span[key] for key in ("text", "mention", "equation") if key in span}
    rest = {key: value for key, value in span.items() if key not in atom}
    rest |= {_ATOMIC: atom} if is_atomic(span) else {}
    return frozenset((key, _json(value)) for key, value in rest.items())


def _styles_on(spans: list[Span], text: str) -> list[_Style]:
    """The style that each character of `text` has from `spans`."""
    if not spans:
        return [_PLAIN] * len(text)
    old = text_of(spans)
    was = [style for span in spans for style in [_style(span)] * len(span["text"])]
    now: list[_Style] = []
    kept, taken = bytearray(len(old)), bytearray(len(text))
    end = 0
    for i, j, size in [*shared_stretches(old, text), (len(old), len(text), 0)]:
        now += [_inherited(was, end, i)] * (j - len(now)) + was[i : i + size]
        kept[i : i + size] = taken[j : j + size] = b"\1" * size
        end = i + size
    end = 0
    for span in spans:
        start, end = end, end + len(span["text"])
        if len(span) > 1 and 0 in kept[start:end]:
            # It may have moved, as the members of a set do.
            for found in re.finditer(_pattern(old, start, end), text):
                if 0 in taken[found.start() : found.end()]:
                    now[found.start() : found.end()] = was[start:end]
                    taken[found.start() : found.end()] = b"\1" * (end - start)
                    break
    return now


def _pattern(old: str, start: int, end: int) -> str:
    """Finds a span's text, but not inside a longer word unless it was in one."""
    before = "" if old[:start][-1:].isalnum() else r"(?<!\w)"
    after = "" if old[end : end + 1].isalnum() else r"(?!\w)"
    return before + re.escape(old[start:end]) + after


def _inherited(was: list[_Style], start: int, end: int) -> _Style:
    """The style of new text in the place of `was[start:end]`, as an editor would give it."""
    before = was[start - 1] if start else _PLAIN
    after = was[end] if end < len(was) else _PLAIN
    shared = frozenset.intersection(*set(was[start:end] or (before, after)))
    # A link belongs to its words, so it goes when the last of them does.
    return frozenset(
        pair
        for pair in shared
        if pair[0] != _ATOMIC and (pair[0] != "link" or pair in before | after)
    )


def _spans(text: str, styles: list[_Style]) -> list[Span]:
    spans: list[Span] = []
    end = 0
    for style, run in groupby(styles):
        start, end = end, end + len(list(run))
        span = {"text": text[start:end]} | {key: json.loads(value) for key, value in sorted(style)}
        atom: Any = span.pop(_ATOMIC, None)
        while atom and span["text"].startswith(atom["text"]):
            spans.append(span | atom)
            span["text"] = span["text"].removeprefix(atom["text"])
        spans.append(span)
    return joined(spans)
