"""What coding agents have been told: instruction files, rules, and Claude Code's auto-memory."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from lore_notion.importer.columns import normalized
from lore_notion.importer.findings import Findings
from lore_notion.importer.notes import name_of, read_note, with_spaced_headings
from lore_notion.importer.outline import TextLine, outline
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
    text = with_spaced_headings(text)
    written = text.split("\n")
    for pattern in (_NOT_KNOWLEDGE, *([_INDEX_LINE] if path.endswith(MEMORY_INDEX) else [])):
        text = _blanked(text, pattern)
    records, seen, lines = [], Counter[str](), text.split("\n")
    for title, start, body_start, end, may_stand_alone in _parts(text):
        body = "\n".join(lines[body_start:end]).strip("\n")
        # A heading with nothing below it is a rule, unless pointers were removed from there.
        is_rule = may_stand_alone and title and not "".join(written[body_start:end]).strip()
        if body.strip() or is_rule:
            title = one_line(title or posixpath.basename(path), 200)
            seen[title] += 1
            last = max(at for at in range(start, end) if lines[at].strip()) + 1
            row_id = f"{id_of_file(path)}#{seen[title]}"
            records.append(
                Record(path, start + 1, [], "memories", title, body, row_id, last_line=last)
            )
    if not records:
        findings.skip(path, "it only points to other files")
    return records


def _blanked(text: str, pattern: re.Pattern[str]) -> str:
    """With empty lines in place of each match that is not in code."""

    def blank(found: re.Match[str]) -> str:
        in_code = text.count("\n", 0, found.start()) in outline(text).code
        return found[0] if in_code else "\n" * found[0].count("\n")

    return pattern.sub(blank, text)


class _Part(NamedTuple):
    title: str
    start: int
    body_start: int
    end: int
    may_stand_alone: bool = False  # it is a heading with no other beneath it


def _parts(text: str) -> Iterator[_Part]:
    found, count = outline(text), text.count("\n") + 1
    headings = [line for line in found.lines if line.level and not (line.depth or line.continues)]
    has_title = (
        [line.level for line in headings].count(1) == 1 == headings[0].level if headings else False
    )
    if len(headings) <= has_title and len(found.items) > 1 and not found.code:
        words = {line.start: line.text for line in reversed(found.lines)}
        first = headings[0] if headings and headings[0].end <= found.items[0][0] else None
        if not (first and first.start):
            yield _Part(
                first.text if first else "", 0, first.end if first else 0, found.items[0][0]
            )
        else:
            yield _Part(first.text, 0, 0, found.items[0][0])
        for start, end in pairwise([*(start for start, _ in found.items), count]):
            yield _Part(one_line(words.get(start, ""), 100), start, start, end)
        return
    yield _Part("", 0, 0, headings[0].start if headings else count)
    above: list[tuple[int, str]] = []
    for heading, following in pairwise([*headings, TextLine(count, count)]):
        above = [
            *(each for each in above if each[0] < heading.level),
            (heading.level, heading.text),
        ]
        names = [name.strip() for _, name in above[has_title:] or above]
        is_last_level = following.level <= heading.level
        yield _Part(": ".join(names), heading.start, heading.end, following.start, is_last_level)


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
