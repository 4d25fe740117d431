"""The request budget. One pacer serves every request that a process makes to a vault."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum

_ROUNDING_S = 1e-4


class Priority(IntEnum):
    """Who goes first when several requests wait. Lower is sooner."""

    WRITE = 0  # a person's
    POLL = 1
    BULK_WRITE = 2
    FIRST_BODY = 3
    BACKGROUND = 4


@dataclass(frozen=True, slots=True)
class Limit:
    per_second: float
    burst: int = 1
    concurrency: int = 1


class _Bucket:
    def __init__(self, limit: Limit) -> None:
        self._interval_s = 1 / limit.per_second
        self._burst = limit.burst
        self._full_at = float("-inf")

    def wait_s(self, now: float, count: int) -> float:
        wait = self._full_at - (self._burst - count) * self._interval_s - now
        return wait if wait > _ROUNDING_S else 0.0

    def take(self, now: float, count: int) -> None:
        self._full_at = max(self._full_at, now) + count * self._interval_s


class Pacer:
    """An overall limit, and further ones for named lanes: endpoints, and background work."""

    def __init__(self, limit: Limit, lanes: Mapping[str, Limit]) -> None:
        self.limit = limit
        self.lanes = lanes
        self._overall = _Bucket(limit)
        self._buckets = {name: _Bucket(lane) for name, lane in lanes.items()}
        self._held_until = float("-inf")

    def hold(self, until: float) -> None:
        """Notion said to wait: nothing at all goes out before then."""
        self._held_until = max(self._held_until, until)

    def held_s(self, now: float) -> float:
        wait = self._held_until - now
        return wait if wait > _ROUNDING_S else 0.0

    def wait_s(self, now: float, count: int) -> float:
        return self._overall.wait_s(now, count)

    def take(self, now: float, count: int) -> None:
        self._overall.take(now, count)

    def lane_wait_s(self, now: float, names: Iterable[str]) -> float:
        waits = [self._buckets[name].wait_s(now, 1) for name in names if name in self._buckets]
        return max(waits, default=0.0)

    def take_lanes(self, now: float, names: Iterable[str]) -> None:
        for name in names:
            if name in self._buckets:
                self._buckets[name].take(now, 1)
