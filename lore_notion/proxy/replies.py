"""Reads a reply of any of the three protocols, once it has been passed on."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lore_notion.hosts.transcripts import Said, text_of
from lore_notion.proxy.protocols import Responses

_TOO_LONG = re.compile(
    rb"prompt is too long|context[_ ]length[_ ]exceeded|maximum context length|request_too_large"
    rb"|exceeds? (?:the )?(?:available |model's )?context (?:window|size|limit)",
    re.IGNORECASE,
)
_END_OF_STREAM = re.compile(
    rb'"(?:stop|finish)_reason": ?"|"type": ?"(?:message_stop|response\.(?:completed|incomplete))"'
    rb"|^data: ?\[DONE\]",
    re.MULTILINE,
)
_ANTHROPIC_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


@dataclass(slots=True)
class Reply:
    text: str = ""
    calls_a_tool: bool = False
    calls: list[Said] = field(default_factory=list)  # of Responses, which may never be sent back
    input_tokens: int = 0
    was_too_long: bool = False


def says_too_long(error: bytes) -> bool:
    return bool(_TOO_LONG.search(error))


def read_reply(content: bytes, *, is_stream: bool) -> Reply:
    reply = Reply()
    for event in _events(content) if is_stream else [json.loads(content)]:
        kind = event.get("type", "")
        if kind in ("error", "response.failed") or event.get("error"):
            reply.text, reply.was_too_long = "", says_too_long(json.dumps(event).encode())
        elif kind == "content_block_start":
            block = event["content_block"]
            reply.calls_a_tool |= block["type"] == "tool_use"
            reply.text += "\n" * bool(reply.text and block["type"] == "text")
        elif kind == "content_block_delta":
            reply.text += event["delta"].get("text", "")
        elif kind == "response.output_item.done":
            _add_output(reply, [event["item"]])
        elif kind.startswith("response."):
            _add_whole(reply, (event.get("response") or {}) | {"output": []})
        else:
            _add_whole(reply, event["message"] if kind == "message_start" else event)
    reply.text = text_of(reply.text)
    if is_stream and not _END_OF_STREAM.search(content):
        reply.text, reply.calls = "", []  # what the host keeps of it comes with its next request
    return reply


def _add_whole(reply: Reply, part: dict[str, Any]) -> None:
    usage = part.get("usage") or {}
    tokens = usage.get("prompt_tokens") or sum(usage.get(name) or 0 for name in _ANTHROPIC_INPUT)
    reply.input_tokens = tokens or reply.input_tokens
    _add_output(reply, [*(part.get("output") or ()), *([part] if "content" in part else [])])
    for choice in (part.get("choices") or ())[:1]:
        said = choice.get("delta") or choice.get("message") or {}
        reply.text += said["content"] if isinstance(said.get("content"), str) else ""
        reply.calls_a_tool |= bool(said.get("tool_calls"))


def _add_output(reply: Reply, items: list[dict[str, Any]]) -> None:
    for item in items:
        if item.get("role") == "assistant":  # only the last, as each is an item of its own
            reply.text = text_of(item["content"])
        reply.calls += Responses().said(item) if "call_id" in item else []
        uses = (part.get("type") == "tool_use" for part in item.get("content") or ())
        reply.calls_a_tool |= "call_id" in item or any(uses)


def _events(content: bytes) -> Iterator[dict[str, Any]]:
    for line in content.splitlines():
        if line.startswith(b"data:") and line[5:].lstrip().startswith(b"{"):
            try:
                yield json.loads(line[5:])
            except ValueError:
                continue  # of a kind that this does not know, or cut short
