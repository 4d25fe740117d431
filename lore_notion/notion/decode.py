"""From Notion's JSON to pages and plain values."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from lore_notion.model import cells
from lore_notion.model.binding import Column, Source
from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED, COLLECTIONS, EXTRA, Kind
from lore_notion.model.time import floor_minute, from_iso
from lore_notion.model.values import Value, Values, is_empty
from lore_notion.notion import details
from lore_notion.notion.calls import Json
from lore_notion.notion.errors import Undecodable

# A page object carries this many links, people or mentions of one property, and drops the rest.
_INLINE_LIMIT = 25


@dataclass(slots=True)
class Page:
    id: str
    data_source_id: str  # empty when its parent is not a database
    created_at: str
    edited_at: str
    created_by: str
    edited_by: str
    stamp: float  # `edited_at`, floored to the minute
    archived: bool  # in the trash, or `archived_in_notion`
    archived_in_notion: bool  # Notion's `is_archived`, which is separate from its trash
    properties: dict[str, Json]  # by property id
    names: dict[str, str]  # property id to column name
    read_at: float

    @property
    def title(self) -> str:
        with decoding("a page's title"):
            found = [cell for cell in self.properties.values() if cell["type"] == "title"]
            return plain_text(found[0]["title"]) if found else ""


@contextmanager
def decoding(what: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        detail = f"no {error}" if isinstance(error, KeyError) else str(error)
        raise Undecodable(f"Notion's answer for {what} has an unknown shape ({detail}).") from error


def parse_page(data: Json, read_at: float) -> Page:
    with decoding("a page"):
        from_iso(data["created_time"])
        return Page(
            id=data["id"],
            data_source_id=data["parent"].get("data_source_id", ""),
            created_at=data["created_time"],
            edited_at=data["last_edited_time"],
            created_by=(data.get("created_by") or {}).get("id", ""),
            edited_by=(data.get("last_edited_by") or {}).get("id", ""),
            stamp=floor_minute(from_iso(data["last_edited_time"])),
            archived=any(data.get(flag) for flag in ("in_trash", "archived", "is_archived")),
            archived_in_notion=bool(data.get("is_archived")),
            properties={cell["id"]: cell for cell in data["properties"].values()},
            names={cell["id"]: name for name, cell in data["properties"].items()},
            read_at=read_at,
        )


def cut_short(cell: Json) -> bool:
    """Whether a property may hold more than its page object shows."""
    with decoding("a property"):
        kind = cell["type"]
        if kind == "relation":
            return bool(cell.get("has_more"))
        if kind not in ("people", "title", "rich_text") or len(cell[kind] or ()) < _INLINE_LIMIT:
            return False
        return kind == "people" or sum("mention" in item for item in cell[kind]) >= _INLINE_LIMIT


def drifted(page: Page, source: Source) -> bool:
    """Whether the page shows that a column or an option has changed since we read the schema."""
    return any(
        page.names[column.id] != column.name
        or cell.get("type") != column.type
        or _has_renamed_option(cell, column)
        for column in source.columns
        if (cell := page.properties.get(column.id))
    )


def _has_renamed_option(cell: Json, column: Column) -> bool:
    option = cell.get(column.type) if column.option_ids else None
    if not isinstance(option, dict) or not isinstance(option.get("id"), str):
        return False
    return bool(column.option_ids.get(option["id"]) not in (None, option.get("name")))


def page_values(page: Page, source: Source) -> Values:
    """A patch of what the page shows. A property that is absent is unread, and has no key."""
    values: Values = {ARCHIVED: page.archived or None}
    if kind := COLLECTIONS[source.database].kind:
        values[Field.KIND] = kind
    for name, columns in source.by_field.items():
        found = [page.properties.get(column.id) for column in columns]
        if all(cell and cell.get("type") == c.type for c, cell in zip(columns, found, strict=True)):
            value = _field_value(source.record.fields[name].kind, columns, page)
            values[name] = None if is_empty(value) else value
            if key := source.detailed.get(name):
                values[key] = _detail(columns[0], page, value) if value else None
    for column in source.columns:
        if column.is_extra(source.record) and (cell := page.properties.get(column.id)):
            value = _cell_value(column, cell)
            values[EXTRA + column.id] = None if is_empty(value) else value
    return values


def _field_value(kind: Kind, columns: list[Column], page: Page) -> Value:
    column = columns[0]
    if kind is Kind.RELATION:
        links = (link for c in columns for link in _cell_value(c, page.properties[c.id]) or ())
        return list(dict.fromkeys(links))
    if kind is Kind.PEOPLE:
        return list(people_in(page, column))
    value = _cell_value(column, page.properties[column.id])
    if kind is Kind.SELECT and column.type == "checkbox":
        return column.values.get("true" if value else "false")
    if value is None:
        return None
    if kind is Kind.MULTI_SELECT:
        return list(dict.fromkeys(column.values.get(option, option) for option in value))
    if kind is Kind.SELECT:
        return column.values.get(value, value)
    if kind is Kind.DATE:
        return value.partition("/")[0]
    return ", ".join(value) if isinstance(value, list) else value


def people_in(page: Page, column: Column) -> dict[str, str]:
    """Each user's id, with a name if Notion gave one."""
    with decoding(f'the "{column.name}" cell'):
        listed = page.properties.get(column.id, {}).get("people") or ()
        return {_text(person["id"]): _text(person.get("name") or "") for person in listed}


