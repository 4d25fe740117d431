"""Labels: the terms under which a live row can be looked up without a scan of the vault."""

import unicodedata

from lore_notion.document.compare import plain_words
from lore_notion.document.sections import may_hold_sub_pages
from lore_notion.model import keys
from lore_notion.model.fields import Field
from lore_notion.model.merge import members
from lore_notion.model.row import Row

PINNED = "pinned"
PROPOSED = "proposed"
ACTIVE_TASK = "active task"
HAS_REVIEW_DATE = "review date"
DIGEST = "digest"
HOLDS_PAGES = "holds pages"
CITES = "cites"
CLOSED_STATES = ("done", "cancelled")

_LONGEST = 200  # a label only narrows a search, so a long one can be cut


def titled(title: str) -> str:
    return f"title {plain_words(task_words(title))}"[:_LONGEST]


def keyed(topic_key: str) -> str:
    return f"key {topic_key}"[:_LONGEST]


def named(name: str) -> str:
    """An entity with this name or alias."""
    return f"name {keys.entity_key(name)}"[:_LONGEST]


def about(name: str) -> str:
    """A fact with this subject or object, or a task with this entity."""
    return f"about {keys.subject_key(name)}"[:_LONGEST]


def in_session(agent: str, session: str) -> str:
    return f"session {agent}\x1f{session}"[:_LONGEST]


def promoted(source_key: str) -> str:
    return f"promoted {source_key}"[:_LONGEST]


def scoped(kind: str) -> str:
    return f"scope {kind}"


def task_words(text: str) -> str:
    """A task's subject or entity, normalised as classic does before it compares two."""
    return " ".join(unicodedata.normalize("NFKC", keys.decode_entities(text)).lower().split())


_BY_CELL = (
    (Field.TOPIC_KEY, keyed),
    (Field.SCOPE_KIND, scoped),
    (Field.PROMOTION_SOURCE_KEY, promoted),
)


def labels_of(row: Row) -> set[str]:
    if not row.live or row.purged:
        return set()
    cell = row.local.get
    found = {HAS_REVIEW_DATE} if cell(Field.REVIEW_BY) else set()
    match row.record.name:
        case "entity":
            aliases = members(row.record.fields[Field.ALIASES], cell(Field.ALIASES))
            found |= {named(name) for name in (row.title, *aliases)}
        case "fact":
            found |= {about(row.title), about(row.text(Field.OBJECT))}
        case "memory":
            found.add(titled(row.title))
            found.update(label(row.text(name)) for name, label in _BY_CELL if cell(name))
            if cell(Field.SESSION):
                found.add(in_session(row.text(Field.AGENT), row.text(Field.SESSION)))
            if task := row.collection == "tasks":
                found.add(about(row.text(Field.ENTITY) or row.title))
            wanted = {
                PINNED: cell(Field.PINNED),
                PROPOSED: cell(Field.STATUS) == "proposed",
                ACTIVE_TASK: task and cell(Field.TASK_STATE) not in CLOSED_STATES,
                DIGEST: cell(Field.SOURCE) == "digest",
                HOLDS_PAGES: may_hold_sub_pages(row.body),
                CITES: cell(Field.CITATIONS),
            }
            found |= {label for label, holds in wanted.items() if holds}
    return found
