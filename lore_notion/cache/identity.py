"""Notices that a cache file is no longer the one that a process opened."""

from pathlib import Path


class FileIdentity:
    """An open connection goes on using a file that was deleted, and nobody else can see it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._opened = self._inode()

    def has_changed(self) -> bool:
        return self._inode() != self._opened

    def _inode(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except (FileNotFoundError, NotADirectoryError):
            return None
