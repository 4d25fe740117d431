"""Pages, databases and data sources as the API shows them."""

from lore_notion.sandbox import links
from lore_notion.sandbox.api.call import Call
from lore_notion.sandbox.api.columns import readable, schema_json
from lore_notion.sandbox.api.values import cell_json
from lore_notion.sandbox.errors import Json, invalid
from lore_notion.sandbox.model import NOW, TITLE, Column, Database, Node, Page, Source
from lore_notion.sandbox.rich import items
from lore_notion.sandbox.times import exact, floored


def parent_json(node: Node) -> Json:
    parent = node.parent
    if parent is None:
        return {"type": "workspace", "workspace": True}
    if isinstance(parent, Source):
        ids = {"data_source_id": parent.id, "database_id": parent.database.id}
        return {"type": "data_source_id", **ids}
    key = {Page: "page_id", Database: "database_id"}.get(type(parent), "block_id")
    return {"type": key, key: parent.id}


def common_json(call: Call, noun: str, node: Node) -> Json:
    in_trash = node.in_trash
    return {
        "object": noun,
        "id": node.id,
        "created_time": floored(node.created),
        "last_edited_time": floored(node.edited),
        "created_by": {"object": "user", "id": node.created_by.id},
        "last_edited_by": {"object": "user", "id": node.edited_by.id},
        "parent": parent_json(node),
        "in_trash": in_trash,
        **({"archived": in_trash} if call.says_archived else {}),
    }


def _looks(node: Node) -> Json:
    return {"cover": node.cover, "icon": node.icon, "url": links.url(node), "public_url": None}


def asked_columns(
    call: Call, source: Source, *, listing: bool, strict: bool = True
) -> list[Column]:
    """The columns that `filter_properties` leaves. An id that was encoded twice matches none."""
    columns = readable(source)
    keys = call.query.get("filter_properties") or call.query.get("filter_properties[]")
    if not keys:
        return [source.columns[TITLE]] if listing and call.is_latest else columns
    asked = {key: source.column(key) for key in keys}
    shown = {column.id for column in columns}
    for key, column in asked.items():
        if strict and (column is None or column.id not in shown or _encoded_twice(key, column)):
            raise invalid(f"Could not find property with name or id: {key}")
    wanted = {column.id for column in asked.values() if column}
    return [column for column in columns if column.id in wanted]


def _encoded_twice(key: str, column: Column) -> bool:
    return "%" in key and key == column.id != column.name


def page_json(
    call: Call, page: Page, columns: list[Column] | None = None, moment: float = NOW
) -> Json:
    if isinstance(page.parent, Source):
        shown = asked_columns(call, page.parent, listing=False) if columns is None else columns
        properties = {column.name: cell_json(page, column, moment) for column in shown}
    else:
        properties = {TITLE: {"id": TITLE, "type": TITLE, TITLE: items(page.cells.get(TITLE))}}
    return {
        **common_json(call, "page", page),
        "is_archived": page.archived,
        "is_locked": page.locked,
        "properties": properties,
        **_looks(page),
    }


def database_json(call: Call, database: Database) -> Json:
    common = common_json(call, "database", database)
    del common["created_by"], common["last_edited_by"]
    sources = [source for source in database.sources if not source.trashed]
    sources.sort(key=lambda source: not source.listed_first)
    return {
        **common,
        "created_time": exact(database.created),
        "last_edited_time": exact(database.edited),
        "title": items(database.name or database.title),
        "description": items(database.description),
        "is_inline": database.inline,
        "is_locked": database.locked,
        "data_sources": [{"id": source.id, "name": source.title} for source in sources],
        **_looks(database),
    }


def source_json(call: Call, source: Source) -> Json:
    database = source.database
    return {
        **common_json(call, "data_source", source),
        "title": items(source.name),
        "description": items(database.description if source is database.sources[0] else ""),
        "is_inline": database.inline,
        "properties": schema_json(source),
        "database_parent": parent_json(database),
        **_looks(source),
    }
