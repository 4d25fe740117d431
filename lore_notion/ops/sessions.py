"""Assistants' stored sessions, which are kept on this machine alone."""

from contextlib import closing
from dataclasses import dataclass
from typing import TypedDict

from lore_notion.cache.transcripts import Transcripts
from lore_notion.model.errors import InvalidInput, NotFound, unknown
from lore_notion.model.text import count_of, one_line, table, tokens_in
from lore_notion.model.time import iso
from lore_notion.ops import inputs
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.params import NoInput
from lore_notion.recall.passages import excerpt
from lore_notion.runtime.session import VaultSession
from lore_notion.sessions.context import rebuild
from lore_notion.sessions.worker import prune_sessions

_EXCERPT_CHARS = 240


def _transcripts(session: VaultSession) -> closing[Transcripts]:
    prune_sessions(session.settings, session.now)
    return closing(Transcripts(session.vault.folder))


def _id_starting(store: Transcripts, start: str) -> str:
    """With an empty `start`, the latest session's."""
    ids = [chat.id for chat, _, _ in store.chats()]
    found = [start] if start in ids else [each for each in ids if each.startswith(start)]
    if not ids:
        raise NotFound(
            "No session is stored.", hint="`lore install` sets up the hooks that do that."
        )
    if not found or (start and len(found) > 1):
        raise unknown("one session", start, found or ids)
    return found[0]


class SessionJson(TypedDict):
    id: str
    agent: str
    project: str
    lastAt: str
    turns: int
    distillations: int


class ListResult(Result):
    sessions: list[SessionJson]


@operation("sessions list", mcp=False, admin=True, example={})
def list_sessions(session: VaultSession, given: NoInput) -> Answer[ListResult]:
    """List the stored sessions, latest first."""
    with _transcripts(session) as store:
        listed: list[SessionJson] = [
            {
                "id": chat.id,
                "agent": chat.agent,
                "project": chat.project,
                "lastAt": iso(chat.last_at),
                "turns": turns,
                "distillations": distillations,
            }
            for chat, turns, distillations in store.chats()
        ]
    if not listed:
        return Answer("No session is stored.", {"sessions": []})
    header = ("Session", "Agent", "Project", "Last", "Turns", "Distillations")
    return Answer("", {"sessions": listed}, table(header, ([*s.values()] for s in listed)))


@dataclass(frozen=True, kw_only=True)
class InSession:
    session: str | None = p.text("A session, or its id's start.", cli="-s --session")


@dataclass(frozen=True, kw_only=True)
class SearchInput(InSession):
    query: str = p.text("Words.", required=True, blank=True, cli=p.POSITIONAL)
    limit: int = inputs.limit(10, 1_000)


class MatchJson(TypedDict):
    session: str
    role: str
    text: str
    at: str


class SearchResult(Result):
    results: list[MatchJson]


@operation("sessions search", mcp=False, admin=True, example={"query": "invoice retry"})
def search(session: VaultSession, given: SearchInput) -> Answer[SearchResult]:
    """Find words in stored turns and distillations."""
    with _transcripts(session) as store:
        within = given.session and _id_starting(store, given.session)
        found: list[MatchJson] = [
            {"session": chat, "role": role, "text": text, "at": iso(at)}
            for chat, role, text, at in store.search(given.query, within, given.limit)
        ]
    lines = (
        f"- {one_line(match['session'])} {match['at'][:16]}Z {match['role']}\n"
        f"  {one_line(excerpt(match['text'], given.query, _EXCERPT_CHARS), _EXCERPT_CHARS)}"
        for match in found
    )
    headline = f"{count_of(len(found), 'match', 'matches')}."
    return Answer(headline, {"results": found}, "\n".join(lines))


@dataclass(frozen=True, kw_only=True)
class OneSession(InSession):
    id: str = p.text("The same as --session.", "", cli=p.POSITIONAL)


@dataclass(frozen=True, kw_only=True)
class ContextInput(OneSession):
    budget: int = p.integer("In tokens. Default: 4,000.", 4_000, between=(50, 1_000_000_000))


class ContextResult(Result):
    session: str
    step: str
    tokens: int
    text: str


@operation("sessions context", mcp=False, admin=True, example={"budget": 2000})
def context(session: VaultSession, given: ContextInput) -> Answer[ContextResult]:
    """Rebuild a session, by default the latest, within a budget."""
    with _transcripts(session) as store:
        chat_id = _id_starting(store, given.session or given.id)
        built = rebuild(store, chat_id, given.budget)
    tokens = tokens_in(built.text)
    session.frontend.note(f"Session {one_line(chat_id)}, {built.step}: about {tokens:,} tokens.")
    return Answer(
        "",
        {"session": chat_id, "step": built.step, "tokens": tokens, "text": built.text},
        built.text,
    )


@dataclass(frozen=True, kw_only=True)
class ClearInput(OneSession):
    all: bool = p.flag("Every session of this vault.")
    yes: bool = p.flag("The same as --all, when no session is named.", cli="-y --yes")


class ClearResult(Result):
    erased: int  # turns


@operation("sessions clear", writes=True, mcp=False, admin=True, example={"all": True})
def clear(session: VaultSession, given: ClearInput) -> Answer[ClearResult]:
    """Erase a session's text, or every session's. What autosave put in the vault stays."""
    start = given.session or given.id
    if not (start or given.all or given.yes):
        raise InvalidInput("No session is named.", hint="Give its id, or --all.")
    with _transcripts(session) as store:
        count = store.erase(_id_starting(store, start) if start else None)
    return Answer(f"Erased {count_of(count, 'turn')}.", {"erased": count})
