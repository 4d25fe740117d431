"""What coding agents have been told: instruction files, rules, and Claude Code's auto-memory."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from lore_notion.importer.columns import normalized
from lore_notion.importer.findings import Findings
from lore_notion.importer.notes import name_of, read_note
from lore_notion.importer.outline import outline
from lore_notion.importer.records import Cell, Record, as_text, id_of_file
from lore_notion.model.fields import Field
from lore_notion.model.text import one_line

MEMORY_INDEX = "MEMORY.md"

_INSTRUCTIONS = re.compile(
    r"(?:^|/)(?:(?:claude|agents|gemini)(?:\.local)?\.md|copilot-instructions\.md|\.cursorrules)$",
    re.IGNORECASE,
)
_RULE = re.compile(r"\.mdc$|\.instructions\.md$|(?:^|/)\.(?:claude|cursor)/rules/.*\.md$", re.I)
_GLOBS = ("globs", "apply to", "paths")
_GLOB = re.compile(r"(?:[^,{]|\{[^}]*\}?)+")
# The section that points to .lore.md, and lines that only name another file.
_NOT_KNOWLEDGE = re.compile(
    r"<!-- This section is [^\n]*via lore.*?<!-- End lore-managed section -->|^@\S+[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_INDEX_LINE = re.compile(r"^[-*] \[[^\]\n]*\]\([^)\n:]*\.md\).*$", re.MULTILINE)


def is_agent_file(path: str) -> bool:
    return bool(_INSTRUCTIONS.search(path) or _RULE.search(path))


def read_agent_file(path: str, text: str, folder: str, findings: Findings) -> list[Record]:
    """A rule is one memory. Instructions give one for each section, or else for each list item."""
    if _RULE.search(f"{folder}/{path}"):
        return [described(_rule(read_note(path, text)))]
    for pattern in (_NOT_KNOWLEDGE, *([_INDEX_LINE] if path.endswith(MEMORY_INDEX) else [])):
        text = pattern.sub(lambda found: "\n" * found[0].count("\n"), text)
    records, seen, lines = [], Counter[str](), text.split("\n")
    for title, start, body_start, end in _parts(text):
        if body := "\n".join(lines[body_start:end]).strip("\n"):
            title = one_line(title or posixpath.basename(path), 200)
            seen[title] += 1
            last = max(at for at in range(start, end) if lines[at].strip()) + 1
            row_id = f"{id_of_file(path)}#{seen[title]}"
            records.append(
                Record(path, start + 1, [], "memories", title, body, row_id, last_line=last)
            )
    records = [record for record in records if record.body.strip()]
    if not records:
        findings.skip(path, "it only points to other files")
    return records


def _parts(text: str) -> Iterator[tuple[str, int, int, int]]:
    """A title, and the lines at which the part starts, its text starts and it ends."""
    found, count = outline(text), text.count("\n") + 1
    headings = [line for line in found.lines if line.level and not (line.depth or line.continues)]
    has_title = (
        [line.level for line in headings].count(1) == 1 == headings[0].level if headings else False
    )
    if len(headings) <= has_title and len(found.items) > 1 and not found.code:
        words = {line.start: line.text for line in reversed(found.lines)}
        first = headings[0] if headings and headings[0].end <= found.items[0][0] else None
        if not (first and first.start):
            yield first.text if first else "", 0, first.end if first else 0, found.items[0][0]
        else:
            yield first.text, 0, 0, found.items[0][0]
        for start, end in pairwise([*(start for start, _ in found.items), count]):
            yield one_line(words.get(start, ""), 100), start, start, end
        return
    yield "", 0, 0, headings[0].start if headings else count
    above: list[tuple[int, str]] = []
    for heading, end in zip(
        headings, [*(each.start for each in headings[1:]), count], strict=False
    ):
        above = [
            *(each for each in above if each[0] < heading.level),
            (heading.level, heading.text),
        ]
        names = [name.strip() for _, name in above[has_title:] or above]
        yield ": ".join(names), heading.start, heading.end, end


def _rule(note: Record) -> Record:
    def as_code(globs: str | list[str]) -> str:
        each = _GLOB.findall(as_text(globs).strip("[]"))
        return ", ".join(f"`{glob.strip().strip(chr(34) + chr(39))}`" for glob in each)

    cells: list[Cell] = []
    for name, value in note.cells:
        is_globs = normalized(name) in _GLOBS
        cells.append(("Applies to", as_code(value)) if is_globs else (name, value))
    if note.title == name_of(note.file):
        note.title = one_line(note.cell("description"), 120) or note.title.removesuffix(
            ".instructions"
        )
    note.cells, note.collection = cells, "memories"
    return note


def is_auto_memory(note: Record) -> bool:
    kind = note.cell("type") or note.cell("metadata")
    kinds = re.search(r"\b(?:user|feedback|project|reference)\b", kind)
    return bool(kinds and note.cell("name") and note.cell("description"))


def described(note: Record) -> Record:
    """Its description is its synopsis, and an auto-memory's type is its category."""
    names = {"description": Field.SYNOPSIS} | (
        {"type": Field.CATEGORY} if is_auto_memory(note) else {}
    )
    note.cells = [(names.get(normalized(name), name), value) for name, value in note.cells]
    return note
