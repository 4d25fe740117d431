"""Rich text, icons and users: checked on the way in, and in Notion's full form on the way out."""

from collections.abc import Iterable

from lore_notion.sandbox import links
from lore_notion.sandbox.api.call import Call
from lore_notion.sandbox.errors import (
    Json,
    invalid,
    need,
    need_array,
    need_choice,
    need_id,
    need_object,
    need_text,
    should_be,
    tagged,
)
from lore_notion.sandbox.markdown import inline
from lore_notion.sandbox.model import Database, Page, Text, User, plain_text
from lore_notion.sandbox.times import normal_date

HUES = ("default", "gray", "brown", "orange", "yellow", "green", "blue", "purple", "pink", "red")
COLORS = (*HUES, *(f"{hue}_background" for hue in HUES))

_STYLES = ("bold", "italic", "strikethrough", "underline", "code")
_UNSTYLED: Json = {**dict.fromkeys(_STYLES, False), "color": "default"}
_MAX_EQUATION = 1_000


def user_json(user: User) -> Json:
    known = {"object": "user", "id": user.id, "name": user.name, "avatar_url": None}
    if user.is_bot:
        return {**known, "type": "bot", "bot": {}}
    return {**known, "type": "person", "person": {"email": user.email}}


def items(text: Text | None) -> list[Json]:
    if not text:
        return []
    return [_text_item(text)] if isinstance(text, str) else text


def _text_item(content: str, annotations: Json = _UNSTYLED, url: str | None = None) -> Json:
    return {
        "type": "text",
        "text": {"content": content, "link": {"url": url} if url else None},
        "annotations": annotations,
        "plain_text": content,
        "href": url,
    }


def from_markdown(text: str) -> list[Json]:
    return _merged(
        _text_item(content, _UNSTYLED | dict.fromkeys(marks, True), url)
        for content, marks, url in inline.runs(text)
    )


def read(call: Call, value: object, where: str) -> Text:
    given = enumerate(need_array(value, where))
    merged = _merged(_read_item(call, item, f"{where}[{index}]") for index, item in given)
    text = plain_text(merged)
    return text if merged == items(text) else merged


def _merged(given: Iterable[Json]) -> list[Json]:
    """Neighbours that look alike become one item, however long that makes it."""
    merged: list[Json] = []
    for item in given:
        last = merged[-1] if merged else {}
        alike = all(last.get(key) == item[key] for key in ("type", "annotations", "href"))
        if item["type"] == "text" and alike:
            content = last["plain_text"] + item["plain_text"]
            merged[-1] = _text_item(content, item["annotations"], item["href"])
        elif item["type"] != "text" or item["plain_text"]:
            merged.append(item)
    return merged


def _read_item(call: Call, value: object, where: str) -> Json:
    item = need_object(value, where)
    kind = tagged(item, ("text", "mention", "equation"), where)
    annotations = _UNSTYLED | need_object(
        item.get("annotations", {}), f"{where}.annotations", _UNSTYLED
    )
    for style in _STYLES:
        need(annotations[style], bool, f"{where}.annotations.{style}")
    need_choice(annotations["color"], COLORS, f"{where}.annotations.color")
    where = f"{where}.{kind}"
    detail, href = need_object(item[kind], where), None
    if kind == "text":
        if detail.get("link") is not None:
            link = need_object(detail["link"], f"{where}.link")
            href = need_text(link.get("url"), f"{where}.link.url")
            if ":" not in href and not href.startswith("/"):
                raise invalid("Invalid URL for link.")
        return _text_item(need_text(detail.get("content"), f"{where}.content"), annotations, href)
    if kind == "equation":
        shown = need_text(detail.get("expression"), f"{where}.expression", _MAX_EQUATION)
    else:
        detail, shown, href = _read_mention(call, detail, where)
    return {
        "type": kind,
        kind: detail,
        "annotations": annotations,
        "plain_text": shown,
        "href": href,
    }


def _read_mention(call: Call, mention: Json, where: str) -> tuple[Json, str, str | None]:
    kind = tagged(mention, ("user", "page", "database", "date"), where)
    where = f"{where}.{kind}"
    if kind == "user":
        user = read_user(call, mention[kind], where)
        return {"type": kind, kind: user_json(user)}, f"@{user.name}", None
    if kind == "date":
        start, end = read_date(mention[kind], where)
        return {"type": kind, kind: {"start": start, "end": end, "time_zone": None}}, start, None
    named = need_object(mention[kind], where).get("id"), f"{where}.id"
    node = call.find(Page, *named) if kind == "page" else call.find(Database, *named)
    return {"type": kind, kind: {"id": node.id}}, node.title or "Untitled", links.bare_url(node)


def read_user(call: Call, value: object, where: str) -> User:
    user_id = need_id(need_object(value, where).get("id"), f"{where}.id")
    if user_id not in call.space.users:
        raise invalid(f"Could not find user with ID: {user_id}.")
    return call.space.users[user_id]


def read_date(value: object, where: str) -> tuple[str, str | None]:
    date = need_object(value, where, ("start", "end", "time_zone"))
    zone = need(date.get("time_zone") or "", str, f"{where}.time_zone")

    def moment(key: str) -> str:
        try:
            return normal_date(need(date.get(key), str, f"{where}.{key}"), zone)
        except ValueError:
            raise should_be(f"{where}.{key}", "a valid ISO 8601 date string", date[key]) from None

    return moment("start"), None if date.get("end") is None else moment("end")


def read_pictures(call: Call) -> Json:
    """The icon and cover that the body sets."""
    return {
        key: _read_picture(call.body[key], key) for key in ("icon", "cover") if key in call.body
    }


def _read_picture(value: object, key: str) -> Json | None:
    if value is None:
        return None
    picture = need_object(value, f"body.{key}")
    kind = tagged(picture, ("emoji", "external") if key == "icon" else ("external",), f"body.{key}")
    if kind == "external":
        return read_external(picture, f"body.{key}")
    if need(picture[kind], str, "body.icon.emoji").isascii():
        raise should_be("body.icon.emoji", "an emoji", picture[kind])
    return {"type": kind, kind: picture[kind]}


def read_external(file: Json, where: str) -> Json:
    url = need_object(file.get("external"), f"{where}.external").get("url")
    return {"type": "external", "external": {"url": need_text(url, f"{where}.external.url")}}
