"""Which field a column's name, or a key in front matter, stands for."""

import re
from functools import cache, lru_cache

from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS

TITLE, COLLECTION, ID, CREATED = "title", "collection", "id", "created"

# Of several title columns, the one that is listed first wins.
TITLES = ("title", "name", "subject", "task", "task name", "decision", "memory", "question", "item")
_TEXTS = ("body", "content", "text", "notes", "note", "description", "details", "rationale")
_SPECIAL_COLUMNS = {
    TITLE: TITLES,
    BODY: (*_TEXTS, "answer"),
    COLLECTION: ("collection",),
    ID: ("id",),
    ARCHIVED: ("archived",),
    CREATED: ("created", "created at", "created time", "creation date"),
}


@lru_cache(maxsize=4_096)  # every row of a table asks about every column, several times
def normalized(name: str) -> str:
    """Lower-case words, for comparing names: `dueDate` and `Due_Date` give `due date`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower()))


@lru_cache(maxsize=256)
def collection_named(name: str) -> str | None:
    word = normalized(name)
    found = (
        c.name for c in COLLECTIONS.values() if word in map(normalized, (c.name, c.noun, *c.aka))
    )
    return next(found, None)


@cache
def column_fields(collection: str) -> dict[str, str]:
    """Maps a normalised column name to a field or a special column. Earlier candidates win."""
    spec = COLLECTIONS[collection]
    fields = [
        f for f in spec.record.fields.values() if f.name not in (spec.record.title, Field.LORE_ID)
    ]
    own = [f for f in fields if collection in f.databases["split"]]
    candidates = [
        *((name, f.name) for f in own for name in (f.name, *f.aka) if name == f.name or spec.kind),
        *((name, special) for special, names in _SPECIAL_COLUMNS.items() for name in names),
        *((name, f.name) for f in own for name in (*f.aka, f"{f.name}s", f.name.removesuffix("s"))),
        *((f.name, f.name) for f in fields),
    ]
    found = {normalized(name): field_name for name, field_name in reversed(candidates)}
    return {n: m for n, m in found.items() if m != BODY or spec.record.has_body}


def header_score(cells: list[str]) -> int:
    """How many of the cells are known column names, or 0 if none names a title column."""
    names = {normalized(cell[:100]) for cell in cells}
    known = max(len(names & column_fields(collection).keys()) for collection in COLLECTIONS)
    return known if names & {*TITLES, "summary"} else 0
