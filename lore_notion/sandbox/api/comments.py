"""The `comments` endpoints. Reading and inserting are capabilities of their own."""

from lore_notion.sandbox import rich
from lore_notion.sandbox.api import richtext
from lore_notion.sandbox.api.call import Call, listing, require_editable
from lore_notion.sandbox.errors import (
    ApiError,
    Json,
    invalid,
    need,
    need_choice,
    need_id,
    need_object,
    tagged,
)
from lore_notion.sandbox.model import Block, Comment, Node, Page, Text
from lore_notion.sandbox.times import floored

_BODIES = ("rich_text", "markdown")


def create_comment(call: Call) -> Json:
    _require(call, "insert")
    body = call.accept("parent", "discussion_id", "display_name", *_BODIES)
    if ("parent" in body) == ("discussion_id" in body):
        raise invalid("Provide exactly one of `parent` and `discussion_id`.")
    discussion = ""
    if "parent" in body:
        given = need_object(body["parent"], "body.parent")
        key = tagged(given, ("page_id", "block_id"), "body.parent")
        parent = call.find(Page if key == "page_id" else Node, given[key], f"body.parent.{key}")
    else:
        discussion = need_id(body["discussion_id"], "body.discussion_id")
        first = next((c for c in _readable(call) if c.discussion_id == discussion), None)
        if first is None:
            raise call.not_found("discussion", discussion)
        parent = first.parent
    require_editable(parent)
    text, name = _read_text(call), _read_display_name(call)
    comment = call.space.add_comment(parent, text, call.token.user, discussion)
    comment.display_name = name
    may_read = "read" in call.token.comments
    return _comment_json(comment) if may_read else {"object": "comment", "id": comment.id}


def list_comments(call: Call) -> Json:
    _require(call, "read")
    parent = call.find(Node, call.parameter("block_id"), "query.block_id")
    found = [comment for comment in _readable(call) if comment.parent is parent]
    shown, cursor = call.page_of(found, lambda comment: comment.id)
    return listing("comment", list(map(_comment_json, shown)), cursor)


def get_comment(call: Call) -> Json:
    _require(call, "read")
    return _comment_json(_target(call))


def update_comment(call: Call) -> Json:
    comment = _own_target(call)
    call.accept(*_BODIES)
    comment.text, comment.edited = _read_text(call), call.space.now
    return _comment_json(comment)


def delete_comment(call: Call) -> Json:
    comment = _own_target(call)
    call.space.comments.remove(comment)
    return _comment_json(comment)


def _require(call: Call, capability: str) -> None:
    if capability not in call.token.comments:
        raise ApiError(403, "Insufficient permissions for this endpoint.")


def _readable(call: Call) -> list[Comment]:
    return [c for c in call.space.comments if not c.resolved and not c.parent.hidden]


def _target(call: Call) -> Comment:
    wanted = need_id(call.ids[0], "path.comment_id")
    for comment in _readable(call):
        if comment.id == wanted:
            return comment
    raise call.not_found("comment", wanted)


def _own_target(call: Call) -> Comment:
    _require(call, "insert")
    comment = _target(call)
    if comment.created_by is not call.token.user:
        raise ApiError(403, "A connection can change only its own comments.")
    return comment


def _read_text(call: Call) -> Text:
    if tagged(call.body, _BODIES, "body") == "rich_text":
        return richtext.read(call, call.body["rich_text"], "body.rich_text")
    return need(call.body["markdown"], str, "body.markdown")


def _read_display_name(call: Call) -> Json:
    where = "body.display_name"
    given = need_object(call.body.get("display_name", {"type": "integration"}), where)
    kind = need_choice(given.get("type"), ("integration", "user", "custom"), f"{where}.type")
    name = call.token.user.name
    if kind == "custom":
        custom = need_object(given.get("custom"), f"{where}.custom")
        name = need(custom.get("name"), str, f"{where}.custom.name")
    return {"type": kind, "resolved_name": name}


def _comment_json(comment: Comment) -> Json:
    key = "block_id" if isinstance(comment.parent, Block) else "page_id"
    return {
        "object": "comment",
        "id": comment.id,
        "parent": {"type": key, key: comment.parent.id},
        "discussion_id": comment.discussion_id,
        "created_time": floored(comment.created),
        "last_edited_time": floored(comment.edited),
        "created_by": {"object": "user", "id": comment.created_by.id},
        "rich_text": rich.items(comment.text),
        "display_name": comment.display_name,
    }
