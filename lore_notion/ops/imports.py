"""Importing files as rows."""

import io
from dataclasses import dataclass, replace
from pathlib import Path

from lore_notion.files.checkout import LORE_MD
from lore_notion.files.text_file import read_bytes
from lore_notion.importer.adr_links import with_succession
from lore_notion.importer.cited_files import ImportedFiles
from lore_notion.importer.date_order import ORDERS
from lore_notion.importer.discovery import auto_memory_folder, discovered
from lore_notion.importer.export_line import Line, read_lines
from lore_notion.importer.findings import Findings
from lore_notion.importer.folder import MOST_BYTES, MOST_NOTE_BYTES, NOTES, PAGES, TABLES, decoded
from lore_notion.importer.links import with_links
from lore_notion.importer.lone_tables import is_without_page, warnings_of_doubles
from lore_notion.importer.mining import Wanted, plan_mining
from lore_notion.importer.plan import plan_import
from lore_notion.importer.provenance import is_note, mention_steps, with_defaults
from lore_notion.importer.sources import Choices, Source, read_texts, read_tree
from lore_notion.importer.validation import valid_lines
from lore_notion.importer.vault_notes import VaultNotes
from lore_notion.lore_md.reconcile import LoreMd
from lore_notion.model.errors import InvalidInput, Misuse
from lore_notion.model.fields import Field
from lore_notion.model.garbage import collecting_every
from lore_notion.model.plan import Plan, Step
from lore_notion.model.registry import BODY, COLLECTIONS
from lore_notion.model.values import Values
from lore_notion.ops import inputs
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, operation
from lore_notion.ops.plans import Confirmed, PlanResult, preview_or_apply
from lore_notion.runtime.frontend import Frontend
from lore_notion.runtime.session import VaultSession
from lore_notion.vault.projects import Project, project_in_view, require_project

_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


@dataclass(frozen=True, kw_only=True)
class IntoProject:
    project_name: str | None = p.text("For rows that name none.", cli="-p --project")


@dataclass(frozen=True, kw_only=True)
class ImportInput(Confirmed, inputs.Writes, IntoProject):
    path: str | None = p.path("A file, a folder, or - for stdin.", cli=p.POSITIONAL)
    collection: str | None = p.text("What the rows or notes are.", choices=tuple(COLLECTIONS))
    date_order: str | None = p.text("How to read 03/04/2027.", choices=ORDERS)
    update: bool = p.flag("Make rows that are here say what the files say.")
    discover: bool = p.flag("Find this checkout's decision records and agents' rules.")
    mappings: list[str] | None = p.texts("Like Shelved=cancelled.", cli="--map", repeated=True)
    skip_invalid: bool = p.flag("Import the rest if some rows cannot be imported.")
    encoding: str | None = p.text("Of files that are not UTF-8, such as cp1251.")


@operation("import", writes=True, mcp=False, admin=True, example={"path": "docs/adr", "yes": True})
def import_rows(session: VaultSession, given: ImportInput) -> Answer[PlanResult]:
    """Plan an import, or with --yes do it. A PATH of - is stdin.

    It takes export lines, CSV, notes, decision records, agents' rules, and Notion's own export as a
    folder or a zip. Without --update, rows that are here already are left as they are. A second
    import changes nothing.
    """
    if (given.path is None) != given.discover:
        raise Misuse("Give either a PATH or --discover.", hint="--discover reads this checkout.")
    try:
        " ".encode(given.encoding or "utf-8")
    except (LookupError, ValueError):
        raise InvalidInput("--encoding names no encoding.", hint="Try cp1251 or gbk.") from None
    with collecting_every(100_000):
        return preview_or_apply(session, _plan(session, given), apply=given.yes)


