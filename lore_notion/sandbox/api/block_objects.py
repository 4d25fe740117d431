"""Blocks as the API shows them."""

from lore_notion.sandbox import links, rich
from lore_notion.sandbox.api.call import Call
from lore_notion.sandbox.api.objects import common_json
from lore_notion.sandbox.bodies import kind, original_of, shown
from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.markdown.syntax import FILES, V2_ONLY, api_color
from lore_notion.sandbox.model import Block, Database, Node, Page, Text

_COLORED: Json = {"color": "default"}
# The kinds of block that hold rich text, with their other fields and the defaults of those.
WORDED: dict[str, Json] = {
    "paragraph": {"icon": None, **_COLORED},
    "callout": {"icon": None, **_COLORED},
    "to_do": {"checked": False, **_COLORED},
    "code": {"caption": [], "language": "plain text"},
    **{f"heading_{level}": {"is_toggleable": False, **_COLORED} for level in (1, 2, 3, 4)},
    **dict.fromkeys(("bulleted_list_item", "numbered_list_item", "quote", "toggle"), _COLORED),
}
_NAMES = {
    "synced_reference": "synced_block",
    "tabs": "tab",
    **dict.fromkeys(("tab", "meeting_summary_section", "meeting_notes_section"), "paragraph"),
    "meeting_transcript_section": "paragraph",
    **dict.fromkeys(("unknown", *V2_ONLY), "unsupported"),
}


def block_json(call: Call, node: Node) -> Json:
    name, holder = _NAMES.get(kind(node), kind(node)), node
    if isinstance(node, Block):
        detail = detail_json(call, node)
        if kind(node) == "synced_reference":
            holder = original_of(call.space, node.content) or node
    else:
        assert isinstance(node, Page | Database)
        detail = {"title": node.title}
    has_children = not isinstance(node, Database) and bool(holder.live_children())
    has_children |= isinstance(node, Page) and bool(node.unparsed)
    common = common_json(call, "block", node)
    return {**common, "has_children": has_children, "type": name, name: detail}


def detail_json(call: Call, block: Block) -> Json:
    is_hosted = "hosted" in block.content.details
    content = shown(block, call.space.nonce() if is_hosted else "")
    name, details, text = _NAMES.get(content.kind, content.kind), content.details, content.text
    if name in WORDED:
        icon = details.get("icon")
        fields = details | {
            "color": api_color(details.get("color")),
            "is_toggleable": "toggle" in details,
            "caption": _items(details.get("caption", "")),
            "icon": icon and (_file(icon, is_hosted) if "/" in icon else _emoji(icon)),
        }
        return {"rich_text": _items(text), **{key: fields[key] for key in WORDED[name]}}
    if name in ("bookmark", "embed"):
        return {"caption": _items(text), "url": details["url"]}
    if name in ("image", *FILES):
        return {"caption": _items(text), **_file(details["url"], is_hosted)}
    if name == "table_row":
        return {"cells": list(map(_items, details["cells"]))}
    if name == "table":
        rows = [row.content.details["cells"] for row in block.children if isinstance(row, Block)]
        return {
            "table_width": max(map(len, rows), default=0),
            "has_column_header": "header-row" in details,
            "has_row_header": "header-column" in details,
        }
    if name == "synced_block":
        source = {"type": "block_id", "block_id": links.id_in(details["url"])}
        return {"synced_from": source if content.kind == "synced_reference" else None}
    others: dict[str, Json] = {
        "equation": {"expression": text},
        "meeting_notes": {"title": _items(text)},
        "table_of_contents": {"color": api_color(details.get("color"))},
    }
    return others.get(name, {})


def _emoji(emoji: str) -> Json:
    return {"type": "emoji", "emoji": emoji}


def _file(url: str, is_hosted: bool) -> Json:
    place = "file" if is_hosted else "external"
    return {"type": place, place: {"url": url}}


def _items(text: Text) -> list[Json]:
    """Without what only Markdown shows: discussions, and the zone of a date."""
    found = []
    for item in rich.items(text):
        own = item | {"annotations": {key: item["annotations"][key] for key in rich.UNSTYLED}}
        if date := item.get("mention", {}).get("date"):
            own["mention"] = {"type": "date", "date": date | {"time_zone": None}}
        found.append(own)
    return found
