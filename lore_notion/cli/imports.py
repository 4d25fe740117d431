"""`lore import` and `lore mine`."""

import re
from pathlib import Path

import click

from lore_notion.cli.common import open_vault
from lore_notion.cli.inputs import read_input
from lore_notion.cli.output import json_option, warn
from lore_notion.cli.plans import preview_or_apply, yes_option
from lore_notion.importer.date_order import ORDERS
from lore_notion.importer.export_line import read_lines
from lore_notion.importer.folder import MOST_BYTES, NOTES, TABLES
from lore_notion.importer.mining import Wanted, plan_mining
from lore_notion.importer.plan import plan_import
from lore_notion.importer.sources import Choices, Source, read_texts, read_tree
from lore_notion.model.errors import InvalidInput
from lore_notion.model.registry import COLLECTIONS
from lore_notion.vault.projects import project_in_view, require_project

_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_project_option = click.option("-p", "--project", metavar="NAME", help="For rows that name none.")


@click.command("import")
@click.argument("path")
@_project_option
@click.option("--collection", type=click.Choice([*COLLECTIONS]), help="What the rows or notes are.")
@click.option("--date-order", type=click.Choice(ORDERS), help="How to read 03/04/2027.")
@click.option("--update", is_flag=True, help="Make rows that are here say what the files say.")
@click.option("--allow-secret", is_flag=True, help="Import text that looks like a credential.")
@yes_option
@json_option
def import_command(
    path: str,
    project: str | None,
    collection: str | None,
    date_order: str | None,
    update: bool,
    allow_secret: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Plan an import, or with --yes do it. A PATH of - is stdin.

    It takes export lines, CSV, Markdown, a folder of notes or of decision records, and Notion's own
    export as a folder or a zip. Without --update, rows that are here already are left as they
    are. A second import changes nothing.

    \b
    Example:
      lore import docs/adr --yes
    """
    name = "stdin" if path == "-" else Path(path).resolve().name
    with open_vault() as vault:
        configured = vault.settings.projects
        named = None if project is None else require_project(vault.cache, project, configured)
        source = _read(path, name, Choices(collection, date_order))
        for remark in source.remarks:
            warn(remark)
        if extra := sorted({name for line in source.lines for name in line.extra}):
            warn(f"Columns that Lore only reads are not imported: {', '.join(extra)}.")
        plan = plan_import(
            vault.store, source.lines, name, named, allow_secrets=allow_secret, update=update
        )
        preview_or_apply(vault, plan, apply=yes, as_json=as_json)


def _read(path: str, name: str, choices: Choices) -> Source:
    ending = Path(name).suffix.lower()
    if path != "-" and (Path(path).is_dir() or ending == ".zip"):
        return read_tree(Path(path), choices)
    if ending in _WORKBOOKS:
        raise InvalidInput(f"{name} is a workbook.", hint="Save its sheet as CSV, and import that.")
    text = read_input(path, MOST_BYTES)
    if ending in (*TABLES, *NOTES):
        return read_texts({name: text}, Path(path).resolve().parent.name, choices)
    if ending.startswith((".json", ".ndjson")) or re.match(r"\s*(?:[\[{]|\Z)", text):
        return Source([*read_lines(text, name)], [])
    return read_texts({f"{name}.csv": text}, "", choices)


@click.command("mine")
@click.argument("path", type=click.Path(path_type=Path), default=".")
@_project_option
@click.option("--topic", metavar="NAME", help="File new memories under this topic.")
@click.option("--pattern", metavar="GLOB", help="Only files that match, as in .gitignore.")
@click.option("-n", "--limit", type=click.IntRange(1), default=50, help="Files. Default: 50.")
@click.option("--dry-run", is_flag=True, help="Only show the plan.")
@json_option
def mine_command(
    path: Path,
    project: str | None,
    topic: str | None,
    pattern: str | None,
    limit: int,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Save each text file of up to 100 KB as a memory, or update the one that it has.

    It applies at once, as one run that `lore undo` takes back. It passes over hidden files, links,
    lock files, what Git ignores, and any file with a credential in it.

    \b
    Example:
      lore mine docs --pattern "*.md"
    """
    if not path.exists():
        raise InvalidInput(f"There is no {path}.", hint="Check the path.")
    with open_vault() as vault:
        session = vault.session()
        wanted = Wanted(path, project_in_view(session, project), topic, pattern, limit)
        preview_or_apply(vault, plan_mining(session, wanted), apply=not dry_run, as_json=as_json)
