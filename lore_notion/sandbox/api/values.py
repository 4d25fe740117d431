"""Property values: checked on the way in, and on the way out cut short as page objects cut them."""

from itertools import islice
from typing import Any

from lore_notion.sandbox import cells, rich
from lore_notion.sandbox.api import richtext
from lore_notion.sandbox.api.call import Call
from lore_notion.sandbox.errors import (
    MAX_TEXT,
    Json,
    invalid,
    need,
    need_array,
    need_choice,
    need_number,
    need_object,
    need_text,
    should_be,
)
from lore_notion.sandbox.model import NOW, Column, Option, Page
from lore_notion.sandbox.schema import STATUS_GROUPS
from lore_notion.sandbox.times import date_json

INLINE_LIMIT = 25

_MAX_OPTION_NAME = 100
_MAX_CONTACT = 200


def cell_json(page: Page, column: Column, moment: float = NOW) -> Json:
    kind = column.type
    cell = {"id": column.id, "type": kind}
    if kind == "relation":
        others = list(islice(cells.related(page, column, moment), INLINE_LIMIT + 1))
        shown = [{"id": other.id} for other in others[:INLINE_LIMIT]]
        return {**cell, kind: shown, "has_more": len(others) > INLINE_LIMIT}
    value = whole_value(page, column, moment)
    # Nothing tells a reader that people were left out.
    return {**cell, kind: value[:INLINE_LIMIT] if kind == "people" else value}


def whole_value(page: Page, column: Column, moment: float = NOW) -> Any:
    kind, value = column.type, page.cells.get(column.id)
    if kind in cells.TEXTS:
        return rich.items(value)
    if kind in cells.CHOICES or kind == "multi_select":
        options = [option_json(option) for option in cells.chosen(page, column)]
        return options if kind == "multi_select" else next(iter(options), None)
    if kind == "date":
        return value and date_json(value)
    if kind == "relation":
        return [{"id": other.id} for other in cells.related(page, column, moment)]
    if kind == "people":
        return [rich.user_json(user) for user in value or ()]
    if kind in cells.COMPUTED:
        return _computed(page, column, moment)
    return {"checkbox": False, "files": []}.get(kind) if value is None else value


def _computed(page: Page, column: Column, moment: float) -> Any:
    kind = column.type
    if kind in cells.STAMPS:
        return cells.read_plain(page, column)
    if kind in cells.AUTHORS:
        return rich.user_json(page.created_by if kind == "created_by" else page.edited_by)
    if kind == "unique_id":
        return {"prefix": column.settings["prefix"], "number": page.cells.get(column.id)}
    if kind == "rollup":
        function = column.settings["function"]
        relation = column.source.column(column.settings.get("relation_property_id", ""))
        is_relation = relation is not None and relation.type == "relation"
        count = len(list(cells.related(page, relation, moment))) if relation and is_relation else 0
        number = count if function == "count" else None
        return {"type": "number", "number": number, "function": function}
    return {"type": "string", "string": None} if kind == "formula" else {}


def option_json(option: Option) -> Json:
    return {"id": option.id, "name": option.name, "color": option.color}


def read_cell(call: Call, column: Column, given: object, where: str) -> Any:
    """The stored form of a property value in a request."""
    kind = column.type
    if kind in cells.COMPUTED:
        raise invalid(f"{column.name} is a {kind} property, which cannot be written.")
    cell = {kind: given} if isinstance(given, list) else need_object(given, where)
    if kind not in cell or cell.get("type", kind) != kind:
        raise invalid(f"{column.name} is expected to be {kind}.")
    value, where = cell[kind], f"{where}.{kind}"
    if kind in cells.TEXTS:
        return richtext.read(call, value, where)
    if kind == "checkbox":
        return need(value, bool, where)
    if kind in _ITEM_READERS:
        listed = enumerate(need_array(value, where))
        return tuple(_ITEM_READERS[kind](call, column, v, f"{where}[{i}]") for i, v in listed)
    if value is None:
        return next(iter(column.options.values())) if kind == "status" else None
    if kind in cells.CHOICES:
        return read_option(call, column, value, where)
    if kind == "date":
        return richtext.read_date(value, where)
    if kind == "number":
        number = need_number(value, where)
        # JavaScript has one kind of number, and writes 2.0 as 2.
        return int(number) if abs(number) < 2**53 and number == int(number) else number
    if kind == "place":
        return need_object(value, where)
    if value == "":
        raise should_be(where, "populated or `null`", value)
    return need_text(value, where, MAX_TEXT if kind == "url" else _MAX_CONTACT)


def read_option(
    call: Call, column: Column | None, value: object, where: str, *, defining: bool = False
) -> Option:
    """A known option, or a new one that no column lists yet."""
    given = need_object(value, where)
    known = column.options if column else {}
    by_id = next((option for option in known.values() if option.id == given.get("id")), None)
    if by_id:
        return by_id
    name = need_text(given.get("name"), f"{where}.name", _MAX_OPTION_NAME).strip()
    if not name:
        raise should_be(f"{where}.name", "populated", name)
    if "," in name:
        raise invalid(f"Invalid select option, commas not allowed: {name}")
    color = need_choice(given.get("color", "default"), rich.HUES, f"{where}.color")
    if name.casefold() in known:
        return known[name.casefold()]
    if column and column.type == "status" and not defining:
        raise invalid(f'Invalid status option. Status option "{name}" does not exist.')
    group = need_choice(given.get("group", "To-do"), STATUS_GROUPS, f"{where}.group")
    return Option(call.space.new_id(), name, color, group, listed=False)


def _read_related(call: Call, column: Column, value: object, where: str) -> Page:
    other = call.find(Page, need_object(value, where).get("id"), f"{where}.id")
    if other.parent is not column.target:
        raise invalid(f"Page {other.id} is not in the data source that {column.name} relates to.")
    return other


def _read_person(call: Call, column: Column, value: object, where: str) -> object:
    return richtext.read_user(call, value, where)


def _read_file(call: Call, column: Column, value: object, where: str) -> Json:
    file = need_object(value, where)
    name = need_text(file.get("name"), f"{where}.name", _MAX_OPTION_NAME)
    return {"name": name, **richtext.read_external(file, where)}


_ITEM_READERS: dict[str, Any] = {
    "multi_select": read_option,
    "relation": _read_related,
    "people": _read_person,
    "files": _read_file,
}
