"""Who changed a row, and how."""

from dataclasses import dataclass
from typing import TypedDict

from lore_notion.model.change import Action, Change, Origin
from lore_notion.model.diffs import field_diffs, readable
from lore_notion.model.registry import EXTRA
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import iso
from lore_notion.model.values import Values
from lore_notion.ops import inputs
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault.session import Session

_LATEST_OVER_MCP = 10
_VERBS = {
    Action.CREATE: "created",
    Action.UPDATE: "changed",
    Action.READ: "read",
    Action.HIDE: "deleted or unshared",
    Action.SHOW: "shared again",
    Action.PURGE: "purged",
}
_PLACES = {Origin.LOCAL: "here", Origin.NOTION: "in Notion", Origin.SYNC: "by sync"}


@dataclass(frozen=True, kw_only=True)
class HistoryInput:
    id: str = inputs.row_id("Any row's id or link.")
    limit: int | None = p.integer(
        f"Only the latest. Default: all, or {_LATEST_OVER_MCP} over MCP.",
        between=(1, 1_000_000),
        cli="-n --limit",
    )


class ChangeJson(TypedDict):
    id: int
    at: str
    action: Action
    origin: Origin
    actor: str
    reason: str
    runId: str | None
    before: Values
    after: Values


class HistoryResult(Result):
    id: str
    title: str
    total: int
    changes: list[ChangeJson]


@operation("query history", "history", admin=True, example={"id": inputs.AN_ID})
def history(session: Session, given: HistoryInput) -> Answer[HistoryResult]:
    """Show who changed a row, here or in Notion, and how.

    The oldest change comes first. `lore restore ID --to CHANGE` goes back to how one of the
    numbered changes left the row.
    """
    row, cache = session.store.require(given.id), session.cache
    source = cache.state.binding().sources.get(row.database)
    columns = {EXTRA + column.id: column.name for column in (source.columns if source else ())}
    changes, people = cache.journal.of_row(row.key), cache.journal.names()
    limit = given.limit or (_LATEST_OVER_MCP if session.caller.over_mcp else len(changes))
    listed = [_change_json(change, people, columns) for change in changes[-limit:]]
    text = []
    for change in listed:
        diff = field_diffs(change["before"], change["after"], cache.rows.title_of)
        text += ["", _heading(change), *(f"    {line}" for line in diff)]
    footer = ""
    if not changes:
        footer = "Nothing has changed it for as long as the journal goes back."
    elif earlier := len(changes) - len(listed):
        footer = f"Raise the limit to see {count_of(earlier, 'earlier change')}."
    return Answer(
        f"History of the {one_line(row.label)}",
        {"id": row.id, "title": row.title, "total": len(changes), "changes": listed},
        "\n".join(text),
        footer,
    )


def _heading(change: ChangeJson) -> str:
    what = f"{_VERBS[change['action']]} {_PLACES[change['origin']]}"
    if change["actor"]:
        what += f" by {change['actor']}"
    if why := [*filter(None, [change["reason"], change["runId"] and f"run {change['runId']}"])]:
        what += f" ({'; '.join(why)})"
    return f"#{change['id']}  {change['at'][:16]}Z  {one_line(what)}"


def _change_json(change: Change, people: dict[str, str], columns: dict[str, str]) -> ChangeJson:
    def named(values: Values) -> Values:
        return {columns.get(name, name): value for name, value in values.items()}

    cause = change.cause
    before, after = readable(change.before, change.after)
    return {
        "id": change.id,
        "at": iso(cause.at),
        "action": change.action,
        "origin": cause.origin,
        "actor": people.get(cause.actor, cause.actor),
        "reason": cause.reason,
        "runId": cause.run_id,
        "before": named(before),
        "after": named(after),
    }
