"""One request to a model and its reply: what Lore adds and leaves out, and what it learns."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import TypeVar

from pydantic_core import to_json

from lore_notion.proxy.conversations import Conversation, Conversations
from lore_notion.proxy.memory import Memory
from lore_notion.proxy.protocols import Item, Responses, Role
from lore_notion.proxy.replies import Reply
from lore_notion.proxy.requests import Asked
from lore_notion.proxy.trimming import NOTES_SHARE, Cut, applied, next_cut, size_of

T = TypeVar("T")

CONTEXT_WAIT_S = 3.0
NOTES_WAIT_S = 10.0

_MARGIN = 0.95  # for the error of an estimate
_AFTER_A_REFUSAL = 0.7
_FEWEST_TOKENS_PER_BYTE, _MOST_TOKENS_PER_BYTE = 0.08, 2.0
_CUTS_KEPT = 8
_SENT_BEFORE = (0, "no item has this mark")


class Exchange:
    def __init__(
        self, asked: Asked, conversation: Conversation, known: Conversations, memory: Memory
    ) -> None:
        self._asked = asked
        self._conversation = conversation
        self._known = known
        self._memory = memory
        self._sent = asked.history
        self._before_refusals: tuple[float, list[Cut]] | None = None
        self.is_cut = False

    async def body(self) -> bytes | None:
        """None if it goes as it came."""
        asked, conversation = self._asked, self._conversation
        if asked.continues and conversation.is_answered:  # the upstream has what was added before
            conversation.recalls.clear()
            conversation.wake_up_at = conversation.wake_up_at and _SENT_BEFORE
        # After a rewind, their notes are of turns that were given up.
        conversation.cuts = [cut for cut in conversation.cuts if cut.start < len(asked.history)]
        try:
            await self._fetch_context()
        except Exception as error:  # what was added and cut before still holds
            self._memory.report_error(error)
        return await self._within_budget()

    async def shorter_body(self) -> bytes | None:
        """After the upstream has refused it as too long. None if nothing more can go."""
        before, conversation = size_of(self._sent), self._conversation
        self._before_refusals = self._before_refusals or (
            conversation.most_tokens,
            conversation.cuts,
        )
        self._lower_budget()
        body = await self._within_budget()
        return body if size_of(self._sent) < before else None

    def settle(self, *, is_accepted: bool, had_too_many_bytes: bool) -> None:
        """A refusal teaches a limit on tokens only if cutting turns has helped."""
        conversation = self._conversation
        conversation.is_answered |= is_accepted
        if self._before_refusals and (had_too_many_bytes or not is_accepted):
            conversation.most_tokens = self._before_refusals[0]
            conversation.cuts = conversation.cuts if is_accepted else self._before_refusals[1]

    def forget_cuts(self) -> None:
        self._conversation.cuts = []
        self._sent, self.is_cut = self._asked.history, False

    def finish(self, read: Callable[[], Reply]) -> None:
        """`read` is slow, so it is called on the recording thread."""
        asked, conversation = self._asked, self._conversation

        def learn() -> Reply:
            reply = read()
            if conversation.first_answer is None:
                conversation.first_answer = reply.text
            share = reply.input_tokens / size_of(
                asked.body | {asked.protocol.history_key: self._sent}
            )
            if _FEWEST_TOKENS_PER_BYTE <= share <= _MOST_TOKENS_PER_BYTE and not asked.continues:
                conversation.tokens_per_byte = share
            if reply.was_too_long:  # it said so inside a stream, so only the next try can be cut
                self._lower_budget()
            return reply

        self._memory.record(conversation, asked, learn)

    @property
    def can_be_continued(self) -> bool:
        """By its reply's id."""
        return isinstance(self._asked.protocol, Responses)

    def note_reply_id(self, reply_id: str) -> None:
        self._known.note_reply(reply_id, self._conversation)

    def _lower_budget(self) -> None:
        conversation = self._conversation
        tokens = self._history_bytes() * conversation.tokens_per_byte
        conversation.most_tokens = min(conversation.most_tokens, tokens * _AFTER_A_REFUSAL)

    def _history_bytes(self) -> int:
        """The system prompt cannot be cut, so it comes on top, wherever a protocol has it."""
        role, head = self._asked.protocol.role, self._sent[: self._asked.head_end]
        return size_of(self._sent) - size_of([i for i in head if role(i) is Role.INSTRUCTION])

    async def _fetch_context(self) -> None:
        asked, conversation, chat = self._asked, self._conversation, self._conversation.chat
        if (at := asked.last_user_item) is None or asked.is_compaction:
            return
        place, anchor = (at, asked.mark(at)), conversation.wake_up_at
        if chat.wake_up is None:
            if not asked.starts_a_turn and conversation.recorded[0]:
                return  # a late one waits for a prompt, where it changes nothing that is cached
            await _within(CONTEXT_WAIT_S, self._memory.wake_up(chat, asked))
        if anchor is None or not (asked.continues or asked.mark(anchor[0]) == anchor[1]):
            if asked.starts_a_turn or not conversation.recorded[0] or anchor:
                conversation.wake_up_at = place
        elif self._memory.settings.hooks.recall_every_prompt and not chat.has_hooks:
            is_new = place != anchor and place not in conversation.recalls and asked.starts_a_turn
            if is_new and asked.prompt:
                conversation.recalls[place] = ""  # so that a late answer changes no prefix
                recalled = self._memory.recall(chat, asked.without_keys(asked.prompt))
                conversation.recalls[place] = await _within(CONTEXT_WAIT_S, recalled)

    def _with_context(self) -> list[Item]:
        asked, conversation, items = self._asked, self._conversation, [*self._asked.history]
        texts = dict(conversation.recalls)
        if conversation.wake_up_at and conversation.chat.wake_up:
            texts[conversation.wake_up_at] = conversation.chat.wake_up
        for (at, mark), text in texts.items():
            if text and asked.mark(at) == mark:
                items[at] = asked.protocol.with_text(items[at], text)
        return items

    async def _within_budget(self) -> bytes | None:
        asked, conversation, items = self._asked, self._conversation, self._with_context()
        valid = (c for c in reversed(conversation.cuts) if asked.mark_up_to(c.start) == c.mark)
        body = self._prepare(items, cut := next(valid, None))
        tokens = min(self._memory.settings.proxy.context_tokens * _MARGIN, conversation.most_tokens)
        budget = int(tokens / conversation.tokens_per_byte)
        if len(body) > budget and not asked.continues and self._history_bytes() > budget:
            new = next_cut(asked, items, budget, cut.start if cut else 0)
            if new and (cut := await self._with_notes(new, cut, int(tokens * NOTES_SHARE))):
                conversation.cuts = [*conversation.cuts, cut][-_CUTS_KEPT:]
                body = self._prepare(items, cut)
        is_same = not self.is_cut and all(a is b for a, b in zip(items, asked.history, strict=True))
        return None if is_same else body

    async def _with_notes(self, new: Cut, old: Cut | None, budget: int) -> Cut | None:
        if old and old.start == new.start:
            return replace(new, notes=old.notes)
        if new.start == self._asked.head_end:
            return new
        notes = self._memory.notes(self._conversation.chat, self._asked, new.start, budget)
        try:
            return replace(new, notes=await _within(NOTES_WAIT_S, notes))
        except Exception as error:
            self._memory.report_error(error)
            return None

    def _prepare(self, items: list[Item], cut: Cut | None) -> bytes:
        asked, at = self._asked, self._conversation.wake_up_at
        self._sent, self.is_cut = items, cut is not None
        if cut:
            is_left_out = at is not None and asked.head_end <= at[0] < cut.start
            wake_up = self._conversation.chat.wake_up if is_left_out else ""
            self._sent = applied(asked, items, cut, wake_up or "")
        return to_json(asked.body | {asked.protocol.history_key: self._sent})


def _within(seconds: float, work: Future[T]) -> Awaitable[T]:
    """The work goes on after a timeout, so that the next request may have its result."""
    waiting = asyncio.wrap_future(work)
    waiting.add_done_callback(lambda done: done.cancelled() or done.exception())
    return asyncio.wait_for(asyncio.shield(waiting), seconds)
