"""The `databases` and `data_sources` endpoints, other than queries."""

from lore_notion.sandbox.api import richtext
from lore_notion.sandbox.api.call import Call, N, require_editable, require_restorable
from lore_notion.sandbox.api.columns import Change, apply_changes, read_changes
from lore_notion.sandbox.api.objects import database_json, source_json
from lore_notion.sandbox.edits import make_blocks
from lore_notion.sandbox.errors import Json, need_object
from lore_notion.sandbox.model import Database, Node, Page, Source, Text

_ONLY_A_TITLE: Json = {"Name": {"title": {}}}
_LOOKS = ("title", "description", "icon", "cover", "is_inline", "is_locked")
_SOURCE_EDITS = ("title", "icon", "properties", "parent")


def create_database(call: Call) -> Json:
    body = call.accept("parent", "initial_data_source", *_LOOKS)
    parent = _parent(call, Page, "page_id")
    looks = _read_looks(call)
    where = "body.initial_data_source"
    initial = need_object(body.get("initial_data_source", {}), where)
    properties = initial.get("properties", _ONLY_A_TITLE)
    changes = read_changes(call, None, properties, f"{where}.properties")
    call.spend_blocks(1)
    make_blocks(call.space, parent)
    database = call.space.add_database(parent, "", call.token.user)
    _set(database, looks)
    _add_source(call, database, database.name, changes).icon = database.icon
    call.space.stamp_page_of(parent, call.token.user)
    return database_json(call, database)


def get_database(call: Call) -> Json:
    return database_json(call, call.target(Database))


def update_database(call: Call) -> Json:
    database = call.target(Database)
    call.accept("in_trash", *_LOOKS)
    require_restorable(call, database, _LOOKS)
    looks = _read_looks(call)
    _trash(call, database)
    _set(database, looks)
    if "name" in looks and len(database.sources) == 1:
        database.sources[0].name = database.name
    return database_json(call, database)


def create_source(call: Call) -> Json:
    body = call.accept(*_SOURCE_EDITS)
    database = _parent(call, Database, "database_id")
    looks = _read_looks(call)
    changes = read_changes(call, None, body.get("properties"), "body.properties")
    source = _add_source(call, database, "", changes)
    _set(source, looks)
    return source_json(call, source)


def get_source(call: Call) -> Json:
    return source_json(call, call.target(Source))


def update_source(call: Call) -> Json:
    source = call.target(Source)
    body = call.accept("in_trash", *_SOURCE_EDITS)
    require_restorable(call, source, _SOURCE_EDITS)
    looks = _read_looks(call)
    changes = read_changes(call, source, body.get("properties", {}), "body.properties")
    if "parent" in body:
        call.space.move(source, _parent(call, Database, "database_id"))
    _trash(call, source)
    _set(source, looks)
    if "name" in looks and len(source.database.sources) == 1:
        source.database.name = source.name
    apply_changes(call, source, changes)
    call.space.stamp(source, call.token.user)
    return source_json(call, source)


def _parent(call: Call, kind: type[N], key: str) -> N:
    given = need_object(call.body.get("parent"), "body.parent")
    parent = call.find(kind, given.get(key), f"body.parent.{key}")
    require_editable(parent)
    return parent


def _add_source(call: Call, database: Database, name: Text, changes: list[Change]) -> Source:
    source = call.space.add_source(database, name, call.token.user)
    apply_changes(call, source, changes)
    return source


def _read_looks(call: Call) -> Json:
    """By the name of the attribute that each sets."""
    looks = richtext.read_pictures(call)
    for key, attribute in (("title", "name"), ("description", "description")):
        if key in call.body:
            looks[attribute] = richtext.read(call, call.body[key], f"body.{key}")
    for key in ("is_inline", "is_locked"):
        if key in call.body:
            looks[key.removeprefix("is_")] = call.flag(key)
    return looks


def _set(node: Node, looks: Json) -> None:
    for attribute, value in looks.items():
        setattr(node, attribute, value)


def _trash(call: Call, node: Node) -> None:
    if (wanted := call.flag("in_trash")) is not None:
        call.space.set_trashed(node, wanted, call.token.user)
