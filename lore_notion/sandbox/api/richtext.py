"""Rich text, icons and users: checked on the way in, and in Notion's full form on the way out."""

from lore_notion.sandbox import rich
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
from lore_notion.sandbox.model import Database, Page, Text, User
from lore_notion.sandbox.rich import COLORS, STYLES, UNSTYLED, merged, text_item
from lore_notion.sandbox.times import Date, date_json, stored_date

_MAX_EQUATION = 1_000
_MENTIONS = ("user", "page", "database", "date", "template_mention", "custom_emoji")


def read(call: Call, value: object, where: str) -> Text:
    given = enumerate(need_array(value, where))
    return merged(_read_item(call, item, f"{where}[{index}]") for index, item in given)


def _read_item(call: Call, value: object, where: str) -> Json:
    item = need_object(value, where)
    kind = tagged(item, ("text", "mention", "equation"), where)
    annotations = UNSTYLED | need_object(
        item.get("annotations", {}), f"{where}.annotations", UNSTYLED
    )
    for style in STYLES:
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
        return text_item(need_text(detail.get("content"), f"{where}.content"), annotations, href)
    if kind == "equation":
        expression = need_text(detail.get("expression"), f"{where}.expression", _MAX_EQUATION)
        return rich.equation_item(expression, annotations)
    return _read_mention(call, detail, annotations, where)


def _read_mention(call: Call, mention: Json, style: Json, where: str) -> Json:
    kind = tagged(mention, _MENTIONS, where)
    where = f"{where}.{kind}"
    detail = need_object(mention[kind], where)
    if kind == "user":
        return rich.user_mention(read_user(call, detail, where), style)
    if kind == "date":
        date = read_date(detail, where)
        return rich.mention_item(kind, date_json(date), date[0], style)
    if kind == "page":
        return rich.node_mention(call.find(Page, detail.get("id"), f"{where}.id"), style)
    if kind == "database":
        return rich.node_mention(call.find(Database, detail.get("id"), f"{where}.id"), style)
    if kind == "custom_emoji":
        need_id(detail.get("id"), f"{where}.id")
    return rich.named_mention(kind, detail, style)


def read_user(call: Call, value: object, where: str) -> User:
    user_id = need_id(need_object(value, where).get("id"), f"{where}.id")
    if user_id not in call.space.users:
        raise invalid(f"Could not find user with ID: {user_id}.")
    return call.space.users[user_id]


def read_date(value: object, where: str) -> Date:
    date = need_object(value, where, ("start", "end", "time_zone"))
    given = {k: need(v, str, f"{where}.{k}") for k, v in date.items() if v is not None}
    need(given.get("start"), str, f"{where}.start")
    try:
        start, end, _ = stored_date(**given)
    except ValueError as error:
        raise should_be(where, f"a valid ISO 8601 date ({error})", date) from None
    # Whether a zone that a person set survives a write is unknown, so none is kept.
    return start, end, None


def read_pictures(call: Call) -> Json:
    """The icon and cover that the body sets."""
    return {key: read_picture(call.body[key], key) for key in ("icon", "cover") if key in call.body}


def read_picture(value: object, key: str) -> Json | None:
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
