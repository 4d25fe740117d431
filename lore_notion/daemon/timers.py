"""The scheduler of the daemon's recurring jobs.

`schedule` keeps each job's next run in local time. When summer time ends, or someone sets the
clock back, every job would wait for the clock to catch up, so this moves the jobs back with it.
"""

from datetime import datetime

import schedule

from lore_notion.model.time import Clock


class Scheduler(schedule.Scheduler):
    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        self._last_checked = self._local_time()

    def run_pending(self) -> None:
        now = self._local_time()
        if now < self._last_checked:
            for job in self.jobs:
                if job.next_run:
                    job.next_run -= self._last_checked - now
        self._last_checked = now
        super().run_pending()

    def _local_time(self) -> datetime:
        return datetime.fromtimestamp(self._clock.now())  # noqa: DTZ006 (naive, like `schedule`'s)
