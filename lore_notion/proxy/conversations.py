"""What the proxy remembers of each conversation while it runs, and how it knows one again."""

import uuid
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from lore_notion.proxy.requests import Asked
from lore_notion.proxy.trimming import Cut

_MOST_KEPT = 500
_FIRST_TOKENS_PER_BYTE = 1 / 3.5


@dataclass(slots=True)
class Chat:
    """One session of session memory. A subagent or a compaction adds a conversation to it."""

    id: str
    agent: str
    wake_up: str | None = None
    has_hooks: bool = False  # which give it its context, and record it
    has_tools: bool = False


@dataclass(slots=True, eq=False)
class Conversation:
    chat: Chat
    length: int = 0  # of its latest request
    first_reply: str = ""  # its mark
    wake_up_at: tuple[int, str] | None = None  # an item's place and mark
    recalls: dict[tuple[int, str], str] = field(default_factory=dict)
    cuts: list[Cut] = field(default_factory=list)
    tokens_per_byte: float = _FIRST_TOKENS_PER_BYTE
    most_tokens: float = float("inf")  # from the upstream's refusals
    recorded: tuple[int, str] = (0, "")  # how many items, and the last one's mark
    repeats: Counter[str] = field(default_factory=Counter)  # of each recorded text


class Conversations:
    def __init__(self) -> None:
        self._by_opening: dict[tuple[str, str], list[Conversation]] = {}
        self._by_reply: dict[str, Conversation] = {}
        self._chats: dict[str, Chat] = {}

    def of(self, asked: Asked) -> Conversation | None:
        """None for a host's side request, which belongs to no conversation."""
        if asked.continues in self._by_reply:
            return self._by_reply[asked.continues]
        key = (asked.session_id, asked.continues or asked.opening)
        alike = self._by_opening.pop(key, [])
        if (found := _continued(alike, asked)) is None:
            known = self._chats.get(asked.session_id)
            if not asked.is_aside(session_has_tools=bool(known and known.has_tools)):
                alike = [*alike[-7:], found := Conversation(known or self._new_chat(asked))]
        if alike:
            self._by_opening[key] = alike
            _limit(self._by_opening)
        if found:
            found.length = len(asked.history)
            found.first_reply = found.first_reply or asked.mark(asked.head_end)
            found.chat.has_tools |= asked.offers_tools
        return found

    def note_reply(self, reply_id: str, conversation: Conversation) -> None:
        self._by_reply[reply_id] = conversation
        _limit(self._by_reply)

    def _new_chat(self, asked: Asked) -> Chat:
        chat = Chat(asked.session_id or str(uuid.uuid4()), asked.agent)
        if asked.session_id:
            self._chats[chat.id] = chat
            _limit(self._chats)
        return chat


def _continued(alike: list[Conversation], asked: Asked) -> Conversation | None:
    """Sessions with no id may open alike. They are then told apart by the model's first reply."""
    if asked.session_id or asked.continues:
        return alike[-1] if alike else None
    reply = asked.mark(asked.head_end)
    new = [each for each in alike if not each.first_reply]
    same = [each for each in alike if reply and each.first_reply == reply]
    longer = [each for each in same if each.length < len(asked.history)]
    return next(iter(longer or new or same or (alike[-1:] if reply else [])), None)


def _limit(entries: dict[Any, Any]) -> None:
    while len(entries) > _MOST_KEPT:
        del entries[next(iter(entries))]
