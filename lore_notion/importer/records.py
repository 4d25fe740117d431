"""Converts a `Record`, which is a table's row or a note with its front matter, to a `Line`."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote

from lore_notion.importer import extra_cells
from lore_notion.importer.cell_values import (
    EMPTY_MARKERS,
    as_exported,
    exported_date,
    tick,
    value_of,
)
from lore_notion.importer.columns import (
    COLLECTION,
    CREATED,
    ID,
    TITLE,
    TITLES,
    collection_named,
    column_fields,
    normalized,
)
from lore_notion.importer.date_order import has_time_of_day, range_end, read_date
from lore_notion.importer.export_line import BY_PATH, Line, compact, place_of
from lore_notion.importer.findings import Findings
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS, DETAIL, FieldSpec, Kind
from lore_notion.model.text import one_line
from lore_notion.model.time import from_iso, iso
from lore_notion.model.values import Values

_SHEET_ID_PREFIX = "#"  # marks an id that comes from a sheet's own ID column
NAMED_TARGETS = ("projects", "topics")  # a cell may link to these by name, which creates them
_SYMBOL = re.compile(r"[^\w\s-]")
_DAY_CHARS = len("2027-01-05")
_NOTION_LINK = re.compile(
    r"\s*(?P<name>.*?)\s*\((?P<place>[^\s]*?(?:\.md|\.html|[0-9a-f]{32})[^\s()]*)\)\s*(?:,|$)"
)
_PAGE_ID = re.compile(r"([0-9a-f]{32})(?:\.md|\.html|_all\.csv|\.csv)?(?:\?.*)?$")
_TYPICAL_COLUMNS = {
    "facts": {"predicate"},
    "tasks": {"task", "task name", "task state", "due", "due date"},
    "decisions": {"decision", "decided at"},
}

Cell = tuple[str, str | list[str]]


@dataclass(slots=True)
class Record:
    file: str
    line: int  # 0 for a whole file
    cells: list[Cell]
    collection: str | None = None  # suggested by the file's name or kind
    title: str = ""  # used if no cell has one
    body: str = ""
    id: str | None = None
    fixed: Values = field(default_factory=dict)  # field values that are already parsed
    assumed: Values = field(default_factory=dict)  # defaults
    last_line: int = 0  # of a section of a file
    page_file: str = ""  # where its text is from, if it is a row of Notion's export

    @property
    def place(self) -> str:
        return place_of(self.file, self.line)

    @property
    def is_exported(self) -> bool:
        """Whether `lore export` wrote it. Its cells are then exact values, and are not tidied."""
        return self.cell(COLLECTION) in COLLECTIONS and bool(as_id(self.cell(ID)))

    def cell(self, name: str) -> str:
        """By its normalised name."""
        at = _positions(tuple([column for column, _ in self.cells])).get(name)
        return "" if at is None else as_text(self.cells[at][1])


@lru_cache(maxsize=256)  # the rows of a table have the same columns
def _positions(columns: tuple[str, ...]) -> dict[str, int]:
    return {normalized(name): at for at, name in enumerate(columns)}


def as_text(given: str | list[str]) -> str:
    return given if isinstance(given, str) else ", ".join(given)


def has_sheet_id(line: Line) -> bool:
    return bool(line.file and line.id and line.id.startswith(_SHEET_ID_PREFIX))


def is_only_a_name(line: Line) -> bool:
    """Whether it says no more than a cell that names a project or a topic."""
    is_table_row = line.file and not (line.page_file or line.is_exact)
    is_target = line.collection in NAMED_TARGETS
    return bool(is_target and is_table_row and line.values.keys() == {Field.NAME})


def page_id_in(path: str) -> str | None:
    """Notion ends the name of each exported file with its page's id."""
    return as_id(found[1]) if (found := _PAGE_ID.search(path)) else None


def id_of_file(path: str) -> str:
    return page_id_in(path) or f"{BY_PATH}{path}"


@lru_cache(maxsize=256)
def _meanings(columns: tuple[str, ...], collection: str, titled: bool, exact: bool) -> list[str]:
    """For each column, its field or special column, or "" if it has none."""
    known, fields = column_fields(collection), COLLECTIONS[collection].record.fields
    names = [*map(normalized, columns)]
    titles = (name for name in TITLES if name in names and known.get(name) == TITLE)
    title = next(titles, None if titled else "summary")
    meanings = [
        column if exact and column in fields and column != Field.LORE_ID else known.get(name, "")
        for column, name in zip(columns, names, strict=True)
    ]
    return [
        TITLE if name == title else "" if meaning == TITLE else meaning
        for name, meaning in zip(names, meanings, strict=True)
    ]


