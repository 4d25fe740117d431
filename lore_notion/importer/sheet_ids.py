"""Row ids for the lines of a sheet with an ID column, which stay the same when a title changes.

A short ID, such as 1, means another row in another sheet. So a row's id has two parts: one for its
sheet, and one for its ID cell. It is stored in `Lore ID`, so every machine can read both.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from lore_notion.importer.export_line import Line
from lore_notion.importer.records import has_sheet_id
from lore_notion.model.fields import Field
from lore_notion.store.ordering import derived_id
from lore_notion.store.store import Store

_SHEET_PREFIX_CHARS = 8

Place = tuple[str, int, str | None]  # file, line number, id


def sheet_ids(
    store: Store, lines: Iterable[Line], project: str | None, *, update: bool
) -> dict[Place, str]:
    """Of lines that share an ID, only one is given a row id."""
    files: dict[str, list[Line]] = defaultdict(list)
    for line in filter(has_sheet_id, lines):
        files[line.file].append(line)
    titles: dict[str, dict[str, str]] = defaultdict(dict)  # by the ID's part, then the sheet's
    for row in store.cache.rows.each(None) if files else ():
        lore_id = row.text(Field.LORE_ID)
        titles[lore_id[_SHEET_PREFIX_CHARS:]][lore_id[:_SHEET_PREFIX_CHARS]] = row.title
    found: dict[str, Line] = {}
    for name, file_lines in files.items():
        parts = [
            derived_id("ID", x.collection, f"{x.id} {project}")[_SHEET_PREFIX_CHARS:]
            for x in file_lines
        ]
        known_titles = [titles[part] for part in parts]
        sheet = _sheet_of(name, file_lines, known_titles, update=update)
        for line, part, sheets in zip(file_lines, parts, known_titles, strict=True):
            same_title = [each for each, title in sheets.items() if title == line.title]
            if same_title:
                found[(sheet if sheet in same_title else same_title[0]) + part] = line
            else:
                found.setdefault(sheet + part, line)
    return {(line.file, line.number, line.id): row_id for row_id, line in found.items()}


def _sheet_of(
    name: str, lines: list[Line], known_titles: list[dict[str, str]], *, update: bool
) -> str:
    """The earlier sheet that has the same titles for at least half of the IDs that both have.

    Otherwise it is the sheet with this file name. But if that one shares two or more IDs and no
    title, and this is not an update, it is a new sheet.
    """
    shared = Counter(sheet for sheets in known_titles for sheet in sheets)
    agreed = Counter(
        sheet
        for line, sheets in zip(lines, known_titles, strict=True)
        for sheet, title in sheets.items()
        if title == line.title
    )
    for sheet, count in agreed.most_common():
        if count * 2 >= shared[sheet]:
            return sheet
    named = derived_id("sheet", name)[:_SHEET_PREFIX_CHARS]
    if update or agreed[named] or shared[named] < 2:
        return named
    return derived_id("sheet", name, *(line.title for line in lines))[:_SHEET_PREFIX_CHARS]
