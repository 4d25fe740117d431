"""Row ids for the lines of a sheet with an ID column, which stay the same when a title changes.

A short ID, such as 1, means another row in another sheet. So a row's id has two parts: one for its
sheet, and one for its ID cell. Both reach Notion in its receipt, where any machine can read them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from lore_notion.importer.export_line import Line
from lore_notion.importer.records import is_numbered
from lore_notion.model.fields import Field
from lore_notion.model.registry import COLLECTIONS
from lore_notion.store.ordering import derived_id
from lore_notion.store.store import Store

_SHEET_PART = 8  # characters

Place = tuple[str, int, str | None]  # a file, a line of it, and the id there


def sheet_ids(
    store: Store, lines: Iterable[Line], project: str | None, *, update: bool
) -> dict[Place, str]:
    """Of lines that share an ID, only one is given a row id."""
    files: dict[str, list[Line]] = defaultdict(list)
    for line in filter(is_numbered, lines):
        files[line.file].append(line)
    titles: dict[str, dict[str, str]] = defaultdict(dict)  # by the ID's part, then the sheet's
    for row in store.cache.rows.each(None) if files else ():
        receipt = row.text(Field.LORE_ID)
        titles[receipt[_SHEET_PART:]][receipt[:_SHEET_PART]] = row.title
    found: dict[str, Line] = {}
    for name, own in files.items():
        parts = [derived_id("ID", x.collection, f"{x.id} {project}")[_SHEET_PART:] for x in own]
        held = [titles[part] for part in parts]
        sheet = _sheet_of(name, own, held, update=update)
        for line, part, sheets in zip(own, parts, held, strict=True):
            alike = [each for each, title in sheets.items() if title == _title(line)]
            if alike:
                found[(sheet if sheet in alike else alike[0]) + part] = line
            else:
                found.setdefault(sheet + part, line)
    return {(line.file, line.number, line.id): row_id for row_id, line in found.items()}


def _sheet_of(name: str, lines: list[Line], held: list[dict[str, str]], *, update: bool) -> str:
    """The earlier sheet that has the same titles for at least half of the IDs that both have.

    Failing that it is the sheet of the same name, unless nothing but the name speaks for it.
    """
    shared = Counter(sheet for sheets in held for sheet in sheets)
    agreed = Counter(
        sheet
        for line, sheets in zip(lines, held, strict=True)
        for sheet, title in sheets.items()
        if title == _title(line)
    )
    for sheet, count in agreed.most_common():
        if count * 2 >= shared[sheet]:
            return sheet
    named = derived_id("sheet", name)[:_SHEET_PART]
    if update or agreed[named] or shared[named] < 2:
        return named
    return derived_id("sheet", name, *map(_title, lines))[:_SHEET_PART]


def _title(line: Line) -> str:
    return str(line.values.get(COLLECTIONS[line.collection].record.title, ""))
