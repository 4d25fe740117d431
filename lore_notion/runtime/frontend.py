"""What an operation can ask of the surface that called it, while it runs."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

from lore_notion.files.text_file import read_text
from lore_notion.runtime.vault import OpenVault


class Frontend:
    """For a program: it shows nothing and asks nothing. The command line has its own."""

    is_interactive = False  # a person is watching the output
    has_own_run = False  # nobody else writes in the caller's run, so the caller may undo it
    only_prints = False  # so a long list in a result may hold functions that make its members
    stdout: IO[bytes] | None = None  # where a result that may be large can be streamed

    def note(self, text: str) -> None:
        """A remark on what is happening, which is no part of the answer."""

    def warn(self, text: str) -> None:
        """A warning that has no answer to go with, as the operation failed."""

    def say(self, line: str) -> None:
        """A line of a slow operation's answer, shown as soon as it is known."""

    def confirm(self, question: str) -> None:
        """Raises if a person says no."""

    def status_line(self) -> AbstractContextManager[Callable[[str], None]]:
        """Yields a function that shows progress."""
        return nullcontext(lambda text: None)

    def sync_progress(
        self, vault: OpenVault, *, pushing: bool = False
    ) -> AbstractContextManager[Callable[[], None]]:
        """Yields a function for a sync pass to call often."""
        return nullcontext(lambda: None)

    def read_file(self, path: str, limit_bytes: int) -> str:
        return read_text(Path(path), limit_bytes=limit_bytes)

    def push(self, vault: OpenVault, row_keys: Collection[int]) -> int:
        """Returns how many of these rows are still pending. A program leaves them to the syncer."""
        return sum(vault.cache.outbox.get(key) is not None for key in row_keys)