def _text(texts: list[str], cells: list[tuple[str, str]]) -> str:
    return "\n\n".join(filter(None, [*texts, extra_cells.as_text(cells)]))


def _former_texts(
    record: Record, texts: list[str], kept: list[tuple[str, str]], in_part: list[tuple[str, str]]
) -> tuple[str, ...]:
    """A table row's text without its page, as an older Lore wrote it and as it is written now."""
    if not record.line:
        return ()
    own = texts[:-1] if record.body else texts
    older = "\n\n".join(filter(None, [*own, extra_cells.as_text(kept, escaped=False)]))
    return tuple(dict.fromkeys([older, _text(own, [*kept, *in_part])]))


class RecordReader:
    def __init__(self, collection: str | None, findings: Findings) -> None:
        self._collection, self._findings = collection, findings
        self.linked_by_name: dict[str, Line] = {}  # the projects and topics to create
        self._defaulted: dict[frozenset[str], frozenset[str]] = {}  # one copy for all lines
        self._in_part: list[tuple[str, str]] = []  # cells that their field cannot hold whole

    def line(self, record: Record, order: str | None) -> Line:
        columns, exact = tuple([name for name, _ in record.cells]), record.is_exported
        spec = COLLECTIONS[self._collection_of(record, _positions(columns))]
        meanings = _meanings(columns, spec.name, bool(record.title), exact)
        title, fields, values = spec.record.title, spec.record.fields, Values()
        row_id, kept, in_part = record.id, list[tuple[str, str]](), self._in_part
        in_part.clear()
        for (name, given), meaning in zip(record.cells, meanings, strict=True):
            if not (text := as_text(given)):
                continue
            if meaning == TITLE and title not in values:
                values[title] = text if exact else one_line(text)
            elif meaning == BODY and BODY not in values:
                values[BODY] = text
            elif meaning == ARCHIVED and tick(text) is not None:
                values[ARCHIVED] = tick(text)
            elif meaning == ID and as_id(text) and row_id in (None, as_id(text)):
                row_id = as_id(text)
            elif (meaning in fields or meaning == CREATED) and meaning not in values:
                if (read := self._read(record, spec.name, meaning, (name, given), order)) is None:
                    kept.append((name, text))
                values |= read or {}
            elif not (meaning == COLLECTION and collection_named(text[:100])):
                if meaning == ID and not row_id and text.isprintable():
                    row_id = _SHEET_ID_PREFIX + text
                self._findings.columns_in_text.add(name or "cells with no heading")
                kept.append((name, text))
        if not (values.setdefault(title, record.title) or exact):
            raise InvalidInput("It has no title.", hint="Give it one.")
        assumed, created_at = dict(record.assumed), values.pop(CREATED, "")
        former: tuple[str, ...] = ()
        texts = [*filter(None, [values.pop(BODY, None), record.body])]
        if spec.record.has_body:
            if in_part or record.page_file or (kept and extra_cells.has_marked_name(columns)):
                former, kept = _former_texts(record, texts, kept, in_part), [*kept, *in_part]
            (values if texts else assumed)[BODY] = _text(texts, kept)
            if not exact:
                assumed[Field.SOURCE] = "file"
                assumed |= {Field.TASK_STATE: "open"} if spec.name == "tasks" else {}
        elif texts or kept or in_part:
            name = extra_cells.text_field(spec.name)
            if in_part and name != BODY:
                former = (extra_cells.kept_in(values, spec.name, kept, texts)[name],)
            is_only_cells = not (texts or name in values)
            values = extra_cells.kept_in(values, spec.name, [*kept, *in_part], texts)
            assumed |= {name: values.pop(name)} if is_only_cells else {}
        values |= record.fixed
        defaulted, values = frozenset(assumed.keys() - values.keys()), compact(assumed | values)
        defaulted = self._defaulted.setdefault(defaulted, defaulted)
        return Line(
            *(record.line, spec.name, row_id, values, created_at, (), record.file, defaulted),
            is_exact=exact,
            former_texts=former,
            last_number=record.last_line,
            page_file=record.page_file
            or (record.file if record.last_line or not record.line else ""),
        )

    def _collection_of(self, record: Record, names: dict[str, int]) -> str:
        if COLLECTION in names and (own := collection_named(record.cell(COLLECTION)[:100])):
            return own
        if self._collection or record.collection not in (None, "memories"):
            return self._collection or record.collection or ""
        if "kind" in names or "type" in names:
            by_kind = collection_named((record.cell("kind") or record.cell("type"))[:100])
            if by_kind in ("tasks", "decisions"):
                return by_kind
        typical = (name for name, marks in _TYPICAL_COLUMNS.items() if not marks.isdisjoint(names))
        by_columns = next(typical, None)
        if "kind" in names and by_columns != "facts":
            by_columns = None
        return record.collection or by_columns or "memories"

    def _read(
        self, record: Record, collection: str, meaning: str, cell: Cell, order: str | None
    ) -> Values | None:
        """None for a cell that its field cannot hold. It has then been named in a warning."""
        (name, given), findings = cell, self._findings
        spec = COLLECTIONS[collection].record.fields.get(meaning) or FieldSpec(CREATED, Kind.DATE)
        text = given if isinstance(given, str) else (spec.separator or ", ").join(given)
        if spec.kind is Kind.TEXT:
            return {meaning: text}
        if (value := as_exported(spec, text)) is not None and record.is_exported:
            return {meaning: value}
        if spec.kind is Kind.SELECT and (option := findings.mapped(spec, text)):
            return {meaning: option}
        if text.lower() in EMPTY_MARKERS:
            return {}
        try:
            if spec.kind is Kind.DATE:
                return self._date(meaning, (name, text), order)
            is_link = spec.kind is Kind.RELATION
            value = (
                self._links(record, spec, given) or None if is_link else value_of(spec, text, order)
            )
        except InvalidInput as error:
            findings.unread(record.place, name, text, error.hint)
            return None
        if value is None and spec.kind is Kind.SELECT:
            instead = "open" if meaning == Field.TASK_STATE else ""
            findings.not_understood(spec, text, record.place, instead)
        elif value is None and spec.kind is Kind.CHECKBOX:
            findings.unread(record.place, name, text, "Write yes or no.")
        elif value is None:
            findings.columns_in_text.add(name)
        elif spec.kind is Kind.SELECT and value not in spec.options and _SYMBOL.search(text):
            self._in_part.append((name, text))
            findings.note(
                "A new option keeps only words, so the cell is also in the text: {}.", name
            )
        return None if value is None else {meaning: value}

    def _date(self, meaning: str, cell: tuple[str, str], order: str | None) -> Values:
        column, text = cell
        if len(text) > _DAY_CHARS and meaning != CREATED and (detail := exported_date(text)):
            return {meaning: detail["start"], DETAIL + meaning: detail}
        start = read_date(text, order)
        if "T" not in start and has_time_of_day(text):
            self._in_part.append(cell)
            self._findings.note(
                "A date keeps only the day of a time that is not ISO with a zone, "
                "so the cell is also kept in the text: {}.",
                column,
            )
        if meaning == CREATED:
            return {CREATED: iso(from_iso(start))}
        end = read_date(last, order) if (last := range_end(text)) else start
        return {meaning: start} | (
            {DETAIL + meaning: {"start": start, "end": end}} if end != start else {}
        )

    def _links(self, record: Record, spec: FieldSpec, given: str | list[str]) -> list[str]:
        if isinstance(given, str) and (found := [*_NOTION_LINK.finditer(given[:20_000])]):
            here = posixpath.dirname(record.file)
            paths = (
                posixpath.normpath(posixpath.join(here, unquote(each["place"]))) for each in found
            )
            pairs = [
                (each["name"], id_of_file(path)) for each, path in zip(found, paths, strict=True)
            ]
        else:
            names = [
                n.strip() for n in (re.split("[,;]", given) if isinstance(given, str) else given)
            ]
            pairs = [(name, as_id(name) or "") for name in names if name]
        target = spec.targets[0]
        if target not in NAMED_TARGETS:
            return [row_id for _, row_id in pairs] if all(row_id for _, row_id in pairs) else []
        ids = [row_id or f"{target}:{name.casefold()}" for name, row_id in pairs]
        for (name, _), row_id in zip(pairs, ids, strict=True):
            if not as_id(name):
                new_line = Line(
                    record.line, target, row_id, {Field.NAME: name}, "", [], record.file
                )
                self.linked_by_name.setdefault(row_id, new_line)
        return ids
