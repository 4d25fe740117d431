"""A clock for tests, and the ways that Notion writes and reads times."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

MINUTE_S = 60
DAY_S = 86_400

Date = tuple[str, str | None, str | None]  # start, end, and the zone, which the API never shows

_START = datetime(2026, 9, 1, 12, tzinfo=UTC).timestamp()
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")


class ManualClock:
    """Time that passes only when told to."""

    def __init__(self, start: float = _START) -> None:
        self._now = start

    def now(self) -> float:
        return self._now

    def advance(self, seconds: float) -> None:
        self._now += seconds


def floor_minute(moment: float) -> int:
    return int(moment // MINUTE_S) * MINUTE_S


def floored(moment: float) -> str:
    """The stamp of a page, block or data source."""
    return _minute_text(floor_minute(moment))


@lru_cache(maxsize=1024)
def _minute_text(minute: int) -> str:
    return exact(minute).replace("+00:00", "Z")


def exact(moment: float) -> str:
    """The stamp of a database."""
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


def is_day(text: str) -> bool:
    return len(text) == len("2026-01-01")


def parse(text: str, zone: str | None = None) -> datetime:
    """An ISO 8601 date or time, in UTC unless it or `zone` says otherwise. Raises ValueError."""
    if not _ISO.fullmatch(text):
        raise ValueError(f"not an ISO 8601 date: {text}")
    moment = datetime.fromisoformat(text)
    try:
        return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone) if zone else UTC)
    except (KeyError, OSError):
        raise ValueError(f"not a time zone: {zone}") from None


def normal_date(text: str, zone: str | None = None) -> str:
    """A date cell as it reads back: no seconds, and an offset in place of the zone."""
    moment = parse(text, zone).replace(second=0, microsecond=0)
    return text if is_day(text) else moment.isoformat(timespec="milliseconds")


def stored_date(start: str, end: str | None = None, time_zone: str | None = None) -> Date:
    """Raises ValueError, also for a zone beside an offset or on a date with no time."""
    for text in filter(None, (start, end) if time_zone else ()):
        if is_day(text) or datetime.fromisoformat(text).tzinfo:
            raise ValueError(f"a time zone needs a time with no offset, not {text}")
    last = None if end is None else normal_date(end, time_zone)
    return normal_date(start, time_zone), last, time_zone


def date_json(date: Date) -> dict[str, Any]:
    return {"start": date[0], "end": date[1], "time_zone": None}
