"""The `views` endpoints, for views that are tabs of a database."""

from urllib.parse import unquote

from lore_notion.sandbox import links
from lore_notion.sandbox.api.call import Call, listing, require_editable
from lore_notion.sandbox.api.filters import read_filter
from lore_notion.sandbox.api.query import read_sorts
from lore_notion.sandbox.errors import (
    Json,
    invalid,
    need,
    need_array,
    need_choice,
    need_id,
    need_number,
    need_object,
)
from lore_notion.sandbox.model import Column, Database, Source, View
from lore_notion.sandbox.times import exact

_TYPES = (
    *("table", "board", "list", "calendar", "timeline"),
    *("gallery", "form", "chart", "map", "dashboard"),
)
_SETTINGS = ("filter", "sorts", "quick_filters", "configuration")
_REQUIRED = {
    "board": "group_by",
    "calendar": "date_property_id",
    "timeline": "date_property_id",
    "chart": "chart_type",
}
_GROUP_TYPES = {"people": "person", "rich_text": "text"}
_GROUPINGS = {
    "status": ("group", "option"),
    "date": ("relative", "day", "week", "month", "year"),
    "text": ("exact", "alphabet_prefix"),
}


def create_view(call: Call) -> Json:
    body = call.accept("data_source_id", "database_id", "name", "type", "position", *_SETTINGS)
    source = call.find(Source, body.get("data_source_id"), "body.data_source_id")
    database = call.find(Database, body.get("database_id"), "body.database_id")
    require_editable(database)
    name = need(body.get("name"), str, "body.name")
    kind = need_choice(body.get("type"), _TYPES, "body.type")
    settings, tabs = _read_settings(call, source, kind), call.space.views_of(database)
    tabs.insert(
        _position(call, tabs), view := call.space.new_view(source, name, kind, call.token.user)
    )
    view.settings = settings
    return view_json(database, view)


def list_views(call: Call) -> Json:
    if source_id := call.parameter("data_source_id"):
        source = call.find(Source, source_id, "query.data_source_id")
        tabs = [view for view in call.space.views_of(source.database) if view.source is source]
    else:
        database = call.find(Database, call.parameter("database_id"), "query.database_id")
        tabs = call.space.views_of(database)
    shown, cursor = call.page_of(tabs, lambda view: view.id)
    return listing("view", [{"object": "view", "id": view.id} for view in shown], cursor)


def get_view(call: Call) -> Json:
    return view_json(*_target(call))


def update_view(call: Call) -> Json:
    database, view = _target(call)
    body = call.accept("name", *_SETTINGS)
    settings = _read_settings(call, view.source, view.type)
    if any("timestamp" in sort for sort in settings.get("sorts") or ()):
        raise invalid("body failed validation: an update takes only sorts by a property.")
    view.name = need(body.get("name", view.name), str, "body.name")
    view.settings |= settings
    view.edited, view.edited_by = call.space.now, call.token.user
    return view_json(database, view)


def delete_view(call: Call) -> Json:
    database, view = _target(call)
    if len(database.views) == 1:
        raise invalid("Cannot delete the last view of a database.")
    database.views.remove(view)
    return {key: view_json(database, view)[key] for key in ("object", "id", "parent", "type")}


def view_json(database: Database, view: View) -> Json:
    return {
        "object": "view",
        "id": view.id,
        "parent": {"type": "database_id", "database_id": database.id},
        "data_source_id": view.source.id,
        "name": view.name,
        "type": view.type,
        **{key: view.settings.get(key) for key in _SETTINGS},
        "url": f"{links.url(database)}?v={view.id.replace('-', '')}",
        "created_time": exact(view.created),
        "last_edited_time": exact(view.edited),
        "created_by": {"object": "user", "id": view.created_by.id},
        "last_edited_by": {"object": "user", "id": view.edited_by.id},
    }


def _target(call: Call) -> tuple[Database, View]:
    view_id = need_id(call.ids[0], "path.view_id")
    found = call.space.view(view_id)
    if found is None or found[0].hidden:
        raise call.not_found("view", view_id)
    return found


def _position(call: Call, tabs: list[View]) -> int:
    given = need_object(call.body.get("position", {"type": "end"}), "body.position")
    where = need_choice(given.get("type"), ("start", "end", "after_view"), "body.position.type")
    if where != "after_view":
        return 0 if where == "start" else len(tabs)
    ids, wanted = [view.id for view in tabs], need_id(given.get("view_id"), "body.position.view_id")
    if wanted not in ids:
        raise call.not_found("view", wanted)
    return ids.index(wanted) + 1


def _read_settings(call: Call, source: Source, kind: str) -> Json:
    given = {key: call.body[key] for key in _SETTINGS if key in call.body}
    if given.get("filter") is not None:
        read_filter(call, source, given["filter"], "body.filter")
    if given.get("sorts") is not None:
        read_sorts(source, given["sorts"])
    if given.get("configuration") is not None:
        _check_configuration(source, kind, given["configuration"], "body.configuration")
    return given


def _check_configuration(source: Source, kind: str, value: object, where: str) -> None:
    given = need_object(value, where)
    need_choice(given.get("type"), [kind], f"{where}.type")
    if kind in _REQUIRED and given.get(_REQUIRED[kind]) is None:
        raise invalid(f"body failed validation: {where}.{_REQUIRED[kind]} should be defined.")
    for index, each in enumerate(need_array(given.get("properties") or [], f"{where}.properties")):
        at = f"{where}.properties[{index}]"
        shown = need_object(each, at)
        _column(source, shown.get("property_id"), f"{at}.property_id")
        need(shown.get("visible", True), bool, f"{at}.visible")
        need(shown.get("wrap", True), bool, f"{at}.wrap")
        need_number(shown.get("width", 0), f"{at}.width")
    if given.get("group_by") is not None:
        at = f"{where}.group_by"
        group = need_object(given["group_by"], at)
        column = _column(source, group.get("property_id"), f"{at}.property_id")
        by = need_choice(
            group.get("type"), [_GROUP_TYPES.get(column.type, column.type)], f"{at}.type"
        )
        order = need_object(group.get("sort"), f"{at}.sort").get("type")
        need_choice(order, ("manual", "ascending", "descending"), f"{at}.sort.type")
        if by in _GROUPINGS:
            need_choice(group.get("group_by"), _GROUPINGS[by], f"{at}.group_by")


def _column(source: Source, value: object, where: str) -> Column:
    """A configuration takes only an id, and only decoded."""
    wanted = need(value, str, where)
    for column in source.columns.values():
        if unquote(column.id) == wanted:
            return column
    raise invalid(f"Could not find property with id: {wanted}")
