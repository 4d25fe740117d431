"""Importing files as rows."""

import io
from dataclasses import dataclass
from pathlib import Path

from lore_notion.files.text_file import read_utf8
from lore_notion.importer.cited_files import citing
from lore_notion.importer.date_order import ORDERS
from lore_notion.importer.export_line import Line, read_lines
from lore_notion.importer.folder import MOST_BYTES, NOTES, TABLES
from lore_notion.importer.mining import Wanted, plan_mining
from lore_notion.importer.plan import plan_import
from lore_notion.importer.sources import Choices, Source, read_texts, read_tree
from lore_notion.model.errors import InvalidInput
from lore_notion.model.ids import as_id
from lore_notion.model.plan import Plan, Step
from lore_notion.model.registry import COLLECTIONS
from lore_notion.ops import inputs
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, operation
from lore_notion.ops.plans import Confirmed, PlanResult, preview_or_apply
from lore_notion.runtime.frontend import Frontend
from lore_notion.runtime.session import VaultSession
from lore_notion.vault.projects import project_in_view, require_project

_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


@dataclass(frozen=True, kw_only=True)
class IntoProject:
    project_name: str | None = p.text("For rows that name none.", cli="-p --project")


@dataclass(frozen=True, kw_only=True)
class ImportInput(Confirmed, inputs.Writes, IntoProject):
    path: str = p.path("A file, a folder, or - for stdin.", required=True, cli=p.POSITIONAL)
    collection: str | None = p.text("What the rows or notes are.", choices=tuple(COLLECTIONS))
    date_order: str | None = p.text("How to read 03/04/2027.", choices=ORDERS)
    update: bool = p.flag("Make rows that are here say what the files say.")


@operation("import", writes=True, mcp=False, admin=True, example={"path": "docs/adr", "yes": True})
def import_rows(session: VaultSession, given: ImportInput) -> Answer[PlanResult]:
    """Plan an import, or with --yes do it. A PATH of - is stdin.

    It takes export lines, CSV, Markdown, a folder of notes or of decision records, and Notion's own
    export as a folder or a zip. Without --update, rows that are here already are left as they
    are. A second import changes nothing.
    """
    return preview_or_apply(session, _plan(session, given), apply=given.yes)


def _plan(session: VaultSession, given: ImportInput) -> Plan:
    """The file's lines are let go when this returns, before the plan is shown or applied."""
    name = "stdin" if given.path == "-" else Path(given.path).resolve().name
    project = None
    if given.project_name is not None:
        project = require_project(session.cache, given.project_name, session.settings.projects)
    source = _read(session.frontend, given.path, name, Choices(given.collection, given.date_order))
    for remark in source.remarks:
        session.warn(remark)
    if extra := sorted({column for line in source.lines for column in line.extra}):
        session.warn(f"Columns that Lore only reads are not imported: {', '.join(extra)}.")
    path = Path(given.path)

    def cite(step: Step, line: Line) -> Step:
        # A table's row is not all of its file, and an exported page only copies one in Notion.
        is_note = line.file.lower().endswith(NOTES) and not as_id(line.id or "")
        is_on_disk = path.is_dir() or path.suffix.lower() in NOTES
        file = path / line.file if path.is_dir() else path
        return citing(session, step, file) if is_note and is_on_disk else step

    return plan_import(
        session.store,
        source.lines,
        name,
        project,
        allow_secrets=given.allow_secret,
        update=given.update,
        cite=cite,
    )


def _read(frontend: Frontend, path: str, name: str, choices: Choices) -> Source:
    ending = Path(name).suffix.lower()
    if path != "-" and (Path(path).is_dir() or ending == ".zip"):
        return read_tree(Path(path), choices)
    if ending in _WORKBOOKS:
        raise InvalidInput(f"{name} is a workbook.", hint="Save its sheet as CSV, and import that.")
    if path == "-":
        text = frontend.read_file(path, MOST_BYTES).encode()
    else:
        text = read_utf8(Path(path), limit_bytes=MOST_BYTES)
    if ending in (*TABLES, *NOTES):
        return read_texts({name: text}, Path(path).resolve().parent.name, choices)
    if ending.startswith((".json", ".ndjson")) or _first_character(text) in ("[", "{", ""):
        return Source([*read_lines(text, name)], [])
    return read_texts({f"{name}.csv": text}, "", choices)


def _first_character(text: bytes) -> str:
    """After any white space."""
    lines = (line.decode().lstrip() for line in io.BytesIO(text))
    return next(filter(None, lines), "")[:1]


@dataclass(frozen=True, kw_only=True)
class MineInput(IntoProject):
    path: str | None = p.path("A folder or a file. Default: this folder.", cli=p.POSITIONAL)
    topic_name: str | None = p.text("File new memories under this topic.", cli="--topic")
    pattern: str | None = p.text("Only files that match, as in .gitignore.")
    limit: int = p.integer("Files. Default: 50.", 50, between=(1, 1e9), cli="-n --limit")
    dry_run: bool = p.flag("Only show the plan.")


@operation("mine", writes=True, mcp=False, admin=True, example={"path": "docs", "pattern": "*.md"})
def mine(session: VaultSession, given: MineInput) -> Answer[PlanResult]:
    """Save each text file of up to 100 KB as a memory, or update the one that it has.

    It applies at once, as one run that `lore undo` takes back. It passes over hidden files, links,
    lock files, what Git ignores, and any file with a credential in it.
    """
    path = session.settings.cwd if given.path is None else Path(given.path)
    if not path.exists():
        raise InvalidInput(f"There is no {path}.", hint="Check the path.")
    project = project_in_view(session, given.project_name)
    plan = plan_mining(session, Wanted(path, project, given.topic_name, given.pattern, given.limit))
    return preview_or_apply(session, plan, apply=not given.dry_run, dry_run=given.dry_run)
