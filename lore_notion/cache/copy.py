"""Copies a cache, or some of its rows, to another file."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from lore_notion.cache.database import dumps
from lore_notion.cache.file import Cache, remove_file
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


def copy_rows(cache: Cache, path: Path, keys: Collection[int]) -> None:
    """A cache to search and write in for a trial: these rows, and those that they link to."""
    remove_file(path)
    with closing(Cache(path)) as copy:
        db = copy.db
        db.run("ATTACH ? AS whole", [str(cache.db.path)])
        with db.snapshot():  # a transaction would lock both files
            db.run("INSERT OR REPLACE INTO main.meta SELECT * FROM whole.meta")
            sql = """INSERT INTO main.rows SELECT * FROM whole.rows WHERE key IN (
                         SELECT value FROM json_each(?1) UNION SELECT linked.key FROM json_each(?1)
                         CROSS JOIN whole.links ON row_key = value
                         CROSS JOIN whole.rows AS linked ON linked.id = target)"""
            db.run(sql, [dumps([*keys])])
            for table in ("aliases", "links", "labels", "vectors", "unembedded", "pages"):
                chosen = "row_key IN (SELECT key FROM main.rows)"
                db.run(f"INSERT INTO main.{table} SELECT * FROM whole.{table} WHERE {chosen}")
            db.run(
                """INSERT INTO main.keywords (rowid, title, terms, body)
                   SELECT rowid, title, terms, body FROM whole.keywords
                   WHERE rowid IN (SELECT key FROM main.rows)"""
            )
