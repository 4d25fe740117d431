"""What the proxy has to know of the three wire protocols. An *item* is one entry of the history."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

from lore_notion.hosts.transcripts import Said, call, claude_message, parts_of, text_of
from lore_notion.model.transcript import ASSISTANT, TOOL, USER

Item = dict[str, Any]

# What hosts send in the user's name.
_FROM_THE_HOST = re.compile(
    r"<(?:environment_context|turn_aborted|subagent_notification|user_instructions|skill)>"
    r"|# AGENTS\.md instructions|# Lore (?:Context|Session|Recall)\n"
    r"|This session is being continued from|Another language model started to solve"
)


class Role(Enum):
    INSTRUCTION = auto()
    USER = auto()
    MODEL = auto()
    RESULT = auto()


class Protocol:
    """This is Chat Completions, and the others differ from it."""

    history_key = "messages"
    _text_type = "text"

    def history_of(self, body: Item) -> list[Item]:
        history: list[Item] = body[self.history_key]
        return history

    def role(self, item: Item) -> Role:
        roles = {"user": Role.USER, "assistant": Role.MODEL, "tool": Role.RESULT}
        return (roles | {"function": Role.RESULT}).get(item.get("role", ""), Role.INSTRUCTION)

    def said(self, item: Item) -> list[Said]:
        """For session memory."""
        found = (each for each in self._said(item) if each.text)
        return [s for s in found if s.role != USER or not _FROM_THE_HOST.match(s.text)]

    def prompt_in(self, item: Item) -> str:
        return "\n".join(each.text for each in self.said(item) if each.role == USER)

    def calls(self, item: Item) -> set[str]:
        return {each["id"] for each in item.get("tool_calls") or ()}

    def answers(self, item: Item) -> set[str]:
        return {item["tool_call_id"]} if "tool_call_id" in item else set()

    def starts_with_reasoning(self, item: Item) -> bool:
        return False

    def with_text(self, item: Item, text: str) -> Item:
        """At its end, and so after any cache marker."""
        if isinstance(content := item["content"], str):
            return item | {"content": f"{content}\n\n{text}"}
        return item | {"content": [*content, {"type": self._text_type, "text": text}]}

    def with_result(self, item: Item, shorten: Any) -> Item:
        """`shorten` maps a tool result's content to what takes its place."""
        return item | {"content": shorten(item["content"])}

    def _said(self, item: Item) -> Iterator[Said]:
        roles = {Role.USER: USER, Role.MODEL: ASSISTANT, Role.RESULT: TOOL}
        if role := roles.get(self.role(item)):
            yield Said(role, text_of(item.get("content")))
        for function in (each.get("function") or {} for each in item.get("tool_calls") or ()):
            yield call(function.get("name"), function.get("arguments"))


class Messages(Protocol):
    def role(self, item: Item) -> Role:
        return Role.RESULT if self.answers(item) else super().role(item)

    def calls(self, item: Item) -> set[str]:
        return {part["id"] for part in _blocks(item, "tool_use")}

    def answers(self, item: Item) -> set[str]:
        return {part["tool_use_id"] for part in _blocks(item, "tool_result")}

    def starts_with_reasoning(self, item: Item) -> bool:
        return any(str(p.get("type")).endswith("thinking") for p in parts_of(item["content"])[:1])

    def with_text(self, item: Item, text: str) -> Item:
        """Always as blocks, since Claude Code sends one message now as text and now as a block."""
        content = item["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return super().with_text(item | {"content": blocks}, text)

    def with_result(self, item: Item, shorten: Any) -> Item:
        def block(part: Item) -> Item:
            is_result = part.get("type") == "tool_result" and "content" in part
            return part | {"content": shorten(part["content"])} if is_result else part

        return item | {"content": [*map(block, item["content"])]}

    def _said(self, item: Item) -> Iterator[Said]:
        if item.get("role") in (USER, ASSISTANT):
            yield from claude_message(item["role"], item["content"])


class Responses(Protocol):
    history_key = "input"
    _text_type = "input_text"

    def history_of(self, body: Item) -> list[Item]:
        given = body["input"]
        return [{"role": "user", "content": given}] if isinstance(given, str) else given

    def role(self, item: Item) -> Role:
        if "role" in item:
            return super().role(item)
        kind = str(item.get("type"))
        if kind.endswith(("_output", "_response")):
            return Role.RESULT
        return Role.INSTRUCTION if kind.startswith("compaction") else Role.MODEL

    def calls(self, item: Item) -> set[str]:
        return {item["call_id"]} if item.get("call_id") and self.role(item) is Role.MODEL else set()

    def answers(self, item: Item) -> set[str]:
        return (
            {item["call_id"]} if item.get("call_id") and self.role(item) is Role.RESULT else set()
        )

    def starts_with_reasoning(self, item: Item) -> bool:
        return item.get("type") == "reasoning"

    def with_result(self, item: Item, shorten: Any) -> Item:
        is_text = item.get("type") in ("function_call_output", "custom_tool_call_output")
        return item | {"output": shorten(item["output"])} if is_text else item

    def _said(self, item: Item) -> Iterator[Said]:
        if "role" in item:
            yield from super()._said(item)
        elif "name" in item:
            yield call(item["name"], item.get("arguments") or item.get("input"))
        elif isinstance(item.get("output"), str | list):
            yield Said(TOOL, text_of(item["output"]))


_BY_ENDING = {"/messages": Messages(), "/responses": Responses(), "/chat/completions": Protocol()}


def protocol_at(path: str) -> Protocol | None:
    if "/threads/" in path:  # OpenAI's assistants also have messages
        return None
    return next((found for ending, found in _BY_ENDING.items() if path.endswith(ending)), None)


def _blocks(item: Item, kind: str) -> list[Item]:
    content = item.get("content")
    return (
        [part for part in content if part.get("type") == kind] if isinstance(content, list) else []
    )
