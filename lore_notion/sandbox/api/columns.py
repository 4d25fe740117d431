"""A data source's `properties`: how they read, and the changes that a request may make to them."""

import json
import re
from dataclasses import dataclass, replace
from itertools import chain, count
from urllib.parse import unquote

from lore_notion.sandbox import cells, schema
from lore_notion.sandbox.api.call import Call
from lore_notion.sandbox.api.values import option_json, read_option
from lore_notion.sandbox.errors import (
    Json,
    invalid,
    need,
    need_array,
    need_object,
    need_text,
    tagged,
)
from lore_notion.sandbox.model import Column, Source
from lore_notion.sandbox.schema import STATUS_GROUPS, Design

_MAX_SCHEMA_BYTES = 50_000
_SMALLEST_OPTION_BYTES = 80
_PROPERTY_CALL = re.compile(r'prop\("([^"]*)"\)')
_SETTINGS = {"number": "format", "formula": "expression", "unique_id": "prefix"}


@dataclass(frozen=True, slots=True)
class Change:
    column: Column | None  # None adds one
    name: str | None  # None deletes it
    design: Design | None = None


def readable(source: Source) -> list[Column]:
    """Title last, and without relations to databases that are not shared."""
    shown = [c for c in source.columns.values() if not (c.target and c.target.hidden)]
    return sorted(shown, key=lambda column: column.type == "title")


def schema_json(source: Source) -> Json:
    return {column.name: column_json(column) for column in readable(source)}


def column_json(column: Column) -> Json:
    names = {"id": column.id, "name": column.name, "description": column.description}
    return {**names, "type": column.type, column.type: _settings_json(column)}


def _settings_json(column: Column) -> Json:
    if column.target:
        way, other = "single_property", {}
        if partner := column.partner:
            way = "dual_property"
            other = {"synced_property_name": partner.name, "synced_property_id": partner.id}
        target = {"database_id": column.target.database.id, "data_source_id": column.target.id}
        return {**target, "type": way, way: other}
    if column.type not in cells.CHOICES and column.type != "multi_select":
        return column.settings
    options = column.options.values()
    settings: Json = {
        "options": [option_json(each) | {"description": each.description} for each in options]
    }
    if column.type == "status":
        settings["groups"] = [
            {
                "id": column.settings["group_ids"][name],
                "name": name,
                "color": color,
                "option_ids": [each.id for each in options if (each.group or "To-do") == name],
            }
            for name, color in STATUS_GROUPS.items()
        ]
    return settings


def require_small_schema(source: Source) -> None:
    options = sum(len(column.options) for column in source.columns.values())
    # Measuring takes long, and with few options there is no need.
    if options * _SMALLEST_OPTION_BYTES * 3 < _MAX_SCHEMA_BYTES:
        return
    if len(json.dumps(schema_json(source), separators=(",", ":"))) > _MAX_SCHEMA_BYTES:
        raise invalid(
            "The database schema has exceeded the maximum size. Delete some properties or options."
        )


def read_changes(call: Call, source: Source | None, value: object, where: str) -> list[Change]:
    """The changes to `source`, or the columns of one that does not exist yet."""
    changes = [
        _read_change(call, source, key, given, f"{where}.{key}")
        for key, given in need_object(value, where).items()
    ]
    touched = {change.column for change in changes}
    others = [c for c in source.columns.values() if c not in touched] if source else []
    names = {column.name for column in others}
    # A column that keeps its name has the first claim on it.
    for index in sorted(range(len(changes)), key=lambda i: _is_renamed(changes[i])):
        if (wanted := changes[index].name) is not None:
            spares = chain([wanted], (f"{wanted} {number}" for number in count(1)))
            name = next(spare for spare in spares if spare not in names)
            changes[index] = replace(changes[index], name=name)
            names.add(name)
    titles = sum(c.type == "title" for c in others) + sum(map(_is_title, changes))
    if titles != 1:
        raise invalid("A data source must have exactly one title property.")
    return changes


