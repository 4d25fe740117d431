"""Mentions and dates, as tags and as rich text items."""

from datetime import UTC, datetime

from lore_notion.sandbox import links, rich
from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.markdown.syntax import attributes
from lore_notion.sandbox.model import Database, Page
from lore_notion.sandbox.times import is_day, normal_date
from lore_notion.sandbox.workspace import Workspace

V1_TAGS = frozenset(
    f"mention-{kind}" for kind in ("user", "page", "database", "data-source", "agent", "date")
)
_SCHEMES = {"user": "user://", "data_source": "collection://", "agent": "agent://"}


def read(space: Workspace, tag: str, given: dict[str, str], label: str) -> Json | None:
    """None if the tag names nothing."""
    if tag.endswith("date"):
        return _read_date(given)
    url = given.get("url", "").strip("{}")
    if tag == "unknown_mention":
        kind = given.get("alt", "")
        if kind not in ("link_preview", "template_mention"):
            kind = "link_mention"
        detail = {"href" if kind == "link_mention" else "url": url}
        return rich.mention_item(kind, detail, url, href=url or None)
    for kind, scheme in _SCHEMES.items():
        if url.startswith(scheme):
            named = links.id_in(url) or url.removeprefix(scheme)
            if kind == "user" and named in space.users:
                return rich.user_mention(space.users[named], rich.UNSTYLED)
            return rich.mention_item(kind, {"id": named}, f"@{label}" if kind == "user" else label)
    named = links.id_in(url)
    node = space.nodes.get(named)
    if isinstance(node, Page | Database):
        return rich.node_mention(node, rich.UNSTYLED)
    kind = "database" if "database" in (given.get("type"), tag.removeprefix("mention-")) else "page"
    item = rich.mention_item(kind, {"id": named}, label or "Untitled", href=links.of_id(named))
    return item if named else None


def _read_date(given: dict[str, str]) -> Json | None:
    zone = given.get("time-zone") or given.get("timeZone")
    date: Json = {"start": None, "end": None}
    for key in date:
        time = given.get(f"{key}-time") or given.get(f"{key}Time")
        day = given.get(key) or (time and given.get("start"))
        try:
            date[key] = normal_date(f"{day}T{time}" if time else day, zone) if day else None
        except ValueError:
            return None
    item = rich.mention_item("date", {**date, "time_zone": zone}, date["start"])
    return item if date["start"] else None


def write(item: Json, label: str, v2: bool) -> str:
    """`label` is the item's text, as this version spells it."""
    kind = item["mention"]["type"]
    detail, ending = item["mention"][kind], " />" if v2 else "/>"
    if kind == "custom_emoji":
        return label
    if kind == "citation":
        return f"[^{detail['url']}]"
    if kind == "date":
        return f"<{'date' if v2 else 'mention-date'}{_date_attributes(detail, v2)}{ending}"
    if kind not in (*_SCHEMES, "page", "database"):
        return f"<unknown_mention{attributes({'url': item['href'], 'alt': kind})}{ending}"
    url = _SCHEMES[kind] + detail["id"] if kind in _SCHEMES else item["href"]
    tag = "mention" if v2 else f"mention-{kind.replace('_', '-')}"
    opening = f"<{tag}{attributes({'url': url, 'type': v2 and kind == 'database' and kind})}"
    if kind == "user":
        label = label.removeprefix("@") if v2 else ""
    if not label or "\n" in label or f"</{tag}>" in label:
        return opening + ending
    return f"{opening}>{label}</{tag}>"


def _date_attributes(date: Json, v2: bool) -> str:
    zone, days, times = date["time_zone"], {}, {}
    for key in ("start", "end"):
        text = date[key] or ""
        if text and not zone and not is_day(text):
            text = datetime.fromisoformat(text).astimezone(UTC).isoformat()
        days[key], times[key] = text[:10], text[11:16]
    if v2:
        rest = {"start-time": times["start"], "end-time": times["end"], "time-zone": zone}
        return attributes(days | rest)
    return attributes({**days, "startTime": times["start"], "timeZone": zone})
