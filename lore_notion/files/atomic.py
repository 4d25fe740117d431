"""Replaces a file in one step, and makes folders that only their owner can read."""

import os
from pathlib import Path


def private_folder(path: Path) -> Path:
    """Creates `path` and its missing parents for the owner alone. Existing ones are left be."""
    for folder in reversed((path, *path.parents)):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
    return path


def write_private(path: Path, text: str) -> None:
    """Replaces `path` in one step, with a file that others could at no moment read."""
    private_folder(path.parent)
    replace_file(path, text.encode(), mode=0o600)


def replace_file(path: Path, data: bytes, *, mode: int) -> None:
    """A reader, or a crash, sees the old content or the new. The umask narrows `mode`."""
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
