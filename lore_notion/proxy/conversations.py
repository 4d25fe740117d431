"""What the proxy remembers of each conversation while it runs, and how it knows one again."""

import uuid
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from lore_notion.proxy.requests import Asked
from lore_notion.proxy.trimming import Cut

_MOST_KEPT = 500
_MOST_ALIKE = 64
_FIRST_TOKENS_PER_BYTE = 1 / 3.5


@dataclass(slots=True)
class Chat:
    """One session of session memory. A subagent or a compaction adds a conversation to it."""

    id: str
    agent: str
    wake_up: str | None = None
    has_hooks: bool = False  # which give it its context, and record it
    has_tools: bool = False
    repeats: Counter[str] = field(default_factory=Counter)  # of each recorded text


@dataclass(slots=True, eq=False)
class Conversation:
    chat: Chat
    first_request: tuple[int, str]  # its length without closing instructions, and its last mark
    length: int = 0  # of its latest request
    is_answered: bool = False
    first_answer: str | None = None  # its text, as the upstream gave it
    first_reply: str = ""  # its mark, as the next request had it
    wake_up_at: tuple[int, str] | None = None  # an item's place and mark
    recalls: dict[tuple[int, str], str] = field(default_factory=dict)
    cuts: list[Cut] = field(default_factory=list)
    tokens_per_byte: float = _FIRST_TOKENS_PER_BYTE
    most_tokens: float = float("inf")  # from the upstream's refusals
    recorded: tuple[int, str] = (0, "")  # how many items, and the last one's mark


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
        found, length = _continued(alike, asked), len(asked.history)
        if found is None or (asked.head_end == length and not asked.continues):
            known = self._chats.get(asked.session_id)
            if asked.is_aside(session_has_tools=bool(known and known.has_tools)):
                found = None
            elif found is None:
                first = (asked.end, asked.mark(asked.end - 1))
                found = Conversation(known or self._new_chat(asked), first)
        if found:
            alike = [*(each for each in alike if each is not found), found][-_MOST_ALIKE:]
            found.length = length
            reply_at = asked.next_turn(found.first_request[0])
            found.first_reply = found.first_reply or asked.mark(reply_at)
            found.chat.has_tools |= asked.offers_tools
        if alike:
            self._by_opening[key] = alike
            _limit(self._by_opening)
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

    def likeness(each: Conversation) -> int:
        length, mark = each.first_request
        if asked.mark(length - 1) != mark or length == asked.end or not each.is_answered:
            return 0
        if each.first_reply == asked.mark(asked.next_turn(length)):
            return 6 if each.length < len(asked.history) else 3
        if each.first_reply:  # a host may rewrite its history, but for the words
            return int(each.first_answer == asked.reply_at(length))
        if each.first_answer is None:
            return 4
        return 5 if each.first_answer == asked.reply_at(length) else 2

    best = max(reversed(alike), key=likeness, default=None)
    return best if best and likeness(best) else None


def _limit(entries: dict[Any, Any]) -> None:
    while len(entries) > _MOST_KEPT:
        del entries[next(iter(entries))]
