"""The layout of Notion's export: which files are pages, tables, views and attachments."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from lore_notion.importer.columns import collection_named, normalized
from lore_notion.importer.csv_file import Table
from lore_notion.importer.findings import Findings
from lore_notion.importer.notes import name_of, without_properties
from lore_notion.importer.records import Record, page_id_in
from lore_notion.model.fields import Field

# Where paths would be too long, Notion keeps only a few digits of an id.
_SHORT_ID = re.compile(r" (?:[0-9a-f]{4,8}|[0-9a-f]{4}-[0-9a-f]{4})$")


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0].removesuffix("_all")


def _folders_of(path: str) -> tuple[str, str]:
    """What is inside a page or a database is in a folder of its name, with or without its id."""
    return _stem(path), posixpath.join(posixpath.dirname(path), name_of(path))


def attachments(names: Collection[str]) -> set[str]:
    """The files that were uploaded to a page. They are in its folder, and have no id."""
    pages = (name for name in names if name.endswith((".md", ".html")) and page_id_in(name))
    folders = {folder for page in pages for folder in _folders_of(page)}
    return {n for n in names if posixpath.dirname(n) in folders and not page_id_in(n)}


class Databases:
    """Gives each page one row, however many views show it."""

    def __init__(self, notes: list[Record], findings: Findings) -> None:
        self._findings = findings
        self._by_folder: dict[str, list[Record]] = defaultdict(list)
        for note in notes:
            self._by_folder[posixpath.dirname(note.file)].append(note)
        self._shown: dict[str, list[tuple[str, dict[str, str]]]] = defaultdict(list)  # by title
        self.taken: set[str | None] = set()  # the ids of the pages that are rows

    def holds(self, name: str) -> bool:
        return bool(page_id_in(name) or (_SHORT_ID.search(_stem(name)) and self._pages(name)))

    def records(self, tables: list[Table]) -> Iterator[tuple[Table, list[Record]]]:
        """A database comes before the views of it, which have no pages or fewer rows."""

        def rank(table: Table) -> tuple[object, ...]:
            is_view = name_of(table.source).lower().startswith(("view of", "untitled"))
            return not self._pages(table.source), is_view, -len(table.text)

        for table in sorted(tables, key=rank):
            yield table, [*self._records(table)]

    def _pages(self, name: str) -> list[Record]:
        return next(filter(None, map(self._by_folder.get, _folders_of(name))), [])

    def _records(self, table: Table) -> Iterator[Record]:
        name, repeated = table.source, 0
        header = [Field.TITLE, *table.header[1:]]  # whatever the first column is called
        collection = collection_named(_SHORT_ID.sub("", name_of(name)))
        by_title: dict[str, list[Record]] = defaultdict(list)
        for each in self._pages(name):
            by_title[_title_key(each.title)].append(each)
        for line, cells in table.rows():
            record = Record(name, line, table.named(cells, header), collection, "Untitled")
            title, shown = _title_key(cells[0]), dict(zip(table.header, cells, strict=False))
            page = _take_page(by_title[title], record)
            if page.id in self.taken if page else self._is_shown_elsewhere(title, name, shown):
                repeated += 1
                continue
            if page:
                self.taken.add(page.id)
                record.id, record.body = page.id, without_properties(page.body, record.cells)
                record.page_file = page.file
                record.cells[0] = (Field.TITLE, page.title if "@" in cells[0] else cells[0])
            self._shown[title].append((name, shown))
            yield record
        if repeated:
            self._findings.skip(name, "it is a view, whose rows come from their own database")

    def _is_shown_elsewhere(self, title: str, name: str, cells: dict[str, str]) -> bool:
        return any(
            table != name and _agree(cells, other) for table, other in self._shown[title][:100]
        )


def _agree(view: dict[str, str], other: dict[str, str]) -> bool:
    """A view has some of its database's columns. A link's path depends on the file that has it."""
    return view.keys() <= other.keys() and all(
        text == other[name] or "%20" in text for name, text in view.items()
    )


def _title_key(title: str) -> str:
    """A table marks a mention with @, and its page does not."""
    return normalized(title[:500]) or title.strip() or "untitled"


def _take_page(same_title: list[Record], row: Record) -> Record | None:
    """Of several pages with its title, the one that repeats most of the row's cells."""
    if not same_title:
        return None
    named = [f"{name}: {cell}" for name, cell in row.cells]
    scores = [
        (page.title == row.cells[0][1], sum(n in page.body for n in named)) for page in same_title
    ]
    return same_title.pop(scores.index(max(scores)))
