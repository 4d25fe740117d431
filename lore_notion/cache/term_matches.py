"""For each word of a query: how many entries of a full-text index have it, and which of a few."""

from collections.abc import Collection
from dataclasses import dataclass

from lore_notion.cache.database import Database
from lore_notion.model.words import is_lone_letter, query_terms


@dataclass(frozen=True, slots=True)
class TermMatches:
    rows: int  # in the index
    counts: dict[str, int]
    holders: dict[str, set[int]]  # among the keys that were asked about


def term_matches(db: Database, table: str, query: str, keys: Collection[int]) -> TermMatches:
    chosen = ", ".join(map(str, map(int, keys)))
    # With the +, one pass over the word's entries gives both answers.
    sql = f"""SELECT count(*), group_concat(rowid) FILTER (WHERE +rowid IN ({chosen}))
              FROM {table} WHERE {table} MATCH ?"""
    counts, holders = {}, {}
    for term in query_terms(query) if keys else ():
        counts[term], found = db.one(sql, [match_term(term)])
        holders[term] = set(map(int, found.split(","))) if found else set()
    return TermMatches(db.value(f"SELECT count(*) FROM {table}_docsize"), counts, holders)


def match_any(query: str) -> str:
    """Nothing in `query` is syntax."""
    return " OR ".join(map(match_term, query_terms(query)))


def match_term(term: str) -> str:
    return f'"{term}"*' if is_lone_letter(term) else f'"{term}"'
