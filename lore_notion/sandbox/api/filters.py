"""Turns a query's `filter` into a test of one row, and the bounds that it puts on timestamps."""

import math
import operator
from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from lore_notion.sandbox import cells, times
from lore_notion.sandbox.api.call import Call
from lore_notion.sandbox.api.columns import readable
from lore_notion.sandbox.errors import (
    Json,
    invalid,
    need,
    need_array,
    need_choice,
    need_id,
    need_number,
    need_object,
    should_be,
    tagged,
)
from lore_notion.sandbox.model import Column, Page, Source

Test = Callable[[Page], bool]
Check = Callable[[Any], bool]
Span = tuple[float, float]  # from the first, up to but not including the second

_MAX_DEPTH = 2
_ALWAYS: Span = (-math.inf, math.inf)
_INSTANT_S = 0.001
_NEGATIONS = {"does_not_equal": "equals", "does_not_contain": "contains"}
_TEXT: dict[str, Callable[[Any, Any], bool]] = {
    "equals": operator.eq,
    "contains": operator.contains,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
_NUMBER: dict[str, Callable[[Any, Any], bool]] = {
    "equals": operator.eq,
    "greater_than": operator.gt,
    "less_than": operator.lt,
    "greater_than_or_equal_to": operator.ge,
    "less_than_or_equal_to": operator.le,
}
_COMPARISONS = ("equals", "before", "after", "on_or_before", "on_or_after")
_PERIODS = ("this_week", *(f"{w}_{p}" for w in ("past", "next") for p in ("week", "month", "year")))
_DAYS_FROM_NOW = {
    "today": 0,
    "tomorrow": 1,
    "yesterday": -1,
    "one_week_ago": -7,
    "one_week_from_now": 7,
}
_FAMILIES = {
    **dict.fromkeys(cells.TEXTS | cells.STRINGS, "text"),
    **dict.fromkeys(cells.STAMPS, "date"),
    **dict.fromkeys(cells.AUTHORS, "people"),
}


@dataclass(slots=True)
class Filter:
    test: Test = lambda page: True
    spans: dict[str, Span] = field(default_factory=dict)

    def span(self, timestamp: str) -> Span:
        """Every row that passes has its floored stamp within this."""
        return self.spans.get(timestamp, _ALWAYS)


def read_filter(call: Call, source: Source, value: object, where: str, depth: int = 0) -> Filter:
    given = need_object(value, where)
    joiner = next((key for key in ("and", "or") if key in given), None)
    if joiner is None:
        if "timestamp" in given:
            return _on_timestamp(call, given, where)
        return Filter(_on_property(call, source, given, where))
    where = f"{where}.{joiner}"
    if depth >= _MAX_DEPTH:
        raise should_be(where, "not present", given[joiner])
    parts = [
        read_filter(call, source, part, f"{where}[{index}]", depth + 1)
        for index, part in enumerate(need_array(given[joiner], where))
    ]
    if not parts:
        return Filter()
    tests, combine = [part.test for part in parts], all if joiner == "and" else any
    latest, earliest = (max, min) if joiner == "and" else (min, max)
    spans = {
        stamp: (latest(p.span(stamp)[0] for p in parts), earliest(p.span(stamp)[1] for p in parts))
        for stamp in cells.STAMPS
    }
    return Filter(lambda page: combine(test(page) for test in tests), spans)


def find_column(source: Source, value: object, where: str) -> Column:
    column = source.column(need(value, str, where))
    if column is None or column not in readable(source):
        raise invalid(f"Could not find property with name or id: {value}")
    return column


def _condition(value: object, where: str) -> tuple[str, Any]:
    condition = need_object(value, where)
    if len(condition) != 1:
        raise should_be(where, "an object with one condition", condition)
    name, operand = next(iter(condition.items()))
    if name in ("is_empty", "is_not_empty") and operand is not True:
        raise should_be(f"{where}.{name}", "`true`", operand)
    return name, operand


def _on_timestamp(call: Call, given: Json, where: str) -> Filter:
    stamp = need_choice(given["timestamp"], sorted(cells.STAMPS), f"{where}.timestamp")
    name, operand = _condition(given.get(stamp), f"{where}.{stamp}")
    if name in ("is_empty", "is_not_empty"):
        return Filter(lambda page: name == "is_not_empty")
    # The stamp is floored and the operand is not, so a mark within a minute misses all of it.
    start, end = span = _span(call, name, operand, f"{where}.{stamp}", floor=False)
    moment = operator.attrgetter("created" if stamp == "created_time" else "edited")
    return Filter(lambda page: start <= times.floor_minute(moment(page)) < end, {stamp: span})


def _on_property(call: Call, source: Source, given: Json, where: str) -> Test:
    column = find_column(source, given.get("property"), f"{where}.property")
    kind = tagged(given, cells.TYPES, where)
    family = _FAMILIES.get(kind, kind)
    if family != _FAMILIES.get(column.type, column.type):
        raise invalid(
            "The property type in the database does not match the property type of the filter "
            f"provided: database property {column.type} does not match filter {kind}"
        )
    name, operand = _condition(given[kind], f"{where}.{kind}")
    moment = call.space.lagged_now
    if name in ("is_empty", "is_not_empty") and family != "checkbox":
        return lambda page: (cells.read_plain(page, column, moment) is None) == (name == "is_empty")
    negated = name in _NEGATIONS and family != "date"
    check = _check(call, column, _NEGATIONS[name] if negated else name, operand, f"{where}.{kind}")

    def test(page: Page) -> bool:
        value = cells.read_plain(page, column, moment)
        present = value is not None or family == "checkbox"
        return (present and check(value)) != negated

    return test


def _check(call: Call, column: Column, name: str, operand: Any, where: str) -> Check:
    family, at = _FAMILIES.get(column.type, column.type), f"{where}.{name}"
    if family == "text":
        compare, text = _TEXT[need_choice(name, _TEXT, where)], need(operand, str, at).casefold()
        return lambda value: compare(value.casefold(), text)
    if family in ("number", "unique_id"):
        compare, number = _NUMBER[need_choice(name, _NUMBER, where)], need_number(operand, at)
        return lambda value: compare(value, number)
    if family == "date":
        start, end = _span(call, name, operand, where, floor=True)
        return lambda value: start <= times.parse(value).timestamp() < end
    if family in ("people", "relation"):
        need_choice(name, ["contains"], where)
        wanted_id = need_id(operand, at)
        return lambda value: wanted_id in value
    if family == "checkbox":
        need_choice(name, ["equals"], where)
        ticked = need(operand, bool, at)
        return lambda value: bool(value) == ticked
    if family not in ("select", "status", "multi_select"):
        raise invalid(f"The sandbox cannot filter a {column.type} property by {name}.")
    need_choice(name, ["contains" if family == "multi_select" else "equals"], where)
    asked = need_array(operand, at) if isinstance(operand, list) else [operand]
    names = {name for each in asked for name in _option_names(call, column, need(each, str, at))}
    return lambda value: not names.isdisjoint(value if family == "multi_select" else [value])


def _option_names(call: Call, column: Column, asked: str) -> set[str]:
    by_group = column.type == "status" and not call.is_latest
    options = column.options.values()
    names = {
        option.name
        for option in options
        if option.name.casefold() == asked.casefold() or (by_group and option.group == asked)
    }
    if not names:
        known = ", ".join(f'"{option.name}"' for option in options)
        raise invalid(
            f'{column.type} option "{asked}" not found for property "{column.name}". '
            f"Available options: {known}."
        )
    return names


def _span(call: Call, name: str, operand: object, where: str, *, floor: bool) -> Span:
    if need_choice(name, (*_COMPARISONS, *_PERIODS), where) in _PERIODS:
        return _period(name, call.space.now)
    text = _absolute(need(operand, str, f"{where}.{name}"), call.space.now)
    try:
        start = times.parse(text).timestamp()
    except ValueError:
        raise should_be(f"{where}.{name}", "a valid ISO 8601 date string", text) from None
    start = times.floor_minute(start) if floor else start
    end = start + (times.DAY_S if times.is_day(text) else _INSTANT_S)
    return {
        "equals": (start, end),
        "before": (-math.inf, start),
        "after": (end, math.inf),
        "on_or_before": (-math.inf, end),
        "on_or_after": (start, math.inf),
    }[name]


def _absolute(text: str, now: float) -> str:
    """The day that a word such as `today` stands for. Any other text stays."""
    if text in _DAYS_FROM_NOW:
        moment = now + _DAYS_FROM_NOW[text] * times.DAY_S
    elif text == "one_month_ago":
        moment = _period("past_month", now)[0]
    elif text == "one_month_from_now":
        moment = _period("next_month", now)[1] - 1
    else:
        return text
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def _period(name: str, now: float) -> Span:
    today = datetime.fromtimestamp(now // times.DAY_S * times.DAY_S, UTC)
    way, unit = name.split("_")
    if way == "this":
        sunday = today.timestamp() - today.isoweekday() % 7 * times.DAY_S
        return sunday, sunday + 7 * times.DAY_S
    sign = -1 if way == "past" else 1
    if unit == "week":
        other = today + timedelta(weeks=sign)
    else:
        months = today.year * 12 + today.month - 1 + sign * (1 if unit == "month" else 12)
        year, month = months // 12, months % 12 + 1
        other = today.replace(year, month, min(today.day, monthrange(year, month)[1]))
    return min(today, other).timestamp(), max(today, other).timestamp() + times.DAY_S
