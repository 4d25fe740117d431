"""The stored vectors of each memory's passages, and the rows that still wait for theirs."""

from collections.abc import Collection, Iterator

from lore_notion.cache.database import Database, dumps


class Vectors:
    """Each belongs to a row or, in the tables for documents, to a passage."""

    def __init__(self, db: Database, table: str = "vectors", queue: str = "unembedded") -> None:
        self._db = db
        self._table = table
        self._queue = queue

    def queue(self, row_key: int) -> None:
        """A new ticket each time, so that an edit made while the row is being embedded is seen."""
        # Not OR REPLACE, whose statement journal would make FTS5 flush its index at every row.
        self._db.run(f"DELETE FROM {self._queue} WHERE row_key = ?", [row_key])
        self._db.run(f"INSERT INTO {self._queue} VALUES (NULL, ?)", [row_key])

    def waiting(self, limit: int) -> list[tuple[int, int]]:
        """Ticket and row key, last queued first."""
        return self._db.all(f"SELECT * FROM {self._queue} ORDER BY ticket DESC LIMIT ?", [limit])

    def backlog(self) -> int:
        return int(self._db.value(f"SELECT count(*) FROM {self._queue}"))

    def of_row(self, row_key: int) -> dict[bytes, bytes]:
        """Each vector, by the digest of its passage."""
        return dict(
            self._db.all(f"SELECT digest, vector FROM {self._table} WHERE row_key = ?", [row_key])
        )

    def put(self, ticket: int, row_key: int, vectors: list[tuple[bytes, bytes]]) -> None:
        """Dropped if the row has changed since, or another process was quicker."""
        if self._db.run(f"DELETE FROM {self._queue} WHERE ticket = ?", [ticket]).rowcount:
            self.preload(row_key, vectors)

    def preload(self, row_key: int, vectors: list[tuple[bytes, bytes]]) -> None:
        """The row keeps its place in the queue, where those whose digests fit are reused."""
        self.drop(row_key)
        rows = [(row_key, position, *pair) for position, pair in enumerate(vectors)]
        self._db.run_many(f"INSERT INTO {self._table} VALUES (NULL, ?, ?, ?, ?)", rows)

    def drop(self, row_key: int) -> None:
        self._db.run(f"DELETE FROM {self._table} WHERE row_key = ?", [row_key])

    def after(self, last_id: int, size: int = 2_000) -> Iterator[list[tuple[int, int, int, bytes]]]:
        """Id, row key, position and vector, in batches. A row's newest start at position 0."""
        sql = f"""SELECT id, row_key, position, vector FROM {self._table}
                  WHERE id > ? ORDER BY id LIMIT ?"""
        while batch := self._db.all(sql, [last_id, size]):
            yield batch
            last_id = batch[-1][0]

    def count(self) -> int:
        return int(self._db.value(f"SELECT count(*) FROM {self._table}"))

    def forget(self, row_key: int) -> None:
        self.drop(row_key)
        self._db.run(f"DELETE FROM {self._queue} WHERE row_key = ?", [row_key])

    def drop_all(self) -> None:
        self._db.run(f"DELETE FROM {self._table}")

    def queue_missing(self) -> None:
        """Of rows."""
        self._db.run(
            """INSERT OR REPLACE INTO unembedded SELECT NULL, key FROM rows
               WHERE key IN (SELECT rowid FROM keywords)
                 AND key NOT IN (SELECT row_key FROM vectors)
               ORDER BY edited_at"""
        )

    def missing(self, row_keys: Collection[int]) -> set[int]:
        """Those of these rows that neither have vectors nor wait for them."""
        sql = """SELECT value FROM json_each(?)
                 WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE row_key = value)
                   AND NOT EXISTS (SELECT 1 FROM unembedded WHERE row_key = value)"""
        return set(self._db.column(sql, [dumps([*row_keys])]))
