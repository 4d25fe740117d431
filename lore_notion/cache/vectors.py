"""The stored vectors of each memory's passages, and the rows that still wait for theirs."""

from collections.abc import Collection, Iterator

from lore_notion.cache.database import Database, dumps


class Vectors:
    def __init__(self, db: Database) -> None:
        self._db = db

    def queue(self, row_key: int) -> None:
        """A new ticket each time, so that an edit made while the row is being embedded is seen."""
        self._db.run("INSERT OR REPLACE INTO unembedded VALUES (NULL, ?)", [row_key])

    def waiting(self, limit: int) -> list[tuple[int, int]]:
        """Ticket and row key, last queued first."""
        return self._db.all("SELECT * FROM unembedded ORDER BY ticket DESC LIMIT ?", [limit])

    def backlog(self) -> int:
        return int(self._db.value("SELECT count(*) FROM unembedded"))

    def of_row(self, row_key: int) -> dict[bytes, bytes]:
        """Each vector, by the digest of its passage."""
        return dict(self._db.all("SELECT digest, vector FROM vectors WHERE row_key = ?", [row_key]))

    def put(self, ticket: int, row_key: int, vectors: list[tuple[bytes, bytes]]) -> None:
        """Dropped if the row has changed since, or another process was quicker."""
        if self._db.run("DELETE FROM unembedded WHERE ticket = ?", [ticket]).rowcount:
            self.preload(row_key, vectors)

    def preload(self, row_key: int, vectors: list[tuple[bytes, bytes]]) -> None:
        """The row keeps its place in the queue, where those whose digests fit are reused."""
        self.drop(row_key)
        rows = [(row_key, position, *pair) for position, pair in enumerate(vectors)]
        self._db.run_many("INSERT INTO vectors VALUES (NULL, ?, ?, ?, ?)", rows)

    def drop(self, row_key: int) -> None:
        self._db.run("DELETE FROM vectors WHERE row_key = ?", [row_key])

    def after(self, last_id: int, size: int = 2_000) -> Iterator[list[tuple[int, int, int, bytes]]]:
        """Id, row key, position and vector, in batches. A row's newest start at position 0."""
        sql = "SELECT id, row_key, position, vector FROM vectors WHERE id > ? ORDER BY id LIMIT ?"
        while batch := self._db.all(sql, [last_id, size]):
            yield batch
            last_id = batch[-1][0]

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM vectors"))

    def start_over(self) -> None:
        self._db.run("DELETE FROM vectors")
        self.queue_missing()

    def queue_missing(self) -> None:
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
