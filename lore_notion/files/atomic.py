"""Replaces a file atomically, and makes folders that only their owner can read."""

import os
from pathlib import Path


def private_folder(path: Path) -> Path:
    """Creates `path` and its missing parents with mode 0700. Existing folders keep their mode."""
    for folder in reversed((path, *path.parents)):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
    return path


def write_private(path: Path, text: str) -> None:
    """Replaces `path` atomically, with a file that only its owner can ever read."""
    private_folder(path.parent)
    replace_file(path, text.encode(), mode=0o600)


def replace_file(path: Path, data: bytes, *, mode: int) -> None:
    """A reader, or a crash, sees the old content or the new. The umask narrows `mode`."""
    temporary = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
