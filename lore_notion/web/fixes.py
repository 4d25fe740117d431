"""Previews and applies a debt item's fix, which is the command that `lore debt scan` prints."""

import hashlib
import json
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.ops import calling
from lore_notion.ops.operation import Operation
from lore_notion.runtime.session import VaultSession
from lore_notion.web.common import Shown, call, run_in_background
from lore_notion.web.debt_scans import NO_NAME, DebtScans

Parse = Callable[[list[str]], tuple[Operation, dict[str, Any]]]  # a command's words, after `lore`

_LARGEST_GROUP = 5_000
_AWAITED_ROWS = 30  # a migration ends when Notion has it all, at three rows a second
_EVERY_ROW = 1_000_000


@dataclass(frozen=True, slots=True)
class Preview:
    entry: Shown
    command: str
    summary: str  # of what the command does
    changes: list[Shown]  # steps, as an operation's JSON has them

    @property
    def version(self) -> str:
        """The fix is applied only while it would still change these very values."""
        held = sorted((step["rowId"], step["before"]) for step in self.changes if step["before"])
        return hashlib.sha256(json.dumps([self.command, held]).encode()).hexdigest()[:16]


class _OnlyPreviewed(Exception):
    """Rolls the transaction back."""


def with_name(session: VaultSession, command: str) -> str:
    name = session.caller.user
    words = shlex.split(command)
    own = {("--author", NO_NAME): name, ("--set", f"Author={NO_NAME}"): f"Author={name}"}
    named = [own.get(pair, pair[1]) for pair in zip(["", *words], words, strict=False)]
    return shlex.join(named) if named != words else command


class Fixes:
    def __init__(self, scans: DebtScans, parse: Parse) -> None:
        self.scans = scans
        self._parse = parse

    def can_make(self, entry: Shown) -> bool:
        """Some commands only list what a person has to look at."""
        op, _ = self._parse(shlex.split(entry["command"])[1:])
        return op.writes and entry.get("count", 0) <= _LARGEST_GROUP

    def preview(self, session: VaultSession, entry_id: str) -> Preview:
        if (scan := self.scans.latest(session)) is None:
            raise NotFound("The vault is still being scanned.", hint="Try again in a minute.")
        entry = scan.entry(entry_id)
        command = with_name(session, entry["command"])
        op, arguments = self._parse(shlex.split(command)[1:])
        if not self.can_make(entry):
            raise InvalidInput("That fix cannot be made from here.", hint=f"Run `{command}`.")
        if op.admin:  # it only plans until it is told yes
            changes = calling.run(op, session, arguments, from_cli=True).data["changes"]
        else:
            changes = _rolled_back(session, op, arguments, entry)
        return Preview(entry, command, op.summary.partition(". ")[0].rstrip(".") + ".", changes)

    def apply(self, session: VaultSession, entry_id: str, version: str) -> str | None:
        """The run's id, or None if it goes on in the background."""
        preview = self.preview(session, entry_id)
        if preview.version != version or not preview.changes:
            raise InvalidInput("Its rows have changed since the preview.", hint="Look at it again.")
        op, arguments = self._parse(words := shlex.split(preview.command)[1:])
        if not op.admin:
            return _as_a_run(session, op, arguments, preview.entry)
        if len(preview.changes) > _AWAITED_ROWS and not session.vault.is_local:
            run_in_background(session, *words, "--yes")
            return None
        answer = calling.run(op, session, arguments | {"yes": True}, from_cli=True)
        if answer.failure and not answer.data["runId"]:
            raise InvalidInput(answer.failure)
        run_id: str = answer.data["runId"]
        return run_id


def _rolled_back(
    session: VaultSession, op: Operation, arguments: dict[str, Any], entry: Shown
) -> list[Shown]:
    """What the operation changes, in a transaction that is then given up."""
    changes = []
    with suppress(_OnlyPreviewed), session.cache.transaction():
        if run_id := _as_a_run(session, op, arguments, entry):
            changes = call(session, "runs show", run=run_id, limit=_EVERY_ROW).data["changes"]
        raise _OnlyPreviewed
    return changes


def _as_a_run(
    session: VaultSession, op: Operation, arguments: dict[str, Any], entry: Shown
) -> str | None:
    run = session.begin_run("debt", f"Fix the debt of {entry['title']}")
    calling.run(op, session, arguments, from_cli=True)
    return run.id if session.cache.runs.exists(run.id) else None
