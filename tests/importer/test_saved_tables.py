"""Each small table gives the same rows in the ways that people and spreadsheets save it."""

import csv
import io
import re
from datetime import date

import pytest

from lore_notion.importer.findings import Findings
from lore_notion.importer.folder import decoded
from lore_notion.importer.sources import Choices, read_texts
from tests.reference import shared

SHEETS = shared("cases/import") / "sheets"
ENCODINGS = {"gbk.csv": "gbk", "cp1251.csv": "cp1251"}


def with_dates(spelling):
    def respelt(found):
        return date.fromisoformat(found[0]).strftime(spelling)

    return lambda rows: [[re.sub(r"\d{4}-\d\d-\d\d", respelt, c) for c in row] for row in rows]


def with_short_months(rows):
    return [[re.sub(r"March (\d+), ", r"\1 Mar ", cell) for cell in row] for row in rows]


CHANGES = {
    "as it is": lambda rows: rows,
    "upper case": lambda rows: [[*map(str.upper, rows[0])], *rows[1:]],
    "lower case": lambda rows: [[*map(str.lower, rows[0])], *rows[1:]],
    "day first": with_dates("%d/%m/%Y"),
    "month first": with_dates("%m/%d/%Y"),
    "dots": with_dates("%d.%m.%Y"),
    "month names": lambda rows: with_short_months(with_dates("%B %d, %Y")(rows)),
    "empty rows": lambda rows: [each for row in rows for each in ([], row, [""] * len(row))],
    "a title": lambda rows: [["Bakery list", *[""] * (len(rows[0]) - 1)], [], *rows],
}


def result(name, data):
    """What the rows are given, and how much is said. Kept cells have the case of their header."""
    findings = Findings()
    text = decoded(data, name, None, findings)
    source = read_texts({name: text}, "sheets", Choices(), findings)
    rows = [
        (line.collection, line.id, line.values | {"body": line.values["body"].lower()})
        for line in source.lines
    ]
    return rows, len([*findings.warnings()]), len(findings.skipped), len(findings.invalid)


@pytest.mark.parametrize("name", sorted(file.name for file in SHEETS.glob("*.csv")))
@pytest.mark.parametrize("change", CHANGES)
def test_a_table_gives_the_same_rows_however_it_is_saved(name, change):
    """test_cases.py has the right result of each table as it is."""
    data, encoding = (SHEETS / name).read_bytes(), ENCODINGS.get(name, "utf-8")
    text = data.decode(encoding)
    rows = [*csv.reader(io.StringIO(text), delimiter=";" if ";" in text else ",")]
    for separator in ",;\t|":
        csv.writer(out := io.StringIO(), delimiter=separator).writerows(CHANGES[change](rows))
        assert result(name, out.getvalue().encode(encoding)) == result(name, data), separator
