"""The clock that everything is handed, and the one way that moments are written."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache

MINUTE_S = 60.0
DAY_S = 86_400.0


class Clock:
    """This machine's time. Tests pass a subclass that only moves when told to."""

    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


@lru_cache(maxsize=1)  # the rows of a batch have one time
def iso(moment: float) -> str:
    """`2026-05-12T17:00:00.000Z`, as Notion writes it. These sort as text."""
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def from_iso(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def utc_date(moment: float) -> str:
    return iso(moment)[:10]


def local_date(moment: float, environ: Mapping[str, str]) -> str:
    """A command that the daemon answers passes on its own offset, as its zone may differ."""
    given = environ.get("LORE_UTC_OFFSET_S", "")
    is_given = given.removeprefix("-").isdecimal() and len(given) <= 6
    return utc_date(moment + (int(given) if is_given else time.localtime(moment).tm_gmtoff))


def floor_minute(moment: float) -> float:
    return moment - moment % MINUTE_S


def duration(seconds: float) -> str:
    """A span as a person would round it: `40 s`, `12 min`, `3 h`, `9 days`."""
    for limit, unit, name in ((90, 1, "s"), (5_400, 60, "min"), (2 * DAY_S, 3_600, "h")):
        if seconds < limit:
            return f"{max(0, round(seconds / unit))} {name}"
    return f"{round(seconds / DAY_S)} days"
