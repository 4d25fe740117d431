"""Reads whatever `lore import` is given: a table, a note, or a folder or zip of them."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lore_notion.importer import agent_files
from lore_notion.importer.adr import Adr, as_decisions, is_template
from lore_notion.importer.columns import collection_named, header_score
from lore_notion.importer.csv_file import Table, read_table
from lore_notion.importer.date_order import order_of
from lore_notion.importer.export_line import BY_PATH, Line
from lore_notion.importer.findings import Findings, quoted
from lore_notion.importer.folder import PAGES, TABLES, FileTree
from lore_notion.importer.notes import name_of, read_note
from lore_notion.importer.notion_export import Databases
from lore_notion.importer.records import Record, RecordReader, id_of_file, page_id_in
from lore_notion.model.errors import InvalidInput

_TOTAL = re.compile(
    r"\W*(?:(?:grand |sub-?)?totals?|sum|summe|gesamt\w*|totale|totaal|итого|合计|合計|总计)\W*",
    re.I,
)
_AMOUNT = re.compile(r"[\W\d]*\d[\W\d]*\w{0,5}")


@dataclass(frozen=True, slots=True)
class Choices:
    """The options of `lore import` that affect how files are read."""

    collection: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    mappings: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Source:
    lines: list[Line]
    findings: Findings
    adrs: dict[str, Adr] = field(default_factory=dict)  # by file, with their relations to link
    instructions: dict[str, str] = field(default_factory=dict)  # the titles of agents' files


# Records whose dates are written alike, which can be read once, and the order of those dates.
_Group = tuple[Iterable[Record], str | None]


def read_tree(path: Path, choices: Choices) -> Source:
    findings = Findings(choices.mappings)
    tree = FileTree(path, choices.encoding, findings)
    if not (tree.texts or findings.invalid):
        raise InvalidInput(f"{path.name} has no Markdown or CSV file.", hint="Check the path.")
    return read_texts(tree.texts, path.resolve().name, choices, findings)


def read_texts(
    texts: dict[str, bytes], folder_name: str, choices: Choices, findings: Findings | None = None
) -> Source:
    """`texts` are in UTF-8, by path. Notes are removed from it, so that none is held twice."""
    findings = findings or Findings(choices.mappings)
    source = Source([], findings)
    reader, lines = RecordReader(choices.collection, findings), source.lines
    for records, order in _groups(texts, folder_name, choices, source):
        for record in records:
            try:
                lines.append(reader.line(record, choices.date_order or order))
            except InvalidInput as error:
                findings.refuse(record.place, error)
    given = {line.id for line in lines}
    lines += [line for row_id, line in reader.linked_by_name.items() if row_id not in given]
    return source


def _groups(
    texts: dict[str, bytes], folder_name: str, choices: Choices, source: Source
) -> Iterator[_Group]:
    """A group for each table, one for exported notes and one for other notes."""
    findings = source.findings
    notes, rules = _read_notes(texts, folder_name, source)
    databases, of_notion = Databases(notes, findings), []
    for name, text in texts.items():
        # Notion exports a database twice: as its view shows it, and whole.
        whole = f"{name.removesuffix('.csv')}_all.csv"
        if whole in texts and databases.holds(name):
            continue
        with findings.reading(name):
            is_notions = databases.holds(name)
            table = read_table(text, name, (lambda cells: 1) if is_notions else header_score)
            # This reads every row, so a file that is not valid CSV is refused before any cell is.
            order = _date_order(cell for _, cells in table.rows() for cell in cells)
            if is_notions:
                of_notion.append((table, order))
            else:
                yield _sheet_records(table, findings), order
    orders = {table.source: order for table, order in of_notion}
    for table, records in databases.records([table for table, _ in of_notion]):
        yield records, orders[table.source]
    notes = [*_with_distinct_ids(notes, databases.taken, findings)]
    del databases
    yield _note_group([note for note in notes if note.is_exported])
    notes = [note for note in notes if not note.is_exported]
    if choices.collection in (None, "decisions"):
        notes, adrs = as_decisions(notes, folder_name, findings)
        source.adrs.update(adrs)
    notes += rules
    yield _note_group(notes)


def _with_distinct_ids(
    notes: list[Record], rows: Mapping[str | None, Record], findings: Findings
) -> Iterator[Record]:
    """Without the pages that are rows of a table. A copied note may have kept the other's id."""
    firsts = {row_id: row.page_file for row_id, row in rows.items()}
    for note in notes:
        first = firsts.setdefault(note.id, note.file)
        if note.is_exported or (first == note.file and note.id not in rows):
            yield note
        elif first != note.file and page_id_in(note.file) == note.id:
            findings.skip(note.file, f"it is the same page as {first}")
        elif first != note.file:
            warning = (
                "These have the id of another note, and are imported as notes of their own: {}."
            )
            findings.note(warning, f"{note.file}, like {first}")
            yield replace(note, id=BY_PATH + note.file)


