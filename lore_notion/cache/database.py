"""One connection to a cache file: transactions, and SQLite's errors translated into Lore's."""

import json
import os
import sqlite3
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lore_notion.model.errors import CacheDamaged, CacheError

Parameters = Sequence[Any]

_BUSY_TIMEOUT_S = 60.0
_BRIEF_WAIT_MS = 30
_BULK_CACHE_KB = 48_000
_WAL_LIMIT_BYTES = 32 * 1024 * 1024

dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._durable: bool | None = None
        self._remembered: dict[str, Any] | None = None
        # SQLite gives its -wal and -shm files the permissions of this one. An existing file is left
        # unopened: closing a descriptor drops every lock that this process holds on the file.
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        try:
            self.connection = sqlite3.connect(path, timeout=_BUSY_TIMEOUT_S, isolation_level=None)
        except sqlite3.Error as error:
            raise self._translate(error) from error
        # Erased text, such as a purged secret, must not linger in free pages.
        self.run("PRAGMA secure_delete = ON")
        self.run(f"PRAGMA journal_size_limit = {_WAL_LIMIT_BYTES}")

    @property
    def remembered(self) -> dict[str, Any]:
        """What has been read inside the open transaction. Outside one, nothing is kept."""
        return {} if self._remembered is None else self._remembered

    def close(self) -> None:
        self.connection.close()

    def run(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        try:
            return self.connection.execute(sql, parameters)
        except sqlite3.Error as error:
            raise self._translate(error) from error

    def run_many(self, sql: str, parameters: Iterable[Parameters]) -> None:
        try:
            self.connection.executemany(sql, parameters)
        except sqlite3.Error as error:
            raise self._translate(error) from error

    def all(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        try:
            return self.connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._translate(error) from error

    def each(self, sql: str, parameters: Parameters = ()) -> Generator[Any, None, None]:
        try:
            with closing(self.connection.execute(sql, parameters)) as cursor:
                yield from cursor
        except sqlite3.Error as error:
            raise self._translate(error) from error

    def one(self, sql: str, parameters: Parameters = ()) -> Any:
        found = self.all(sql, parameters)
        return found[0] if found else None

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        found = self.all(sql, parameters)
        return found[0][0] if found else None

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [found[0] for found in self.all(sql, parameters)]

    def copy_into(self, other: "Database") -> None:
        try:
            self.connection.backup(other.connection)
        except sqlite3.Error as error:
            raise other._translate(error) from error

    def loads(self, text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, TypeError) as error:
            raise self.damaged("a stored value is not JSON") from error

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """Commits whole or not at all. Inside another transaction, it is a part of that one.

        What can be fetched again need not be `durable`: a power cut may then lose the last
        commits, but never a part of one.
        """
        if self.connection.in_transaction:
            yield
            return
        if durable != self._durable:
            self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        # IMMEDIATE queues for the write lock now; upgrading later would fail instead of waiting.
        with self._between("BEGIN IMMEDIATE"):
            yield

    def if_unlocked(self, write: Callable[[], None]) -> bool:
        """Runs an optional write, such as a usage count. False if the cache is busy or it fails."""
        self.run(f"PRAGMA busy_timeout = {_BRIEF_WAIT_MS}")
        try:
            with self.transaction(durable=False):
                write()
        except CacheError:
            return False
        finally:
            self.run(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_S * 1000:.0f}")
        return True

    @contextmanager
    def large_page_cache(self) -> Iterator[None]:
        """For bulk writes, which touch pages all over the indexes of ids."""
        usual = self.value("PRAGMA cache_size")
        self.run(f"PRAGMA cache_size = -{_BULK_CACHE_KB}")
        try:
            yield
        finally:
            self.run(f"PRAGMA cache_size = {usual}")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads inside see one moment of the cache, whatever other processes commit."""
        if self.connection.in_transaction:
            yield
            return
        with self._between("BEGIN"):
            yield

    @contextmanager
    def _between(self, begin: str) -> Iterator[None]:
        self.run(begin)
        self._remembered = {}
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            if self.connection.in_transaction:
                self.connection.rollback()
            raise
        finally:
            self._remembered = None

    def damaged(self, detail: str) -> CacheDamaged:
        return CacheDamaged(
            f"The cache {self.path} is damaged ({detail}).",
            hint="Run `lore check --repair`: it keeps that file and rebuilds the cache.",
        )

    def _translate(self, error: sqlite3.Error) -> Exception:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "decode to UTF" in str(error):
            return self.damaged(str(error)[:80])
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return CacheError(
                f"Cannot write the cache {self.path}: the disk is full or failing ({error}).",
                hint="Free some space and try again; what was saved before is intact.",
            )
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            return CacheError(
                f"Cannot open the cache {self.path} for writing ({error}).",
                hint="Check that folder's permissions, or set LORE_HOME to another.",
            )
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return CacheError(
                f"Another program is holding the cache {self.path}.",
                hint="End its open transaction, then try again.",
            )
        if "no such table" in str(error) or "unsupported file format" in str(error):
            return self.damaged(str(error))
        if "no such module: fts5" in str(error):
            return CacheError(
                "This Python's SQLite was built without FTS5.",
                hint="Use a Python from python.org or your system's packages.",
            )
        return error
