"""The proxy's use of the vault and of session memory. All of it runs on other threads."""

import os
import shlex
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from hashlib import blake2b
from typing import TypeVar

from lore_notion.cache.state_keys import Notice
from lore_notion.cache.transcripts import Transcripts
from lore_notion.hosts.transcripts import Said
from lore_notion.model.errors import LoreError
from lore_notion.model.text import one_line, printable
from lore_notion.model.transcript import ASSISTANT, Turn
from lore_notion.ops.prompt_context import recall_text, wake_up_text
from lore_notion.proxy.conversations import Chat, Conversation
from lore_notion.proxy.replies import Reply
from lore_notion.proxy.requests import Asked
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.worker import Worker
from lore_notion.sessions import queue
from lore_notion.sessions.context import rebuild_from
from lore_notion.sessions.storing import store_given
from lore_notion.sessions.worker import run_job
from lore_notion.settings.load import Settings

T = TypeVar("T")

_LONGEST_QUERY = 1_000


class Memory:
    """One thread answers requests, one records them, and one autosaves, which may ask a model."""

    def __init__(self, settings: Settings, tell: Callable[[str], None]) -> None:
        self.settings = settings
        self._tell = tell
        self._reader, self._recorder, self._saver = (Worker(beside_daemon=True) for _ in range(3))
        self._recorded: dict[str, Chat] = {}
        self._saving: set[str] = set()
        self._reader.warm_up(settings)

    def close(self) -> None:
        """Each session's last save goes to a process of its own."""
        self._recorder.close()
        for chat in self._recorded.values():
            env = {**os.environ, **({"LORE_AGENT_NAME": chat.agent} if chat.agent else {})}
            with suppress(LoreError, OSError):
                queue.submit({"session_id": chat.id}, is_last=True, env=env)
        self._reader.close()
        self._saver.close()

    def wake_up(self, chat: Chat, asked: Asked) -> Future[None]:
        def work(session: VaultSession, store: Transcripts) -> None:
            if chat.wake_up is not None:
                return
            chat.has_hooks = asked.has_wake_up() or store.chat(chat.id).woken >= 0
            is_wanted = session.settings.hooks.wake_up and not chat.has_hooks
            task = asked.without_keys(asked.prompt)[:_LONGEST_QUERY]
            chat.wake_up = wake_up_text(session, task) if is_wanted else ""
            store.if_unlocked(lambda: store.show(chat.id, session.read))

        return self._on(self._reader, chat, work)

    def recall(self, chat: Chat, prompt: str) -> Future[str]:
        def work(session: VaultSession, store: Transcripts) -> str:
            text = recall_text(session, prompt[:_LONGEST_QUERY], store.shown(chat.id))
            store.if_unlocked(lambda: store.show(chat.id, session.read))
            return text

        return self._on(self._reader, chat, work)

    def notes(self, chat: Chat, asked: Asked, until: int, budget: int) -> Future[str]:
        """For the items between the head and `until`, in about `budget` tokens."""

        def work(session: VaultSession, store: Transcripts) -> str:
            ids = {(turn.role, turn.text): turn.id for turn in reversed(store.turns(chat.id))}
            turns, last_id = [], 0
            for item in asked.history[asked.head_end : until]:
                for said in asked.protocol.said(item):
                    last_id = max(last_id, ids.get((said.role, said.text), 0))
                    turns.append(Turn(said.role, said.text, session.now, last_id))
            text = rebuild_from(turns, store.distillations(chat.id), budget).text
            lines = ["# Lore Session", "Older turns are left out here, to fit the context."]
            if session.settings.hooks.auto_save and not asked.is_subagent:
                search = f"lore sessions search --session {shlex.quote(chat.id)} 'some words'"
                lines.append(f"To find anything that was said in them, run: {search}")
            lines += ["Indented text is this session's own record of them.", "", text]
            if prompts := asked.prompts_of_the_turn(until):
                lines += ["", "The user's last words in those turns, oldest first:"]
                lines += [prompt[: 4 * budget // len(prompts)] for prompt in prompts]
            return printable("\n".join(lines))

        return self._on(self._reader, chat, work)

    def record(self, conversation: Conversation, asked: Asked, reply: Callable[[], Reply]) -> None:
        chat = conversation.chat

        def work(session: VaultSession, store: Transcripts) -> None:
            read = reply()
            is_own = not (chat.has_hooks or asked.is_subagent or asked.is_compaction)
            if is_own and session.settings.hooks.auto_save:
                turns, repeats = _new_turns(conversation, asked, read)
                store_given(session, store, chat.id, turns)
                chat.repeats = repeats
                conversation.recorded = asked.end, asked.mark(asked.end - 1)
                self._recorded[chat.id] = chat
                if not read.calls_a_tool:
                    self._autosave(chat)

        self._on(self._recorder, chat, work).add_done_callback(self._report_any_failure)

    def report(self, problem: str) -> None:
        """In `lore status`, if the cache can be written."""
        message = f"The proxy went on without Lore: {one_line(problem, 300)}"
        self._tell(message)

        def work() -> None:
            vault = self._recorder.vault(self.settings)
            vault.cache.state.raise_notice(Notice.PROXY_FAILED, message, vault.clock.now())

        with suppress(RuntimeError):  # it is closing
            self._recorder.submit(work)

    def report_error(self, error: Exception) -> None:
        is_late = isinstance(error, TimeoutError)
        self.report("the vault did not answer in time." if is_late else _reason_of(error))

    def _report_any_failure(self, done: Future[None]) -> None:
        if error := done.exception():
            self.report(f"a turn was not recorded. {_reason_of(error)}")

    def _autosave(self, chat: Chat) -> None:
        def work() -> None:
            self._saving.discard(chat.id)
            job = {"chat": chat.id, "transcript": None, "reply": "", "isLast": False}
            run_job(self._saver.vault(self._settings_of(chat)), job)

        if chat.id not in self._saving:
            self._saving.add(chat.id)
            self._saver.submit(work)

    def _on(
        self, worker: Worker, chat: Chat, work: Callable[[VaultSession, Transcripts], T]
    ) -> Future[T]:
        def in_session() -> T:
            vault = worker.vault(self._settings_of(chat))
            with closing(Transcripts(vault.folder)) as store:
                return work(VaultSession(vault), store)

        return worker.submit(in_session)

    def _settings_of(self, chat: Chat) -> Settings:
        env = self.settings.env
        named = env.model_copy(update={"agent_name": chat.agent or env.agent_name or "An agent"})
        return self.settings.model_copy(update={"env": named})


def _reason_of(error: BaseException) -> str:
    """Another error's message might quote the request."""
    is_known = isinstance(error, LoreError | OSError)
    return str(error) if is_known else f"Lore itself met a fault ({type(error).__name__})."


def _new_turns(
    conversation: Conversation, asked: Asked, reply: Reply
) -> tuple[list[dict[str, str]], Counter[str]]:
    """A turn's id is its text and how often that came before, so a replayed one is known again.

    Returns those counts too, as they will be once the turns are stored.
    """
    (start, mark), before = conversation.recorded, conversation.chat.repeats
    if asked.continues or (start and asked.mark(start - 1) != mark):
        start = 0
    repeats = before.copy() if start or asked.continues else Counter()

    def turn(said: Said, *, is_counted: bool = True) -> dict[str, str]:
        digest = blake2b(
            f"{said.role} {said.text}".encode(errors="replace"), digest_size=12
        ).hexdigest()
        number = repeats[digest]
        repeats[digest] += is_counted
        text = asked.without_keys(said.text)
        return {"id": f"{digest} {number} {asked.continues}", "role": said.role, "text": text}

    turns = [turn(said) for item in asked.history[start:] for said in asked.protocol.said(item)]
    repeats |= before
    # A reply is counted when the next request has it, unless the upstream keeps the history.
    replied = [*([Said(ASSISTANT, reply.text)] if reply.text else []), *reply.calls]
    turns += [turn(said, is_counted=bool(asked.continues)) for said in replied]
    return turns, repeats
