"""Joins the tables of Notion's export to their pages. A page is one row, in any number of views."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from lore_notion.importer.columns import TITLES, collection_named, normalized
from lore_notion.importer.csv_file import Table
from lore_notion.importer.findings import Findings
from lore_notion.importer.notes import name_of
from lore_notion.importer.notion_layout import (
    PAGE_COLUMN,
    SHORT_ID,
    folders_of,
    has_short_id,
    stem_of,
)
from lore_notion.importer.records import Cell, Record, as_text, page_id_in
from lore_notion.model.fields import Field

_PROPERTY = re.compile(r"([^:\n]{1,100}): ?([^\n]*)(?:\n|\Z)")
# The path of a related page or an attachment depends on the file that has it.
_FOLDERS = re.compile(r"(?<![^\s(])[^\s(]{1,2000}/")
_MOST_COMPARED = 100  # of the rows with one title


@dataclass(slots=True)
class _Shown:
    record: Record
    cells: dict[str, str]  # from its table and its page, without the title


class Databases:
    def __init__(self, notes: list[Record], findings: Findings) -> None:
        self._findings = findings
        self._by_id = {note.id: note for note in reversed(notes)}
        self._by_folder: dict[str, list[Record]] = defaultdict(list)
        for note in notes:
            self._by_folder[posixpath.dirname(note.file)].append(note)
        self._has_short_ids = any(has_short_id(note.file) for note in notes)
        self._shown: dict[str, list[_Shown]] = defaultdict(list)  # by title
        self._title_columns = {*TITLES[:2]}
        self.taken: dict[str | None, Record] = {}  # the rows, by their pages' ids

    def holds(self, name: str) -> bool:
        has_pages = SHORT_ID.search(stem_of(name)) and self._pages(name)
        return bool(page_id_in(name) or has_pages or (self._has_short_ids and has_short_id(name)))

    def records(self, tables: list[Table]) -> list[tuple[Table, list[Record]]]:
        """A database comes before the views of it, which have no pages or fewer rows."""

        def rank(table: Table) -> tuple[object, ...]:
            return name_of(table.source).lower().startswith(("view of", "untitled")), -len(
                table.text
            )

        tables = sorted(tables, key=rank)
        found = [(table, [*self._records(table)]) for table in tables if self._pages(table.source)]
        for table, records in found:
            records += self._filtered_out(table)
        views = (table for table in tables if not self._pages(table.source))
        return [*found, *((table, [*self._records(table)]) for table in views)]

    def _pages(self, name: str) -> list[Record]:
        return next(filter(None, map(self._by_folder.get, folders_of(name))), [])

    def _records(self, table: Table) -> Iterator[Record]:
        name, repeated = table.source, 0
        by_title: dict[str, list[Record]] = defaultdict(list)
        for each in (each for each in self._pages(name) if each.id not in self.taken):
            by_title[_title_key(each.title)].append(each)
        title_at, is_view = self._title_column(table, by_title), not self._pages(name)
        for line, texts in table.rows():
            cells = table.named(texts)
            title = as_text(cells.pop(title_at)[1])
            address = as_text(cells.pop()[1]) if table.header[-1] == PAGE_COLUMN else ""
            record = Record(
                name, line, [(Field.TITLE, title), *cells], _collection(name), "Untitled"
            )
            if page_id := page_id_in(unquote(address)):
                page, same = self._by_id.get(page_id), self.taken.get(page_id)
            else:
                page = _take_page(by_title[_title_key(title)], title, cells)
                same = self._shown_elsewhere(record) if is_view or not page else None
            if same and same.file != name:
                repeated += 1
                _add_cells(same, cells)
                continue
            if page_id:
                record.id, record.page_file = page_id, name
            yield self._joined(record, page)
        if repeated:
            self._findings.skip(name, "it is a view, whose rows come from their own database")

    def _title_column(self, table: Table, page_titles: Collection[str]) -> int:
        """The one with the pages' titles. Else the first, unless another has a title's name."""
        names, counts = [*map(normalized, table.header)], [0] * len(table.header)
        if table.header[-1] == PAGE_COLUMN:
            return 0
        for _, cells in table.rows() if page_titles else ():
            for at, cell in enumerate(cells[: len(counts)]):
                counts[at] += bool(cell) and _title_key(cell) in page_titles
        if any(counts):
            self._title_columns.add(names[at := counts.index(max(counts))])
            return at
        named = [at for at, name in enumerate(names) if name in self._title_columns]
        return named[0] if named and names[0] not in TITLES else 0

    def _joined(self, record: Record, page: Record | None) -> Record:
        title, cells = as_text(record.cells[0][1]), record.cells[1:]
        known = {name: as_text(value) for name, value in cells}
        if page:
            known = _properties(page.body, cells) | known
            record.id, record.page_file = page.id, page.file
            record.body = without_properties(page.body, cells)
            record.cells[0] = (Field.TITLE, page.title if "@" in title else title)
        if record.id:
            self.taken[record.id] = record
        self._shown[_title_key(title)].append(_Shown(record, known))
        return record

    def _filtered_out(self, table: Table) -> Iterator[Record]:
        """The database's pages that its exported view does not show. Each repeats its cells."""
        for page in self._pages(table.source):
            found = _properties(page.body, [])
            cells: list[Cell] = [(name, found[name]) for name in table.header if name in found]
            # A folder with no id may also hold the sub-pages of a page with the same name.
            is_own = posixpath.dirname(page.file) == stem_of(table.source)
            if page.id not in self.taken and (cells or is_own):
                cells.insert(0, (Field.TITLE, page.title))
                yield self._joined(Record(page.file, 0, cells, _collection(table.source)), page)

    def _shown_elsewhere(self, row: Record) -> Record | None:
        """A view may show cells that its database hides, which only the row's page has."""
        title, *cells = ((name, as_text(value)) for name, value in row.cells)
        is_view = name_of(row.file).lower().startswith("view of")
        for other in self._shown[_title_key(title[1])][:_MOST_COMPARED]:
            unknown = any(text and name not in other.cells for name, text in cells)
            agrees = all(_is_same(text, other.cells.get(name, text)) for name, text in cells)
            if other.record.file != row.file and agrees and (is_view or not unknown):
                return other.record
        return None


