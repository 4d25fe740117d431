"""Writing the vault out as JSON Lines, CSV or Markdown."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NotRequired

from lore_notion.importer.csv_file import write_table
from lore_notion.importer.export_line import encoded, export_line
from lore_notion.importer.exports import note_files, table_rows
from lore_notion.model.errors import InvalidInput
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, printable
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.vault import OpenVault
from lore_notion.sync.progress import in_first_sync


@dataclass(frozen=True, kw_only=True)
class ExportInput:
    format: str = p.text("Default: jsonl.", "jsonl", choices=("jsonl", "csv", "markdown"))
    output: str | None = p.path("A file; for Markdown, a folder.", cli="-o --output")
    collection: str | None = p.text("Only these rows.", choices=tuple(COLLECTIONS))
    include_archived: bool = p.flag("Also the rows in the trash.")


class ExportResult(Result):
    rows: int
    content: NotRequired[str]  # when no output is named


@operation("export", mcp=False, admin=True, example={"output": "vault.jsonl"})
def export(session: VaultSession, given: ExportInput) -> Answer[ExportResult]:
    """Write this machine's copy of the vault as UTF-8, by default to stdout as JSON Lines.

    `lore import` reads each format back, Markdown from a folder. Run `lore sync` first for what is
    new in Notion.
    """
    vault = session.vault
    data: ExportResult = {"rows": 0}

    def rows() -> Iterator[Row]:
        for row in vault.cache.rows.each(given.collection):
            if row.live or (given.include_archived and not row.hidden):
                data["rows"] += 1
                yield row

    with vault.cache.snapshot():
        if not vault.is_local and in_first_sync(vault.cache):
            session.warn(
                "Some rows or bodies have yet to be read. Run `lore sync` for a whole export."
            )
        if given.output and given.format == "markdown":
            files = count_of(_write_notes(rows(), Path(given.output)), "file")
            session.frontend.note(f"Wrote {files} in {given.output}.")
        elif given.output:
            with Path(given.output).open("wb") as file:
                _write(file, _chunks(vault, given.format, rows()))
        elif session.frontend.stdout:
            _write(session.frontend.stdout, _chunks(vault, given.format, rows()))
        else:
            data["content"] = b"".join(_chunks(vault, given.format, rows())).decode("utf-8-sig")
    return Answer("", data)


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


def _write(out: IO[bytes], chunks: Iterable[bytes]) -> None:
    is_terminal = out.isatty()
    for chunk in chunks:
        out.write(printable(chunk.decode()).encode() if is_terminal else chunk)
    out.flush()


def _write_notes(rows: Iterable[Row], folder: Path) -> int:
    if folder.exists() and any(folder.iterdir()):
        raise InvalidInput(f"{folder} is not empty.", hint="Name a new folder.")
    count = 0
    for name, text in note_files(rows):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
        count += 1
    return count
