"""The base of an update's three-way merge: what earlier imports gave a row, from the journal."""

import re
from dataclasses import dataclass
from functools import lru_cache

from lore_notion.cache.runs import Runs
from lore_notion.document.compare import is_rendering
from lore_notion.document.passage import passages_between
from lore_notion.document.read import parse
from lore_notion.document.stored import from_typed, merge_texts
from lore_notion.model.change import Action, Change, Origin
from lore_notion.model.merge import merge_value
from lore_notion.model.registry import BODY, Rule
from lore_notion.model.row import Row
from lore_notion.model.values import Values, patched
from lore_notion.store.pending import ID_IN_TEXT
from lore_notion.store.store import Store

_PAGE_LINK = re.compile(rf"https://www\.notion\.so/{ID_IN_TEXT.pattern}")


class TextConflict(Exception):
    """Using the file's text would lose some of the row's. The message says why."""


@dataclass(frozen=True, slots=True)
class BaseText:
    sent: str
    stored: str  # the same text after Notion's reformatting


def imported_cells(store: Store, row: Row, history: list[Change]) -> Values | None:
    """None if the row was imported on another machine, or before the journal begins."""
    if not _begins_with_import(store, history):
        return None
    cells: Values = {}
    for change in (change for change in history if _is_import(store, change)):
        for name, value in store.current_ids(change.after).items():
            field = row.record.field(name)
            if field.merge is Rule.SET and name not in row.record.links:
                # The update also wrote tags that other people had added. Keep only the file's.
                value = merge_value(field, change.before.get(name), value, cells.get(name))
            cells[name] = value
    return patched({}, cells | {BODY: None})


def imported_text(store: Store, history: list[Change]) -> BaseText | None:
    """The row's text with only the imports' edits in it, or None if that is not known."""
    if not _begins_with_import(store, history):
        return None
    sent = stored = ""
    for change in (change for change in history if BODY in change.after):
        before, after = change.before.get(BODY) or "", change.after[BODY] or ""
        if _is_import(store, change):
            if (text := _merged(before, after, stored)) is None:
                return None
            sent = stored = text
        elif change.cause.origin is Origin.SYNC:
            stored = _merged(before, after, stored) or stored
    return BaseText(sent, stored)


def nearest_text(row: Row, history: list[Change], text: str) -> BaseText:
    """Of the texts that the row has had, the latest of those that differ least from `text`."""
    wanted = parse(from_typed(text, row.body))

    def distance(version: str) -> int:
        found = passages_between(parse(version), wanted)
        return sum(max(len(passage.theirs), len(passage.ours)) for passage in found)

    edits = (c for c in reversed(history) if c.cause.origin is not Origin.SYNC)
    nearest = min([row.body, *filter(None, (c.before.get(BODY) for c in edits))], key=distance)
    return BaseText(nearest, nearest)


def guessed_text(row: Row, history: list[Change], text: str) -> BaseText:
    """For a row that another machine imported. What the file lacks may have been added since."""
    base = nearest_text(row, history, text)
    found = passages_between(parse(base.sent), parse(from_typed(text, base.sent)))
    if any(len(passage.theirs) > len(passage.ours) for passage in found):
        raise TextConflict(
            "it has passages that the file lacks, and this machine has no record of the earlier "
            "import to tell who wrote them"
        )
    return base


def updated_text(base: BaseText, text: str, current: str) -> str:
    """`current`, with the edits that turned the base into the file's `text`."""
    if _is_same_text(from_typed(text, current), current):
        return current
    # Reverse Notion's reformatting first, or a kind that we do not know would count as an edit.
    as_sent = _merged(base.stored, current, base.sent) or current
    merged = _merged(base.sent, from_typed(text, base.sent), as_sent)
    if merged is None:
        raise TextConflict("the file and the vault have changed the same passage; make them agree")
    return current if _is_same_text(merged, as_sent) else merged


def _is_same_text(text: str, current: str) -> bool:
    """A page's id has dashes in a link that an import wrote, and none once Notion has it."""
    ours, theirs = (
        parse(_PAGE_LINK.sub(lambda link: link[0].replace("-", ""), each))
        for each in (text, current)
    )
    return is_rendering(ours, theirs)


def _merged(base: str, one: str, other: str) -> str | None:
    text, conflicts = merge_texts(base, one, other, ours_first=True)
    return None if conflicts else text


def _begins_with_import(store: Store, history: list[Change]) -> bool:
    return bool(history) and history[0].action is Action.CREATE and _is_import(store, history[0])


def _is_import(store: Store, change: Change) -> bool:
    cause = change.cause
    return cause.origin is Origin.LOCAL and _is_import_run(store.cache.runs, cause.run_id)


@lru_cache(maxsize=256)  # reading a run counts its rows, and each of those rows asks
def _is_import_run(runs: Runs, run_id: str | None) -> bool:
    """Whether a run is an import, or the undo of one, which also changes the base."""
    while run := runs.get(run_id) if run_id else None:
        if run.kind == "import":
            return True
        run_id = run.undoes
    return False
