"""The codec against every page and schema that real Notion sent."""

import json

from lore_notion.model.binding import Column, Source
from lore_notion.notion.databases import parse_columns
from lore_notion.notion.decode import page_values, parse_page
from tests.reference import shared
from tests.sandbox.replay import walk

RECORDED = shared("notion/recorded")


def answered(kind):
    for path in sorted(RECORDED.glob("*.json")):
        for found in walk(json.loads(path.read_text(encoding="utf-8"))):
            if isinstance(found, dict) and found.get("object") == kind and "properties" in found:
                yield found


def test_every_page_decodes_and_keeps_its_title():
    pages = [data for data in answered("page") if "created_time" in data]
    for data in pages:
        columns = [
            Column(
                cell["id"],
                name,
                cell["type"],
                holds="Title" * (cell["type"] == "title"),
                bound_type="title",
            )
            for name, cell in data["properties"].items()
        ]
        values = page_values(parse_page(data, 0), Source("memories", "", "", "", columns))
        (title,) = (
            cell["title"] for cell in data["properties"].values() if cell["type"] == "title"
        )
        assert (values["Title"] or "") == "".join(part["plain_text"] for part in title)
        json.dumps(values)
    assert len(pages) > 300


def test_every_schema_decodes_with_its_columns_and_options():
    schemas = list(answered("data_source"))
    for data in schemas:
        columns = {column.name: column for column in parse_columns(data)}
        for name, spec in data["properties"].items():
            options = [option["name"] for option in (spec[spec["type"]] or {}).get("options", ())]
            assert (columns[name].type, columns[name].options) == (spec["type"], options)
    assert len(schemas) > 30
