"""Dates as people write them. One that could be either of two days is never guessed at."""

import re
from collections.abc import Iterable
from datetime import date

from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import one_line

ORDERS = ("dmy", "mdy")

_MONTHS = "january february march april may june july august september october november december"
_ZONED = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:\d\d)")
_TIME = re.compile(r"(?:,?\s+(?:at\s+)?|T)\d{1,2}:\d\d.*")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", re.IGNORECASE)
_NUMERIC = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4})")
_YEAR_FIRST = re.compile(r"(\d{4})[/.年-] ?(\d{1,2})[/.月-] ?(\d{1,2})日?")


def order_of(texts: Iterable[str]) -> str | None:
    """What a file's own unambiguous dates show, if they agree."""
    found = {
        "dmy" if int(match[1]) > 12 else "mdy"
        for match in (_NUMERIC.fullmatch(_day_part(text)) for text in texts)
        if match and max(int(match[1]), int(match[3])) > 12
    }
    return found.pop() if len(found) == 1 else None


def read_date(text: str, order: str | None) -> str:
    """A time with no zone is dropped, and of a range the start is kept."""
    if _ZONED.fullmatch(text):
        return text
    try:
        return date(*_parts(_day_part(text), order)).isoformat()
    except (ValueError, OverflowError):
        raise InvalidInput(
            f'"{one_line(text, 40)}" is not a date with a four-digit year.',
            hint="Write it like 2027-01-05 or January 5, 2027.",
        ) from None


def _day_part(text: str) -> str:
    return _WEEKDAY.sub("", _TIME.sub("", " ".join(text[:100].partition("→")[0].split()))).lstrip(
        "@"
    )


def _parts(text: str, order: str | None) -> tuple[int, int, int]:
    if found := _YEAR_FIRST.fullmatch(text):
        return int(found[1]), int(found[2]), int(found[3])
    if found := _NUMERIC.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        order = order or order_of([text]) or ("dmy" if found[2] == "." or first == second else None)
        if order is None and max(first, second) <= 12:
            raise InvalidInput(
                f'The date "{text}" is ambiguous: its day or its month may come first.',
                hint="Add --date-order dmy or --date-order mdy, or write it like 2027-01-05.",
            )
        return (year, first, second) if order == "mdy" else (year, second, first)
    tokens = re.findall(
        r"[^\W\d]+|\d+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b| of\b", "", text.lower())
    )
    (word,) = (token for token in tokens if not token.isdigit())
    (month,) = (
        n for n, name in enumerate(_MONTHS.split(), 1) if len(word) > 2 and name.startswith(word)
    )
    day, long_year = sorted((token for token in tokens if token.isdigit()), key=len)
    if len(long_year) != 4:
        raise ValueError(text)
    return int(long_year), month, int(day)
