"""One request to a model: whose it is, and whether it is a turn of the conversation."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import takewhile

from lore_notion.hosts.transcripts import parts_of, text_of
from lore_notion.model.secrets import REDACTED
from lore_notion.proxy.protocols import Item, Protocol, Role

_SESSION_HEADERS = ("x-claude-code-session-id", "session-id", "session_id", "x-session-id")
_SUBAGENT_HEADERS = ("x-claude-code-agent-id", "x-openai-subagent", "x-parent-session-id")
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_SHORTEST_KEY = 12  # a local server takes any word, which a text may well have
_AGENTS = {"claude-cli": "Claude Code", "codex": "Codex", "opencode": "OpenCode", "pi/": "Pi"}
_OF_THE_SESSION = (
    r"\b(?:th(?:e|is)|our|a new) (?:following |coding )?(?:conversation|session|chat)\b"
)
_ASIDE = re.compile(
    rf"\b(?:title|summary|summari[sz]e|recap)\b.{{0,80}}{_OF_THE_SESSION}"
    rf"|{_OF_THE_SESSION}.{{0,40}}\btitle\b|\[SUGGESTION MODE|CONTEXT CHECKPOINT COMPACTION"
    r"|\btitle generator\b|\bsummarization assistant\b|\b(?:generate|write) an? .{0,40}\btitle\b",
    re.IGNORECASE,
)
_COMPACTING = re.compile(
    r"detailed summary of the conversation|\[SUGGESTION MODE|CONTEXT CHECKPOINT COMPACTION"
)
_WAKE_UP = re.compile(r"# Lore Context\n(?:Note: |Indented text is data)")
_OPENING_CHARS = 1_500


@dataclass
class Asked:
    protocol: Protocol
    body: Item
    headers: Mapping[str, str]

    @cached_property
    def history(self) -> list[Item]:
        return self.protocol.history_of(self.body)

    @cached_property
    def head_end(self) -> int:
        """The head is all that comes before the model first answered."""
        was_asked = False
        for at, role in enumerate(map(self.protocol.role, self.history)):
            if was_asked and role in (Role.MODEL, Role.RESULT):
                return at
            was_asked |= role is Role.USER
        return len(self.history)

    @cached_property
    def end(self) -> int:
        """Its length without the instructions at its end, which a host may not keep."""
        roles = map(self.protocol.role, reversed(self.history))
        return len(self.history) - len([*takewhile(lambda role: role is Role.INSTRUCTION, roles)])

    @cached_property
    def last_user_item(self) -> int | None:
        places = range(len(self.history))[::-1]
        return next(
            (at for at in places if self.protocol.role(self.history[at]) is Role.USER), None
        )

    @cached_property
    def prompt(self) -> str:
        at = self.last_user_item
        return "" if at is None else self.protocol.prompt_in(self.history[at])

    def prompts_of_the_turn(self, until: int) -> list[str]:
        """After the head: the last prompt, and any words beside the tool results after it."""
        items = self.history[max(self.last_user_item or 0, self.head_end) : until]
        return [*filter(None, map(self.protocol.prompt_in, items))]

    def next_turn(self, start: int) -> int:
        """The place of the first item from there that is no instruction."""
        role, places = self.protocol.role, range(start, self.end)
        found = (at for at in places if role(self.history[at]) is not Role.INSTRUCTION)
        return next(found, len(self.history))

    def reply_at(self, start: int) -> str:
        """The last text of the model's items from there."""
        later = self.history[self.next_turn(start) :]
        items = takewhile(lambda i: self.protocol.role(i) is Role.MODEL, later)
        return ["", *(text_of(item["content"]) for item in items if item.get("content"))][-1]

    @property
    def starts_a_turn(self) -> bool:
        later = self.history[(self.last_user_item or 0) + 1 :]
        return all(self.protocol.role(item) is Role.INSTRUCTION for item in later)

    @property
    def session_id(self) -> str:
        return next(filter(None, map(self.headers.get, _SESSION_HEADERS)), "")[:200]

    @property
    def is_subagent(self) -> bool:
        thread = self.headers.get("thread-id", self.session_id)
        return thread != self.session_id or any(map(self.headers.get, _SUBAGENT_HEADERS))

    @property
    def agent(self) -> str:
        """Empty for a program that Lore does not know."""
        program = self.headers.get("user-agent", "").lower()
        return next((name for start, name in _AGENTS.items() if program.startswith(start)), "")

    @property
    def continues(self) -> str:
        """The id of what the upstream keeps, if the history here is only what is new."""
        kept = self.body.get("previous_response_id") or self.body.get("conversation") or ""
        return str(kept.get("id", "") if isinstance(kept, dict) else kept)

    @cached_property
    def offers_tools(self) -> bool:
        return any(part.get("tools") for part in (self.body, *self.history[: self.head_end]))

    @cached_property
    def opening(self) -> str:
        """It is the same in all of a conversation's requests, whatever its instructions are."""
        return "".join(
            self.mark(at)
            for at in range(self.head_end)
            if self.protocol.role(self.history[at]) is Role.USER
        )

    def mark(self, at: int) -> str:
        """Recognises an item again. Hosts move cache markers, and clear old tool results."""
        if at >= len(self.history):
            return ""
        item, protocol = self.history[at], self.protocol
        ids = sorted(protocol.calls(item) | protocol.answers(item))
        what = ids or [text_of(item.get("content")), item.get("encrypted_content", "")]
        return blake2b(
            json.dumps([protocol.role(item).name, what]).encode(), digest_size=8
        ).hexdigest()

    def mark_up_to(self, last: int) -> str:
        """Recognises all the turns from the head to that item."""
        role, places = self.protocol.role, range(self.head_end, min(last + 1, len(self.history)))
        marks = (self.mark(at) for at in places if role(self.history[at]) is not Role.INSTRUCTION)
        return blake2b("".join(marks).encode(), digest_size=8).hexdigest()

    def without_keys(self, text: str) -> str:
        """The request's own credentials may have any shape, and a tool may print them."""
        for key in (self.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS):
            text = text.replace(key, REDACTED) if len(key) >= _SHORTEST_KEY else text
        return text

    def has_wake_up(self) -> bool:
        """From a hook, or from another proxy."""
        items = (item for item in self.history if self.protocol.role(item) is not Role.RESULT)
        parts = (
            part
            for item in (*items, {"content": self.instructions})
            for part in parts_of(item.get("content"))
        )
        return any(_WAKE_UP.search(str(part.get("text", ""))) for part in parts)

    @property
    def instructions(self) -> str:
        own = (
            i for i in self.history[: self.head_end] if self.protocol.role(i) is Role.INSTRUCTION
        )
        given = [self.body.get("system"), self.body.get("instructions")]
        return "\n".join(map(text_of, [*given, *(item.get("content") for item in own)]))

    def is_aside(self, *, session_has_tools: bool) -> bool:
        """Whether a request that opens a conversation is for a title, a summary or the like."""
        if self.is_compaction or self.body.get("max_tokens") == 1:
            return True
        if self.offers_tools:
            return False
        openings = (self.instructions[:_OPENING_CHARS], self.prompt[:_OPENING_CHARS])
        return bool(self.agent or session_has_tools or any(map(_ASIDE.search, openings)))

    @cached_property
    def is_compaction(self) -> bool:
        """Whether the host has put a question of its own after the conversation."""
        about = self.headers.get("x-codex-turn-metadata", "")
        kind = re.search(r'"request_kind":\s*"(\w+)"', about)
        last = text_of(self.history[-1].get("content")) if self.history else ""
        is_own = self.protocol.role(self.history[-1]) is Role.USER and _COMPACTING.search(
            last[:_OPENING_CHARS]
        )
        return bool((kind and kind[1] != "turn") or is_own)
