"""Finding databases, reading their columns, and adding to them. Nothing here removes a column."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from lore_notion.model.binding import Column, Source
from lore_notion.model.registry import COLLECTIONS, Collection, FieldSpec, Kind
from lore_notion.notion.calls import Json, Request, Task, once, read, retrying
from lore_notion.notion.decode import decoding, plain_text
from lore_notion.notion.errors import Missing, Refused
from lore_notion.notion.pages import all_results

# Blocks that people arrange databases in. Sub-pages are not searched: they may be other vaults.
_CONTAINERS = frozenset(
    {"column_list", "column", "toggle", "callout", "synced_block"}
    | {f"heading_{level}" for level in (1, 2, 3, 4)}
)
_MAX_DEPTH = 4

FALLBACK_SUFFIX = " (Lore)"
_MEANING = re.compile(r'Lore reads this as "([^"]+)"')
_MOST_OPTIONS = 100  # in one request
# Resending any other type could change it: a relation's other side, or tags that were just added.
_SAFE_TO_RESEND = ("title", "rich_text", "number", "date", "checkbox", "people", "select")


@dataclass(frozen=True, slots=True)
class Database:
    id: str
    title: str
    data_source_id: str = ""  # empty until read, and for one that this token cannot read
    columns: list[Column] = field(default_factory=list)
    source_title: str = ""
    # Every one, if it has several. Until one of them is chosen, the fields above are the first's.
    data_sources: list["Database"] = field(default_factory=list)

    @property
    def remark(self) -> str:
        if not self.data_sources:
            return ""
        return (
            f'"{self.title}" has several data sources. Lore keeps its rows in '
            f'"{self.source_title}", and only searches the rest.'
        )

    def only(self, source: "Database") -> "Database":
        """With one of its data sources chosen."""
        return replace(source, data_sources=self.data_sources)

    def with_source(self, data_source_id: str) -> "Database | None":
        sources = self.data_sources or [self]
        return next((self.only(s) for s in sources if s.data_source_id == data_source_id), None)


@dataclass(frozen=True, slots=True)
class NewColumn:
    name: str
    holds: FieldSpec
    points_at: str = ""  # a relation's data source
    target: str = ""  # and the name of that data source's database


def databases_on(block_id: str, *, nested: bool, depth: int = 0) -> Task[list[Database]]:
    """The databases on a page, by id and title only. Those directly on it come last."""
    request = Request("blocks.children.list", "GET", f"blocks/{block_id}/children")
    blocks = yield from all_results(request)
    with decoding("the vault page"):
        direct = [
            Database(block["id"], block["child_database"]["title"])
            for block in blocks
            if block.get("type") == "child_database"
        ]
    deeper: list[Database] = []
    for block in blocks if nested and depth < _MAX_DEPTH else ():
        if block.get("has_children") and block.get("type") in _CONTAINERS:
            try:
                deeper += yield from databases_on(block["id"], nested=True, depth=depth + 1)
            except Missing:
                continue  # a synced block whose original is not shared with us
    return deeper + direct


def sub_pages_of(page_id: str) -> Task[dict[str, str]]:
    """The title of each page that is directly on a page, by id."""
    request = Request("blocks.children.list", "GET", f"blocks/{page_id}/children")
    blocks = yield from all_results(request)
    with decoding("the vault page"):
        return {b["id"]: b["child_page"]["title"] for b in blocks if b.get("type") == "child_page"}


def parent_page_of(database_id: str) -> Task[str]:
    """The page that a database is on, or "" when it is nested deeper. Raises if it is none."""
    reply = yield from read(Request("databases.retrieve", "GET", f"databases/{database_id}"))
    return str((reply.json.get("parent") or {}).get("page_id", ""))


def get_database(database_id: str) -> Task[Database]:
    """A database with the columns of its data sources."""
    reply = yield from read(Request("databases.retrieve", "GET", f"databases/{database_id}"))
    with decoding("a database"):
        listed = {each["id"]: each.get("name", "") for each in reply.json["data_sources"]}
        title = plain_text(reply.json["title"])
    sources = []
    for source_id, name in () if reply.json.get("in_trash") else listed.items():
        with suppress(Missing):  # it is in the trash
            columns = yield from get_columns(source_id)
            sources.append(Database(database_id, title, source_id, columns, name))
    if not sources:
        raise Missing("The database is in the trash, or is only a linked view.", status=404)
    return replace(sources[0], data_sources=sources if len(sources) > 1 else [])


def database_of(data_source_id: str) -> Task[str]:
    path = f"data_sources/{data_source_id}"
    reply = yield from read(Request("dataSources.retrieve", "GET", path))
    with decoding("a data source"):
        return str(reply.json["parent"]["database_id"])


def sources_linking_to(data_source_id: str, title: str) -> Task[list[str]]:
    """Of the first data sources that a search finds by this title. Search can miss some."""
    body = {"query": title, "filter": {"property": "object", "value": "data_source"}}
    reply = yield from read(Request("search", "POST", "search", body))
    with decoding("a search"):
        return [
            each["id"]
            for each in reply.json["results"]
            if any(column.points_at == data_source_id for column in parse_columns(each))
        ]


def get_columns(data_source_id: str) -> Task[list[Column]]:
    reply = yield from read(
        Request("dataSources.retrieve", "GET", f"data_sources/{data_source_id}")
    )
    if reply.json.get("in_trash"):
        raise Missing("The database is in the trash.", status=404)
    return parse_columns(reply.json)


def parse_columns(data_source: Json) -> list[Column]:
    with decoding("a database's columns"):
        return [_column(name, spec) for name, spec in data_source["properties"].items()]


def _column(name: str, spec: Json) -> Column:
    detail = spec.get(spec["type"]) or {}
    options = {option.get("id"): option["name"] for option in detail.get("options", ())}
    is_choice = spec["type"] in ("select", "status")
    return Column(
        id=spec["id"],
        name=name,
        type=spec["type"],
        options=[option["name"] for option in detail.get("options", ())],
        groups={
            options[option_id]: group["name"]
            for group in detail.get("groups", ())
            for option_id in group["option_ids"]
            if option_id in options
        },
        option_ids={i: name for i, name in options.items() if i} if is_choice else {},
        meanings={
            option["name"]: found[1]
            for option in detail.get("options", ())
            if (found := _MEANING.search(option.get("description") or ""))
        },
        points_at=detail.get("data_source_id", ""),
        partner=(detail.get("dual_property") or {}).get("synced_property_id", ""),
    )


def create_vault_page(title: str, parent_id: str | None = None) -> Task[str]:
    """Only a token that acts as a person may make one with no parent, at the workspace's top."""
    top = {"type": "workspace", "workspace": True}
    body = {
        "parent": {"type": "page_id", "page_id": parent_id} if parent_id else top,
        "properties": {"title": {"title": [{"type": "text", "text": {"content": title}}]}},
    }
    request = Request("pages.create", "POST", "pages", body, writes=True)
    reply = yield from retrying(lambda: once(request), unclear=False)
    with decoding("a new page"):
        return str(reply.json["id"])


