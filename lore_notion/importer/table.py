"""CSV as spreadsheets save it: any usual separator, with titles and blank rows around the data."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO

from lore_notion.model.errors import InvalidInput

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_FENCED = re.compile(r"\s*```\w*\n(.*\n)```\s*", re.DOTALL)  # as a chat gives it
_HEADER_WITHIN = 30
_LONGEST_CELL = 10_000_000
_MOST_COLUMNS = 1_000
# What a spreadsheet would run, or that same after the apostrophes which keep it from doing so.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line, and as long as the header


def read_table(text: str, source: str, rate: Callable[[list[str]], int]) -> Table:
    """`rate` says how much a row looks like the header; 0 if it cannot be."""
    csv.field_size_limit(_LONGEST_CELL)
    text = f"\n{fenced[1]}" if (fenced := _FENCED.fullmatch(text)) else text
    declared = _DECLARED.match(text)
    text = f"\n{text[declared.end() :]}" if declared else text
    candidates = [
        # A known column outweighs an early place; one word alone may be a title above the header.
        ((rate(cells), min(2, _filled(cells)), -line, len(cells)), separator, line, cells)
        for separator in (declared[1] if declared else _SEPARATORS)
        for line, cells in _possible_headers(text[:200_000], separator, rate)
    ]
    if not candidates:
        raise InvalidInput(
            f"{source} has no header with a column for the title.",
            hint="Call that column Title or Name.",
        )
    _, separator, start, header = max(candidates, key=lambda candidate: candidate[0])
    rows = []
    for line, cells in _rows(text, separator, source):
        if line > start and any(cells[len(header) :]):
            raise InvalidInput(
                f"Line {line} of {source} has more cells than the header.",
                hint=f"Put quotes around any cell that holds a {separator!r}.",
            )
        cells = [*cells, *[""] * len(header)][: len(header)]
        if line > start and cells != header:
            rows.append((line, cells))
    return Table(header, rows)


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _possible_headers(
    text: str, separator: str, rate: Callable[[list[str]], int]
) -> Iterator[tuple[int, list[str]]]:
    """Under a row as full as itself, a row is data, unless it alone is all names of columns."""
    widest = widest_header = 0
    for line, cells in islice(_rows(text, separator, None), _HEADER_WITHIN):
        rating, filled = rate(cells) * (len(cells) <= _MOST_COLUMNS), _filled(cells)
        if rating and max(filled, 2) > (widest_header if rating == filled else widest):
            yield line, cells
            widest_header = max(widest_header, filled)
        widest = max(widest, filled)


def _rows(text: str, separator: str, source: str | None) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank. With no `source` it is a guess, which just ends at an error."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cells := [_unguarded(cell).strip() for cell in cells]):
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
