"""A shared snapshot: the bodies of pages, as Notion last gave them, and their vectors.

It has no cells, history or pending work. A machine lists the vault with its own token, and takes
from here only the bodies of pages that it has listed and that have not been edited since.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lore_notion.cache.database import Database, dumps
from lore_notion.cache.format import APPLICATION_ID
from lore_notion.model.errors import InvalidInput

_SEED_ID = 0x4C534545  # "LSEE"
_FORMAT = 1
_TABLES = (
    "CREATE TABLE about (facts TEXT NOT NULL)",
    "CREATE TABLE bodies (id TEXT PRIMARY KEY, stamp, read_at, truncated, body TEXT)",
    "CREATE TABLE vectors (id TEXT, position, digest, vector, UNIQUE (id, position))",
)


@dataclass(frozen=True, slots=True)
class SeedPage:
    id: str
    stamp: float
    read_at: float
    truncated: bool
    body: str
    vectors: list[tuple[bytes, bytes]]


def write_seed(path: Path, about: dict[str, Any], pages: Iterable[SeedPage]) -> int:
    count = 0
    with closing(Database(path)) as db, db.transaction():
        for statement in (
            *_TABLES,
            f"PRAGMA application_id = {_SEED_ID}",
            f"PRAGMA user_version = {_FORMAT}",
        ):
            db.run(statement)
        db.run("INSERT INTO about VALUES (?)", [dumps(about)])
        for page in pages:
            count += 1
            db.run(
                "INSERT INTO bodies VALUES (?, ?, ?, ?, ?)",
                [page.id, page.stamp, page.read_at, page.truncated, page.body],
            )
            db.run_many(
                "INSERT INTO vectors VALUES (?, ?, ?, ?)",
                [(page.id, at, *pair) for at, pair in enumerate(page.vectors)],
            )
    return count


def is_seed(path: Path) -> bool:
    """False for a whole cache. Anything else is refused."""
    with path.open("rb") as file:
        header = file.read(72)
    kind, version = int.from_bytes(header[68:72]), int.from_bytes(header[60:64])
    if not header.startswith(b"SQLite format 3") or kind not in (_SEED_ID, APPLICATION_ID):
        raise InvalidInput(f"{path} is not a snapshot.", hint="`lore snapshot create` makes one.")
    if kind == _SEED_ID and version > _FORMAT:
        raise InvalidInput(f"{path} is from a newer Lore.", hint="Upgrade lore-notion.")
    return kind == _SEED_ID


def require_complete(path: Path) -> None:
    """SQLite would read a missing end as zeros."""
    with path.open("rb") as file:
        page_size = int.from_bytes(file.read(18)[16:])
    if not page_size or path.stat().st_size % page_size:
        raise InvalidInput(f"{path} is damaged: its end is missing.", hint="Copy it again.")


class Seed:
    def __init__(self, path: Path) -> None:
        require_complete(path)
        self._path = path
        self._db = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)

    def close(self) -> None:
        self._db.close()

    def about(self) -> str:
        return "".join(str(facts) for (facts,) in self._read("SELECT facts FROM about"))

    def page(self, page_id: str) -> SeedPage | None:
        sql = """SELECT stamp + 0, read_at + 0, truncated, body FROM bodies
                 WHERE id = ? AND typeof(body) = 'text' AND stamp + read_at IS NOT NULL"""
        for stamp, read_at, truncated, body in self._read(sql, page_id):
            sql = "SELECT digest, vector FROM vectors WHERE id = ? ORDER BY position"
            return SeedPage(
                page_id, stamp, read_at, bool(truncated), body, self._read(sql, page_id)
            )
        return None

    def _read(self, sql: str, *parameters: str) -> list[Any]:
        try:
            return self._db.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise InvalidInput(
                f"{self._path} is damaged ({error}).", hint="Copy it again."
            ) from None
