"""Keys computed from a row's content, so that rows typed in Notion have them too."""

import re

from lore_notion.document.partial import blocks_matching
from lore_notion.model import keys
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.values import Values

SCOPE_FIELDS = (Field.SCOPE_KIND, Field.SCOPE_KEY, Field.AUDIENCE, Field.LIFETIME, Field.EXPIRES_AT)
_DEBT_MARKER = "lore-debt-id-"
_DEBT_ID = re.compile(r"Debt ID: (\S+)$")
_DIGEST = re.compile(r"Digest — \d{4}-\d\d-\d\d")


def derived_values(row: Row) -> Values:
    """What the row's derived fields should hold, whatever its cells say."""
    if row.record.name != "fact":
        return {}
    return {
        Field.DEDUP_KEY: keys.dedup_key(
            row.title, row.text(Field.PREDICATE), row.text(Field.OBJECT)
        ),
        Field.SUBJECT_KEY: keys.subject_key(row.title),
    }


def natural_key(row: Row) -> str | None:
    """A key that is equal for two machines' copies of the same thing. None for most memories."""
    parts = _identity(row) if row.live and row.title and not row.purged else None
    return "\x1f".join([row.record.name, *parts]) if parts else None


def _identity(row: Row) -> list[str] | None:
    match row.record.name:
        case "project" | "topic":
            return [" ".join(keys.decode_entities(row.title).lower().split())]
        case "entity":
            return [keys.entity_key(row.title) or row.title]
        case "fact" if Field.VALID_UNTIL not in row.local:
            return [
                derived_values(row)[Field.DEDUP_KEY],
                *(row.text(name) for name in SCOPE_FIELDS),
            ]
        case "memory":
            return _memory_identity(row)
    return None


def _memory_identity(row: Row) -> list[str] | None:
    if row.collection == "tasks":
        markers = [
            word for word in row.text(Field.KEYWORDS).split() if word.startswith(_DEBT_MARKER)
        ]
        # A vault may lack the Keywords or the Source column, and then the text has to tell.
        lines = blocks_matching(row.body, _DEBT_ID) if row.title.startswith("[debt:") else ()
        named = [found[1] for block in lines if (found := _DEBT_ID.match(block.plain))]
        return markers[:1] or [keys.debt_marker(name) for name in named[-1:]]
    if row.local.get(Field.SOURCE, "digest" if _DIGEST.match(row.title) else "") == "digest":
        scope = row.text(Field.SCOPE_KIND), row.text(Field.SCOPE_KEY)
        return [
            "digest",
            row.title,
            *scope,
            *[row.text(Field.LORE_ID)] * bool(row.members(Field.SUPERSEDES)),
        ]
    if row.get(Field.TOPIC_KEY) and row.get(Field.STATUS) not in (
        "superseded",
        "deprecated",
        "rejected",
    ):
        place = [
            row.text(Field.SCOPE_KIND),
            row.text(Field.SCOPE_KEY),
            *sorted(row.members(Field.PROJECT)),
        ]
        # A proposal or a replacement shares its key with the current row, but is not a duplicate.
        role = [
            str(row.get(Field.STATUS) == "proposed"),
            *sorted(row.members(Field.SUPERSEDES)),
            *[row.text(Field.LORE_ID)] * (Field.PROPOSED_CHANGE in row.local),  # nor are two edits
        ]
        return ["key", row.text(Field.TOPIC_KEY), row.text(Field.KIND), *place, *role]
    return None
