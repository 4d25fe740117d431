"""Reads what was said in one entry of each host's transcript. Other entries give nothing."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lore_notion.model.transcript import ASSISTANT, TOOL, USER


class Said(NamedTuple):
    role: str
    text: str
    id: str = ""  # if the host writes the same message more than once


Reader = Callable[[Any], Iterator[Said]]

_INJECTED = re.compile(
    r"<(system-reminder|command-message|local-command-\w+|hook_context|session_context)>"
    r".*?(?:</\1>|\Z)",
    re.DOTALL,
)
_SLASH_COMMAND = re.compile(
    r"<command-name>(.*?)</command-name>\s*(?:<command-args>(.*?)</command-args>)?", re.DOTALL
)
_INTERRUPTION = re.compile(r"\[Request interrupted by user[^\]\n]*\]")
# These come in the user's name, but a program wrote them.
_RELAYED = re.compile(r"\s*<(?:bash-\w+|task-notification)>")
_SKIPPED_FLAGS = ("isMeta", "isSidechain", "isCompactSummary")
_CODEX_ROLES = {"UserMessage": USER, "AgentMessage": ASSISTANT}
_CODEX_ROLES |= {"user_message": USER, "agent_message": ASSISTANT}  # before Codex 0.147
_CODEX_CALLS = ("function_call", "custom_tool_call")
_PI_ROLES = {"user": USER, "assistant": ASSISTANT, "toolResult": TOOL}
_OFTEN_REPEATED_CHARS = 12  # such as "yes" and "continue"


def claude(entry: Any) -> Iterator[Said]:
    typed = entry.get("attachment") or {}  # a prompt that was typed while it worked
    if (typed.get("type"), typed.get("commandMode")) == ("queued_command", "prompt"):
        yield Said(USER, text_of(typed.get("prompt")))
    if entry.get("subtype") == "local_command":
        yield Said(USER, text_of(entry.get("content")))
    is_message = entry.get("type") in (USER, ASSISTANT) and "message" in entry
    if not is_message or any(map(entry.get, _SKIPPED_FLAGS)):
        return
    yield from claude_message(entry["type"], entry["message"]["content"])


def claude_message(role: str, content: Any) -> Iterator[Said]:
    text = text_of(content)
    yield Said(TOOL if _RELAYED.match(text) else role, text)
    for part in parts_of(content):
        if part.get("type") == "tool_use":
            yield call(part.get("name"), part.get("input"))
        elif part.get("type") == "tool_result":
            yield Said(TOOL, text_of(part.get("content")))


def codex(entry: Any) -> Iterator[Said]:
    payload = entry.get("payload") or {}
    item = payload["item"] if payload.get("type") == "item_completed" else payload
    kind = item.get("type")
    if entry.get("type") == "event_msg" and kind in _CODEX_ROLES:
        yield Said(_CODEX_ROLES[kind], text_of(item.get("message") or item.get("content")))
    elif entry.get("type") == "response_item" and kind in _CODEX_CALLS:
        yield call(item.get("name"), item.get("arguments") or item.get("input"))
    elif entry.get("type") == "response_item" and str(kind).removesuffix("_output") in _CODEX_CALLS:
        yield Said(TOOL, text_of(item.get("output")))


def pi(entry: Any) -> Iterator[Said]:
    if entry.get("type") != "message" or (message := entry["message"])["role"] not in _PI_ROLES:
        return
    yield Said(_PI_ROLES[message["role"]], text_of(message["content"]))
    for part in parts_of(message["content"]):
        if part.get("type") == "toolCall":
            yield call(part.get("name"), part.get("arguments"))


def gemini(entry: Any) -> Iterator[Said]:
    if entry.get("type") not in ("user", "gemini") or "content" not in entry:
        return
    text = text_of(entry.get("displayContent") or entry["content"])
    # After a compaction it writes its summary in the user's name, and then the latest turns again
    # under new ids. Only a reply that is written again has a list as its content.
    if entry["type"] == "user" and "<state_snapshot>" not in text:
        yield Said(USER, text, text if len(text) > _OFTEN_REPEATED_CHARS else entry["id"])
    elif entry["type"] == "gemini" and isinstance(entry["content"], str):
        yield Said(ASSISTANT, text, entry["id"])
    for made in entry.get("toolCalls") or ():
        yield call(made.get("name"), made.get("args"))._replace(id=made["id"])
    for result in filter(
        None, (part.get("functionResponse") for part in parts_of(entry["content"]))
    ):
        yield Said(TOOL, str(result["response"].get("output", "")), f"{result.get('id')} result")


def call(name: object, arguments: object) -> Said:
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return Said(TOOL, f"{name} {written}")


def parts_of(content: Any) -> list[Any]:
    if isinstance(content, str):
        return [{"text": content}]
    return [part for part in content or () if isinstance(part, dict)]


def text_of(content: Any) -> str:
    """Without what the host added to it."""
    texts = (
        str(part["text"])
        for part in parts_of(content)
        if "text" in part and str(part.get("type", "text")).lower().endswith("text")
        if not (part.get("thought") or _INTERRUPTION.fullmatch(str(part["text"])))
    )
    return _SLASH_COMMAND.sub(r"\1 \2", _INJECTED.sub("", "\n".join(texts))).strip()
