"""Calls an operation. Every surface comes through here."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any

from lore_notion.model.errors import InvalidInput, SyncError, nearest
from lore_notion.model.ids import page_url
from lore_notion.model.plan import Run
from lore_notion.model.text import one_line
from lore_notion.model.time import duration
from lore_notion.ops.operation import FRESH_FOR_S, Answer, Operation
from lore_notion.ops.params import POSITIONAL, Param, parse
from lore_notion.runtime.frontend import Frontend
from lore_notion.runtime.session import Machine, VaultSession
from lore_notion.runtime.vault import OpenVault
from lore_notion.store.ordering import renamed
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault.session import Session
from lore_notion.vault.sources import declare_sources
from lore_notion.vault.usage import count_reads

Arguments = Mapping[str, Any]

_STRAYS_NAMED = 5
_TEXT = ("content", "description", "rationale")
# Words that other tools use, which are not spelt like ours.
_MEANT_BY = {
    **dict.fromkeys(("body", "text", "content", "description"), _TEXT),
    "title": ("subject", "decision"),
    "id": ("memoryId", "taskId", "decisionId", "factId"),
    "project": ("projectName",),
}


def run(
    op: Operation, session: VaultSession, arguments: Arguments, *, from_cli: bool = False
) -> Answer[Any]:
    if not session.caller.over_mcp:
        return _run(op, session, _parsed(op, arguments, from_cli))
    offered = [param.key for param in op.params if param.mcp]
    dropped = _dropped(op, [key for key in arguments if key not in (*offered, "action")], offered)
    try:
        given = _parsed(op, {key: arguments[key] for key in offered if key in arguments}, from_cli)
        return _with_warnings(_run(op, session, given), dropped)
    except InvalidInput as error:  # what was dropped is the likely cause
        error.hint = " ".join(filter(None, [error.hint, *dropped]))
        raise


def _dropped(op: Operation, strays: list[str], offered: list[str]) -> list[str]:
    """Classic accepts an argument that the action lacks, so it is no error."""
    remarks = []
    for stray in strays[:_STRAYS_NAMED]:
        usual = [key for key in offered if key in _MEANT_BY.get(stray, ())]
        likely = (
            usual
            or [key for key in offered if key.startswith(stray)]
            or nearest(stray[:80], offered)
        )[:1]
        advice = (
            f"Did you mean {likely[0]}?" if likely else f"It takes {', '.join(offered) or 'none'}."
        )
        remarks.append(
            f'{op.action} has no argument "{one_line(stray, 40)}", so that was ignored. {advice}'
        )
    more = len(strays) - _STRAYS_NAMED
    return remarks + [f"So were {more:,} more."] * (more > 0)


def _run(op: Operation, session: VaultSession, given: Any) -> Answer[Any]:
    declare_sources(session.cache, session.settings)
    session.reason = op.name
    session.allow_secrets = getattr(given, "allow_secret", False)
    try:
        answer = op.function(session, given)
    except Exception:
        # Any other operation's warnings are about a write that has been rolled back.
        for warning in session.warnings if op.admin else ():
            session.frontend.warn(warning)
        raise
    if not (op.writes or op.admin):
        count_reads(session)
        _warn_if_old(session)
    notes, session.searcher.notes = session.searcher.notes, []
    return _with_warnings(answer, [*session.warnings, *notes])


def run_on_machine(
    op: Operation, machine: Machine, arguments: Arguments, *, from_cli: bool = False
) -> Answer[Any]:
    """For an operation that opens the vault by itself. The caller must not have it open."""
    return _with_warnings(op.function(machine, _parsed(op, arguments, from_cli)), [])


def call_operation(
    vault: OpenVault,
    op: Operation,
    arguments: Arguments,
    *,
    from_cli: bool = False,
    mcp_run: Run | None = None,
    frontend: Frontend | None = None,
    client: str = "",
) -> tuple[Answer[Any], set[int]]:
    """The answer, and the keys of the rows that it wrote. `client` names an MCP client."""
    session = VaultSession(vault, frontend, mcp_run)
    session.caller = replace(session.caller, agent=session.caller.agent or client)
    return run(op, session, arguments, from_cli=from_cli), session.touched


def sync_if_too_old(
    vault: OpenVault, op: Operation, arguments: Arguments, frontend: Frontend
) -> list[str]:
    """Syncs if the mirror is older than the operation allows, or raises. Returns warnings."""
    if op.max_age is None or vault.is_local:
        return []
    synced_at = last_sync_at(vault.cache)
    if synced_at and 0 <= vault.clock.now() - synced_at < op.max_age(arguments):
        return []
    if vault.settings.env.offline:
        return ["LORE_OFFLINE is set, so this works from the mirror as it is."]
    from lore_notion.runtime.sync_now import sync_once
    from lore_notion.sync.engine import PassLimits

    pushes = op.writes and not arguments.get("dryRun")
    with frontend.sync_progress(vault) as tick:
        report = sync_once(vault, tick=tick, limits=None if pushes else PassLimits(push=False))
    if report.errors:
        raise SyncError(
            f"The mirror could not be refreshed. {report.errors[0]}",
            hint="Try again, or set LORE_OFFLINE=1 to work from it as it is.",
        )
    return []


def with_page_ids(vault: OpenVault, answer: Answer[Any], row_keys: Collection[int]) -> Answer[Any]:
    """The answer as it would be now that these rows, or some of them, have their pages."""
    rows = filter(None, map(vault.cache.rows.at, row_keys))
    pages = {old: row.id for row in rows for old in vault.cache.rows.aliases(row.key)}

    def current(value: Any) -> Any:
        if isinstance(value, dict):
            is_new = "url" in value and value.get("id") in pages
            link = {"url": page_url(pages[value["id"]])} if is_new else {}
            return {key: current(part) for key, part in value.items()} | link
        if isinstance(value, list):
            return [*map(current, value)]
        return renamed({"": value}, pages)[""]

    return Answer(**current(asdict(answer)))


def _parsed(op: Operation, arguments: Arguments, from_cli: bool) -> Any:
    return parse(op.input_type, arguments, _as_typed if from_cli else lambda param: param.key)


def _as_typed(param: Param) -> str:
    if param.cli == POSITIONAL:
        return param.name.upper()
    return f"{param.flags[-1]} (or {param.flags[-1]}-file)" if param.from_file else param.flags[-1]


def _with_warnings(answer: Answer[Any], warnings: list[str]) -> Answer[Any]:
    answer.warnings = answer.data["warnings"] = list(dict.fromkeys([*answer.warnings, *warnings]))
    return answer


def _warn_if_old(session: Session) -> None:
    if session.settings.vault.page_id is None:
        return
    synced_at = last_sync_at(session.cache)
    if synced_at is None:
        session.warn("This machine has not finished its first sync, so the answer may be partial.")
    elif (age_s := session.now - synced_at) > max(
        FRESH_FOR_S, 2 * session.settings.sync.slow_poll_seconds
    ):
        session.warn(f"This machine last synced {duration(age_s)} ago. `lore sync` updates it.")
