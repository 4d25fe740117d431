"""A cell's detail (see `model.cells`), from Notion's JSON and back."""

from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from lore_notion.model import rich_text
from lore_notion.model.cells import Detail
from lore_notion.model.rich_text import MARKS, Span
from lore_notion.notion.calls import Json

_UNMARKED = {**dict.fromkeys(MARKS, False), "color": "default"}
_BY_ID = ("user", "page", "database", "custom_emoji")


def is_plain(items: list[Json]) -> bool:
    for item in items:
        marks = item.get("annotations", _UNMARKED)
        if marks != _UNMARKED or item.get("href") or item.get("type", "text") != "text":
            return False
    return True


def read_span(item: Json, text: str) -> Span:
    """A mention that cannot be written, such as a link's preview, is read as linked text."""
    marks = item.get("annotations") or {}
    span: Span = {"text": text} | {mark: True for mark in MARKS if marks.get(mark)}
    if marks.get("color", "default") != "default":
        span["color"] = marks["color"]
    mention = item.get("mention") or {}
    kind = mention.get("type", "")
    if item.get("equation"):
        span["equation"] = item["equation"]["expression"]
    elif kind in _BY_ID:
        span["mention"] = {kind: {"id": mention[kind]["id"]}}
    elif kind == "date":
        span["mention"] = {kind: read_date(mention[kind])}
    elif kind == "template_mention":
        span["mention"] = {kind: mention[kind]}
    elif link := ((item.get("text") or {}).get("link") or {}).get("url") or item.get("href"):
        span["link"] = link
    return span


def read_date(date: Json) -> Detail:
    return {key: date[key] for key in ("start", "end", "time_zone") if date.get(key)}


def written_text(spans: list[Span]) -> list[Json]:
    return [_written_item(span) for span in rich_text.items(spans)]


def _written_item(span: Span) -> Json:
    content: Json
    if "equation" in span:
        kind, content = "equation", {"expression": span["equation"]}
    elif "mention" in span:
        kind = "mention"
        content = {k: written_date(v) if k == "date" else v for k, v in span[kind].items()}
    else:
        kind, content = "text", {"content": span["text"]}
        content |= {"link": {"url": span["link"]}} if "link" in span else {}
    marks = {key: span[key] for key in _UNMARKED if key in span}
    return {"type": kind, kind: content} | ({"annotations": marks} if marks else {})


def written_date(date: Detail) -> Json:
    """Notion takes a zone only with times, and then only with times that have no offset."""
    ends: Json = {key: date[key] for key in ("start", "end") if key in date}
    if "time_zone" not in date or not all("T" in end for end in ends.values()):
        return ends
    try:
        zone = ZoneInfo(date["time_zone"])
    except (ZoneInfoNotFoundError, ValueError):
        return ends  # their offsets still give the right instants
    return {key: _wall_time(end, zone) for key, end in ends.items()} | {"time_zone": zone.key}


def _wall_time(text: str, zone: ZoneInfo) -> str:
    moment = datetime.fromisoformat(text)
    return (moment.astimezone(zone) if moment.tzinfo else moment).replace(tzinfo=None).isoformat()
