"""The command line's side of an operation: progress, questions, stdin, and pushing a write."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import click

from lore_notion.cli.output import mark_saved, note, say, warn
from lore_notion.files.text_file import decode_text
from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import printable
from lore_notion.runtime.frontend import Frontend
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings, load_settings
from lore_notion.sync.progress import ProgressEstimator

_PROGRESS_AFTER_S = 1.0
_PROGRESS_LINE_EVERY_S = 5.0


def settings_here() -> Settings:
    """Those of the working directory, with their warnings shown."""
    settings = load_settings()
    for warning in settings.warnings:
        warn(warning)
    return settings


class Terminal(Frontend):
    only_prints = True

    def __init__(self, *, as_json: bool = False) -> None:
        self._as_json = as_json
        if sys.stdout:  # it is None if the caller closed it
            self.is_interactive = sys.stdout.isatty()
            self.stdout = None if as_json else sys.stdout.buffer

    def note(self, text: str) -> None:
        note(text)

    def warn(self, text: str) -> None:
        warn(text)

    def say(self, line: str) -> None:
        if not self._as_json:
            say(line)

    def confirm(self, question: str) -> None:
        if sys.stdin.isatty() and self.is_interactive:
            click.confirm(printable(question), abort=True, err=True)

    @contextmanager
    def status_line(self) -> Iterator[Callable[[str], None]]:
        """Shows progress on stderr: in place on a terminal, and a line at a time anywhere else."""
        if not sys.stderr.isatty():
            yield note
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text("Working")) as status:
            yield lambda text: status.update(Text(printable(text)))

    @contextmanager
    def sync_progress(
        self, vault: OpenVault, *, pushing: bool = False
    ) -> Iterator[Callable[[], None]]:
        rate = vault.settings.notion.rate_limit.requests_per_second
        estimator = ProgressEstimator(vault.cache, rate)
        every_s = _PROGRESS_AFTER_S if sys.stderr.isatty() else _PROGRESS_LINE_EVERY_S
        due = vault.clock.monotonic() + _PROGRESS_AFTER_S
        with self.status_line() as show:

            def tick() -> None:
                nonlocal due
                if (now := vault.clock.monotonic()) >= due:
                    due = now + every_s
                    if text := estimator.describe(now, pushing=pushing):
                        show(text)

            yield tick

    def read_file(self, path: str, limit_bytes: int) -> str:
        """A path of `-` is stdin."""
        if path != "-":
            return super().read_file(path, limit_bytes)
        data = sys.stdin.buffer.read(limit_bytes + 1)
        if len(data) > limit_bytes:
            raise InvalidInput(
                f"The input is over the limit of {limit_bytes:,} bytes.", hint="Make it smaller."
            )
        return decode_text(data, "The input")

    def push(self, vault: OpenVault, row_keys: Collection[int]) -> int:
        """Pushes what a command has just written, or says why not."""
        if row_keys:
            mark_saved()
        if vault.is_local or not row_keys:
            return len(row_keys)
        from lore_notion.runtime.sync_now import deliver

        delivery = deliver(vault, row_keys)
        if delivery.why:
            note(f"Saved on this machine. {delivery.why}")
        return delivery.pending
