"""The Markdown endpoints, and the tasks that they answer with when asked to work in the background.

An edit is made on the page's text, as a read would give it. The blocks that it overlaps are read
again from the result, and the others stay as they are.
"""

import re
from collections.abc import Callable

from lore_notion.sandbox.api.call import Call, require_editable
from lore_notion.sandbox.bodies import Reading, kind
from lore_notion.sandbox.edits import Edit, Writer, make_blocks
from lore_notion.sandbox.errors import (
    Json,
    invalid,
    need,
    need_array,
    need_choice,
    need_object,
    should_be,
)
from lore_notion.sandbox.markdown.draft import Draft
from lore_notion.sandbox.markdown.read import count, parse, walk
from lore_notion.sandbox.markdown.syntax import Dialect
from lore_notion.sandbox.model import Content, Database, Node, Page, Source
from lore_notion.sandbox.times import exact

_MAX_BLOCKS_WRITTEN = 5_000
_MAX_PAGE_CHARACTERS = 10_000_000
_POLL_AFTER_S = 2


def read_dialect(call: Call) -> Dialect:
    asked = call.body.get("markdown_version") or call.parameter("markdown_version")
    versions = ("v2",) if call.is_latest else ("v1", "v2")
    version = need_choice(asked or versions[0], versions, "body.markdown_version")
    return Dialect(call.space, version == "v2")


def read_markdown(call: Call, value: object, where: str) -> list[Content]:
    """The body of a new page."""
    contents = parse(need(value, str, where), read_dialect(call))
    _require_small(count(contents))
    if any(content.kind == "synced_reference" for content in walk(contents)):
        raise invalid("Block not found in record map.")
    return contents


def _require_small(blocks: int) -> None:
    if blocks > _MAX_BLOCKS_WRITTEN:
        raise invalid(f"The content has more than {_MAX_BLOCKS_WRITTEN} blocks.")


def _target(call: Call) -> Node:
    """A page, or a block that a truncated read named."""
    node = call.find(Node, call.ids[0], "path.page_id", noun="page")
    if isinstance(node, Database | Source):
        raise invalid(f"{node.id} is a database, which has no Markdown content.")
    return node


def get_markdown(call: Call) -> Json:
    return _page_markdown(call, _target(call))


def _page_markdown(call: Call, node: Node) -> Json:
    cap = call.space.behaviour.markdown_block_cap
    if isinstance(node, Page) and node.unparsed.count("\n") >= cap:
        make_blocks(call.space, node)
    reading = Reading(call.space, call.space.nonce(), cap)
    return {
        "object": "page_markdown",
        "id": node.id,
        "markdown": reading.markdown(node, read_dialect(call).v2),
        "truncated": bool(reading.unknown_ids),
        "unknown_block_ids": reading.unknown_ids,
    }


def update_markdown(call: Call) -> Json:
    page = _target(call)
    if not isinstance(page, Page):
        raise invalid(f"{page.id} is a {kind(page)} block, not a page.")
    dialect, is_task = read_dialect(call), wants_task(call)
    allowed = [n for n in _COMMANDS if not (call.is_latest and n == "replace_content_range")]
    name = need_choice(call.body.get("type"), allowed, "body.type")
    body = call.accept("type", name, "allow_async", "markdown_version")
    run, keys = _COMMANDS[name]
    command = need_object(body.get(name), f"body.{name}", keys)
    require_editable(page)
    make_blocks(call.space, page)
    draft = Draft(Reading(call.space, call.space.nonce()).contents(page), dialect.v2)
    run(call, command, draft, dialect)
    edit = Edit(dialect, Writer.MARKDOWN_API, parse(draft.text, dialect, draft.untouched()), page)
    lost = edit.lost_pages
    if lost and command.get("allow_deleting_content") is not True:
        raise invalid(
            f"This operation would delete {len(lost)} child page(s) or database(s): "
            f"{', '.join(node.id for node in lost)}. Keep their tags, "
            "or set allow_deleting_content to true."
        )
    _require_small(edit.written)
    call.spend_blocks(edit.added)
    edit.apply(call.token.user)
    call.space.stamp(page, call.token.user)
    warnings = [{"code": code, "message": message} for code, message in dialect.warnings]
    answer = _page_markdown(call, page) | ({"warnings": warnings} if warnings else {})
    return as_task(call, "PATCH /v1/pages/:page_id/markdown", answer) if is_task else answer


def _replace_all(call: Call, command: Json, draft: Draft, dialect: Dialect) -> None:
    draft.replace(
        [0], len(draft.text), need(command.get("new_str"), str, "body.replace_content.new_str")
    )


