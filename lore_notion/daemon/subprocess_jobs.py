"""Long work runs in a process of its own, so that its memory, time and faults never touch sync."""

import subprocess
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lore_notion.client.detach import LORE
from lore_notion.daemon.log import log
from lore_notion.settings.load import Settings

_AFTER_FAILURE_S = 600.0
_STOP_TIMEOUT_S = 5.0


@dataclass(slots=True)
class SubprocessJob:
    arguments: Sequence[str]  # of `lore`
    is_due: Callable[[Settings], bool]
    _process: subprocess.Popen[str] | None = field(default=None, init=False)
    _not_before: float = field(default=float("-inf"), init=False)

    def start_if_due(self, settings: Settings, now: float) -> None:
        """Start it if it is due and is not running. `now` is monotonic."""
        if self._process:
            if self._process.poll() is None:
                return
            if self._process.returncode:
                # A job that failed before recording its run would be due again at once.
                self._not_before = now + _AFTER_FAILURE_S
            self._process = None
        if now < self._not_before or not self.is_due(settings):
            return
        self._process = process = subprocess.Popen(
            [*LORE, *self.arguments],
            cwd=settings.cwd,
            env=dict(settings.environ),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        threading.Thread(target=_log_output, args=(process, self.arguments[0]), daemon=True).start()

    def stop(self) -> None:
        """Its writes are transactions, so it can end at any point."""
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(_STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                self._process.kill()


def _log_output(process: subprocess.Popen[str], job: str) -> None:
    assert process.stdout
    with process.stdout as lines:
        for line in lines:
            is_warning = "failed" in line or line.startswith("Warning")
            log("WARNING" if is_warning else "INFO", line, job=job)
