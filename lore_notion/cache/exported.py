"""What each `.lore.md` is known to have held of a row, as digests."""

from dataclasses import dataclass, field

from lore_notion.cache.database import Database, dumps


@dataclass(slots=True)
class Known:
    """What one `.lore.md` has held of one row."""

    marker: str
    agreed: dict[str, str] = field(default_factory=dict)  # by part: when file and vault last agreed
    seen: list[str] = field(default_factory=list)  # every version that has been dealt with


class Exported:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of_file(self, file: str) -> dict[int, Known]:
        found = self._db.all("SELECT row_key, marker, digests FROM exported WHERE file = ?", [file])
        return {key: Known(marker, *self._db.loads(digests)) for key, marker, digests in found}

    def put(self, file: str, row_key: int, known: Known) -> None:
        values = [file, row_key, known.marker, dumps([known.agreed, known.seen])]
        self._db.run("INSERT OR REPLACE INTO exported VALUES (?, ?, ?, ?)", values)
