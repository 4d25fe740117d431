"""Reads whatever `lore import` is given: a table, a note, or a folder or zip of them."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from lore_notion.importer.adr import as_decisions, is_template
from lore_notion.importer.csv_file import read_table
from lore_notion.importer.date_order import order_of
from lore_notion.importer.export_line import Line
from lore_notion.importer.folder import NOTES, TABLES, FileTree
from lore_notion.importer.notes import name_of, read_note, without_properties
from lore_notion.importer.records import (
    Record,
    RecordReader,
    collection_named,
    date_cells,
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


def read_tree(path: Path, choices: Choices) -> Source:
    tree = FileTree(path)
    if not tree.texts:
        raise InvalidInput(f"{path.name} has no Markdown or CSV file.", hint="Check the path.")
    source = read_texts(tree.texts, path.resolve().name, choices)
    if tree.skipped_count:
        files = count_of(tree.skipped_count, "file")
        source.remarks.append(f"{files} of other kinds, such as images, will not be imported.")
    return source


def read_texts(texts: dict[str, str], folder_name: str, choices: Choices) -> Source:
    notes = [_note(name, text) for name, text in texts.items() if name.lower().endswith(NOTES)]
    by_folder: dict[str, list[Record]] = defaultdict(list)
    for note in notes:
        by_folder[posixpath.dirname(note.file)].append(note)
    groups = []
    for name, text in texts.items():
        # Notion exports a database twice: as its view shows it, and whole.
        whole = name.replace(".csv", "_all.csv")
        if name.lower().endswith(TABLES) and (whole == name or whole not in texts):
            groups.append(_rows(name, text, _pages_of(name, by_folder)))
    standalone = [note for found in by_folder.values() for note in found]
    groups.append([note for note in standalone if note.is_exported])
    standalone = [note for note in standalone if not note.is_exported]
    standalone, remarks = (
        as_decisions(standalone, folder_name)
        if not choices.collection or choices.collection == "decisions"
        else (standalone, [])
    )
    reader, lines = RecordReader(choices.collection), []
    for group in (*groups, standalone):
        order = choices.date_order or order_of(date_cells(group))
        lines += [reader.line(record, order) for record in group]
    given = {line.id for line in lines}
    lines += [line for row_id, line in reader.linked_by_name.items() if row_id not in given]
    if reader.columns_in_body:
        names = one_line(", ".join(sorted(reader.columns_in_body)), 300)
        remarks.append(f"Cells that fit no field are kept at the end of the text: {names}.")
    return Source(lines, remarks)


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


def _rows(name: str, text: str, pages: list[Record]) -> list[Record]:
    """A record for each row of a table. Pages that belong to a row are removed from `pages`."""
    from_notion = bool(page_id_in(name))
    table = read_table(text, name, (lambda cells: 1) if from_notion else header_score)
    # Notion's first column is the title, whatever it is called.
    header = [Field.TITLE, *table.header[1:]] if from_notion else table.header
    pages_by_title: dict[str, list[Record]] = defaultdict(list)
    for page in pages:
        pages_by_title[page.title].append(page)
    records, used = [], set()
    for line, cells in table.rows:
        record = Record(
            name, line, [*zip(header, cells, strict=True)], collection_named(name_of(name))
        )
        if from_notion:
            record.title = "Untitled"
        if same_title := pages_by_title.get(one_line(cells[0]) or "Untitled"):
            # Of several pages with this title, take the one that repeats most of the row's cells.
            page = max(
                same_title, key=lambda page: sum(f"{n}: {v}" in page.body for n, v in record.cells)
            )
            same_title.remove(page)
            used.add(page.file)
            record.id, record.body = page.id, without_properties(page.body, record.cells)
        records.append(record)
    pages[:] = [page for page in pages if page.file not in used]
    return records
