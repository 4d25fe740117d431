"""The subcommands of `lore sync` for conflicts, and pending and parked rows."""

import click

from lore_notion.cli.common import finish_write, open_vault
from lore_notion.cli.inputs import read_input
from lore_notion.cli.output import json_option, say, say_json, warn
from lore_notion.model import cells
from lore_notion.model.diffs import conflict_diff, field_diff
from lore_notion.model.errors import InvalidInput
from lore_notion.model.outgoing import Conflict
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import iso
from lore_notion.model.values import same
from lore_notion.store import conflicts
from lore_notion.store.parked import discard, parked_rows
from lore_notion.store.pending import outgoing
from lore_notion.store.store import Store
from lore_notion.store.validate import MAX_BODY_BYTES


@click.command("conflicts")
@json_option
def conflicts_command(as_json: bool) -> None:
    """List values of ours that lost to Notion's. Each is kept until it is resolved.

    In a body, a conflict is one passage. The rest of both edits is in the page already.

    \b
    Example:
      lore sync conflicts
    """
    with open_vault() as vault:
        found = [(c, vault.cache.rows.at(c.row_key)) for c in vault.cache.conflicts.all()]
        held = [(c, row, conflicts.standing(vault.store, c, row)) for c, row in found if row]
        if as_json:
            listed = [
                {
                    "id": str(conflict.id),
                    "rowId": row.id,
                    "title": row.title,
                    "field": conflict.field,
                    "ours": conflict.ours,
                    "theirs": theirs,
                    "base": conflict.base,
                    "reason": conflict.reason,
                    "at": iso(conflict.at),
                }
                for conflict, row, theirs in held
            ]
            say_json({"conflicts": listed})
            return
        title_of = vault.cache.rows.title_of
        diffs = [conflict_diff(c, row.local | {c.field: now}, title_of) for c, row, now in held]
    for (conflict, row, _), lines in zip(held, diffs, strict=True):
        say(f"Conflict {conflict.id} in the {one_line(row.label)}: {conflict.reason}.")
        say("  Notion's version (theirs) is in use. Your version (ours) differs like this:")
        for line in lines:
            say(f"    {line}")
    advice = (
        "Settle each with `lore sync resolve ID --keep ours|theirs`, or give a merged `--text`."
    )
    say(advice if held else "No conflicts.")


@click.command("resolve")
@click.argument("references", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every conflict.")
@click.option("--keep", type=click.Choice(["ours", "theirs"]), help="Which value.")
@click.option("--text", help="A merged text, to take the place of both.")
@click.option("--file", "path", metavar="PATH", help="The same from a file, or - for stdin.")
@click.option("--allow-secret", is_flag=True, help="Take a text that looks like a credential.")
def resolve_command(
    references: tuple[str, ...],
    everything: bool,
    keep: str | None,
    text: str | None,
    path: str | None,
    allow_secret: bool,
) -> None:
    """Settle conflicts by their numbers, or, given a row's id, all of that row's.

    Keeping ours, or giving a text, replaces the cell or the one passage of the body. It also takes
    the row out of the trash.

    \b
    Example:
      lore sync resolve 3 --keep ours
      lore sync resolve 4 --text "Retry three times, a minute apart."
    """
    if [keep, text, path].count(None) != 2:
        raise click.UsageError("Give one of --keep, --text and --file.")
    if bool(references) == everything:
        raise InvalidInput("Give ids, or --all.", hint="`lore sync conflicts` lists them.")
    text = read_input(path, MAX_BODY_BYTES) if path else text
    with open_vault() as vault:
        store, cause = vault.store, vault.cause("lore sync resolve")
        named = {c.id for each in references for c in conflicts.conflicts_named(store, each)}
        chosen = [c for c in vault.cache.conflicts.all() if everything or c.id in named]
        if text is not None and len(chosen) != 1:
            raise InvalidInput(
                f"A text settles one conflict, and that names {len(chosen)}.",
                hint="Give its number, from `lore sync conflicts`.",
            )
        for conflict in chosen if keep != "theirs" else ():
            _warn_if_changed(store, conflict)
        if text is None:
            changed = conflicts.resolve(store, chosen, cause, keep_ours=keep == "ours")
        else:
            changed = conflicts.resolve_with(
                store, chosen[0], text, cause, allow_secrets=allow_secret
            )
        say(f"Settled {count_of(len(chosen), 'conflict')}, keeping {keep or 'your text'}.")
        finish_write(vault, changed)


def _warn_if_changed(store: Store, conflict: Conflict) -> None:
    row = conflicts.destination(store, conflict)
    if (
        row
        and not row.purged
        and not same(now := conflicts.standing(store, conflict, row), conflict.theirs)
    ):
        warn(f"{conflict.field} has changed since. `lore history {row.id}` keeps what goes.")
        say("\n".join(field_diff(conflict.field, now, conflict.ours, store.cache.rows.title_of)))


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
            for row, reason in parked_rows(vault.store)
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
            rows = [row for row, _ in parked_rows(vault.store, row_ids)]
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
        parked = parked_rows(vault.store, row_ids)
        for row, _ in parked:
            discard(vault.store, row, vault.cause("lore sync discard"))
    say(f"Discarded the changes to {count_of(len(parked), 'row')}.")


COMMANDS = (
    conflicts_command,
    resolve_command,
    pending_command,
    parked_command,
    retry_command,
    discard_command,
)
