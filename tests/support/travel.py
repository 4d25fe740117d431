"""One clock for several real processes. It runs as the machine's does, and jumps when told to."""

import datetime
import mmap
import os
import time
from pathlib import Path
from types import SimpleNamespace

import schedule

from lore_notion.model.time import Clock

_START_UP = """
import runpy
runpy.run_path({module!r})["Travel"]({folder!r}).take_over()
"""


def datetime_module(clock):
    """To put in place of `schedule.datetime`, which is where `schedule` reads the time."""

    class ClockTime(datetime.datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.datetime.fromtimestamp(clock.now(), tz)

    return SimpleNamespace(**vars(datetime) | {"datetime": ClockTime})


class Travel:
    def __init__(self, folder):
        self._folder = Path(folder)
        with (self._folder / "ahead").open("r+b") as file:
            self._ahead = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")

    @classmethod
    def start(cls, folder):
        folder.mkdir()
        (folder / "ahead").write_bytes(bytes(8))
        (folder / "sitecustomize.py").write_text(
            _START_UP.format(module=__file__, folder=os.fspath(folder))
        )
        return cls(folder)

    @property
    def env(self):
        """Every `Clock` in a Python started with this, or by such a one, follows the jumps."""
        return {
            "PYTHONPATH": os.pathsep.join(map(os.fspath, (self._folder, Path(__file__).parents[2])))
        }

    def jump(self, seconds):
        self._ahead[0] += seconds

    def now(self):
        return time.time() + self._ahead[0]

    def monotonic(self):
        return time.monotonic() + self._ahead[0]

    def sleep(self, seconds):
        end = self.monotonic() + seconds
        while (left := end - self.monotonic()) > 0:
            time.sleep(min(left, 0.05))

    def take_over(self):
        Clock.now, Clock.monotonic, Clock.sleep = self.now, self.monotonic, self.sleep
        schedule.datetime = datetime_module(self)