def create_database(
    page_id: str, collection: Collection, columns: list[NewColumn]
) -> Task[Database]:
    body = {
        "parent": {"type": "page_id", "page_id": page_id},
        "title": [{"type": "text", "text": {"content": collection.title}}],
        **_looks(collection),
        "initial_data_source": {"properties": _specs(columns)},
    }
    request = Request("databases.create", "POST", "databases", body, writes=True)
    reply = yield from retrying(lambda: once(request), unclear=False)
    with decoding("a new database"):
        return Database(reply.json["id"], collection.title, reply.json["data_sources"][0]["id"])


def _looks(collection: Collection) -> Json:
    return {
        "icon": {"type": "emoji", "emoji": collection.icon},
        "description": [{"type": "text", "text": {"content": collection.description}}],
    }


def describe(source: Source) -> Task[None]:
    """Gives a database, its columns and their options the icon and descriptions that they lack."""
    path = f"databases/{source.database_id}"
    held = (yield from read(Request("databases.retrieve", "GET", path))).json
    if looks := {k: v for k, v in _looks(COLLECTIONS[source.database]).items() if not held.get(k)}:
        request = Request("databases.update", "PATCH", path, looks, writes=True)
        yield from retrying(lambda: once(request))
    yield from retrying(lambda: _describe_columns(source))


