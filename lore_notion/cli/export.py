"""`lore export`."""

import io
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import click

from lore_notion.cli.common import open_vault
from lore_notion.cli.output import note, warn
from lore_notion.importer.export_line import encoded, export_line
from lore_notion.importer.exports import note_files, table_rows
from lore_notion.importer.table import write_table
from lore_notion.model.errors import InvalidInput
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, printable
from lore_notion.runtime.vault import OpenVault
from lore_notion.sync.progress import in_first_sync


@click.command("export")
@click.option("--format", "form", type=click.Choice(["jsonl", "csv", "markdown"]), default="jsonl")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="A file; for Markdown, a folder."
)
@click.option("--collection", type=click.Choice([*COLLECTIONS]), help="Only these rows.")
@click.option("--include-archived", is_flag=True, help="Also the rows in the trash.")
def export_command(
    form: str, output: Path | None, collection: str | None, include_archived: bool
) -> None:
    """Print this machine's copy of the vault as UTF-8, by default as JSON Lines.

    `lore import` reads each format back, Markdown from a folder. Run `lore sync` first for what is
    new in Notion.

    \b
    Example:
      lore export > vault.jsonl
    """
    with open_vault() as vault, vault.cache.snapshot(), ExitStack() as stack:
        if not vault.is_local and in_first_sync(vault.cache):
            warn("Some rows or bodies have yet to be read. Run `lore sync` for a whole export.")
        found = vault.cache.rows.each(collection)
        rows = (row for row in found if row.live or (include_archived and not row.hidden))
        if form == "markdown" and output:
            _write_notes(rows, output)
        else:
            out = stack.enter_context(output.open("wb")) if output else sys.stdout.buffer
            for chunk in _chunks(vault, form, rows):
                _write(out, chunk)
            out.flush()


def _chunks(vault: OpenVault, form: str, rows: Iterable[Row]) -> Iterable[bytes]:
    if form == "markdown":
        return (f"{text}\n".encode() for _, text in note_files(rows))
    if form == "csv":
        write_table(table := io.StringIO(), table_rows([*rows]))
        return [table.getvalue().encode("utf-8-sig")]  # Excel needs the mark to read UTF-8
    binding, outbox = vault.cache.state.binding(), vault.cache.outbox
    in_v2 = vault.settings.notion.markdown_in_use == "v2"

    def line(row: Row) -> bytes:
        v2_text = vault.cache.bodies.v2_text(row.key) if in_v2 else None
        return encoded(
            export_line(row, binding, synced=outbox.get(row.key) is None, v2_text=v2_text)
        )

    return map(line, rows)


def _write(out: IO[bytes], chunk: bytes) -> None:
    out.write(printable(chunk.decode()).encode() if out.isatty() else chunk)


def _write_notes(rows: Iterable[Row], folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InvalidInput(f"{folder} is not empty.", hint="Name a new folder.")
    count = 0
    for name, text in note_files(rows):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
        count += 1
    note(f"Wrote {count_of(count, 'file')} in {folder}.")
