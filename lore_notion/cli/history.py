"""`lore history`."""

from typing import Any

import click

from lore_notion.cli.common import open_vault
from lore_notion.cli.output import json_option, say, say_json
from lore_notion.model.change import Action, Change, Origin
from lore_notion.model.diffs import field_diffs, readable
from lore_notion.model.registry import EXTRA
from lore_notion.model.text import one_line
from lore_notion.model.time import iso
from lore_notion.model.values import Values

_VERBS = {
    Action.CREATE: "created",
    Action.UPDATE: "changed",
    Action.READ: "read",
    Action.HIDE: "deleted or unshared",
    Action.SHOW: "shared again",
    Action.PURGE: "purged",
}
_PLACES = {Origin.LOCAL: "here", Origin.NOTION: "in Notion", Origin.SYNC: "by sync"}


@click.command("history")
@click.argument("row_id", metavar="ID")
@json_option
def history_command(row_id: str, as_json: bool) -> None:
    """Show who changed a row, here or in Notion, and how. Oldest first.

    ID is a page id, a link, or a provisional id. `lore restore ID --to CHANGE` goes back to how
    one of the numbered changes left the row.

    \b
    Example:
      lore history 1a2b3c4d-5e6f-4071-8293-a4b5c6d7e8f9
    """
    with open_vault() as vault:
        row, cache = vault.store.require(row_id), vault.cache
        source = cache.state.binding().sources.get(row.database)
        columns = {EXTRA + column.id: column.name for column in (source.columns if source else ())}
        changes, people = cache.journal.of_row(row.key), cache.journal.names()
        entries = [_entry(change, people, columns) for change in changes]
        if as_json:
            say_json({"id": row.id, "title": row.title, "changes": entries})
            return
        diffs = [field_diffs(e["before"], e["after"], cache.rows.title_of) for e in entries]
    say(f"History of the {one_line(row.label)}")
    for change, entry, lines in zip(changes, entries, diffs, strict=True):
        cause = change.cause
        who = f" by {entry['actor']}" if entry["actor"] else ""
        why = "; ".join(filter(None, [cause.reason, cause.run_id and f"run {cause.run_id}"]))
        what = f"{_VERBS[change.action]} {_PLACES[cause.origin]}{who}{f' ({why})' * bool(why)}"
        say(f"\n#{change.id}  {entry['at'][:16]}Z  {one_line(what)}")
        for line in lines:
            say(f"    {line}")
    if not changes:
        say("Nothing has changed it for as long as the journal goes back.")


def _entry(change: Change, people: dict[str, str], columns: dict[str, str]) -> dict[str, Any]:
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
