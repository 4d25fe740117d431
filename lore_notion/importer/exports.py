"""Exports rows as a table or as Markdown files, which `lore import` reads back."""

from collections.abc import Iterable, Iterator, Sequence

from lore_notion.importer import notes
from lore_notion.importer.cell_values import date_text
from lore_notion.importer.export_line import fields_of
from lore_notion.model.fields import Field
from lore_notion.model.registry import DETAIL
from lore_notion.model.row import Row
from lore_notion.model.values import Values


def table_rows(rows: Sequence[Row]) -> Iterator[list[object]]:
    """The header, then the rows. A column that is empty throughout is left out."""
    cells = [_cells(row) | ({"Body": row.body} if row.body else {}) for row in rows]
    names = dict.fromkeys(
        ["Collection", "ID", Field.TITLE, *(name for row in cells for name in row)]
    )
    header = sorted(names, key=lambda name: name == "Body")
    yield [*header]
    for row in cells:
        values = (row.get(name, "") for name in header)
        yield [", ".join(value) if isinstance(value, list) else value for value in values]


def note_files(rows: Iterable[Row]) -> Iterator[tuple[str, str]]:
    """A (path, text) pair for each row. The paths are valid on every operating system."""
    for row in rows:
        name = f"{notes.stem_for(row.title)}-{row.id.replace('-', '')}.md"
        heading = notes.heading_for(row.title)
        yield f"{row.collection}/{name}", notes.render_note(_cells(row), heading + row.body)


def _cells(row: Row) -> Values:
    fields = {name: value for name, value in fields_of(row).items() if name != row.record.title}
    for name in fields:
        if "start" in (detail := row.local.get(DETAIL + name) or {}):
            fields[name] = date_text(detail)
    head = {
        "Collection": row.collection,
        "ID": row.id,
        Field.TITLE: row.title,
        "Created": row.created_at,
    }
    return head | fields | ({"Archived": True} if row.archived else {})
