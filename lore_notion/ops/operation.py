"""An operation: a typed input, a function, and the names by which each surface offers it."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

from lore_notion.model.ids import page_url
from lore_notion.model.plan import Plan, Run
from lore_notion.model.time import MINUTE_S, duration
from lore_notion.ops.params import POSITIONAL, Param, params_of, parse
from lore_notion.runtime.vault import OpenVault, VaultSession
from lore_notion.store.ordering import renamed
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault.session import Session
from lore_notion.vault.usage import count_reads

Function = TypeVar("Function", bound=Callable[[VaultSession, Any], "Answer"])
# From a call's arguments, the seconds after which the command line syncs before it answers.
MaxAge = Callable[[Mapping[str, Any]], float]

FRESH_FOR_S = 10 * MINUTE_S


@dataclass(slots=True)
class Answer:
    headline: str  # in Lore's words, quoting at most a title
    data: dict[str, Any]
    vault_text: str = ""  # anything that people or agents wrote, which a surface marks as data
    warnings: list[str] = field(default_factory=list)
    failed: bool = False  # some of a batch did
    plan: Plan | None = None  # for the command line to preview or apply


@dataclass(frozen=True, slots=True)
class Operation:
    name: str  # `memory save`: the MCP tool `lore-memory`, and its action `save`
    commands: tuple[str, ...]
    input_type: type[Any]
    function: Callable[[VaultSession, Any], Answer]
    example: Mapping[str, Any]
    writes: bool
    mcp: bool
    uses_model: bool  # a running daemon answers it sooner
    max_age: MaxAge | None

    @property
    def tool(self) -> str:
        return f"lore-{self.name.split()[0]}"

    @property
    def action(self) -> str:
        return self.name.split()[1]

    @property
    def help(self) -> str:
        return inspect.cleandoc(self.function.__doc__ or "")

    @property
    def summary(self) -> str:
        return self.help.partition("\n")[0]

    @property
    def params(self) -> list[Param]:
        return params_of(self.input_type)


OPERATIONS: dict[str, Operation] = {}


def operation(
    name: str,
    *aliases: str,
    example: Mapping[str, Any],
    writes: bool = False,
    mcp: bool = True,
    uses_model: bool = False,
    max_age: MaxAge | None = None,
) -> Callable[[Function], Function]:
    """Declares a function of a session and an input. Its name is a command, as is each alias."""

    def declare(function: Function) -> Function:
        _, input_type, _ = function.__annotations__.values()
        how = (example, writes, mcp, uses_model, max_age)
        OPERATIONS[name] = Operation(name, (name, *aliases), input_type, function, *how)
        return function

    return declare


def run(
    op: Operation, session: VaultSession, arguments: Mapping[str, Any], *, from_cli: bool = False
) -> Answer:
    if session.caller.over_mcp:
        offered = {param.key for param in op.params if param.mcp}
        arguments = {key: value for key, value in arguments.items() if key in offered}
    given = parse(op.input_type, arguments, _as_typed if from_cli else lambda param: param.key)
    session.reason = op.name
    session.allow_secrets = getattr(given, "allow_secret", False)
    answer = op.function(session, given)
    if not op.writes:
        count_reads(session)
        _tell_age(session)
    notes, session.searcher.notes = session.searcher.notes, []
    answer.warnings = list(dict.fromkeys([*answer.warnings, *session.warnings, *notes]))
    answer.data["warnings"] = answer.warnings
    return answer


def call_operation(
    vault: OpenVault,
    op: Operation,
    arguments: Mapping[str, Any],
    *,
    from_cli: bool = False,
    mcp_run: Run | None = None,
) -> tuple[Answer, set[int]]:
    """The answer, and the keys of the rows that it wrote."""
    session = vault.session(mcp_run)
    return run(op, session, arguments, from_cli=from_cli), session.touched


def with_page_ids(vault: OpenVault, answer: Answer, row_keys: Collection[int]) -> Answer:
    """The answer as it would be now that these rows, or some of them, have their pages."""
    rows = filter(None, map(vault.cache.rows.at, row_keys))
    pages = {old: row.id for row in rows for old in vault.cache.rows.aliases(row.key)}

    def current(value: Any) -> Any:
        if isinstance(value, dict):
            born = "url" in value and value.get("id") in pages
            link = {"url": page_url(pages[value["id"]])} if born else {}
            return {key: current(part) for key, part in value.items()} | link
        if isinstance(value, list):
            return [*map(current, value)]
        return renamed({"": value}, pages)[""]

    return Answer(**current(asdict(answer)))


def _as_typed(param: Param) -> str:
    if param.cli == POSITIONAL:
        return param.name.upper()
    return f"{param.flags[-1]} (or {param.flags[-1]}-file)" if param.from_file else param.flags[-1]


def _tell_age(session: Session) -> None:
    if session.settings.vault.page_id is None:
        return
    synced_at = last_sync_at(session.cache)
    if synced_at is None:
        session.warn("This machine has not finished its first sync, so the answer may be partial.")
    elif (age_s := session.now - synced_at) > max(
        FRESH_FOR_S, 2 * session.settings.sync.slow_poll_seconds
    ):
        session.warn(f"This machine last synced {duration(age_s)} ago. `lore sync` updates it.")
