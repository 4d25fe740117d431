"""`lore import`."""

from pathlib import Path

import click

from lore_notion.cli.common import open_vault
from lore_notion.cli.inputs import read_input
from lore_notion.cli.output import json_option, warn
from lore_notion.cli.plans import preview_or_apply, yes_option
from lore_notion.formats.export_line import read_lines
from lore_notion.upkeep.importing import plan_import
from lore_notion.vault.projects import require_project

MAX_IMPORT_BYTES = 500_000_000


@click.command("import")
@click.argument("path")
@click.option("-p", "--project", metavar="NAME", help="The project for rows that name none.")
@click.option("--allow-secret", is_flag=True, help="Import text that looks like a credential.")
@yes_option
@json_option
def import_command(
    path: str, project: str | None, allow_secret: bool, yes: bool, as_json: bool
) -> None:
    """Plan the import of a file of export lines, or with --yes do it. A PATH of - is stdin.

    Links are kept, rows that are here already are left as they are, and a second import changes
    nothing. A line needs only a collection and a title.

    \b
    Example:
      lore import vault.jsonl --yes
    """
    source = "stdin" if path == "-" else Path(path).name
    with open_vault() as vault:
        named = (
            None
            if project is None
            else require_project(vault.cache, project, vault.settings.projects)
        )
        lines = list(read_lines(read_input(path, MAX_IMPORT_BYTES), source))
        if extra := sorted({name for line in lines for name in line.extra}):
            warn(f"Columns that Lore only reads are not imported: {', '.join(extra)}.")
        plan = plan_import(vault.store, lines, source, named, allow_secrets=allow_secret)
        preview_or_apply(vault, plan, apply=yes, as_json=as_json)
