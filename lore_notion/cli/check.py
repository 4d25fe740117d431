"""`lore check`."""

import click

from lore_notion.admin.check import check_vault, rebuild_if_damaged
from lore_notion.cli.common import status_line
from lore_notion.cli.output import json_option, note, say, say_json, warn
from lore_notion.model.errors import LoreError
from lore_notion.model.text import count_of, one_line
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import load_settings
from lore_notion.sync.deep_check import MATCHES_NOTION
from lore_notion.sync.invariants import repeated_blocks

_PROGRESS_EVERY_ROWS = 500


@click.command("check")
@click.option("--deep", is_flag=True, help="Also read every row from Notion, and compare.")
@click.option("--repair", is_flag=True, help="Mend what is found, and rebuild a damaged cache.")
@json_option
def check_command(deep: bool, repair: bool, as_json: bool) -> None:
    """Check the cache's invariants. Exits 1 if any is broken.

    --deep does not sync first, so it also reports edits that have yet to be pulled.

    \b
    Example:
      lore sync && lore check --deep
    """
    settings = load_settings()
    if repair and (rebuilt := rebuild_if_damaged(settings)):
        note(
            f"Rebuilt the cache with the {count_of(rebuilt.rows, 'row')} that could be read. The "
            f"damaged file is kept as {rebuilt.kept_at}. `lore sync` fetches the rest."
        )
    compared = 0
    with OpenVault(settings) as vault, status_line() as show:

        def progress(rows: int) -> None:
            nonlocal compared
            compared += rows
            if compared % _PROGRESS_EVERY_ROWS < rows:
                show(f"Compared {compared:,} rows with Notion")

        found, repaired = check_vault(vault, deep=deep, repair=repair, progress=progress)
        rows = sum(vault.cache.rows.counts().values())
        warnings = [
            f'The {row.label} says "{one_line(text, 60)}" twice running.'
            for row, text in repeated_blocks(vault.cache)
        ]
    for warning in warnings:
        warn(warning)
    if as_json:
        listed = [
            {"invariant": v.invariant, "rowId": v.row_id, "message": v.message} for v in found
        ]
        say_json({"violations": listed, "repaired": repaired, "rows": rows, "warnings": warnings})
    else:
        for violation in found:
            say(f"{violation.invariant}  {violation.row_id or '-'}  {one_line(violation.message)}")
        if repaired:
            say(f"Repaired {count_of(repaired, 'violation')}.")
        if not found:
            alike = ", and the same as in Notion" * (deep and not vault.is_local)
            say(f"The cache is sound{alike}: {count_of(rows, 'row')}.")
    if found:
        hint = "Run it again with --repair."
        if repair:
            hint = "Run `lore export`, then `lore forget`."
        elif any(violation.invariant == MATCHES_NOTION for violation in found):
            hint = "Recent edits show as these, so run `lore sync`. If they stay, add --repair."
        raise LoreError(f"{count_of(len(found), 'violation')}.", hint=hint)
