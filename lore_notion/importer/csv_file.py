"""Reads and writes CSV. A file may have titles and blank rows around its data.

The separator is the one that splits some row into the best header. Sniffing it from the file's
shape fails on notes above the header, and splits a single column at the semicolons in its text.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import IO

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.registry import COLLECTIONS, Kind

_SEPARATORS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_FENCED = re.compile(r"\s*```\w*\n(.*\n)```\s*", re.DOTALL)  # copied from a chat as a code block
_MAX_HEADER_ROW = 30
_START_CHARS = 200_000  # the header is looked for only this far into a file
_MAX_CELL_CHARS = 10_000_000
_MAX_COLUMNS = 1_000
# A cell that a spreadsheet would run as a formula, with any apostrophes that already escape it.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")
_EXPORT_COLUMNS = ("Collection", "ID")
_TEXT_COLUMNS = {
    name: {Field.TITLE, "Body", *(n for n, f in spec.record.fields.items() if f.kind is Kind.TEXT)}
    for name, spec in COLLECTIONS.items()
}

_Rows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]
    header_line: int
    separator: str
    text: bytes  # in UTF-8
    source: str

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Line number and cells, padded to the header's length. Each call reads the text anew."""
        lines, width = map(bytes.decode, io.BytesIO(self.text)), len(self.header)
        is_export = {*_EXPORT_COLUMNS} <= {*self.header}
        rows = _rows(lines, self.separator, self.source, str if is_export else str.strip)
        for line, cells in self._as_exported(rows) if is_export else rows:
            if len(cells) != width and not any(cells[width:]):
                cells = [*cells, *[""] * width][:width]
            if line > self.header_line and cells != self.header:
                yield line, cells

    def _as_exported(self, rows: _Rows) -> _Rows:
        """In a row that `lore export` wrote, white space is part of a text."""
        for line, cells in rows:
            named = [*zip_longest(self.header, cells, fillvalue="")]
            collection, row_id = (dict(named)[name].strip() for name in _EXPORT_COLUMNS)
            exact = _TEXT_COLUMNS.get(collection, ()) if as_id(row_id) else ()
            if any(cells := [cell if name in exact else cell.strip() for name, cell in named]):
                yield line, cells

    def named(self, cells: list[str]) -> list[tuple[str, str | list[str]]]:
        """A cell past the last column has no name."""
        return [*zip_longest(self.header, cells, fillvalue="")]


def read_table(text: bytes, source: str, header_score: Callable[[list[str]], int]) -> Table:
    """`header_score` says how much a row looks like the header, and is 0 if it cannot be."""
    csv.field_size_limit(_MAX_CELL_CHARS)
    if _start(text).lstrip().startswith("```") and (fenced := _FENCED.fullmatch(text.decode())):
        text = f"\n{fenced[1]}".encode()
    if declared := _SEP_LINE.match(_start(text)):
        text = b"\n" + text.removeprefix(declared[0].encode())
    candidates = [
        # Prefer known columns, then more than one cell (not a title line), then an early row.
        (
            (header_score(cells), min(2, _count_filled(cells)), -line, len(cells)),
            separator,
            line,
            cells,
        )
        for separator in (declared[1] if declared else _SEPARATORS)
        for line, cells in _possible_headers(_start(text), separator, header_score)
    ]
    if not candidates:
        raise InvalidInput(
            f"{source} has no header with a column for the title.",
            hint="Call that column Title or Name.",
        )
    _, separator, line, header = max(candidates, key=lambda candidate: candidate[0])
    return Table(header, line, separator, text, source)


def _start(text: bytes) -> str:
    return text[: 4 * _START_CHARS].decode(errors="ignore")[:_START_CHARS]


def _unescape_formula(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _count_filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _possible_headers(
    text: str, separator: str, header_score: Callable[[list[str]], int]
) -> Iterator[tuple[int, list[str]]]:
    """Rows that could be the header, with their line numbers.

    A row must have more filled cells than every row above it. If all its cells are column names,
    it need only have more than the earlier candidates.
    """
    widest = widest_header = 0
    for line, cells in islice(_rows(io.StringIO(text), separator, None), _MAX_HEADER_ROW):
        score = header_score(cells) if len(cells) <= _MAX_COLUMNS else 0
        filled = _count_filled(cells)
        if score and max(filled, 2) > (widest_header if score == filled else widest):
            yield line, cells
            widest_header = max(widest_header, filled)
        widest = max(widest, filled)


def _rows(
    lines: Iterable[str], separator: str, source: str | None, trim: Callable[[str], str] = str.strip
) -> _Rows:
    """The non-blank rows. Invalid CSV is an error, or just ends them if `source` is None."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cells := [trim(_unescape_formula(c) if "'" in c else c) for c in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if source:
            raise InvalidInput(
                f"Line {line} of {source} is not valid CSV: {error}.",
                hint='Close its quotes, and write a quote inside a cell as "".',
            ) from None


def write_table(out: IO[str], rows: Iterable[Sequence[object]]) -> None:
    # Quotes keep a cell whole even where the spreadsheet splits at semicolons.
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
