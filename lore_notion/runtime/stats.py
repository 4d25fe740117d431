"""The daemon's request counts and heartbeat. Its loop writes them, and its server reads them."""

from lore_notion.model.time import MINUTE_S, Clock, floor_minute
from lore_notion.notion.runner import Runner

MINUTES_KEPT = 120

_STUCK_AFTER_S = 5 * MINUTE_S


class Stats:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.started_at = clock.now()
        self.requests = 0
        self.failures = 0
        self.in_outage = False  # Notion is out of reach, or refuses the token
        self._by_minute: dict[float, int] = {}
        self._heartbeat_at = clock.monotonic()
        self._counted: tuple[Runner | None, int, int] = (None, 0, 0)

    @property
    def is_alive(self) -> bool:
        return self.clock.monotonic() - self._heartbeat_at < _STUCK_AFTER_S

    def heartbeat(self, runner: Runner | None, in_outage: bool) -> None:
        self._heartbeat_at, self.in_outage = self.clock.monotonic(), in_outage
        if runner is None:
            return
        _, requests, failures = self._counted if self._counted[0] is runner else (runner, 0, 0)
        self._counted = (runner, runner.requests, runner.failures)
        self.requests += runner.requests - requests
        self.failures += runner.failures - failures
        minute = floor_minute(self.clock.now())
        recent = {
            at: n for at, n in self._by_minute.items() if minute - at < MINUTES_KEPT * MINUTE_S
        }
        self._by_minute = recent | {minute: recent.get(minute, 0) + runner.requests - requests}

    def by_minute(self, count: int = MINUTES_KEPT) -> list[tuple[float, int]]:
        """Requests in each of the last minutes, oldest first."""
        minutes = (floor_minute(self.clock.now()) - MINUTE_S * back for back in range(count)[::-1])
        return [(minute, self._by_minute.get(minute, 0)) for minute in minutes]