def _read_notes(
    texts: dict[str, bytes], folder_name: str, source: Source
) -> tuple[list[Record], list[Record]]:
    """Notes, and what came from agents' files. Only tables are left in `texts`."""
    findings = source.findings
    notes: list[Record] = []
    rules: list[Record] = []
    for name in [name for name in texts if not name.lower().endswith(TABLES)]:
        text = texts.pop(name).decode()
        if not text.strip():
            findings.note("These files are empty: {}.", name)
        with findings.reading(name):
            is_index = posixpath.basename(name) == agent_files.MEMORY_INDEX
            if is_index or agent_files.is_agent_file(f"{folder_name}/{name}"):
                source.instructions[name] = read_note(name, text).title
                rules += agent_files.read_agent_file(name, text, folder_name, findings)
                continue
            for path, markdown in _as_markdown(name, text, findings).items():
                if path.endswith(TABLES):
                    texts.setdefault(path, markdown.encode())
                else:
                    notes.append(_note(path, markdown))
    # Teams copy one set of instructions to each assistant's file.
    distinct: dict[tuple[str, ...], Record] = {}
    for rule in rules:
        if distinct.setdefault((rule.title, rule.body, str(rule.cells)), rule) is not rule:
            findings.skip(rule.place, "another file says the same")
    return notes, [*distinct.values()]


def _as_markdown(name: str, text: str, findings: Findings) -> dict[str, str]:
    ending = posixpath.splitext(name)[1].lower()
    if ending not in (".rst", ".adoc", ".asciidoc", *PAGES):
        return {name: text}
    from lore_notion.importer import markup, notion_html  # slow to import

    try:
        if ending not in PAGES:
            return {name: (markup.from_rst if ending == ".rst" else markup.from_asciidoc)(text)}
        if not (found := notion_html.converted(name, text)):
            findings.skip(name, "it is HTML, but not a page of Notion's export")
    except RecursionError:
        raise InvalidInput("It is nested too deeply.", hint="Flatten it.") from None
    return found


def _note_group(notes: list[Record]) -> _Group:
    """Each note is let go once it is read."""
    order = _date_order(text for note in notes for _, text in note.cells)
    notes.reverse()
    return (notes.pop() for _ in range(len(notes))), order


def _date_order(cells: Iterable[str | list[str]]) -> str | None:
    return order_of(text for text in cells if isinstance(text, str) and len(text) < 60)


def _note(name: str, text: str) -> Record:
    # A template's front matter holds placeholders, and is seldom valid YAML.
    if is_template(name) and not page_id_in(name):
        return Record(name, 0, [], title=name_of(name), body=text, id=id_of_file(name))
    note = read_note(name, text)
    return agent_files.described(note) if agent_files.is_auto_memory(note) else note


def _is_totals(first: str, others: list[str]) -> bool:
    """One cell says so, and all the others are amounts."""
    if not (_TOTAL.fullmatch(first) or (not first[0].isalpha() and _AMOUNT.fullmatch(first[:40]))):
        return False
    words = [cell for cell in (first, *others) if not _AMOUNT.fullmatch(cell[:40])]
    return len(words) == 1 and bool(_TOTAL.fullmatch(words[0]))


def _sheet_records(table: Table, findings: Findings) -> Iterator[Record]:
    collection = collection_named(name_of(table.source))
    line = 0
    for line, cells in table.rows():
        record = Record(table.source, line, table.named(cells), collection)
        first, *others = filter(None, cells)
        if others and _is_totals(first, others):
            findings.skip(
                f"{record.place} ({quoted(', '.join([first, *others]))})", "it holds totals"
            )
            continue
        if len(cells) > len(table.header):
            findings.note(
                "These have more cells than the header, so check that each is in its column: {}. "
                f"A cell with a {table.separator!r} in it needs quotes.",
                record.place,
            )
        yield record
    if not line:
        findings.skip(table.source, "it has a header and no rows")
