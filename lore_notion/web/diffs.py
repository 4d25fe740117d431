"""Changes as a page shows them: one text with the differing words marked, and links by title."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from lore_notion.document.display import displayed
from lore_notion.model.diffs import readable
from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED, BODY, EXTRA
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, Value
from lore_notion.vault.session import Session

Marked = list[tuple[str, str]]  # pieces of text, each with "del", "ins", "gap" or ""

UNSHOWN = (Field.LORE_ID, Field.DEDUP_KEY, Field.SUBJECT_KEY)

_MOST_WORDS = 2_000  # of a changed passage. A longer one is shown as replaced whole
_LONGEST = 60_000
_CONTEXT = 160  # characters that are kept on each side of a change
_SHORT = 120


@dataclass(frozen=True, slots=True)
class Difference:
    name: str
    pieces: Marked
    is_long: bool


@dataclass(frozen=True, slots=True)
class RowChange:
    row: Row | None
    title: str
    is_new: bool
    differences: list[Difference]


def row_change(session: Session, step: dict[str, Any]) -> RowChange:
    """From a step as an operation's JSON has it."""
    row, before = session.cache.rows.get(step["rowId"]), step["before"]
    found = differences(session, row, before or {}, step["after"])
    return RowChange(row, step["title"], before is None, found)


def differences(session: Session, row: Row | None, before: Patch, after: Patch) -> list[Difference]:
    found = []
    before, after = readable(before, after)
    for name in (name for name in after if name not in UNSHOWN):
        old, new = (as_text(session, name, values.get(name)) for values in (before, after))
        if is_long := name == BODY or len(old) + len(new) > _SHORT:
            pieces = _folded(marked(old, new)) if old != new else [("Only formatting", "gap")]
        else:
            pieces = [(old, "del"), (" → ", "gap")] * bool(old)
            pieces.append((new, "ins") if new else ("empty", "gap"))
        found.append(Difference(field_name(session, row, name), pieces, is_long))
    return found


def field_name(session: Session, row: Row | None, name: str) -> str:
    source = session.cache.state.binding().sources.get(row.database) if row else None
    columns = {EXTRA + column.id: column.name for column in (source.columns if source else ())}
    return ({BODY: "Text", ARCHIVED: "In the trash"} | columns).get(name, name)


def as_text(session: Session, name: str, value: Value) -> str:
    if isinstance(value, list):
        people = session.cache.journal.names()
        titles = (
            session.cache.rows.title_of(each) or people.get(each, each) for each in map(str, value)
        )
        return ", ".join(titles)
    if name == ARCHIVED or isinstance(value, bool):
        return "yes" if value else "no"
    text = "" if value is None else str(value)
    more = f"\n… and {len(text) - _LONGEST:,} more characters" if len(text) > _LONGEST else ""
    return (displayed(text[:_LONGEST]) if name == BODY else text[:_LONGEST]) + more


def marked(old: str, new: str) -> Marked:
    """By lines, and then by words within the lines that differ."""
    pieces: Marked = []
    for same, was, now in _compared(old, new, r"\n|[^\n]+"):
        is_compared = not same and len(was.split()) + len(now.split()) <= _MOST_WORDS
        parts = _compared(was, now, r"\s+|\S+") if is_compared else [(same, was, now)]
        for is_same, gone, added in parts:
            pieces += [(gone, "")] if is_same else [(gone, "del"), (added, "ins")]
    return [piece for piece in pieces if piece[0]]


def _compared(old: str, new: str, unit: str) -> Iterator[tuple[bool, str, str]]:
    """Changes that only white space separates count as one."""
    was, now = (re.findall(unit, text) for text in (old, new))
    codes, gone, added = SequenceMatcher(None, was, now).get_opcodes(), "", ""
    for at, (tag, i, j, k, n) in enumerate(codes):
        one, other = "".join(was[i:j]), "".join(now[k:n])
        if tag == "equal" and not (one == " " and 0 < at < len(codes) - 1):
            yield from [(False, gone, added), (True, one, other)]
            gone = added = ""
        else:
            gone, added = gone + one, added + other
    yield False, gone, added


def _folded(pieces: Marked) -> Marked:
    joined: Marked = []
    for text, tag in pieces:
        joined.append(
            (joined.pop()[0] + text, tag) if joined and joined[-1][1] == tag else (text, tag)
        )
    folded: Marked = []
    for at, (text, tag) in enumerate(joined):
        if tag or len(text) < 3 * _CONTEXT:
            folded.append((text, tag))
            continue
        folded += [(text[:_CONTEXT].rsplit(" ", 1)[0], "")] * (at > 0)
        folded.append((" […] ", "gap"))
        folded += [(text[-_CONTEXT:].split(" ", 1)[-1], "")] * (at < len(joined) - 1)
    return folded
