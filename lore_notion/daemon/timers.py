"""Jobs that repeat. Their clock is monotonic, so the end of summer time stops none for an hour."""

from collections.abc import Callable
from dataclasses import dataclass

from lore_notion.model.time import Clock


@dataclass(slots=True)
class _Timer:
    period_s: float
    job: Callable[[], None]
    due_at: float


class Timers:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._timers: list[_Timer] = []

    def every(self, seconds: float, job: Callable[[], None]) -> None:
        self._timers.append(_Timer(seconds, job, self._clock.monotonic() + seconds))

    def run_due(self) -> None:
        for timer in self._timers:
            if self._clock.monotonic() >= timer.due_at:
                timer.job()
                timer.due_at = self._clock.monotonic() + timer.period_s
