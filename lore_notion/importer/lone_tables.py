"""Notion's table has no ids without its pages, so its rows may repeat those of a whole export."""

from collections.abc import Iterator

from lore_notion.cache.file import Cache
from lore_notion.importer.export_line import Line
from lore_notion.importer.findings import Findings, quoted
from lore_notion.importer.records import page_id_in
from lore_notion.model.fields import Field

_WARNING = (
    "These have the title of a row that was imported before, and may repeat it: {}. "
    "Import the table with its pages, whose ids tell them apart."
)


def is_without_page(line: Line) -> bool:
    return not line.page_file and line.file.endswith(".csv") and bool(page_id_in(line.file))


def warnings_of_doubles(cache: Cache, new: set[tuple[str, str]]) -> Iterator[str]:
    """`new` has the collection and title of each row that such a table adds."""
    findings = Findings()
    for collection in sorted({collection for collection, _ in new}):
        for row in cache.rows.each(collection):
            is_imported = row.live and row.local.get(Field.SOURCE) == "file"
            if is_imported and (collection, row.title) in new:
                findings.note(_WARNING, quoted(row.title))
    return findings.warnings()
