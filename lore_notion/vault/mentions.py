"""`mentions` facts: the names that a memory's title, keywords and synopsis contain."""

import re

from lore_notion.model.fields import Field
from lore_notion.model.keys import entity_key, subject_key
from lore_notion.model.row import Row
from lore_notion.vault.entities import entities_in
from lore_notion.vault.facts import add_automatic, holds, invalidate
from lore_notion.vault.session import Session

MENTIONS = "mentions"
_MOST_MENTIONS = 5
_LONGEST_TEXT = 3_000
_IDENTIFIER = re.compile(
    r"""(?<![\w/.:-])(?:
        (?:PR\s?|[\w.-]{1,60}/[\w.-]{1,60})?\#\d+               # PR #12, acme/web#12
      | [A-Z]{2,10}-\d{2,}                                      # a ticket
      | (?:[\w.-]{1,60}/){0,12}[\w-]{1,60}\.(?:py|[jt]sx?|go|rs|java|kt|rb|swift|c|cpp|h|cs|php
                                               |sql|sh|md|json|ya?ml|toml|tf)
      | [A-Za-z][a-z0-9]+(?:[A-Z][A-Za-z0-9]*)+(?:\.\w+)?       # AuthService, retryPolicy.run
      | [A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+                  # auth_service
    )(?![\w/])""",
    re.VERBOSE,
)
_URL = re.compile(r"://\S+")


def names_in(session: Session, row: Row) -> list[str]:
    """Entities that the vault knows come first, then whatever is shaped like an identifier."""
    text = " \n ".join(
        part[:1_000] for part in (row.title, row.text(Field.KEYWORDS), row.text(Field.SYNOPSIS))
    )
    text = _URL.sub(" ", text[:_LONGEST_TEXT])
    named = entities_in(session, text)
    titles = {entity_key(spelt): entity.title for spelt, entity in named.items() if len(spelt) > 2}
    distinct: dict[str, str] = {}
    for name in (*titles.values(), *_IDENTIFIER.findall(text)):
        distinct.setdefault(entity_key(titles.get(entity_key(name), name)), name)
    return list(distinct.values())[:_MOST_MENTIONS]


def record_mentions(session: Session, row: Row) -> list[str]:
    """Update the memory's `mentions` facts to match its current text. Returns the names."""
    if not session.settings.features.auto_mentions:
        return []
    names = [name for name in names_in(session, row) if subject_key(name) != subject_key(row.title)]
    current = {(subject_key(row.title), subject_key(name)) for name in names}
    for fact in session.cache.rows.linking_to(row.id, Field.SOURCE):
        said = (subject_key(fact.title), subject_key(str(fact.local.get(Field.OBJECT, ""))))
        if fact.local.get(Field.PREDICATE) == MENTIONS and holds(fact) and said not in current:
            invalidate(session, fact)
    for name in names:
        add_automatic(session, row, (row.title, MENTIONS, name), "speculative")
    return names
