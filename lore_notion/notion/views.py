"""Reading and adding a database's views. Nothing here changes or deletes one."""

from dataclasses import dataclass

from lore_notion.notion.calls import Json, Request, Task, once, read, retrying
from lore_notion.notion.decode import decoding
from lore_notion.notion.pages import all_results


@dataclass(frozen=True, slots=True)
class View:
    name: str
    type: str
    filter: Json | None = None
    sorts: list[Json] | None = None
    configuration: Json | None = None


def views_of(database_id: str, data_source_id: str) -> Task[list[View]]:
    """A listing has only ids, so each is read."""
    query = {"database_id": database_id}
    found = []
    for listed in (yield from all_results(Request("views.list", "GET", "views", query=query))):
        with decoding("a view"):
            path = f"views/{listed['id']}"
        held = (yield from read(Request("views.retrieve", "GET", path))).json
        if held.get("data_source_id") in (None, data_source_id):
            settings = (held.get(key) for key in ("filter", "sorts", "configuration"))
            found.append(View(held.get("name") or "", held.get("type") or "", *settings))
    return found


def create_view(database_id: str, data_source_id: str, view: View) -> Task[None]:
    """As the first tab. Names need not be unique, so an unclear outcome is not tried again."""
    settings = {"filter": view.filter, "sorts": view.sorts, "configuration": view.configuration}
    body = {
        "database_id": database_id,
        "data_source_id": data_source_id,
        "name": view.name,
        "type": view.type,
        "position": {"type": "start"},
        **{key: value for key, value in settings.items() if value},
    }
    request = Request("views.create", "POST", "views", body, writes=True)
    yield from retrying(lambda: once(request), unclear=False)
