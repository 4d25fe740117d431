"""Rebuilds a damaged cache from whatever can still be read of it. The damaged file is kept."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey

_DERIVED = (
    *("links", "outside", "labels", "waits", "keywords", "fact_words", "vectors", "unembedded"),
    *("sqlite_", "pass_requests"),
    *("document", "passage"),  # Notion has them all, and a part of a tree is of no use
)
_JSON_COLUMNS = {
    "rows": "json_valid(fields) AND (base IS NULL OR json_valid(base))",
    "journal": "json_valid(before) AND json_valid(after)",
    "meta": "json_valid(value)",
    "sends": "json_valid(sent) AND json_valid(payload)",
    "conflicts": "json_valid(ours) AND json_valid(theirs)",
    "conflict_passages": "json_valid(place)",
    "queries": "json_valid(row_keys)",
    "runs": "json_valid(options)",
    "steps": "json_valid(step)",
    "exported": "json_valid(digests)",
    "dreams": "json_valid(facts)",
    "dream_notes": "json_valid(row_keys) AND json_valid(note)",
}
_HEADER_BYTES = 100
_UNREADABLE_RUN = 20_000  # row ids to try past a damaged page before giving a table up


@dataclass(frozen=True, slots=True)
class RebuiltCache:
    kept_at: Path
    rows: int


def rebuild_cache(path: Path, suffix: str) -> RebuiltCache:
    """Replace the file at `path`. The caller makes sure that nothing is syncing it."""
    kept_at, rebuilt = (path.with_name(f"{path.name}.{end}") for end in (suffix, "rebuilt"))
    for leftover in path.parent.glob(f"{rebuilt.name}*"):
        leftover.unlink()
    Cache(rebuilt).close()
    copy = _readable_copy(path, rebuilt)
    with closing(Cache(rebuilt)) as cache, closing(sqlite3.connect(copy)) as old:
        # This lets SQLite read a file that is shorter than its header says.
        old.execute("PRAGMA writable_schema = ON")
        with cache.transaction():
            _copy(old, cache)
            cache.rows.rebuild_indexes()
        count = cache.db.value("SELECT count(*) FROM rows")
    for ending in ("", "-wal", "-shm"):
        copy.with_name(copy.name + ending).unlink(missing_ok=True)
        if (part := path.with_name(path.name + ending)).exists():
            part.replace(kept_at.with_name(kept_at.name + ending))
    rebuilt.replace(path)
    return RebuiltCache(kept_at, count)


def _readable_copy(path: Path, sound: Path) -> Path:
    """Reading may write, so it is done on a copy, which gets a sound file's header."""
    copy = sound.with_name(f"{sound.name}-source")
    for ending in ("", "-wal"):
        if (part := path.with_name(path.name + ending)).exists():
            shutil.copy(part, copy.with_name(copy.name + ending))
    with sound.open("rb") as file:
        header = bytearray(file.read(_HEADER_BYTES))
    header[28:40] = bytes(12)  # its size and its free pages, which are not the damaged file's
    with copy.open("r+b") as file:
        file.write(header)
    return copy


def _copy(old: sqlite3.Connection, cache: Cache) -> None:
    db = cache.db
    for table in db.column("SELECT name FROM sqlite_master WHERE type = 'table'"):
        if table.startswith(_DERIVED):
            continue
        width = len(db.all(f"PRAGMA table_info({table})"))
        insert = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * width)})"
        for record in _readable(old, table):
            try:
                db.run(insert, record)
            except sqlite3.Error:
                continue  # garbage that only looked like a record
        if table in _JSON_COLUMNS:
            db.run(f"DELETE FROM {table} WHERE NOT ({_JSON_COLUMNS[table]})")
        if "row_key" in db.column(f"SELECT name FROM pragma_table_info('{table}')"):
            db.run(f"DELETE FROM {table} WHERE row_key NOT IN (SELECT key FROM rows)")
    # Some rows may be lost, so every database is listed again from the start.
    db.run("DELETE FROM meta WHERE name LIKE 'scan %' OR name LIKE 'marks %'")
    db.run("UPDATE pages SET listing = 0")
    if cache.state.get(StateKey.BINDING) is None:
        cache.state.set(StateKey.BINDING_VERSION, None)


def _readable(old: sqlite3.Connection, table: str) -> Iterator[tuple[Any, ...]]:
    """Walks the table by row id, stepping over the parts that raise."""
    after, misses = 0, 0
    try:
        old.execute(f"SELECT * FROM {table} LIMIT 0")
    except sqlite3.Error:
        return  # the schema itself is lost
    while misses < _UNREADABLE_RUN:
        try:
            found = old.execute(f"SELECT rowid, * FROM {table} WHERE rowid = ?", [after + 1])
            sql = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
            record = found.fetchone() or old.execute(sql, [after]).fetchone()
        except sqlite3.Error:
            after, misses = after + 1, misses + 1
            continue
        if record is None:
            return
        after, misses = max(record[0], after + 1), 0
        yield record[1:]