def _describe_columns(source: Source) -> Task[None]:
    path = f"data_sources/{source.data_source_id}"
    reply = yield from once(Request("dataSources.retrieve", "GET", path))
    bound, changed = {c.id: c for c in source.columns if c.holds and not c.retyped}, {}
    with decoding("a database's columns"):
        for spec in reply.json["properties"].values():
            kind, column = spec["type"], bound.get(spec["id"])
            options = spec[kind].get("options", ()) if kind == "select" else ()
            if not column or kind not in _SAFE_TO_RESEND or len(options) > _MOST_OPTIONS:
                continue
            field, detail = source.record.fields[column.holds], spec[kind]
            if options:
                ours = [_option(field, column.values.get(o["name"], o["name"])) for o in options]
                detail = {"options": list(map(_with_description, options, ours))}
            if detail != spec[kind] or not spec.get("description"):
                description = spec.get("description") or field.description or None
                changed[spec["id"]] = {kind: detail, "description": description}
    if changed:
        body = {"properties": changed}
        yield from once(Request("dataSources.update", "PATCH", path, body, writes=True))


def _with_description(held: Json, ours: Json) -> Json:
    wanted = held.get("description") or ours.get("description")
    return held | {"description": wanted} if wanted else held


def add_columns(data_source_id: str, columns: list[NewColumn]) -> Task[None]:
    """Adding a name that is in use would replace its column, so the names are read just before."""
    held = {column.name for column in (yield from get_columns(data_source_id))}
    if new := [column for column in columns if column.name not in held]:
        yield from _update_columns(data_source_id, _specs(new))


def add_link_column(data_source_id: str, column: NewColumn) -> Task[None]:
    """A relation to an unshared database is hidden, and adding its name would replace it.

    So the column is added under a fallback name and then renamed. If the name is in use, Notion
    refuses that or adds a number to it. Either way the column keeps the fallback name, by which
    other machines know it.
    """
    fallback = column.name + FALLBACK_SUFFIX
    if {column.name, fallback} & {held.name for held in (yield from get_columns(data_source_id))}:
        return  # another machine has just added it
    added = yield from _update_columns(data_source_id, _specs([replace(column, name=fallback)]))
    with decoding("a new column"):
        column_id = {each.name: each.id for each in added}[fallback]
    try:
        renamed = yield from _update_columns(data_source_id, {column_id: {"name": column.name}})
    except Refused:
        return
    if any(each.id == column_id and each.name != column.name for each in renamed):
        yield from _update_columns(data_source_id, {column_id: {"name": fallback}})


def _update_columns(data_source_id: str, changes: Mapping[str, Json]) -> Task[list[Column]]:
    path, body = f"data_sources/{data_source_id}", {"properties": changes}
    request = Request("dataSources.update", "PATCH", path, body, writes=True)
    reply = yield from retrying(lambda: once(request), unclear=False)
    return parse_columns(reply.json)


def add_options(data_source_id: str, options: Mapping[str, list[str]]) -> Task[None]:
    """By column name. Notion erases any option or description that is left out of an update.

    So the columns are read just before, and sent back with only the new options added.
    """
    path = f"data_sources/{data_source_id}"

    def attempt() -> Task[None]:
        reply = yield from once(Request("dataSources.retrieve", "GET", path))
        changed = {}
        with decoding("a database's columns"):
            for name, spec in reply.json["properties"].items():
                if name in options and spec["type"] in ("select", "multi_select"):
                    held = spec[spec["type"]]["options"]
                    names = {option["name"].lower() for option in held}
                    new = [
                        {"name": option} for option in options[name] if option.lower() not in names
                    ]
                    changed[spec["id"]] = {
                        spec["type"]: {"options": [*held, *new]},
                        "description": spec.get("description"),
                    }
        yield from once(
            Request("dataSources.update", "PATCH", path, {"properties": changed}, writes=True)
        )

    yield from retrying(attempt)


def _specs(columns: list[NewColumn]) -> Mapping[str, Json]:
    return {column.name: _spec(column) for column in columns}


def _spec(column: NewColumn) -> Json:
    spec = column.holds
    kind = "rich_text" if spec.kind is Kind.TEXT else spec.kind.value
    detail: Json = {}
    if spec.kind is Kind.RELATION:
        way = "dual_property" if spec.dual else "single_property"
        detail = {"data_source_id": column.points_at, "type": way, way: {}}
    elif spec.kind in (Kind.SELECT, Kind.MULTI_SELECT):
        detail = {"options": [_option(spec, option) for option in spec.options]}
    described = {"description": spec.description} if spec.description else {}
    return {"type": kind, kind: detail, **described}


def _option(field: FieldSpec, name: str) -> Json:
    """The description lets any machine know the option under another name."""
    if not (field.keeps_meaning and name in field.options):
        return {"name": name}
    return {"name": name, "description": f'Lore reads this as "{name}", whatever you call it.'}
