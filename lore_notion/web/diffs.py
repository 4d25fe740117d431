"""Changes as a page shows them: links by their titles, and differing words marked."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from lore_notion.model.diffs import readable
from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED, BODY, EXTRA
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, Value
from lore_notion.vault.session import Session

Marked = list[tuple[str, bool]]  # pieces of text, and whether the other side lacks each

_MOST_WORDS = 3_000  # comparing more would take too long, so a longer text is compared by lines
_LONGEST = 60_000


@dataclass(frozen=True, slots=True)
class Difference:
    name: str
    before: Marked
    after: Marked
    is_long: bool


def differences(session: Session, row: Row | None, before: Patch, after: Patch) -> list[Difference]:
    found = []
    before, after = readable(before, after)
    for name in (name for name in after if name != Field.LORE_ID):
        old, new = (_text(session, name, values.get(name)) for values in (before, after))
        is_long = name == BODY or len(old) + len(new) > 120
        found.append(Difference(field_name(session, row, name), *_marked(old, new), is_long))
    return found


def field_name(session: Session, row: Row | None, name: str) -> str:
    source = session.cache.state.binding().sources.get(row.database) if row else None
    columns = {EXTRA + column.id: column.name for column in (source.columns if source else ())}
    return ({BODY: "Text", ARCHIVED: "In the trash"} | columns).get(name, name)


def _text(session: Session, name: str, value: Value) -> str:
    if isinstance(value, list):
        rows = ((member, session.cache.rows.get(str(member))) for member in value)
        return ", ".join(row.title if row else str(member) for member, row in rows)
    if name == ARCHIVED or isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)[:_LONGEST]


def _marked(old: str, new: str) -> tuple[Marked, Marked]:
    piece = r"\s+|\S+" if len(old.split()) + len(new.split()) <= _MOST_WORDS else r"\n|[^\n]+"
    was, now = (re.findall(piece, text) for text in (old, new))
    codes = SequenceMatcher(None, was, now).get_opcodes()
    return (
        [("".join(was[i:j]), tag != "equal") for tag, i, j, _, _ in codes if i < j],
        [("".join(now[i:j]), tag != "equal") for tag, _, _, i, j in codes if i < j],
    )
