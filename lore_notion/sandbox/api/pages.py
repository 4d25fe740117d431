"""The `pages` endpoints, other than Markdown."""

from typing import Any
from urllib.parse import quote

from lore_notion.sandbox import cells, rich
from lore_notion.sandbox.api import richtext
from lore_notion.sandbox.api.blocks import read_children
from lore_notion.sandbox.api.call import Call, listing, require_editable, require_restorable
from lore_notion.sandbox.api.columns import readable, require_small_schema
from lore_notion.sandbox.api.markdown import as_task, read_dialect, read_markdown, wants_task
from lore_notion.sandbox.api.objects import asked_columns, page_json
from lore_notion.sandbox.api.values import read_cell, whole_value
from lore_notion.sandbox.edits import Edit, Writer, make_blocks
from lore_notion.sandbox.errors import ApiError, Json, invalid, need_object, should_be, tagged
from lore_notion.sandbox.markdown.read import count
from lore_notion.sandbox.model import TITLE, Column, Content, Database, Node, Page, Source

_EDITS = ("properties", "icon", "cover", "is_locked", "is_archived")
_PAGED = cells.TEXTS | {"relation", "people", "rollup"}

Values = dict[Column | None, Any]  # None is the title of a page that is no row


def create_page(call: Call) -> Json:
    body = call.accept(
        *("parent", "properties", "icon", "cover", "children"),
        *("markdown", "markdown_version", "allow_async"),
    )
    parent = _read_parent(call)
    values = _read_values(call, parent)
    pictures, is_task = richtext.read_pictures(call), wants_task(call)
    contents = _read_body(call)
    heading = contents[0] if contents and contents[0].kind == "heading_1" else None
    if heading and "markdown" in body:
        contents = heading.children + contents[1:]
        title = parent.columns[TITLE] if isinstance(parent, Source) else None
        values.setdefault(title, heading.text)
    writer = Writer.MARKDOWN_API if "markdown" in body else Writer.BLOCKS_API
    edit = Edit(read_dialect(call), writer, contents)
    _require_room(call, parent)
    call.spend_blocks(1 + count(contents))
    space, user = call.space, call.token.user
    if parent:
        make_blocks(space, parent)
    page = space.add_page(parent, user)
    if isinstance(parent, Source):
        cells.fill_defaults(page, parent)
    _write(call, page, values, pictures)
    edit.insert(page, user)
    space.stamp_page_of(parent, user)
    answer = page_json(call, page)
    return as_task(call, "POST /v1/pages", answer) if is_task else answer


def get_page(call: Call) -> Json:
    return page_json(call, call.target(Page))


def update_page(call: Call) -> Json:
    page = call.target(Page)
    body = call.accept("in_trash", *_EDITS)
    require_restorable(call, page, _EDITS)
    values, pictures = _read_values(call, page.parent), richtext.read_pictures(call)
    locked, archived, trashed = map(call.flag, ("is_locked", "is_archived", "in_trash"))
    call.space.revise(page)
    if trashed is not None:
        call.space.set_trashed(page, trashed, call.token.user)
    if values or pictures or "is_locked" in body:
        call.space.stamp(page, call.token.user)
    page.locked = page.locked if locked is None else locked
    page.archived = page.archived if archived is None else archived
    _write(call, page, values, pictures)
    return page_json(call, page)


def move_page(call: Call) -> Json:
    page = call.target(Page)
    call.accept("parent")
    require_editable(page)
    old, new = page.parent, _read_parent(call)
    if new and page in new.lineage():
        raise invalid("A page cannot be moved into itself.")
    if new is not old:
        _require_room(call, new)
        cells.move_row(call.space, page, new)
    return page_json(call, page)


def get_property(call: Call) -> Json:
    page, key = call.target(Page), call.ids[1]
    if isinstance(page.parent, Source):
        columns = [c for c in readable(page.parent) if c is page.parent.column(key)]
        found = [(c.id, c.type, whole_value(page, c)) for c in columns]
    else:
        found = [(TITLE, TITLE, rich.items(page.cells.get(TITLE)))] if key == TITLE else []
    if not found:
        raise call.not_found("property", key)
    column_id, kind, value = found[0]
    item = {"object": "property_item", "type": kind, "id": column_id}
    if kind not in _PAGED:
        return {**item, kind: value}
    numbered = list(enumerate(value if kind != "rollup" else []))
    shown, cursor = call.page_of(numbered, lambda pair: f"item:{pair[0]}")
    path = f"https://api.notion.com/v1/pages/{page.id}/properties/{column_id}"
    next_url = cursor and f"{path}?start_cursor={quote(cursor)}"
    summary = value if kind == "rollup" else {}
    about = {"id": column_id, "next_url": next_url, "type": kind, kind: summary}
    return listing("property_item", [{**item, kind: each} for _, each in shown], cursor, about)


def _read_parent(call: Call) -> Node | None:
    given = need_object(call.body.get("parent"), "body.parent")
    kinds: dict[str, type[Node]] = {"data_source_id": Source, "database_id": Database}
    key = tagged(given, ("page_id", "workspace", *kinds), "body.parent")
    if key == "workspace":
        if not call.token.personal:
            raise invalid("An internal integration cannot create pages at the workspace level.")
        return None
    parent = call.find(kinds.get(key, Page), given[key], f"body.parent.{key}")
    require_editable(parent)
    if isinstance(parent, Database):
        sources = parent.live_children()
        if len(sources) != 1:
            raise invalid(
                "This database does not have exactly one data source. Name the one meant."
            )
        return sources[0]
    return parent


def _require_room(call: Call, parent: Node | None) -> None:
    if isinstance(parent, Source) and parent.size >= call.space.behaviour.row_limit:
        raise ApiError(409, "This database has reached its row limit.", code="row_limit_exceeded")


def _read_body(call: Call) -> list[Content]:
    body = call.body
    if "markdown" not in body:
        for key in body.keys() & {"markdown_version", "allow_async"}:
            raise should_be(f"body.{key}", "not present without `markdown`", body[key])
        return read_children(call, body.get("children", []))
    if "children" in body:
        raise invalid("Provide either `markdown` or `children`, not both.")
    return read_markdown(call, body["markdown"], "body.markdown")


def _read_values(call: Call, parent: Node | None) -> Values:
    values: Values = {}
    if isinstance(parent, Source):
        # The answer would fail on a bad `filter_properties` only after the write.
        asked_columns(call, parent, listing=False)
    for key, given in need_object(call.body.get("properties", {}), "body.properties").items():
        where = f"body.properties.{key}"
        if isinstance(parent, Source):
            column = parent.column(key)
            if column is None or (column.target and column.target.hidden):
                raise invalid(f"{key} is not a property that exists.")
            values[column] = read_cell(call, column, given, where)
        elif key == TITLE:
            text = given.get(TITLE) if isinstance(given, dict) else given
            values[None] = richtext.read(call, text, f"{where}.title")
        else:
            raise invalid(f"Invalid property identifier: {key}")
    if values and isinstance(parent, Source):
        require_small_schema(parent)
    return values


def _write(call: Call, page: Page, values: Values, pictures: Json) -> None:
    page.icon, page.cover = pictures.get("icon", page.icon), pictures.get("cover", page.cover)
    for column, value in values.items():
        if column is None:
            page.cells[TITLE] = value
            continue
        options = len(column.options)
        cells.write(call.space, page, column, value)
        if len(column.options) > options:
            call.space.stamp(column.source, call.token.user)