def _collection(table: str) -> str | None:
    return collection_named(SHORT_ID.sub("", name_of(table)))


def _add_cells(row: Record, cells: list[Cell]) -> None:
    """Those that only a view has. Its page's text no longer needs to repeat them."""
    names = {name for name, _ in row.cells}
    added = [(name, value) for name, value in cells if value and name not in names]
    row.cells += added
    row.body = without_properties(row.body, added)


def _is_same(text: str, other: str) -> bool:
    return text == other or _FOLDERS.sub("", text).split() == _FOLDERS.sub("", other).split()


def _title_key(title: str) -> str:
    """A table marks a mention with @, and its page does not."""
    return normalized(title[:500]) or title.strip() or "untitled"


def _take_page(same_title: list[Record], title: str, cells: list[Cell]) -> Record | None:
    """Of several pages with its title, the one that agrees with most of the row's cells."""

    def score(page: Record) -> tuple[bool, int]:
        found = _properties(page.body, cells)
        return page.title == title, sum(_is_same(as_text(v), found.get(n, "")) for n, v in cells)

    if len(same_title) < 2:
        return same_title.pop() if same_title else None
    scores = [*map(score, same_title)]
    return same_title.pop(scores.index(max(scores)))


def _split(body: str, cells: list[Cell]) -> tuple[list[tuple[str, str]], str]:
    """The `Name: value` lines that a page starts with, and the rest. A cell may have many lines."""
    body, found = body.lstrip("\n"), []
    long = {name: f"{name}: {value}" for name, value in cells if "\n" in as_text(value)}
    while line := _PROPERTY.match(body):
        whole = long.get(line[1], "")
        is_long = whole and f"{body}\n".startswith(f"{whole}\n")
        found.append((line[1], whole[len(line[1]) + 2 :] if is_long else line[2]))
        body = body[len(whole) + 1 if is_long else line.end() :]
    return found, body


def _properties(body: str, cells: list[Cell]) -> dict[str, str]:
    return dict(reversed(_split(body, cells)[0]))


def without_properties(body: str, cells: list[Cell]) -> str:
    """Removes the lines in which a page repeats these cells of its row."""
    names, (found, rest), kept = {name for name, value in cells if value}, _split(body, cells), []
    if names.isdisjoint(name for name, _ in found):
        return body.strip("\n")
    for name, value in found:
        kept += [] if name in names else [f"{name}: {value}\n"]
        names.discard(name)
    return "".join([*kept, rest]).strip("\n")
