"""Writes a row as an export line: the same line in either layout, whatever columns are called."""

import json
from typing import Any

from lore_notion.model.binding import Binding
from lore_notion.model.derived import derived_values
from lore_notion.model.registry import COLLECTIONS, EXTRA, KIND, RECEIPT, Direction
from lore_notion.model.row import Row
from lore_notion.model.values import Values

# JSON allows these raw, but terminals obey them or line readers split at them.
_ESCAPES = {
    code: f"\\u{code:04x}"
    for code in (*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
}


def export_line(row: Row, binding: Binding, *, synced: bool) -> dict[str, Any]:
    line: dict[str, Any] = {
        "collection": row.collection,
        "id": row.id,
        "synced": synced,
        "archived": row.archived,
        "createdAt": row.created_at,
        "fields": _fields(row),
    }
    if derived := derived_values(row):
        line["derived"] = derived
    if extra := _extra(row, binding):
        line["extra"] = extra
    return line | {"body": row.body}


def encoded(line: dict[str, Any]) -> bytes:
    """One line of UTF-8, with its line end."""
    text = json.dumps(line, ensure_ascii=False)
    text = text if text.isascii() else text.translate(_ESCAPES)
    return text.encode("utf-8", "backslashreplace") + b"\n"


def _fields(row: Row) -> Values:
    kind = COLLECTIONS[row.collection].kind
    values = row.local | ({KIND: kind} if kind else {})
    return {
        name: values[name]
        for name, field in row.record.fields.items()
        if name in values and name != RECEIPT and field.direction is not Direction.LOCAL_ONLY
    }


def _extra(row: Row, binding: Binding) -> Values:
    source = binding.sources.get(row.home)
    if source is None:
        return {}
    return {c.name: row.local[EXTRA + c.id] for c in source.columns if EXTRA + c.id in row.local}
