"""The subcommands of `lore sync` for conflicts, and pending and parked rows."""

import click

from lore_notion.cli.common import finish_write, open_vault
from lore_notion.cli.output import json_option, say, say_json, warn
from lore_notion.model import cells
from lore_notion.model.diffs import conflict_diff, field_diff
from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import iso
from lore_notion.model.values import same
from lore_notion.store import settle
from lore_notion.store.pending import outgoing


@click.command("conflicts")
@json_option
def conflicts_command(as_json: bool) -> None:
    """List values of ours that lost to Notion's. Each is kept until it is resolved.

    \b
    Example:
      lore sync conflicts
    """
    with open_vault() as vault:
        found = [(c, vault.cache.rows.at(c.row_key)) for c in vault.cache.conflicts.all()]
        held = [(conflict, row) for conflict, row in found if row]
        if as_json:
            listed = [
                {
                    "id": str(conflict.id),
                    "rowId": row.id,
                    "title": row.title,
                    "field": conflict.field,
                    "ours": conflict.ours,
                    "theirs": row.local.get(conflict.field),
                    "reason": conflict.reason,
                    "at": iso(conflict.at),
                }
                for conflict, row in held
            ]
            say_json({"conflicts": listed})
            return
        diffs = [conflict_diff(c, row.local, vault.cache.rows.title_of) for c, row in held]
    for (conflict, row), lines in zip(held, diffs, strict=True):
        say(f"Conflict {conflict.id} in the {one_line(row.label)}: {conflict.reason}.")
        say("  From theirs, which stands, to ours:")
        for line in lines:
            say(f"    {line}")
    say("Settle each with `lore sync resolve ID --keep ours|theirs`." if held else "No conflicts.")


@click.command("resolve")
@click.argument("references", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every conflict.")
@click.option("--keep", type=click.Choice(["ours", "theirs"]), required=True, help="Which value.")
def resolve_command(references: tuple[str, ...], everything: bool, keep: str) -> None:
    """Settle conflicts by their numbers, or, given a row's id, all of that row's.

    Keeping ours replaces the whole field with our value, and takes the row out of the trash.
    To combine the two, edit the row into what you want, and then keep theirs: what stands.

    \b
    Example:
      lore sync resolve 3 --keep ours
    """
    if bool(references) == everything:
        raise InvalidInput("Give ids, or --all.", hint="`lore sync conflicts` lists them.")
    with open_vault() as vault:
        named = {c.id for each in references for c in settle.conflicts_named(vault.store, each)}
        conflicts = [c for c in vault.cache.conflicts.all() if everything or c.id in named]
        cause = vault.cause("lore sync resolve")
        for conflict in conflicts if keep == "ours" else ():
            row = settle.destination(vault.store, conflict)
            if (
                row
                and not row.purged
                and not same(now := row.local.get(conflict.field), conflict.theirs)
            ):
                warn(
                    f"{conflict.field} has changed since. `lore history {row.id}` keeps what goes."
                )
                lines = field_diff(conflict.field, now, conflict.ours, vault.cache.rows.title_of)
                say("\n".join(lines))
        changed = settle.resolve(vault.store, conflicts, cause, keep_ours=keep == "ours")
        say(f"Settled {count_of(len(conflicts), 'conflict')}, keeping {keep}.")
        finish_write(vault, changed)


@click.command("pending")
@json_option
def pending_command(as_json: bool) -> None:
    """List the rows with changes that Notion does not have yet, in the order that they will go.

    \b
    Example:
      lore sync pending
    """
    with open_vault() as vault:
        rows = filter(None, map(vault.cache.rows.at, vault.cache.outbox.row_keys()))
        waiting = [(row, cells.field_names(outgoing(vault.cache, row).pending)) for row in rows]
    if as_json:
        listed = [{"rowId": row.id, "title": row.title, "fields": names} for row, names in waiting]
        say_json({"pending": listed})
        return
    for row, names in waiting:
        say(f"The {one_line(row.label)}: {'new' if row.base is None else ', '.join(names)}")
    say("`lore sync` pushes them." if waiting else "Nothing is pending.")


@click.command("parked")
@json_option
def parked_command(as_json: bool) -> None:
    """List the rows that Notion refused, with its reasons.

    Editing a parked row tries it again, as does `lore sync retry`.

    \b
    Example:
      lore sync parked
    """
    with open_vault() as vault:
        parked = [
            (row, reason, cells.field_names(outgoing(vault.cache, row).pending))
            for row, reason in settle.parked_rows(vault.store)
        ]
    if as_json:
        listed = [
            {"rowId": row.id, "title": row.title, "reason": reason, "fields": fields}
            for row, reason, fields in parked
        ]
        say_json({"parked": listed})
        return
    for row, reason, fields in parked:
        say(f"The {one_line(row.label)}\n  Waiting: {', '.join(fields)}\n  {one_line(reason)}")
    say("Use `lore sync retry ID` or `lore sync discard ID`." if parked else "Nothing is parked.")


@click.command("retry")
@click.argument("row_ids", metavar="[ID]...", nargs=-1)
def retry_command(row_ids: tuple[str, ...]) -> None:
    """Try parked rows again: those named, or all of them.

    \b
    Example:
      lore sync retry
    """
    with open_vault() as vault:
        with vault.cache.transaction():
            rows = [row for row, _ in settle.parked_rows(vault.store, row_ids)]
            for row in rows:
                vault.store.park(row, None)
        left = finish_write(vault, [row.key for row in rows])
    say(f"Notion has {len(rows) - left} of {count_of(len(rows), 'row')}.")


@click.command("discard")
@click.argument("row_ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every parked row.")
def discard_command(row_ids: tuple[str, ...], everything: bool) -> None:
    """Give up a parked row's change. A row that has no page yet is archived here.

    `lore history ID` still shows what was given up.

    \b
    Example:
      lore sync discard 1a2b3c4d-5e6f-4071-8293-a4b5c6d7e8f9
    """
    if bool(row_ids) == everything:
        raise InvalidInput("Give ids, or --all.", hint="`lore sync parked` lists the rows.")
    with open_vault() as vault, vault.cache.transaction():
        parked = settle.parked_rows(vault.store, row_ids)
        for row, _ in parked:
            settle.discard(vault.store, row, vault.cause("lore sync discard"))
    say(f"Discarded the changes to {count_of(len(parked), 'row')}.")


COMMANDS = (
    conflicts_command,
    resolve_command,
    pending_command,
    parked_command,
    retry_command,
    discard_command,
)