def _is_renamed(change: Change) -> bool:
    return change.column is None or change.column.name != change.name


def _is_title(change: Change) -> bool:
    shape = change.design or change.column
    return change.name is not None and shape is not None and shape.type == "title"


def _read_change(call: Call, source: Source | None, key: str, value: object, where: str) -> Change:
    column = source.column(key) if source else None
    if value is None and column:
        return Change(column, None)
    given = need_object(value, where)
    name = need(given.get("name", column.name if column else key), str, f"{where}.name")
    if column and not given.keys() & cells.TYPES:
        return Change(column, name)
    kind = tagged(given, cells.TYPES, where)
    if column and (column.type == "title") != (kind == "title"):
        raise invalid("Cannot change a property to or from the title type.")
    design = _read_design(call, column, kind, given[kind], f"{where}.{kind}")
    design.description = _read_description(given, where)
    return Change(column, name, design)


def _read_description(given: Json, where: str) -> str | None:
    """One that is left out is erased."""
    text = given.get("description")
    return None if text is None else need_text(text, f"{where}.description")


def _read_design(call: Call, column: Column | None, kind: str, value: object, where: str) -> Design:
    given, design = need_object(value, where), Design(kind)
    if kind == "relation":
        design.target = call.find(Source, given.get("data_source_id"), f"{where}.data_source_id")
        way = tagged(given, ("single_property", "dual_property"), where)
        name = need_object(given[way], f"{where}.{way}").get("synced_property_name", "")
        design.two_way = way == "dual_property"
        design.partner_name = need(name, str, f"{where}.{way}.synced_property_name")
    elif kind == "rollup":
        design.settings = {key: need(v, str, f"{where}.{key}") for key, v in given.items()}
    elif "options" in given and (kind in cells.CHOICES or kind == "multi_select"):
        design.options = [
            read_option(call, column, option, f"{where}.options[{index}]", defining=True)
            for index, option in enumerate(need_array(given["options"], f"{where}.options"))
        ]
        design.option_descriptions = {
            option: _read_description(given["options"][index], f"{where}.options[{index}]")
            for index, option in enumerate(design.options)
        }
        if len({option.name.casefold() for option in design.options}) < len(design.options):
            raise invalid(f"Invalid {kind} options: names must be unique, whatever their case.")
    elif (key := _SETTINGS.get(kind)) and given.get(key) is not None:
        design.settings = {key: need(given[key], str, f"{where}.{key}")}
    return design


def apply_changes(call: Call, source: Source, changes: list[Change]) -> None:
    designed = []
    for change in changes:
        column = change.column
        if change.name is None:
            assert column is not None
            schema.delete_column(column)
        elif column is None:
            assert change.design is not None
            designed.append(schema.add_column(call.space, source, change.name, change.design))
        else:
            column.name = change.name
            if change.design:
                schema.redesign(call.space, column, change.design)
                designed.append(column)
    for column in designed:
        _resolve_names(call, column)


def _resolve_names(call: Call, column: Column) -> None:
    """Formulas and rollups are given columns by name, and keep them by id."""
    source, settings = column.source, column.settings

    def reference(match: re.Match[str]) -> str:
        named = source.column(match[1])
        place = f"{named.id}:{source.id}:{call.space.id}" if named else ""
        return f"{{{{notion:block_property:{place}}}}}" if named else match[0]

    if column.type == "formula":
        settings["expression"] = _PROPERTY_CALL.sub(reference, settings["expression"])
    elif column.type == "rollup":
        owner: Source | None = source
        for role in ("relation_property", "rollup_property"):
            key = settings.get(f"{role}_name") or settings.get(f"{role}_id", "")
            named = owner.column(key) if owner else None
            if named:
                settings.update({f"{role}_name": named.name, f"{role}_id": unquote(named.id)})
            owner = named.target if named else None
