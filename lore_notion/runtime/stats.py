"""The daemon's request counts and heartbeat. Its loop writes them, and its server reads them."""

from typing import NamedTuple

from lore_notion.model.time import MINUTE_S, Clock, floor_minute
from lore_notion.runtime.syncer import Syncer

MINUTES_KEPT = 120

_STUCK_AFTER_S = 5 * MINUTE_S


class Minute(NamedTuple):
    requests: int = 0
    lag_s: float = 0  # the longest


class Stats:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.started_at = clock.now()
        self.requests = 0
        self.failures = 0
        self.in_outage = False  # Notion is out of reach, or refuses the token
        self.silent_since: float | None = None
        self.failure: tuple[str, float] | None = None  # why sync has stopped, and since when
        self._by_minute: dict[float, Minute] = {}
        self._heartbeat_at = clock.monotonic()
        self._counted: tuple[object, int, int] = (None, 0, 0)

    @property
    def is_alive(self) -> bool:
        return self.clock.monotonic() - self._heartbeat_at < _STUCK_AFTER_S

    def heartbeat(self, syncer: Syncer | None, synced_at: float | None) -> None:
        now, engine, sent = self.clock.now(), syncer.engine if syncer else None, 0
        self._heartbeat_at, self.in_outage = self.clock.monotonic(), bool(engine and engine.outage)
        self.silent_since = engine.runner.silent_since if engine else None
        since = self.failure[1] if self.failure else now
        self.failure = (syncer.failure, since) if syncer and syncer.failure else None
        if engine:
            runner = engine.runner
            _, requests, failures = self._counted if self._counted[0] is runner else (runner, 0, 0)
            self._counted, sent = (
                (runner, runner.requests, runner.failures),
                runner.requests - requests,
            )
            self.requests += sent
            self.failures += runner.failures - failures
        minute = floor_minute(now)
        recent = {
            at: m for at, m in self._by_minute.items() if minute - at < MINUTES_KEPT * MINUTE_S
        }
        so_far, lag_s = recent.get(minute, Minute()), now - (synced_at or now)
        self._by_minute = recent | {
            minute: Minute(so_far.requests + sent, max(so_far.lag_s, lag_s))
        }

    def by_minute(self, count: int = MINUTES_KEPT) -> list[tuple[float, Minute]]:
        """Oldest first."""
        minutes = (floor_minute(self.clock.now()) - MINUTE_S * back for back in range(count)[::-1])
        return [(minute, self._by_minute.get(minute, Minute())) for minute in minutes]
