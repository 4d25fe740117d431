"""Reading pages, their bodies and their authors."""

from dataclasses import dataclass

from lore_notion.document.read import is_ambiguous
from lore_notion.document.stored import from_notion
from lore_notion.document.tree import Version
from lore_notion.model.binding import Source
from lore_notion.notion.calls import Json, Reply, Request, Task, once, read
from lore_notion.notion.decode import Page, cut_short, decoding, parse_page, whole_characters

PAGE_SIZE = 100


@dataclass(frozen=True, slots=True)
class Body:
    text: str  # as Lore stores it
    truncated: bool
    read_at: float
    version: Version = Version.V1
    returned: str = ""  # as Notion gave it, in `version`


@dataclass(frozen=True, slots=True)
class Identity:
    user_id: str
    name: str
    workspace: str
    personal: bool  # its writes look like its owner's
    person_id: str = ""  # the owner of a personal token


def all_results(request: Request) -> Task[list[Json]]:
    """Every result of a GET that pages."""
    results: list[Json] = []
    query: Json = {**request.query, "page_size": PAGE_SIZE}
    while True:
        reply = yield from read(Request(request.endpoint, "GET", request.path, query=query))
        with decoding(request.path):
            results += reply.json["results"]
            if not reply.json["has_more"]:
                return results
            query = query | {"start_cursor": reply.json["next_cursor"]}


def get_page(page_id: str, *, retry: bool = True) -> Task[Page]:
    request = Request("pages.retrieve", "GET", f"pages/{page_id}")
    reply = yield from (read if retry else once)(request)
    return parse_page(reply.json, reply.started_at)


def complete(page: Page, source: Source) -> Task[None]:
    """Read the rest of each property that the page object cut short."""
    for column in source.readable:
        cell = page.properties.get(column.id)
        if cell and cut_short(cell):
            path = f"pages/{page.id}/properties/{column.id}"
            items = yield from all_results(Request("pages.properties.retrieve", "GET", path))
            with decoding(f'the "{column.name}" cell'):
                cell.update({cell["type"]: [item[cell["type"]] for item in items]}, has_more=False)


def markdown_option(version: Version) -> Json:
    """v1 is the default of the only API version that speaks it."""
    return {} if version is Version.V1 else {"markdown_version": version.value}


def get_body(page_id: str, version: Version, *, retry: bool = True) -> Task[Body]:
    """v1 is ambiguous if a code block holds a fence, so such a page is read again in v2."""
    path = f"pages/{page_id}/markdown"
    request = Request("pages.retrieveMarkdown", "GET", path, query=markdown_option(version))
    body = parse_body((yield from (read if retry else once)(request)), version)
    if version is Version.V1 and is_ambiguous(body.text):
        return (yield from get_body(page_id, Version.V2, retry=retry))
    return body


def parse_body(reply: Reply, version: Version) -> Body:
    with decoding("a page's body"):
        returned = whole_characters(reply.json["markdown"])
    truncated = bool(reply.json.get("truncated"))
    return Body(from_notion(returned, version), truncated, reply.started_at, version, returned)


def recently_trashed() -> Task[list[Page]]:
    """From search's trash listing, which lags and leaves things out: only a hint. No cells."""
    body = {
        "filter": {"property": "object", "value": "page", "in_trash": True},
        "sort": {"timestamp": "last_edited_time", "direction": "descending"},
        "page_size": PAGE_SIZE,
    }
    query = {"filter_properties": "title"}
    reply = yield from once(Request("search", "POST", "search", body, query))
    with decoding("the trash"):
        trashed = [found for found in reply.json["results"] if found.get("in_trash")]
    return [parse_page(found, reply.started_at) for found in trashed]


def whoami() -> Task[Identity]:
    reply = yield from read(Request("users.me", "GET", "users/me"))
    with decoding("the token's user"):
        user = reply.json
        bot = user.get("bot") or {}
        owner = (bot.get("owner") or {}).get("user") or {}
        return Identity(
            user_id=user["id"],
            name=owner.get("name") or user.get("name") or "",
            workspace=bot.get("workspace_name") or "",
            personal=user.get("type") != "bot" or bool(owner),
            person_id=owner.get("id", "") if user.get("type") == "bot" else user["id"],
        )


def user_name(user_id: str) -> Task[str]:
    reply = yield from read(Request("users.retrieve", "GET", f"users/{user_id}"))
    return str(reply.json.get("name") or "")


def people() -> Task[dict[str, str]]:
    """The name of each person in the workspace, by id. A personal token is refused."""
    users = yield from all_results(Request("users.list", "GET", "users"))
    with decoding("the workspace's users"):
        return {u["id"]: u["name"] for u in users if u.get("type") == "person" and u.get("name")}