def _plan(session: VaultSession, given: ImportInput) -> Plan:
    """The file's lines are let go when this returns, before the plan is shown or applied."""
    project = None
    if given.project_name is not None:
        project = require_project(session.cache, given.project_name, session.settings.projects)
    choices = Choices(given.collection, given.date_order, given.encoding, given.mappings or ())
    if given.path is None:
        name, path, source = (
            "what was discovered",
            session.checkout.root,
            _discover(session, project, choices),
        )
    else:
        name = "stdin" if given.path == "-" else Path(given.path).resolve().name
        path, source = Path(given.path), _read(session.frontend, given.path, name, choices)
    findings = source.findings
    lines = valid_lines(session.store, source.lines, findings, allow_secrets=given.allow_secret)
    folder = path if path.is_dir() or path.suffix.lower() == ".zip" else path.parent
    in_vault, files = VaultNotes(session, folder, project), None
    lines = with_succession(lines, source.adrs, findings, in_vault)
    lines = with_links(lines, findings, in_vault)
    if folder == path or path.name.lower().endswith(NOTES):
        files = ImportedFiles(session, folder, lines, source.instructions, whole=path.is_dir())
    del source
    for warning in findings.warnings():
        session.warn(warning)
    if not given.skip_invalid:
        findings.stop_if_invalid(name)
    if extra := sorted({column for line in lines for column in line.extra}):
        session.warn(f"Columns that Lore only reads are not imported: {', '.join(extra)}.")
    notes: set[str] = set()
    without_page: set[tuple[str, str]] = set()

    def on_add(step: Step, line: Line) -> None:
        if is_note(line):
            notes.add(step.row_id)
        elif is_without_page(line):
            without_page.add((line.collection, line.title))

    plan = plan_import(
        session.store,
        with_defaults(session, lines, files),
        name,
        project,
        allow_secrets=given.allow_secret,
        update=given.update,
        files=files,
        on_add=on_add,
    )
    for warning in warnings_of_doubles(session.cache, without_page):
        session.warn(warning)
    mentions = mention_steps(session, plan.steps, notes)
    skipped = [*findings.invalid, *findings.skipped, *plan.skipped]
    return replace(plan, steps=[*plan.steps, *mentions], skipped=skipped)


def _read(frontend: Frontend, path: str, name: str, choices: Choices) -> Source:
    ending = name[name.rfind(".") :].lower()
    if path != "-" and (Path(path).is_dir() or ending == ".zip"):
        return read_tree(Path(path), choices)
    if ending in _WORKBOOKS:
        raise InvalidInput(f"{name} is a workbook.", hint="Save its sheet as CSV, and import that.")
    findings = Findings(choices.mappings)
    if path == "-":
        if choices.encoding:
            raise Misuse("--encoding is for files.", hint="Give the file's path.")
        text = frontend.read_file(path, MOST_BYTES).encode()
    else:
        text = decoded(
            read_bytes(Path(path), limit_bytes=MOST_BYTES), name, choices.encoding, findings
        )
    if ending in (*TABLES, *NOTES, *PAGES):
        return read_texts({name: text}, Path(path).resolve().parent.name, choices, findings)
    if ending.startswith((".json", ".ndjson")) or _first_character(text) in ("[", "{", ""):
        return Source([*read_lines(text, name, findings)], findings)
    return read_texts({f"{name}.csv": text}, "", choices, findings)


def _discover(session: VaultSession, project: Project | None, choices: Choices) -> Source:
    checkout, findings, texts = session.checkout, Findings(choices.mappings), {}
    paths = {name: checkout.root / name for name in discovered(checkout) if name != LORE_MD}
    if folder := auto_memory_folder(checkout, session.settings.environ):
        paths |= {f"../auto-memory/{file.name}": file for file in sorted(folder.glob("*.md"))}
        session.warn(f"This has your own auto-memory, from {folder}. The team will see it.")
    for name, path in paths.items():
        with findings.reading(name):
            data = read_bytes(path, limit_bytes=MOST_NOTE_BYTES)
            texts[name] = decoded(data, name, choices.encoding, findings)
    source = read_texts(texts, "", choices, findings)
    entries = LoreMd(session, project).new_entries()
    for row_id, entry in entries:
        values: Values = {Field.TITLE: entry.title, BODY: entry.content, Field.SOURCE: "file"}
        values |= {Field.KIND: "note", Field.CATEGORY: entry.category}
        source.lines.append(
            Line(entry.line, "memories", None, values, "", (), LORE_MD, known_as=row_id)
        )
    if not (paths or entries):
        session.warn(f"No decision records, agents' rules or new entries of {LORE_MD} were found.")
    return source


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
