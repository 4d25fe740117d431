"""`lore sessions`, and the help for `lore hooks`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import click

from lore_notion.cache.transcripts import Transcripts
from lore_notion.cli.common import open_vault
from lore_notion.cli.output import json_option, note, say, say_json, say_table, warn
from lore_notion.model.errors import InvalidInput, NotFound, unknown
from lore_notion.model.text import count_of, one_line, tokens_in
from lore_notion.model.time import iso
from lore_notion.recall.passages import excerpt
from lore_notion.sessions.context import rebuild
from lore_notion.sessions.worker import prune_sessions, work

_session_option = click.option(
    "-s", "--session", metavar="ID", help="A session, or its id's start."
)


@click.group("sessions")
def sessions_command() -> None:
    """Assistants' sessions, which are kept on this machine alone."""


@contextmanager
def _store() -> Iterator[Transcripts]:
    with open_vault() as vault:
        prune_sessions(vault.settings, vault.clock.now())
        with closing(Transcripts(vault.folder)) as store:
            yield store


def _named(store: Transcripts, start: str) -> str:
    """With an empty `start`, the latest."""
    ids = [chat.id for chat, _, _ in store.chats()]
    found = [start] if start in ids else [each for each in ids if each.startswith(start)]
    if not ids:
        raise NotFound(
            "No session is stored.", hint="`lore install` sets up the hooks that do that."
        )
    if not found or (start and len(found) > 1):
        raise unknown("one session", start, found or ids)
    return found[0]


@sessions_command.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List the stored sessions, latest first.

    \b
    Example:
      lore sessions list
    """
    with _store() as store:
        listed = [
            {
                "id": chat.id,
                "agent": chat.agent,
                "project": chat.project,
                "lastAt": iso(chat.last_at),
            }
            | {"turns": turns, "distillations": distillations}
            for chat, turns, distillations in store.chats()
        ]
    if as_json:
        say_json({"sessions": listed})
    elif listed:
        header = ("Session", "Agent", "Project", "Last", "Turns", "Distillations")
        say_table(header, ([*each.values()] for each in listed))
    else:
        say("No session is stored.")


@sessions_command.command("search")
@click.argument("query")
@_session_option
@click.option("-n", "--limit", type=click.IntRange(1, 1_000), default=10, help="How many at most.")
@json_option
def search_command(query: str, session: str | None, limit: int, as_json: bool) -> None:
    """Find words in stored turns and distillations.

    \b
    Example:
      lore sessions search "invoice retry"
    """
    with _store() as store:
        found = store.search(query, session and _named(store, session), limit)
    if as_json:
        keys = ("session", "role", "text", "at")
        say_json(
            {"results": [dict(zip(keys, (*hit[:3], iso(hit[3])), strict=True)) for hit in found]}
        )
        return
    say(f"{count_of(len(found), 'match', 'matches')}.")
    for chat, role, text, at in found:
        say(f"- {one_line(chat)} {iso(at)[:16]}Z {role}")
        say(f"  {one_line(excerpt(text, query, 240), 240)}")


@sessions_command.command("context")
@click.argument("named", metavar="[ID]", default="")
@_session_option
@click.option("--budget", type=click.IntRange(50), default=4_000, help="In tokens. Default: 4,000.")
@json_option
def context_command(named: str, session: str | None, budget: int, as_json: bool) -> None:
    """Rebuild a session, by default the latest, within a budget.

    \b
    Example:
      lore sessions context --budget 2000
    """
    with _store() as store:
        chat_id = _named(store, session or named)
        built = rebuild(store, chat_id, budget)
    if as_json:
        said = {"step": built.step, "tokens": tokens_in(built.text), "text": built.text}
        say_json({"session": chat_id, **said})
    else:
        note(f"Session {one_line(chat_id)}, {built.step}: about {tokens_in(built.text):,} tokens.")
        say(built.text)


@sessions_command.command("clear")
@click.argument("named", metavar="[ID]", default="")
@_session_option
@click.option("--all", "everything", is_flag=True, help="Every session of this vault.")
@click.option("-y", "--yes", is_flag=True, help="The same as --all, when no session is named.")
@json_option
def clear_command(
    named: str, session: str | None, everything: bool, yes: bool, as_json: bool
) -> None:
    """Erase a session's text, or every session's. What autosave put in the vault stays.

    \b
    Example:
      lore sessions clear --all
    """
    start = session or named
    if not (start or everything or yes):
        raise InvalidInput("No session is named.", hint="Give its id, or --all.")
    with _store() as store:
        count = store.erase(_named(store, start) if start else None)
    say_json({"erased": count}) if as_json else say(f"Erased {count_of(count, 'turn')}.")


@sessions_command.command("work")
@click.option("--first", hidden=True)
def work_command(first: str | None) -> None:
    """Do the autosaves that wait. The hooks and the daemon start this by themselves.

    \b
    Example:
      lore sessions work
    """
    for failure in work(first):
        warn(failure)


@click.command("hooks")
@click.argument("name", type=click.Choice(["wakeup", "autosave", "session-end"]))
@click.option("--agent", metavar="NAME", help="The assistant, unless LORE_AGENT_NAME names it.")
def hooks_command(name: str, agent: str | None) -> None:
    """Run one of an assistant's hooks, with its event as JSON on stdin. It always exits 0.

    `lore install` sets them up.

    \b
    Example:
      lore hooks wakeup
    """
    # `lore_notion.__main__` takes every real call, so this is reached only from Python.
    raise InvalidInput("A hook needs a process of its own.", hint=f"Run `lore hooks {name}`.")
