"""The `blocks` endpoints. Edits made through them have been seen not to stamp the page."""

from lore_notion.sandbox.api import richtext
from lore_notion.sandbox.api.block_objects import WORDED, block_json, detail_json
from lore_notion.sandbox.api.call import Call, listing, require_editable, require_restorable
from lore_notion.sandbox.bodies import kind, original_of
from lore_notion.sandbox.edits import Edit, Writer, make_blocks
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
from lore_notion.sandbox.markdown.read import count
from lore_notion.sandbox.markdown.syntax import FILES, V2_ONLY, Dialect, markdown_color
from lore_notion.sandbox.model import Block, Content, Database, Node, Source
from lore_notion.sandbox.rich import COLORS

_MAX_BLOCKS = 1_000
_MAX_NESTING = 2
_MAX_EQUATION = 1_000
_WRITABLE = {*WORDED, "divider", "column_list", "column", "equation", "image"}
_CHILDLESS = {
    *("code", "divider", "equation", "image", "bookmark", "unknown", "table", "table_row"),
    *("table_of_contents", "synced_reference", "child_database", *FILES, *V2_ONLY),
}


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
    if isinstance(node, Block) and kind(node) == "synced_reference":
        original = original_of(call.space, node.content)
        node = original if original and not original.hidden else node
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
    make_blocks(call.space, parent)
    index = _position(call, parent)
    call.spend_blocks(count(contents))
    Edit(Dialect(call.space, False), Writer.BLOCKS_API, contents).insert(
        parent, call.token.user, index
    )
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
    body = call.accept("in_trash", "type", *([name] if name in WORDED else []))
    require_restorable(call, node, [name])
    if name in body and isinstance(node, Block):
        where = f"body.{name}"
        given = need_object(body[name], where)
        held = node.content
        node.content = _read_content(
            call, name, detail_json(call, node) | {"rich_text": [], "icon": None} | given, where
        )
        if "rich_text" not in given:
            node.content.text = held.text
        if "icon" not in given:
            node.content.details |= {
                k: v for k, v in held.details.items() if k in ("icon", "hosted")
            }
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
        return Content(
            name, need_text(detail.get("expression"), f"{where}.expression", _MAX_EQUATION)
        )
    if name not in WORDED:
        return Content(name)
    text = richtext.read(call, detail.get("rich_text"), f"{where}.rich_text")
    given = {key: detail.get(key, default) for key, default in WORDED[name].items()}
    icon = richtext.read_picture(given.get("icon"), "icon") or {}
    details = {
        "icon": icon.get("emoji") or icon.get("external", {}).get("url"),
        "toggle": need(given.get("is_toggleable", False), bool, f"{where}.is_toggleable"),
        "color": markdown_color(
            need_choice(given.get("color", "default"), COLORS, f"{where}.color")
        ),
        "caption": richtext.read(call, given.get("caption", []), f"{where}.caption"),
    }
    details = {key: value for key, value in details.items() if value}
    for key, wanted in (("language", str), ("checked", bool)):
        if key in given:
            details[key] = need(given[key], wanted, f"{where}.{key}")
    return Content(name, text, details)
