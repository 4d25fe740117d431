"""The demo's vault, as the cells that a team would type, with its dates brought up to today."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lore_notion.importer.export_line import read_lines
from lore_notion.model.binding import Binding
from lore_notion.model.derived import derived_values
from lore_notion.model.registry import BODY, COLLECTIONS, DETAIL, Kind
from lore_notion.model.resources import resource_path
from lore_notion.model.row import Row
from lore_notion.model.time import DAY_S, from_iso, utc_date
from lore_notion.model.values import Values, picked
from lore_notion.notion.details import written_text
from lore_notion.store.ordering import renamed
from lore_notion.store.pending import ids_in


@dataclass(frozen=True, slots=True)
class DemoRow:
    id: str  # in the fixture
    database: str
    title: str
    cells: Values  # by column name
    body: str
    created: float


def demo_handbook() -> list[tuple[str, str, str]]:
    """Each page's title, its parent's title and its body. A parent comes before its pages."""
    pages = json.loads(resource_path("fixtures/demo/handbook.json").read_bytes())
    return [(page["title"], page["parent"], "\n".join(page["lines"])) for page in pages]


def demo_rows(binding: Binding, pages: Mapping[str, str], now: float) -> Iterator[DemoRow]:
    """The caller adds each row's page to `pages`. A row that links ahead comes a second time."""
    text = resource_path("fixtures/demo/vault.jsonl").read_text(encoding="utf-8")
    lines = list(read_lines(text, "the demo vault"))
    shift_s = (now - from_iso(lines[-1].created_at)) // DAY_S * DAY_S
    databases = {line.id: line.collection for line in lines}
    waiting = list(lines)
    for line in waiting:
        assert line.id
        if line.id not in pages and any(
            i in databases and i not in pages for i in ids_in(line.values)
        ):
            waiting.append(line)
        values = renamed(line.values, pages)
        row = Row("", line.collection, values)
        if derived_values(row) != derived_values(Row("", line.collection, line.values)):
            values |= picked(
                derived_values(row), {n: 0 for n in derived_values(row) if n in values}
            )
        source = binding.sources[line.collection]
        cells: Values = {}
        for name, value in values.items():
            detail = values.get(DETAIL + name)
            for column in source.by_field.get(name, ()):
                if row.record.fields[name].kind is Kind.DATE:
                    ends = (detail or {"start": value}).items()
                    cells[column.name] = {end: utc_date(from_iso(at) + shift_s) for end, at in ends}
                elif detail:
                    cells[column.name] = written_text(detail["spans"])
                elif column.target:
                    targets = (t for t in line.values[name] if databases[t] == column.target)
                    cells[column.name] = [pages[target] for target in targets if target in pages]
                else:
                    cells[column.name] = value
        title = values[COLLECTIONS[line.collection].record.title]
        created = from_iso(line.created_at) + shift_s
        yield DemoRow(line.id, source.database_id, title, cells, values.get(BODY, ""), created)
