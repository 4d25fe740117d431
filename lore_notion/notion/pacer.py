"""The request budget. One pacer serves every request that a process makes to a vault."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum

_ROUNDING_S = 1e-4
_SLOWDOWN_STEP = 1.5
_MOST_SLOWDOWN = 8.0
_SLOWDOWN_HALF_LIFE_S = 600.0


class Priority(IntEnum):
    """Who goes first when several requests wait. Lower is sooner."""

    WRITE = 0  # a person's
    POLL = 1
    BULK_WRITE = 2
    FIRST_BODY = 3
    BACKGROUND = 4
    SOURCE = 5  # the first read of a source


@dataclass(frozen=True, slots=True)
class Limit:
    per_second: float
    burst: int = 1
    concurrency: int = 1
    slows_down: bool = False  # after Notion has answered 429


class _Bucket:
    def __init__(self, limit: Limit) -> None:
        self._interval_s = 1 / limit.per_second
        self._burst = limit.burst
        self._full_at = float("-inf")

    def wait_s(self, now: float, count: int) -> float:
        wait = self._full_at - (self._burst - count) * self._interval_s - now
        return wait if wait > _ROUNDING_S else 0.0

    def take(self, now: float, count: float) -> None:
        self._full_at = max(self._full_at, now) + count * self._interval_s


class Pacer:
    """An overall limit, and further ones for named throttles: endpoints, and background work."""

    def __init__(self, limit: Limit, throttles: Mapping[str, Limit]) -> None:
        self.limit = limit
        self.throttles = throttles
        self._overall = _Bucket(limit)
        self._buckets = {name: _Bucket(throttle) for name, throttle in throttles.items()}
        self._held_until = float("-inf")
        self._slowdown, self._slowed_at = 1.0, float("-inf")

    def hold(self, now: float, seconds: float) -> None:
        """Stops all requests for as long as Notion's Retry-After asks."""
        if not self.held_s(now):
            seconds += self.slowdown(now) - 1  # or all that share a token come back together
            self._slowdown = min(_MOST_SLOWDOWN, self.slowdown(now) * _SLOWDOWN_STEP)
            self._slowed_at = now
        self._held_until = max(self._held_until, now + seconds)

    def slowdown(self, now: float) -> float:
        """The factor by which recurring work slows down after 429s, as a token may be shared."""
        halvings = (now - self._slowed_at) / _SLOWDOWN_HALF_LIFE_S
        return max(1.0, self._slowdown * math.pow(0.5, halvings))

    def held_s(self, now: float) -> float:
        wait = self._held_until - now
        return wait if wait > _ROUNDING_S else 0.0

    def wait_s(self, now: float, count: int) -> float:
        return self._overall.wait_s(now, count)

    def take(self, now: float, count: int) -> None:
        self._overall.take(now, count)

    def throttle_wait_s(self, now: float, names: Iterable[str]) -> float:
        waits = [self._buckets[name].wait_s(now, 1) for name in names if name in self._buckets]
        return max(waits, default=0.0)

    def take_throttled(self, now: float, names: Iterable[str]) -> None:
        for name in names:
            if name in self._buckets:
                self._buckets[name].take(
                    now, self.slowdown(now) if self.throttles[name].slows_down else 1
                )
