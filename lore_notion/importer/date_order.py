"""Decides whether a date's day or month comes first, and refuses a date that could be either.

dateutil reads the dates. It guesses at whatever is missing or unclear, so its answer is checked.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from dateutil.parser import parse, parserinfo

from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import one_line

ORDERS = ("dmy", "mdy")

_ISO_TIME_WITH_ZONE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:\d\d)")
_TIME = re.compile(r"(?:^|\s|T)\d{1,2}:\d\d.*")
_RANGE = re.compile(r"→|->| (?:to|[-–—]) (?=.*\d{4})")
_YEAR_LAST = re.compile(r"(?:\D*\d{1,2}\b){2}\D+\d{4}\b")
# dateutil fills a missing part from a default, so an incomplete date differs between these two.
_DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 20, tzinfo=UTC))


def _with_abbreviations(names: Iterable[tuple[str, ...]]) -> list[Any]:
    return [tuple(name[:end] for end in range(3, len(name) + 1)) for *_, name in names]


class _Spellings(parserinfo):
    JUMP = [*parserinfo.JUMP, *'@*_()[]年月日"`\N{EN DASH}']  # noqa: RUF012
    MONTHS = _with_abbreviations(parserinfo.MONTHS)
    WEEKDAYS = _with_abbreviations(parserinfo.WEEKDAYS)
    WEEKDAYS[2] += ("Weds",)


@lru_cache(maxsize=10_000)
def read_date(text: str, order: str | None) -> str:
    """As an ISO date. A time is kept only if it is ISO with a zone. A range gives its start."""
    if _ISO_TIME_WITH_ZONE.fullmatch(text):
        return text
    day = _without_time(text)
    readings = _readings(day)
    if len({*readings.values()}) > 1 and not order:
        if day.count(".") < 2:
            raise InvalidInput(
                f'The date "{day}" is ambiguous: its day or its month may come first.',
                hint="Add --date-order dmy or --date-order mdy, or write it like 2027-01-05.",
            )
        order = "dmy"  # the convention wherever dates are written with dots
    if not readings:
        raise InvalidInput(
            f'"{one_line(text, 40)}" is not a date with a four-digit year.',
            hint="Write it like 2027-01-05 or January 5, 2027.",
        )
    if order and order not in readings:
        raise InvalidInput(
            f'"{day}" is not a date in {order} order.',
            hint="Check --date-order, or write it like 2027-01-05.",
        )
    return readings[order or next(iter(readings))]


def range_end(text: str) -> str:
    """Empty if it is no range, or one that ends at a time on the same day."""
    end = "".join(_RANGE.split(text, 1)[1:]).strip()
    return "" if _TIME.match(end) else end


def has_time_of_day(text: str) -> bool:
    return ":" in text and bool(re.search(r"(?<![\d:])(?!0?0:00|12:00 AM)\d\d?:\d\d", text))


def order_of(texts: Iterable[str]) -> str | None:
    """The order that the unambiguous dates among `texts` have, if they all have the same."""
    readings = (_readings(_without_time(text)) for text in texts if _YEAR_LAST.match(text))
    orders = {order for found in readings if len(found) == 1 for order in found}
    return orders.pop() if len(orders) == 1 else None


def _without_time(text: str) -> str:
    words = text[:100].replace(",", " ").split()  # dateutil takes the 5,2027 of a date for a number
    return _TIME.sub("", _RANGE.split(" ".join(words))[0]).strip()


@lru_cache(maxsize=10_000)  # a large sheet repeats its dates
def _readings(text: str) -> dict[str, str]:
    """The ISO date that `text` means in each order, for the orders in which it is a valid date."""
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    readings = {}
    for order in ORDERS:
        dayfirst = order == "dmy" and bool(_YEAR_LAST.match(text))
        with suppress(ValueError, ArithmeticError):  # not a date, or the two defaults disagree
            (day,) = {parse(text, _Spellings(dayfirst), default=d).date() for d in _DEFAULTS}
            in_order = [day.day, day.month] if order == "dmy" else [day.month, day.day]
            # Every number must be used as written: no two-digit year, no swapped day and month.
            if re.search(r"\d{4}", text) and numbers in (
                [*in_order, day.year],
                [day.year, day.month, day.day],
                [day.day, day.year],
                [day.year, day.day],
            ):
                readings[order] = day.isoformat()
    return readings
