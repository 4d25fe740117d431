"""Lore's own rows in the vault: what machines that share nothing else must tell each other.

They are operational memories, so no search or wake-up shows them, in this release or any other.
"""

from typing import NamedTuple

from lore_notion.cache.file import Cache
from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import SWEEPS_AGENT, Row
from lore_notion.model.values import Values

MIGRATIONS_AGENT = "lore migrate"
NEEDED = (Field.KIND, Field.AGENT, Field.SESSION)  # without these columns, none can be found again

# Other releases' debt scans report an operational memory that has no end.
_NEVER = "2999-12-31"


class Series(NamedTuple):
    """One kind of record, which its Agent and Session tell from the rest."""

    agent: str
    session: str


MIGRATIONS = Series(MIGRATIONS_AGENT, "migrations")
DREAMS = Series(SWEEPS_AGENT, "dreams")
NEWS = Series(SWEEPS_AGENT, "news")


def is_bookkeeping(row: Row) -> bool:
    """Such a row is no knowledge: migrations leave it alone, and it is never debt."""
    return (
        row.record.name == "memory"
        and row.kind == "operational"
        and row.get(Field.AGENT) in (SWEEPS_AGENT, MIGRATIONS_AGENT)
    )


def is_in(series: Series, row: Row) -> bool:
    return is_bookkeeping(row) and (row.get(Field.AGENT), row.get(Field.SESSION)) == series


def cells(series: Series, title: str) -> Values:
    return {
        Field.TITLE: title,
        Field.KIND: "operational",
        Field.SOURCE: "manual",
        Field.AGENT: series.agent,
        Field.SESSION: series.session,
        Field.EXPIRES_AT: _NEVER,
    }


def records(cache: Cache, series: Series) -> list[Row]:
    """Oldest first."""
    found = cache.listings.find(Filter(["memories"], labels=[labels.in_session(*series)]))
    return sorted(filter(is_bookkeeping, found), key=lambda row: (row.created_at, row.key))


def can_keep_records(cache: Cache) -> bool:
    source = cache.state.binding().sources.get("memories")
    return source is None or all(map(source.can_write, (*NEEDED, Field.KEYWORDS)))
