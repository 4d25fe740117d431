"""What a cell holds beyond the plain value that readers see: its *detail*.

A row's values have `detail:Title` beside `Title` only while that cell is more than plain. A detail
is the whole cell, so it can be fitted to any later plain value: `{"spans": [...]}` for text (see
`rich_text`), and `{"start", "end", "time_zone"}`, less what is empty, for a date.
"""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any

from lore_notion.model import rich_text
from lore_notion.model.registry import DETAIL, FieldSpec
from lore_notion.model.values import Patch, Value, Values, patched

Detail = dict[str, Any]


def fields_with_detail(*patches: Patch) -> list[str]:
    """The fields that have a detail's key in any of these."""
    keys = [name for patch in patches if DETAIL in "".join(patch) for name in patch]
    return [key.removeprefix(DETAIL) for key in dict.fromkeys(keys) if key.startswith(DETAIL)]


def field_names(keys: Patch | list[str]) -> list[str]:
    """The fields that these keys belong to, for a message."""
    return list(dict.fromkeys(key.removeprefix(DETAIL) for key in keys))


def plain_of(detail: Detail) -> str:
    return rich_text.text_of(detail["spans"]) if "spans" in detail else str(detail["start"])


def plain_detail(plain: str, like: Detail) -> Detail:
    """A detail of the same type as `like` that holds `plain`, with no formatting or range."""
    return {"spans": [{"text": plain}]} if "spans" in like else {"start": plain}


def fitted(detail: Detail | None, plain: Value) -> Detail | None:
    """The detail, adjusted to the new plain value. None if no formatting or range is left."""
    if not detail or not plain:
        return None
    if "spans" in detail:
        return _of_spans(rich_text.with_text(detail["spans"], plain))
    moved = detail if detail["start"] == plain else _starting(detail, plain)
    return moved if len(moved) > 1 else None


def copied(values: Patch, names: Iterable[str]) -> Values:
    """A patch that copies these cells, with their details, to another row."""
    plain = {name: values.get(name) for name in names}
    return plain | {DETAIL + n: values[DETAIL + n] for n in plain if DETAIL + n in values}


def gathered(field: FieldSpec, plain: Value, sources: Iterable[tuple[Patch, str]]) -> Values:
    """A patch that sets a text field to `plain`, with the formatting of the cells it came from.

    Each source is a row's values and a field's name.
    """
    spans: list[rich_text.Span] = []
    for values, name in sources:
        if text := values.get(name):
            spans += [{"text": field.separator}] if spans else []
            spans += _spans(values.get(DETAIL + name)) or [{"text": text}]
    detail = fitted({"spans": spans}, plain)
    return {field.name: plain} | ({DETAIL + field.name: detail} if detail else {})


def mentioning(values: Patch, message: str) -> list[str]:
    """The fields that mention a page or a person whose id is in `message`."""
    return [
        name
        for name in fields_with_detail(values)
        if any(
            "id" in target and target["id"] in message
            for span in values[DETAIL + name].get("spans", ())
            for target in span.get("mention", {}).values()
        )
    ]


def refitted(values: Patch) -> Values:
    """`values`, with every detail fitted to its field's plain value."""
    details = {
        DETAIL + n: fitted(values[DETAIL + n], values.get(n)) for n in fields_with_detail(values)
    }
    return patched(values, details)


def merged(
    base: Detail | None, ours: Detail | None, theirs: Detail | None, plain: Value
) -> tuple[Detail | None, bool]:
    """Both sides' changes to a detail, on the merged plain value, and whether they agree."""
    was, mine, other = (fitted(side, plain) for side in (base, ours, theirs))
    if mine in (was, other):
        return other, True
    if other == was:
        return mine, True
    if any(side and "spans" not in side for side in (mine, other)):
        return other, False
    spans = rich_text.merged(_spans(was), _spans(mine), _spans(other), plain)
    return (other, False) if spans is None else (_of_spans(spans), True)


def relabelled(values: Patch, current: Patch) -> Values:
    """`values`, with mentions named as in `current`: renaming their targets is no edit."""
    result = dict(values)
    for name in fields_with_detail(values):
        detail, now = values[DETAIL + name], current.get(DETAIL + name)
        if detail and now and "spans" in detail:
            spans = rich_text.relabelled(detail["spans"], now["spans"])
            result[DETAIL + name] = {"spans": spans}
            if values.get(name) == plain_of(detail):
                result[name] = rich_text.text_of(spans)
    return result


def described(detail: Detail | None) -> str | None:
    if not detail:
        return None
    if "spans" in detail:
        return rich_text.described(detail["spans"]) or None
    words = {"end": "until", "time_zone": "in"}
    return " ".join(f"{word} {detail[key]}" for key, word in words.items() if key in detail) or None


def _spans(detail: Detail | None) -> list[rich_text.Span]:
    return detail["spans"] if detail else []


def _of_spans(spans: list[rich_text.Span]) -> Detail | None:
    return {"spans": spans} if any(len(span) > 1 for span in spans) else None


def _starting(detail: Detail, start: str) -> Detail:
    """The date with a new start. A range keeps its end or, if that is now too early, its length."""
    moved = detail | {"start": start}
    if end := detail.get("end"):
        if "T" in start and "T" in end:
            if _moment(start) > _moment(end):
                later = _moment(start) + abs(_moment(end) - _moment(detail["start"]))
                moved["end"] = later.isoformat(timespec="milliseconds")
        elif start[:10] > end[:10]:
            days = abs(_day(end) - _day(detail["start"]))
            moved["end"] = (_day(start) + min(days, date.max - _day(start))).isoformat() + end[10:]
    if "T" not in start:  # a day has no zone
        moved.pop("time_zone", None)
    return moved


def _day(text: str) -> date:
    return date.fromisoformat(text[:10])


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
