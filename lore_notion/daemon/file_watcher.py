"""Notices edits to a set of files, which may itself change."""

import threading
from collections.abc import Collection
from pathlib import Path

import watchfiles

from lore_notion.daemon.log import log


class FileWatcher:
    def __init__(self) -> None:
        self._files: set[Path] = set()
        self._edited = threading.Event()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def follow(self, files: Collection[Path]) -> None:
        wanted = {path for file in files for path in (file, file.resolve()) if path.parent.is_dir()}
        if wanted != self._files:
            self.close()
            self._files, self._stopping = wanted, threading.Event()
            if wanted:
                self._thread = threading.Thread(target=self._run, name="watch")
                self._thread.start()

    def was_edited(self) -> bool:
        """Whether a file was edited since the last call."""
        if edited := self._edited.is_set():
            self._edited.clear()
        return edited

    def close(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        try:
            # Folders are watched, since editors save by replacing the file.
            for _ in watchfiles.watch(
                *{str(path.parent) for path in self._files},
                watch_filter=lambda _, path: Path(path) in self._files,
                recursive=False,
                stop_event=self._stopping,
                raise_interrupt=False,
            ):
                self._edited.set()
        except (OSError, RuntimeError) as error:
            log("WARNING", f"Files cannot be watched ({error}). Restart to apply an edit.")
