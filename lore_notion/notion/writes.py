"""From plain values to the requests that write them. Columns are named by id, never by name."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from lore_notion.document.edit import BodyEdit
from lore_notion.document.read import parse
from lore_notion.document.tree import Blocks, Version
from lore_notion.document.write import write
from lore_notion.model import cells
from lore_notion.model.binding import Column, Source
from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED, BODY, DETAIL
from lore_notion.model.row import PURGED
from lore_notion.model.values import Patch, Value
from lore_notion.notion.calls import Json, Request, Task, once
from lore_notion.notion.decode import Page, plain_value
from lore_notion.notion.details import written_date, written_text
from lore_notion.notion.errors import Missing
from lore_notion.notion.pages import all_results, markdown_option

_TEXT_TYPES = ("rich_text", "multi_select", "url", "email", "phone_number")

DatabaseOf = Callable[[str], str | None]  # the database of the row with this id


def create_payload(
    source: Source, values: Patch, database_of: DatabaseOf, version: Version
) -> Json:
    payload: Json = {
        "parent": {"type": "data_source_id", "data_source_id": source.data_source_id},
        "properties": _properties(source, values, database_of, None),
    }
    if values.get(BODY):
        markdown = write(parse(values[BODY]), version, sending=True)
        payload |= {"markdown": markdown, **markdown_option(version)}
    return payload


def update_payload(source: Source, patch: Patch, database_of: DatabaseOf, page: Page) -> Json:
    payload: Json = {}
    if properties := _properties(source, patch, database_of, page):
        payload["properties"] = properties
    if ARCHIVED in patch:
        payload["in_trash"] = bool(patch[ARCHIVED])
        if page.archived_in_notion and not patch[ARCHIVED]:
            payload["is_archived"] = False
    return payload


def body_payload(edit: BodyEdit, version: Version) -> Json:
    if edit.where == "anchor":
        # One update to a request: in a batch, Notion skips what it cannot match and answers 200.
        kind, detail = (
            "update_content",
            {"content_updates": [{"old_str": edit.old, "new_str": edit.new}]},
        )
        return {"type": kind, kind: detail, **markdown_option(version)}
    place: Json = {"position": {"type": edit.where}}
    if edit.where == "after":
        anchor = {"position": {"type": "after_content", "anchor": edit.old}}
        place = {"after": edit.old} if version is Version.V1 else anchor
    insertion = {"content": edit.new, **place}
    return {"type": "insert_content", "insert_content": insertion, **markdown_option(version)}


def blank_body_payload(kept: Blocks, version: Version) -> Json:
    """`kept` holds the sub-pages and databases, which are never ours to delete."""
    replacement = {"new_str": write(kept, version, sending=True)}
    return {"type": "replace_content", "replace_content": replacement, **markdown_option(version)}


def blank_cells_payload(source: Source | None, page: Page) -> Json:
    """Empties every cell that can hold free text, in columns that we do not know too."""
    lore_id_columns = [
        column.id for column in (source.by_field.get(Field.LORE_ID, []) if source else [])
    ]
    properties = {
        column_id: _cell(cell["type"], PURGED if cell["type"] == "title" else None)
        for column_id, cell in page.properties.items()
        if cell["type"] in ("title", *_TEXT_TYPES) and column_id not in lore_id_columns
    }
    return {"properties": properties}


def create_page(payload: Json) -> Request:
    return Request("pages.create", "POST", "pages", payload, writes=True)


def update_page(page_id: str, payload: Json) -> Request:
    return Request("pages.update", "PATCH", f"pages/{page_id}", payload, writes=True)


def update_body(page_id: str, payload: Json) -> Request:
    path = f"pages/{page_id}/markdown"
    return Request("pages.updateMarkdown", "PATCH", path, payload, writes=True)


def _properties(source: Source, patch: Patch, database_of: DatabaseOf, page: Page | None) -> Json:
    properties: Json = {}
    for name, value in patch.items():
        columns = source.by_field.get(name, [])
        if name in source.record.links:
            properties |= dict(_link_cells(columns, value or [], database_of, page))
        elif columns:
            detail = cells.fitted(patch.get(DETAIL + name), value)
            properties[columns[0].id] = _cell(columns[0].type, _theirs(columns[0], value), detail)
    return properties


def _link_cells(
    columns: list[Column], links: list[str], database_of: DatabaseOf, page: Page | None
) -> Iterator[tuple[str, Json]]:
    """A link stays in the column that holds it. A new one goes to its target's database's."""
    held: dict[str, list[str]] = {
        c.id: plain_value(page.properties[c.id]) if page else [] for c in columns
    }
    placed = {link for found in held.values() for link in found}
    by_database = {column.target: column.id for column in columns}
    for column in columns:
        cell = [link for link in held[column.id] if link in links]
        cell += [
            link
            for link in links
            if link not in placed
            and by_database.get(database_of(link) or "", columns[0].id) == column.id
        ]
        if cell != held[column.id]:
            yield column.id, {"relation": [{"id": link} for link in cell]}


def _theirs(column: Column, value: Value) -> Value:
    """Our option names as this column has them."""
    if isinstance(value, list):
        return [_theirs(column, member) for member in value]
    name = next((theirs for theirs, ours in column.values.items() if ours == value), value)
    if value in column.options and value not in column.values:
        return value
    return name == "true" if column.type == "checkbox" and column.values else name


def _cell(kind: str, value: Value, detail: cells.Detail | None = None) -> Json:
    content: Value
    match kind:
        case "title" | "rich_text":
            content = written_text(detail["spans"] if detail else [{"text": value or ""}])
        case "select" | "status":
            content = {"name": value} if value else None
        case "multi_select":
            content = [{"name": option} for option in value or ()]
        case "people":
            content = [{"id": user_id} for user_id in value or ()]
        case "date":
            content = written_date(detail or {"start": value}) if value else None
        case "checkbox":
            content = bool(value)
        case _:
            content = value
    return {kind: content}


def delete_blocks(parent_id: str) -> Task[bool]:
    """One by one, but for sub-pages, databases and what holds them. True if any of those stays."""
    children = Request("blocks.children.list", "GET", f"blocks/{parent_id}/children")
    any_stays = False
    for block in (yield from all_results(children)):
        stays = block.get("type") in ("child_page", "child_database")
        # A synced block's children may be another page's.
        if not stays and block.get("has_children") and block.get("type") != "synced_block":
            stays = yield from delete_blocks(block["id"])
        if not stays:
            with suppress(Missing):
                yield from once(
                    Request("blocks.delete", "DELETE", f"blocks/{block['id']}", writes=True)
                )
        any_stays |= stays
    return any_stays
