"""Reads whatever `lore import` is given: a table, a note, or a folder or zip of them."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from lore_notion.importer.adr import as_decisions, is_template
from lore_notion.importer.date_order import order_of
from lore_notion.importer.export_line import Line
from lore_notion.importer.folder import NOTES, TABLES, Tree
from lore_notion.importer.notes import name_of, read_note, without_properties
from lore_notion.importer.records import (
    Reader,
    Record,
    collection_named,
    date_cells,
    id_of_file,
    page_id_in,
    rate_header,
)
from lore_notion.importer.table import read_table
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.text import count_of, one_line


@dataclass(frozen=True, slots=True)
class Choices:
    collection: str | None = None
    date_order: str | None = None


@dataclass(frozen=True, slots=True)
class Source:
    lines: list[Line]
    remarks: list[str]


def read_tree(path: Path, choices: Choices) -> Source:
    tree = Tree(path)
    if not tree.texts:
        raise InvalidInput(f"{path.name} has no Markdown or CSV file.", hint="Check the path.")
    source = read_texts(tree.texts, path.resolve().name, choices)
    left = f"{count_of(tree.others, 'file')} of other kinds, such as images, will not be imported."
    return replace(source, remarks=[*source.remarks, *([left] if tree.others else [])])


def read_texts(texts: dict[str, str], folder_name: str, choices: Choices) -> Source:
    notes = [_note(name, text) for name, text in texts.items() if name.lower().endswith(NOTES)]
    by_folder: dict[str, list[Record]] = defaultdict(list)
    for note in notes:
        by_folder[posixpath.dirname(note.file)].append(note)
    groups = []
    for name, text in texts.items():
        # Notion exports a database twice: as its view shows it, and whole.
        if name.lower().endswith(TABLES) and name.replace(
            ".csv", "_all.csv"
        ) not in texts.keys() - {name}:
            groups.append(_rows(name, text, _pages_of(name, by_folder)))
    loose = [note for found in by_folder.values() for note in found]
    groups.append([note for note in loose if note.is_exported])
    loose = [note for note in loose if not note.is_exported]
    loose, remarks = (
        as_decisions(loose, folder_name)
        if not choices.collection or choices.collection == "decisions"
        else (loose, [])
    )
    reader, lines = Reader(choices.collection), []
    for group in (*groups, loose):
        order = choices.date_order or order_of(date_cells(group))
        lines += [reader.line(record, order) for record in group]
    given = {line.id for line in lines}
    lines += [line for row_id, line in reader.named.items() if row_id not in given]
    if reader.in_body:
        names = one_line(", ".join(sorted(reader.in_body)), 300)
        remarks.append(f"Cells that fit no field are kept at the end of the text: {names}.")
    return Source(lines, remarks)


def _note(name: str, text: str) -> Record:
    if is_template(name) and not page_id_in(
        name
    ):  # whose front matter holds placeholders, and is seldom YAML
        return Record(name, 0, [], title=name_of(name), body=text, id=id_of_file(name))
    return read_note(name, text)


def _pages_of(table: str, by_folder: dict[str, list[Record]]) -> list[Record]:
    """Notion puts a database's pages in a folder of its name, with or without its id."""
    stem = posixpath.splitext(table)[0].removesuffix("_all")
    bare = posixpath.join(posixpath.dirname(table), name_of(table))
    return (by_folder.get(stem) or by_folder.get(bare) or []) if page_id_in(table) else []


def _rows(name: str, text: str, pages: list[Record]) -> list[Record]:
    """Each page that belongs to a row is taken out of `pages`."""
    is_notions = bool(page_id_in(name))
    table = read_table(text, name, (lambda cells: 1) if is_notions else rate_header)
    # Notion's first column is the title, whatever it is called.
    header = [Field.TITLE, *table.header[1:]] if is_notions else table.header
    titled: dict[str, list[Record]] = defaultdict(list)
    for page in pages:
        titled[page.title].append(page)
    records, used = [], set()
    for line, cells in table.rows:
        record = Record(
            name, line, [*zip(header, cells, strict=True)], collection_named(name_of(name))
        )
        record.title = "Untitled" * is_notions
        if alike := titled.get(one_line(cells[0]) or "Untitled"):
            # Of pages with one title, the row's own repeats most of its cells.
            page = max(
                alike, key=lambda page: sum(f"{n}: {v}" in page.body for n, v in record.cells)
            )
            alike.remove(page)
            used.add(page.file)
            record.id, record.body = page.id, without_properties(page.body, record.cells)
        records.append(record)
    pages[:] = [page for page in pages if page.file not in used]
    return records
