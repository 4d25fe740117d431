"""Reads whatever `lore import` is given: a table, a note, or a folder or zip of them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lore_notion.importer.adr import as_decisions, is_template
from lore_notion.importer.csv_file import Table, read_table
from lore_notion.importer.date_order import order_of
from lore_notion.importer.export_line import Line
from lore_notion.importer.folder import NOTES, TABLES, FileTree
from lore_notion.importer.notes import name_of, read_note, without_properties
from lore_notion.importer.records import (
    Record,
    RecordReader,
    collection_named,
    header_score,
    id_of_file,
    page_id_in,
)
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.text import count_of, one_line


@dataclass(frozen=True, slots=True)
class Choices:
    """The options of `lore import` that affect how files are read."""

    collection: str | None = None
    date_order: str | None = None


@dataclass(frozen=True, slots=True)
class Source:
    """The lines to import, and warnings about the files."""

    lines: list[Line]
    remarks: list[str]


@dataclass(frozen=True, slots=True)
class _Group:
    """Records whose dates are written alike. They can be read once."""

    records: Iterator[Record]
    date_order: str | None


def read_tree(path: Path, choices: Choices) -> Source:
    tree = FileTree(path)
    if not tree.texts:
        raise InvalidInput(f"{path.name} has no Markdown or CSV file.", hint="Check the path.")
    source = read_texts(tree.texts, path.resolve().name, choices)
    if tree.skipped_count:
        files = count_of(tree.skipped_count, "file")
        source.remarks.append(f"{files} of other kinds, such as images, will not be imported.")
    return source


def read_texts(texts: dict[str, bytes], folder_name: str, choices: Choices) -> Source:
    """`texts` are in UTF-8, by path. Notes are removed from it, so that none is held twice."""
    groups, remarks = _groups(texts, folder_name, choices)
    reader, lines = RecordReader(choices.collection), []
    for group in groups:
        order = choices.date_order or group.date_order
        lines += [reader.line(record, order) for record in group.records]
    given = {line.id for line in lines}
    lines += [line for row_id, line in reader.linked_by_name.items() if row_id not in given]
    if reader.columns_in_body:
        names = one_line(", ".join(sorted(reader.columns_in_body)), 300)
        remarks.append(f"Cells that fit no field are kept at the end of the text: {names}.")
    return Source(lines, remarks)


def _groups(
    texts: dict[str, bytes], folder_name: str, choices: Choices
) -> tuple[list[_Group], list[str]]:
    """A group for each table, one for exported notes and one for other notes. Then warnings."""
    by_folder: dict[str, list[Record]] = defaultdict(list)
    for name in [name for name in texts if name.lower().endswith(NOTES)]:
        by_folder[posixpath.dirname(name)].append(_note(name, texts.pop(name).decode()))
    groups = []
    for name, text in texts.items():
        # Notion exports a database twice: as its view shows it, and whole.
        whole = name.replace(".csv", "_all.csv")
        if name.lower().endswith(TABLES) and (whole == name or whole not in texts):
            groups.append(_table_group(name, text, _pages_of(name, by_folder)))
    standalone = [note for found in by_folder.values() for note in found]
    groups.append(_note_group([note for note in standalone if note.is_exported]))
    standalone = [note for note in standalone if not note.is_exported]
    standalone, remarks = (
        as_decisions(standalone, folder_name)
        if not choices.collection or choices.collection == "decisions"
        else (standalone, [])
    )
    return [*groups, _note_group(standalone)], remarks


def _note_group(notes: list[Record]) -> _Group:
    """Each note is let go once it is read."""
    order = _date_order(text for note in notes for _, text in note.cells)
    unread = notes[::-1]
    return _Group((unread.pop() for _ in range(len(unread))), order)


def _date_order(cells: Iterable[str | list[str]]) -> str | None:
    return order_of(text for text in cells if isinstance(text, str) and len(text) < 60)


def _note(name: str, text: str) -> Record:
    # A template's front matter holds placeholders, and is seldom valid YAML.
    if is_template(name) and not page_id_in(name):
        return Record(name, 0, [], title=name_of(name), body=text, id=id_of_file(name))
    return read_note(name, text)


def _pages_of(table: str, by_folder: dict[str, list[Record]]) -> list[Record]:
    """Notion puts a database's pages in a folder of its name, with or without its id."""
    stem = posixpath.splitext(table)[0].removesuffix("_all")
    bare = posixpath.join(posixpath.dirname(table), name_of(table))
    return (by_folder.get(stem) or by_folder.get(bare) or []) if page_id_in(table) else []


def _table_group(name: str, text: bytes, pages: list[Record]) -> _Group:
    """A record for each row of a table. Pages that belong to a row are removed from `pages`."""
    from_notion = bool(page_id_in(name))
    table = read_table(text, name, (lambda cells: 1) if from_notion else header_score)
    # Notion's first column is the title, whatever it is called.
    header = [Field.TITLE, *table.header[1:]] if from_notion else table.header
    # This reads every row, so a file that is not valid CSV is refused before any cell is.
    order = _date_order(cell for _, cells in table.rows() for cell in cells)
    page_of_line = _take_pages(table, header, pages) if pages else {}
    collection, untitled = collection_named(name_of(name)), "Untitled" if from_notion else ""

    def records() -> Iterator[Record]:
        for line, cells in table.rows():
            record = Record(name, line, [*zip(header, cells, strict=True)], collection, untitled)
            if page := page_of_line.pop(line, None):
                record.id, record.body = page.id, without_properties(page.body, record.cells)
            yield record

    return _Group(records(), order)


def _take_pages(table: Table, header: list[str], pages: list[Record]) -> dict[int, Record]:
    """Each row's page, by the row's line number. They are removed from `pages`."""
    pages_by_title: dict[str, list[Record]] = defaultdict(list)
    for page in pages:
        pages_by_title[page.title].append(page)
    taken = {}
    for line, cells in table.rows():
        if same_title := pages_by_title.get(one_line(cells[0]) or "Untitled"):
            # Of several pages with this title, take the one that repeats most of the row's cells.
            named = [f"{name}: {cell}" for name, cell in zip(header, cells, strict=True)]
            taken[line] = max(same_title, key=lambda page: sum(n in page.body for n in named))
            same_title.remove(taken[line])
    used = {page.file for page in taken.values()}
    pages[:] = [page for page in pages if page.file not in used]
    return taken