def _detail(column: Column, page: Page, plain: str) -> cells.Detail | None:
    content = page.properties[column.id][column.type]
    if column.type == "date":
        is_more = content.get("end") or content.get("time_zone")
        return details.read_date(content) if is_more else None
    if details.is_plain(content):
        return None
    with decoding(f'the "{column.name}" cell'):
        spans = [details.read_span(item, whole_characters(item["plain_text"])) for item in content]
    return cells.fitted({"spans": spans}, plain)


def _cell_value(column: Column, cell: Json) -> Value:
    try:
        return plain_value(cell)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise Undecodable(f'Its "{column.name}" cell has an unknown shape.') from error


def plain_value(cell: Json) -> Value:
    """Any property as JSON with no ids or styling in it. A type that is new to us stays as is."""
    content = cell[cell["type"]]
    reader = _READERS.get(cell["type"])
    return content if content is None or reader is None else reader(content)


def plain_text(items: list[Json]) -> str:
    if not isinstance(items, list):
        raise TypeError("rich text is not a list")
    return whole_characters("".join(item["plain_text"] for item in items))


def whole_characters(text: str) -> str:
    """Rejoins an emoji that somebody's tool split between two items; a lone half becomes U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _expect(*kinds: type) -> Callable[[Any], Value]:
    def check(content: Any) -> Value:
        if not isinstance(content, kinds):
            raise TypeError(f"unexpected {type(content).__name__}")
        return whole_characters(content) if isinstance(content, str) else content

    return check


_text = _expect(str)


def _name(thing: Json) -> Value:
    return _text(thing.get("name") or thing["id"])


def _date(date: Json) -> str:
    return "/".join(_text(part) for part in (date["start"], date.get("end")) if part)


_READERS: dict[str, Callable[[Any], Value]] = {
    "title": plain_text,
    "rich_text": plain_text,
    "number": _expect(int, float),
    "checkbox": _expect(bool),
    "string": _text,
    "url": _text,
    "email": _text,
    "phone_number": _text,
    "select": _name,
    "status": _name,
    "multi_select": lambda options: [_name(option) for option in options],
    "date": _date,
    "relation": lambda links: [_text(link["id"]) for link in links],
    "people": lambda people: [_name(person) for person in people],
    "created_by": _name,
    "last_edited_by": _name,
    # A hosted file's address is signed afresh on each read, so only its name can be mirrored.
    "files": lambda files: [f.get("external", {}).get("url") or f.get("name", "") for f in files],
    "formula": plain_value,
    "rollup": plain_value,
    "array": lambda cells: [plain_value(cell) for cell in cells],
    "unique_id": lambda uid: "-".join(str(p) for p in (uid.get("prefix"), uid["number"]) if p),
    "verification": lambda verification: verification.get("state"),
}
