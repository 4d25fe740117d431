"""Parses one line of a Claude Code or Codex transcript. Unknown entries are skipped."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lore_notion.model.time import from_iso
from lore_notion.model.transcript import ASSISTANT, TOOL, USER, Turn

_INJECTED = re.compile(
    r"<(system-reminder|command-name|command-message|command-args|local-command-\w+)>"
    r".*?(?:</\1>|\Z)",
    re.DOTALL,
)
# These come in the user's name, but a program wrote them.
_RELAYED = re.compile(r"\s*<(?:bash-\w+|task-notification)>")
_CODEX_ROLES = {"UserMessage": USER, "AgentMessage": ASSISTANT}
_CODEX_ROLES |= {"user_message": USER, "agent_message": ASSISTANT}  # before Codex 0.147
_CODEX_CALLS = ("function_call", "custom_tool_call")
_SKIPPED_FLAGS = ("isMeta", "isSidechain", "isCompactSummary")


def turns_in(line: bytes, now: float) -> list[Turn]:
    try:
        entry = json.loads(line.decode("utf-8-sig", "replace"))
        said = [*_claude(entry), *_codex(entry)]
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return []
    try:
        at = min(now, from_iso(entry["timestamp"]))
    except (ValueError, TypeError, KeyError, OverflowError):
        at = now
    texts = (
        (role, _INJECTED.sub("", text).strip()) for role, text in said if isinstance(text, str)
    )
    return [
        Turn(role, text.replace("\x00", "").encode(errors="replace").decode(), at)
        for role, text in texts
        if text
    ]


def _claude(entry: Any) -> Iterator[tuple[str, object]]:
    typed = entry.get("attachment") or {}  # a prompt that was typed while it worked
    if (typed.get("type"), typed.get("commandMode")) == ("queued_command", "prompt"):
        yield USER, _text(_parts(typed.get("prompt")))
    if entry.get("type") not in (USER, ASSISTANT) or any(map(entry.get, _SKIPPED_FLAGS)):
        return
    parts = _parts(entry["message"]["content"])
    text = _text(parts)
    yield TOOL if _RELAYED.match(text) else entry["type"], text
    for part in parts:
        if part.get("type") == "tool_use":
            yield TOOL, f"{part.get('name')} {json.dumps(part.get('input'), ensure_ascii=False)}"
        elif part.get("type") == "tool_result":
            yield TOOL, _text(_parts(part.get("content")))


def _codex(entry: Any) -> Iterator[tuple[str, object]]:
    payload = entry.get("payload") or {}
    item = payload["item"] if payload.get("type") == "item_completed" else payload
    kind = item.get("type")
    if entry.get("type") == "event_msg" and kind in _CODEX_ROLES:
        yield _CODEX_ROLES[kind], item.get("message") or _text(_parts(item.get("content")))
    elif entry.get("type") == "response_item" and kind in _CODEX_CALLS:
        yield TOOL, f"{item.get('name')} {item.get('arguments') or item.get('input')}"
    elif entry.get("type") == "response_item" and str(kind).removesuffix("_output") in _CODEX_CALLS:
        yield TOOL, _text(_parts(item.get("output")))


def _parts(content: Any) -> list[Any]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [part for part in content or () if isinstance(part, dict)]


def _text(parts: list[Any]) -> str:
    texts = (part for part in parts if str(part.get("type")).lower().endswith("text"))
    return "\n".join(str(part.get("text", "")) for part in texts)
