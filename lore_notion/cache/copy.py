"""Copies a cache to another file, as uploading a local vault does."""

import sqlite3
from pathlib import Path

from lore_notion.cache.file import Cache
from lore_notion.model.errors import CacheError


def copy_to(cache: Cache, path: Path) -> None:
    """Writes a consistent copy of the cache to a new file that only its owner can read."""
    path.touch(mode=0o600, exist_ok=False)
    copy = sqlite3.connect(path)
    try:
        cache.db.connection.backup(copy)
    except sqlite3.Error as error:
        raise CacheError(
            f"Cannot copy the cache {cache.db.path} to {path.parent} ({error}).",
            hint="Free some space, or run `lore check`, then try again.",
        ) from error
    finally:
        copy.close()
