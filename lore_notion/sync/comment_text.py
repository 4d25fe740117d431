"""What is stuck on this machine, as the comments that tell the team of it. No requests."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from lore_notion.cache.database import dumps
from lore_notion.cache.file import Cache
from lore_notion.document.display import displayed
from lore_notion.model import cells
from lore_notion.model.diffs import text_diff
from lore_notion.model.fields import Field
from lore_notion.model.outgoing import FROM_BACKUP, Conflict
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.row import Row
from lore_notion.model.secrets import redacted
from lore_notion.model.text import one_line, printable, shortened
from lore_notion.model.values import Value
from lore_notion.store.pending import HOST_SCOPE, outgoing

OPENING = "Lore could not save a change"
_LONGEST = 6_000
_WITHHELD = "It is not shown here, as it may hold a secret."


@dataclass(frozen=True, slots=True)
class Stuck:
    row: Row
    mark: str  # stands for its values, so that the same ones are posted once
    text: str


def stuck_changes(cache: Cache) -> Iterator[Stuck]:
    """Those of rows whose pages can be commented on."""
    for conflict in cache.conflicts.all():
        if (row := cache.rows.at(conflict.row_key)) and _has_a_shared_page(cache, row):
            yield _of_conflict(cache, row, conflict)
    for entry in cache.outbox.parked():
        row = cache.rows.at(entry.row_key)
        if row and entry.parked != FROM_BACKUP and _has_a_shared_page(cache, row):
            yield from _of_parked(cache, row, entry.parked or "")


def comment_on(stuck: list[Stuck], author: str) -> str:
    return "\n\n".join(
        [
            f"{OPENING} to this page that was made on {one_line(author, 100) or 'a teammate'}'s "
            "machine, where it is kept.",
            *(each.text for each in stuck),
            "Copy in what is worth keeping, then resolve this comment.",
        ]
    )


def _has_a_shared_page(cache: Cache, row: Row) -> bool:
    if row.base is None or ARCHIVED in row.base or row.hidden or row.purged:
        return False
    scopes = [c.ours for c in cache.conflicts.of_row(row.key) if c.field == Field.SCOPE_KIND]
    return HOST_SCOPE not in (row.local.get(Field.SCOPE_KIND), *scopes)


def _of_conflict(cache: Cache, row: Row, conflict: Conflict) -> Stuck:
    if conflict.field == BODY and not conflict.ours:
        change = f"Removing this text:\n{displayed(conflict.base or conflict.theirs or '')}"
    else:
        change = _shown(cache, row, conflict.field, conflict.ours)
    return _stuck(row, [conflict.field, conflict.ours, conflict.base], conflict.reason, change)


def _of_parked(cache: Cache, row: Row, reason: str) -> Iterator[Stuck]:
    pending = outgoing(cache, row).pending
    for name in cells.field_names(pending):
        if row.record.field(name).bookkeeping:
            continue
        value = row.local.get(name)
        if name == BODY:
            lines = text_diff(displayed((row.base or {}).get(BODY, "")), displayed(row.body))
            change = "\n".join(["Text (- is removed, + is added):", *lines])
        else:
            change = _shown(cache, row, name, value)
        yield _stuck(row, [name, value], reason, change)


def _shown(cache: Cache, row: Row, name: str, value: Value) -> str:
    if name == BODY:
        return f"Text:\n{displayed(value)}"
    if name == ARCHIVED:
        return "Moving it to the trash." if value else "Keeping it out of the trash."
    if name in row.record.links:
        found = map(cache.rows.get, value or ())
        value = [other.title if other and other.base else "a row not in Notion" for other in found]
    elif name == Field.ASSIGNEE:
        value = [cache.journal.names().get(user_id, user_id) for user_id in value or ()]
    text = ", ".join(value) if isinstance(value, list) else value
    return f"{name}: {'(empty)' if text in (None, '') else text}"


def _stuck(row: Row, values: list[Value], reason: str, change: str) -> Stuck:
    mark = hashlib.sha256(dumps([row.id, *values]).encode()).hexdigest()[:16]
    text = printable(f"{change}\nWhy: {reason}")
    # As stored too, since a line diff or the display may have cut a secret in two.
    if any(redacted(each) != each for each in (text, *map(str, values))):
        what = "its text" if values[0] == BODY else values[0]
        return Stuck(row, mark, f"A change to {what}. {_WITHHELD}")
    shown = shortened(printable(change), _LONGEST, "That machine has the rest.")
    return Stuck(row, mark, f"{shown}\nWhy: {printable(reason)}")
