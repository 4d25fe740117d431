"""The `blocks` endpoints. Edits made through them have been seen not to stamp the page."""

from lore_notion.sandbox import links
from lore_notion.sandbox.api import richtext
from lore_notion.sandbox.api.call import Call, listing, require_editable, require_restorable
from lore_notion.sandbox.api.objects import common_json
from lore_notion.sandbox.bodies import Edit, kind, make_blocks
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
from lore_notion.sandbox.markdown.read import count
from lore_notion.sandbox.model import Block, Content, Database, Node, Page, Source, plain_text
from lore_notion.sandbox.rich import COLORS, items

_MAX_BLOCKS = 1_000
_MAX_NESTING = 2
_MAX_EQUATION = 1_000
_COLORED: Json = {"color": "default"}
# The kinds of block that hold rich text, with their other fields and the defaults of those.
_WORDED: dict[str, Json] = {
    "paragraph": {"icon": None, **_COLORED},
    "callout": {"icon": None, **_COLORED},
    "to_do": {"checked": False, **_COLORED},
    "code": {"caption": [], "language": "plain text"},
    **{f"heading_{level}": {"is_toggleable": False, **_COLORED} for level in (1, 2, 3, 4)},
    **dict.fromkeys(("bulleted_list_item", "numbered_list_item", "quote", "toggle"), _COLORED),
}
_WRITABLE = {*_WORDED, "divider", "column_list", "column", "equation", "image"}
_CHILDLESS = {"code", "divider", "equation", "image", "opaque", "table_row", "child_database"}


def block_json(call: Call, node: Node) -> Json:
    name = "unsupported" if kind(node) in ("opaque", "reference") else kind(node)
    if isinstance(node, Block):
        detail = _detail(call, node)
    else:
        assert isinstance(node, Page | Database)
        detail = {"title": node.title}
    has_children = not isinstance(node, Database) and bool(node.live_children())
    has_children |= isinstance(node, Page) and bool(node.unparsed)
    common = common_json(call, "block", node)
    return {**common, "has_children": has_children, "type": name, name: detail}


def _detail(call: Call, block: Block) -> Json:
    content = block.content
    name, text, details = content.kind, content.text, content.details
    if name in _WORDED:
        exact = text if name == "code" and content.rich is None else content.rich
        words = richtext.from_markdown(text) if exact is None else items(exact)
        return {"rich_text": words, **{k: details.get(k, v) for k, v in _WORDED[name].items()}}
    if name == "image":
        url, place = details["url"], "file" if details.get("hosted") else "external"
        url = links.signed(url, call.space.nonce()) if place == "file" else url
        return {"caption": richtext.from_markdown(text), "type": place, place: {"url": url}}
    if name == "table_row":
        return {"cells": [richtext.from_markdown(cell) for cell in text.split("\n")]}
    if name == "table":
        rows = [row.content.text for row in block.children if isinstance(row, Block)]
        width = max((row.count("\n") + 1 for row in rows), default=0)
        return {"table_width": width, "has_row_header": False, **details}
    return {"expression": text} if name == "equation" else {}


def _target(call: Call) -> Node:
    node = call.target(Node)
    if isinstance(node, Source):
        raise call.not_found("block", node.id)
    return node


def get_block(call: Call) -> Json:
    return block_json(call, _target(call))


def list_children(call: Call) -> Json:
    node = _target(call)
    make_blocks(call.space, node)
    children = [] if isinstance(node, Database) else node.live_children()
    shown, cursor = call.page_of([c for c in children if not c.unshared], lambda child: child.id)
    return listing("block", [block_json(call, child) for child in shown], cursor)


def append_children(call: Call) -> Json:
    parent = _target(call)
    body = call.accept("children", "position", *(["after"] if call.says_archived else []))
    require_editable(parent)
    if kind(parent) in _CHILDLESS:
        raise invalid("Block does not support children.")
    contents = read_children(call, body.get("children"))
    edit = Edit(call.space, parent, call.token.user)
    index = _position(call, parent)
    call.spend_blocks(count(contents))
    parent.children[index:index] = [edit.build(parent, content) for content in contents]
    # After an insertion, Notion lists the blocks that follow the new ones too.
    shown = [child for child in parent.children[index:] if not child.trashed and not child.unshared]
    return listing("block", [block_json(call, child) for child in shown], None)


def _position(call: Call, parent: Node) -> int:
    position = need_object(call.body.get("position", {"type": "end"}), "body.position")
    place = need_choice(position.get("type"), ("start", "end", "after_block"), "body.position.type")
    if "after" in call.body:
        after = need_id(call.body["after"], "body.after")
    elif place == "after_block":
        where = "body.position.after_block"
        after = need_id(need_object(position.get(place), where).get("id"), f"{where}.id")
    else:
        return 0 if place == "start" else len(parent.children)
    for index, child in enumerate(parent.children, start=1):
        if child.id == after and not child.trashed:
            return index
    raise invalid(f"Block {after} is not a child of {parent.id}.")


def update_block(call: Call) -> Json:
    node = _target(call)
    name = kind(node)
    body = call.accept("in_trash", "type", *([name] if name in _WORDED else []))
    require_restorable(call, node, [name])
    if name in body and isinstance(node, Block):
        given = _detail(call, node) | need_object(body[name], f"body.{name}")
        node.content = _read_content(call, name, given, f"body.{name}")
        call.space.stamp(node, call.token.user)
    if (trashed := call.flag("in_trash")) is not None:
        call.space.set_trashed(node, trashed, call.token.user)
    return block_json(call, node)


def delete_block(call: Call) -> Json:
    node = _target(call)
    require_editable(node)
    call.space.set_trashed(node, True, call.token.user)
    return block_json(call, node)


def read_children(call: Call, value: object) -> list[Content]:
    contents = _read_blocks(call, value, "body.children", 0)
    if count(contents) > _MAX_BLOCKS:
        raise invalid(f"A request may hold at most {_MAX_BLOCKS} blocks.")
    return contents


def _read_blocks(call: Call, value: object, where: str, depth: int) -> list[Content]:
    given = need_array(value, where)
    if given and depth > _MAX_NESTING:
        raise should_be(where, "not present", given)
    contents = []
    for index, block in enumerate(given):
        name = tagged(need_object(block, f"{where}[{index}]"), _WRITABLE, f"{where}[{index}]")
        inner = f"{where}[{index}].{name}"
        detail = need_object(block[name], inner)
        content = _read_content(call, name, detail, inner)
        children = detail.get("children", [])
        content.children = _read_blocks(call, children, f"{inner}.children", depth + 1)
        contents.append(content)
    return contents


def _read_content(call: Call, name: str, detail: Json, where: str) -> Content:
    if name == "image":
        return Content(name, details=richtext.read_external(detail, where)["external"])
    if name == "equation":
        text = need_text(detail.get("expression"), f"{where}.expression", _MAX_EQUATION)
        return Content(name, text)
    if name not in _WORDED:
        return Content(name)
    rich = richtext.read(call, detail.get("rich_text"), f"{where}.rich_text")
    details = {key: detail.get(key, default) for key, default in _WORDED[name].items()}
    need_choice(details.get("color", "default"), COLORS, f"{where}.color")
    need(details.get("language", ""), str, f"{where}.language")
    need(details.get("checked", False), bool, f"{where}.checked")
    text = plain_text(rich) if name == "code" else inline.from_items(items(rich))
    return Content(name, text, details, rich=rich)
