"""What pages and forms have in common."""

from collections.abc import Iterable, Mapping
from typing import Any

from lore_notion.client.detach import start_detached
from lore_notion.model.row import Row
from lore_notion.ops import calling
from lore_notion.ops.operation import Answer
from lore_notion.ops.table import all_operations
from lore_notion.runtime.session import VaultSession
from lore_notion.vault.inbox import awaiting_review

Given = Mapping[str, str]  # a request's path, query and form parameters
Shown = dict[str, Any]  # a template's variables


def call(session: VaultSession, name: str, **arguments: object) -> Answer[Any]:
    return calling.run(all_operations()[name], session, arguments)


def rows_with(session: VaultSession, ids: Iterable[str]) -> list[Row]:
    return [*filter(None, map(session.cache.rows.get, ids))]


def in_inbox(session: VaultSession) -> list[Row]:
    inputs = ("inbox", session.local_day, session.reader, session.settings.curation)
    return session.cache.reuse(inputs, lambda: awaiting_review(session, None))


def run_in_background(session: VaultSession, *words: str) -> None:
    """A command of the person at the dashboard, whichever assistant started the daemon."""
    agents = ("LORE_AGENT_NAME", "CLAUDECODE", "CLAUDE_CODE_")
    env = {k: v for k, v in session.settings.environ.items() if not k.startswith(agents)}
    env["LORE_USER_NAME"] = session.caller.user
    start_detached(*words, cwd=str(session.settings.cwd), env=env)
