"""Rows that match a `Filter`."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from lore_notion.cache.database import Database, dumps
from lore_notion.cache.filters import where
from lore_notion.cache.rows import Rows
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row

Place = tuple[str, int]  # a row's place in a listing: when it was edited, and its key

_SCANNED = " || char(10) || ".join(
    [
        "title",
        *(f"coalesce(json_extract(fields, '$.{n}'), '')" for n in (Field.KEYWORDS, Field.SYNOPSIS)),
    ]
)
_FIRST_BATCH = 32


def place_of(row: Row) -> Place:
    return row.edited_at, row.key


class Listings:
    def __init__(self, db: Database, rows: Rows) -> None:
        self._db = db
        self._rows = rows
        db.connection.create_function("casefold", 1, str.casefold, deterministic=True)

    def find(
        self, wanted: Filter, limit: int = -1, *, containing: str = "", after: Place | None = None
    ) -> list[Row]:
        """Last edited first. `containing` looks in title, Keywords and Synopsis, in any case."""
        found: list[Row] = []
        # The index gives this order within one collection, so each is read apart.
        for collection in wanted.collections:
            clause, parameters = where(replace(wanted, collections=[collection]))
            if containing:
                clause += f" AND instr(casefold({_SCANNED}), ?)"
                parameters.append(containing.casefold())
            if after:
                clause += " AND (edited_at, key) < (?, ?)"
                parameters += after
            order = "ORDER BY edited_at DESC, key DESC LIMIT ?"
            found += self._rows.select(f"{clause} {order}", [*parameters, limit])
        found.sort(key=place_of, reverse=True)
        return found if limit < 0 else found[:limit]

    def newest(self, wanted: Filter) -> Iterator[Row]:
        """As `find`, but read only as far as the caller goes."""
        after, size = None, _FIRST_BATCH
        while batch := self.find(wanted, size, after=after):
            yield from batch
            if len(batch) < size:
                return
            after, size = place_of(batch[-1]), min(size * 4, 2_000)

    def any(self, wanted: Filter) -> bool:
        clause, parameters = where(wanted)
        return bool(self._db.value(f"SELECT 1 FROM rows WHERE {clause} LIMIT 1", parameters))

    def count(self, wanted: Filter) -> int:
        clause, parameters = where(wanted)
        return int(self._db.value(f"SELECT count(*) FROM rows WHERE {clause}", parameters))

    def keys(self, wanted: Filter, among: Collection[int] | None = None) -> list[int]:
        clause, parameters = where(wanted, by_key=True)
        if among is not None:
            clause += " AND key IN (SELECT value FROM json_each(?))"
            parameters.append(dumps([*among]))
        return self._db.column(f"SELECT key FROM rows WHERE {clause}", parameters)