def _update(call: Call, command: Json, draft: Draft, dialect: Dialect) -> None:
    where = "body.update_content.content_updates"
    updates = need_array(command.get("content_updates"), where)
    for index, value in enumerate(updates):
        at = f"{where}[{index}]"
        update = need_object(value, at, ("old_str", "new_str", "replace_all_matches"))
        old, new = (need(update.get(key), str, f"{at}.{key}") for key in ("old_str", "new_str"))
        if not old:
            raise should_be(f"{at}.old_str", "populated", old)
        starts = [match.start() for match in re.finditer(re.escape(old), draft.text)]
        matches = len(starts)
        if matches > 1 and update.get("replace_all_matches") is not True:
            raise invalid(f"Multiple matches found for {old[:200]!r}. Found {matches} matches.")
        if not matches and len(updates) == 1:
            raise invalid(f"No matches found for {old[:200]!r}.")
        if not matches:
            dialect.warn("no_match", f"No matches found for {at}.")
        if len(draft.text) + matches * (len(new) - len(old)) > _MAX_PAGE_CHARACTERS:
            raise invalid("The page would be too large.")
        edges = (edge for start in starts for edge in (start, start + len(old)))
        if any(0 < e < len(draft.text) and "\n" not in draft.text[e - 1 : e + 1] for e in edges):
            call.space.inner_matches.append(old)
        draft.replace(starts, len(old), new)
    if not updates:
        raise should_be(f"{where}.length", "≥ `1`", 0)


def _insert(call: Call, command: Json, draft: Draft, dialect: Dialect) -> None:
    where, is_v2, text = "body.insert_content", dialect.v2, draft.text
    content = need(command.get("content"), str, f"{where}.content")
    if "after" in command and "position" in command:
        raise invalid("Provide either `after` or `position`, not both.")
    position = need_object(command.get("position", {"type": "end"}), f"{where}.position")
    places = ("start", "end", *(["after_content"] if is_v2 else []))
    place = need_choice(position.get("type"), places, f"{where}.position.type")
    index = 0 if place == "start" else len(text)
    if "after" in command or place == "after_content":
        start, end = _select(text, command.get("after", position.get("anchor")), f"{where}.after")
        if (call.is_latest or place == "after_content") and not draft.starts_block(start):
            raise invalid("The selection must match from the start of a block.")
        index = draft.end_of_top_block(end - 1)
    gap = "\n\n" if is_v2 else "\n"
    draft.replace([index], 0, gap + content + gap)


def _replace_range(call: Call, command: Json, draft: Draft, dialect: Dialect) -> None:
    where = "body.replace_content_range"
    content = need(command.get("content"), str, f"{where}.content")
    start, end = _select(draft.text, command.get("content_range"), f"{where}.content_range")
    draft.replace([start], end - start, content)


def _select(text: str, value: object, where: str) -> tuple[int, int]:
    """Where a selection, written as `start...end` or in full, begins and ends."""
    selection = need(value, str, where)
    first, _, last = (selection, "", "") if selection in text else selection.partition("...")
    start = text.find(first) if first else -1
    end = text.find(last, start + len(first))
    if start < 0 or end < 0:
        raise invalid(f"Selection not found: {selection[:200]!r}.")
    again = text.find(first, start + len(first))
    if again >= 0 and last in text[again + len(first) :]:
        raise invalid(f"Multiple matches found for the selection {selection[:200]!r}.")
    return start, end + len(last)


_COMMANDS: dict[str, tuple[Callable[[Call, Json, Draft, Dialect], None], tuple[str, ...]]] = {
    "replace_content": (_replace_all, ("new_str", "allow_deleting_content")),
    "update_content": (_update, ("content_updates", "allow_deleting_content")),
    "insert_content": (_insert, ("content", "after", "position")),
    "replace_content_range": (
        _replace_range,
        ("content", "content_range", "allow_deleting_content"),
    ),
}


def wants_task(call: Call) -> bool:
    return bool(call.flag("allow_async"))


def as_task(call: Call, operation: str, result: Json) -> Json:
    """The work is done at once, but the caller has to ask again to learn it."""
    task_id = f"task_{call.space.nonce().replace('-', '')}"
    task = {
        "object": "async_task",
        "id": task_id,
        "status_url": f"https://api.notion.com/v1/async_tasks/{task_id}",
        "created_time": exact(call.space.now).replace("+00:00", "Z"),
        "operation": {"surface": "rest", "name": operation},
    }
    call.pending.tasks[task_id] = {**task, "status": "succeeded", "result": result}
    return {**task, "status": "queued", "poll_after_seconds": _POLL_AFTER_S}


def get_task(call: Call) -> Json:
    if call.ids[0] not in call.pending.tasks:
        raise call.not_found("async task", call.ids[0])
    return call.pending.tasks[call.ids[0]]
