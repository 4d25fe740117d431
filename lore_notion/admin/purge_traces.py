"""Finds the other rows that may hold a purged row's text. Ask before it is erased."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from lore_notion.cache.file import Cache
from lore_notion.document.read import parse
from lore_notion.document.tree import walk
from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import as_id
from lore_notion.model.registry import Kind
from lore_notion.model.row import Row
from lore_notion.model.secrets import credentials_in
from lore_notion.model.text import one_line
from lore_notion.model.values import Values
from lore_notion.vault.bookkeeping import DREAMS, is_in

_LONG_WORD = re.compile(r"[A-Za-z0-9][\w-]{6,}[A-Za-z0-9]")
_TEXT_KINDS = (Kind.TITLE, Kind.TEXT, Kind.BODY, Kind.MULTI_SELECT)
# Lore fills these in, alike for rows that have nothing else in common.
_AUTOMATIC_FIELDS = (Field.LORE_ID, Field.AUTHOR, Field.AGENT, Field.SESSION, Field.SCOPE_KEY)
_TEXT_SOURCE_LINKS = (Field.SOURCE, Field.SUBJECT_ENTITY, Field.OBJECT_ENTITY)


@dataclass(frozen=True, slots=True)
class Trace:
    row: Row
    why: str


def traces_of(cache: Cache, row: Row, erased: Collection[Row]) -> list[Trace]:
    """`erased` has the rows that go with it. Lore is not told which words are the secret."""
    text = "\n".join(_texts(cache, row))
    secrets = {*credentials_in(text), *filter(_may_be_a_password, _LONG_WORD.findall(text))}
    made_from = [
        other for name in _TEXT_SOURCE_LINKS for other in cache.rows.linking_to(row.id, name)
    ]
    why = {other.key: "it was made from this row" for other in made_from}
    why |= {
        other.key: "it is another version, and may quote this row"
        for other in _other_versions(cache, row)
    }
    for holder in (row, *erased, *made_from):
        links = (name for name in _TEXT_SOURCE_LINKS if name in holder.record.links)
        for other in filter(None, (cache.rows.get(i) for n in links for i in holder.members(n))):
            if holder is row or other.title.casefold() in text.casefold():
                why.setdefault(other.key, "this row, or a fact from it, links to it")
    gone = {row.key, *(other.key for other in erased)}
    found = []
    for other in cache.rows.each(None):
        # The purge goes on to erase the records of Dreams that name the row.
        if other.key in gone or other.purged or (is_in(DREAMS, other) and row.id in other.body):
            continue
        held = "\n".join(_texts(cache, other)) if secrets else ""
        if any(secret in held for secret in secrets):
            found.append(Trace(other, "its text or history has the same key or password-like word"))
        elif other.key in why:
            found.append(Trace(other, why[other.key]))
    return found


def _other_versions(cache: Cache, row: Row) -> list[Row]:
    """A proposed edit is a copy of the row that it supersedes."""
    pairs = [(other, row) for other in cache.rows.linking_to(row.id, Field.SUPERSEDES)]
    pairs += [(row, old) for old in map(cache.rows.get, row.members(Field.SUPERSEDES)) if old]
    return [
        old if new is row else new
        for new, old in pairs
        if Field.PROPOSED_CHANGE in new.local or new.title == old.title
    ]


def _may_be_a_password(word: str) -> bool:
    has_both = any(map(str.isdigit, word)) and any(map(str.isalpha, word))
    return has_both and not as_id(word)


def _texts(cache: Cache, row: Row) -> Iterator[str]:
    """All the free text that this machine keeps of the row."""
    versions: list[Values] = [row.local, row.base or {}]
    versions += [side for c in cache.journal.of_row(row.key) for side in (c.before, c.after)]
    versions += [
        {c.field: side} for c in cache.conflicts.of_row(row.key) for side in (c.ours, c.theirs)
    ]
    for values in versions:
        for name, value in values.items():
            field = row.record.field(name)
            if (
                value
                and name not in _AUTOMATIC_FIELDS
                and field.kind in _TEXT_KINDS
                and not field.derived
            ):
                yield str(value).replace("\\_", "_")  # as Markdown may have escaped it


def rows_made_from(cache: Cache, row: Row) -> list[Row]:
    """The facts and digests that Lore made from its text."""
    if not row.record.has_body:
        return []
    titles = {c.after.get(Field.TITLE) or row.title for c in cache.journal.of_row(row.key)} | {
        row.title
    }
    named = cache.listings.find(Filter(["facts"], labels=[*map(labels.about, titles)]))
    facts = {fact.key: fact for fact in (*named, *cache.rows.linking_to(row.id, Field.SOURCE))}
    made = [
        f for f in facts.values() if f.local.get(Field.PREDICATE) in ("mentions", "conflicts_with")
    ]
    digests = cache.listings.find(Filter(["memories"], labels=[labels.DIGEST]))
    starts = [one_line(title, 160).rstrip(".") for title in titles]
    return made + [
        digest
        for digest in digests
        if digest.key != row.key
        if any(
            b.plain == s or b.plain.startswith((f"{s}:", f"{s},"))
            for b in walk(parse(digest.body))
            for s in starts
        )
    ]
