"""`lore export`: the vault as JSON Lines."""

import sys

import click

from lore_notion.cli.common import open_vault
from lore_notion.cli.output import warn
from lore_notion.formats.export_line import encoded, export_line
from lore_notion.model.progress import BodyDue
from lore_notion.sync.progress import last_sync_at


@click.command("export")
@click.option("--include-archived", is_flag=True, help="Also print the rows in the trash.")
def export_command(include_archived: bool) -> None:
    """Print this machine's copy of the vault, one row to a line, as UTF-8.

    `lore import` reads it back. Run `lore sync` first for what is new in Notion.

    \b
    Example:
      lore export > vault.jsonl
    """
    with open_vault() as vault, vault.cache.snapshot():
        cache, out = vault.cache, sys.stdout.buffer
        if not vault.is_local and (
            not last_sync_at(cache) or cache.pages.bodies_due(BodyDue.FIRST)
        ):
            warn("Some rows or bodies have yet to be read. Run `lore sync` for a whole export.")
        binding = cache.state.binding()
        for row in cache.rows.each():
            if row.live or (include_archived and not row.hidden):
                synced = cache.outbox.get(row.key) is None
                out.write(encoded(export_line(row, binding, synced=synced)))
        out.flush()
