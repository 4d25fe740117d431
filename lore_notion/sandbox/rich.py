"""Rich text items in the full form that the API shows, which is also how they are stored."""

from collections.abc import Iterable
from itertools import groupby

from lore_notion.sandbox import links
from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.model import Database, Page, Text, User, plain_text
from lore_notion.sandbox.times import date_json, stored_date
from lore_notion.sandbox.workspace import Workspace

HUES = ("default", "gray", "brown", "orange", "yellow", "green", "blue", "purple", "pink", "red")
COLORS = (*HUES, *(f"{hue}_background" for hue in HUES))
STYLES = ("bold", "italic", "strikethrough", "underline", "code")
UNSTYLED: Json = {**dict.fromkeys(STYLES, False), "color": "default"}


def user_json(user: User) -> Json:
    known = {"object": "user", "id": user.id, "name": user.name, "avatar_url": None}
    if user.is_bot:
        return {**known, "type": "bot", "bot": {}}
    return {**known, "type": "person", "person": {"email": user.email}}


def items(text: Text | None) -> list[Json]:
    if not text:
        return []
    return [text_item(text)] if isinstance(text, str) else text


def _item(kind: str, detail: Json, shown: str, style: Json, href: str | None) -> Json:
    return {"type": kind, kind: detail, "annotations": style, "plain_text": shown, "href": href}


def text_item(content: str, style: Json = UNSTYLED, url: str | None = None) -> Json:
    detail = {"content": content, "link": {"url": url} if url else None}
    return _item("text", detail, content, style, url)


def equation_item(expression: str, style: Json = UNSTYLED) -> Json:
    return _item("equation", {"expression": expression}, expression, style, None)


def mention_item(
    kind: str, detail: Json, shown: str, style: Json = UNSTYLED, href: str | None = None
) -> Json:
    return _item("mention", {"type": kind, kind: detail}, shown, style, href)


def user_mention(user: User, style: Json) -> Json:
    return mention_item("user", user_json(user), f"@{user.name}", style)


def node_mention(node: Page | Database, style: Json) -> Json:
    kind = "page" if isinstance(node, Page) else "database"
    return mention_item(
        kind, {"id": node.id}, node.title or "Untitled", style, links.bare_url(node)
    )


def merged(given: Iterable[Json]) -> Text:
    """Neighbours that look alike become one item, however long that makes it."""
    found: list[Json] = []
    filled = (item for item in given if item["type"] != "text" or item["plain_text"])
    for (kind, style, href), alike in groupby(filled, _looks):
        group = list(alike)
        found += [text_item(plain_text(group), style, href)] if kind == "text" else group
    text = plain_text(found)
    return text if found == items(text) else found


def _looks(item: Json) -> tuple[str, Json, str | None]:
    return item["type"], item["annotations"], item["href"]


def typed(space: Workspace, given: Iterable[Json]) -> Text:
    """Items as a request would spell them, but with no limits, and with the read-only mentions."""
    return merged(_typed_item(space, item) for item in given)


def _typed_item(space: Workspace, item: Json) -> Json:
    style = UNSTYLED | item.get("annotations", {})
    if style.keys() != UNSTYLED.keys() or style["color"] not in COLORS:
        raise ValueError(f"Notion has no such annotations: {item['annotations']}")
    if "text" in item:
        link = item["text"].get("link")
        return text_item(item["text"]["content"], style, link and link["url"])
    if "equation" in item:
        return equation_item(item["equation"]["expression"], style)
    (kind,) = item["mention"].keys() - {"type"}
    detail = item["mention"][kind]
    if kind == "user":
        return user_mention(space.users[detail["id"]], style)
    if kind == "page":
        return node_mention(space.get(Page, detail["id"]), style)
    if kind == "database":
        return node_mention(space.get(Database, detail["id"]), style)
    if kind == "date":
        date = date_json(stored_date(**detail))
        return mention_item(kind, date, date["start"], style)
    if kind in ("link_mention", "link_preview"):
        href = detail["href" if kind == "link_mention" else "url"]
        return mention_item(kind, detail, item.get("plain_text", href), style, href)
    if kind in ("custom_emoji", "template_mention"):
        return named_mention(kind, detail, style)
    raise ValueError(f"Notion has no mention of type {kind}.")


def named_mention(kind: str, detail: Json, style: Json) -> Json:
    """A custom emoji, or a template's placeholder."""
    if kind == "custom_emoji":
        return mention_item(kind, detail, f":{detail.get('name', 'emoji')}:", style)
    return mention_item(
        kind, detail, "@Me" if "template_mention_user" in detail else "@Today", style
    )
