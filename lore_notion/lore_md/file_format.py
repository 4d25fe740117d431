"""Parses and writes `.lore.md`, in loreai's format, and the AGENTS.md section linking to it."""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from lore_notion.document.read import Reader
from lore_notion.document.tree import Version
from lore_notion.files.checkout import LORE_MD
from lore_notion.model.errors import InvalidInput

FILE = LORE_MD

_HEADER = "<!-- Kept in step with the team's vault by Lore for Notion. Edits here are imported. -->"
_HEADING = "## Long-term Knowledge"
_GENERATED_LINE = re.compile(
    r"<!-- (?:Kept in step with|Managed by lore)|## Long-term Knowledge$", re.I
)
_CATEGORY = re.compile(r"###\s+(.+)")
_MARKER = re.compile(r"<!--\s*lore:(\S*?)\s*-->", re.IGNORECASE)
_STAMP = re.compile(r"<!--\s*as ([0-9a-f]{6}(?:\.[0-9a-f]{6}){2})\s*-->")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ENTRY = re.compile(
    r"[-*+]\s+(?:\*\*|__)((?:\\.|[^\\]){1,1000}?)(?:(?:\*\*|__)\s*:|:\*\*(?!:))\s*(.*)"
)
_CONFLICT = re.compile(r"(?:<{7}|>{7}|\|{7})(?: |$)|={7}$")
_TO_ESCAPE = re.compile(
    r"[`*_\[]|<(?=[A-Za-z/!?])|&(?=[A-Za-z#])|(?<=\])\(|\\(?=[!-/:-@\[-`{-~]|$)"
)
_ESCAPED = re.compile(
    r"\\([!-/:-@\[-`{-~])|&#?\w{1,32};|(?P<code>(?<!`)(`+)(?!`).{1,4000}?(?<!`)\3(?!`))", re.DOTALL
)

# loreai finds the section by these two lines, and would add a second without them.
_START = (
    "<!-- This section is maintained by the coding agent via lore "
    "(https://github.com/BYK/loreai) -->"
)
_END = "<!-- End lore-managed section -->"
_ANY_START = (
    r"<!-- This section is (?:maintained by the coding agent via|auto-maintained by) lore "
    r"\(https://github\.com/BYK/(?:loreai|opencode-lore)\) -->"
)
_SECTION = re.compile(rf"{_ANY_START}(?:(?P<inside>(?:(?!{_ANY_START}).)*?){_END})?", re.DOTALL)
_POINTER = f"{_START}\n{_HEADING}\n\nWhat the team has learnt is in [`{FILE}`]({FILE}).\n{_END}"


@dataclass(frozen=True, slots=True)
class Entry:
    category: str
    title: str
    content: str
    marker: str | None = None
    line: int = field(default=0, compare=False)
    # Digests of the title, text and category as they were exported, which show what was edited.
    stamp: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Parsed:
    entries: list[Entry]
    other_lines: list[str]  # text that is not an entry, which a rewrite must keep


def parse(text: str, source: str) -> Parsed:
    entries: list[Entry] = []
    others: list[str] = []
    category, marker, stamp, in_entry = "pattern", None, "", False
    code = _code_lines(text)
    for number, raw in enumerate(text.split("\n"), 1):
        line, was_in_entry, in_entry = raw.strip(), in_entry, False
        if _CONFLICT.match(raw):
            raise InvalidInput(
                f"Line {number} of {source} is a git conflict marker.",
                hint="Resolve the conflict first; nothing was imported or overwritten.",
            )
        if number in code:
            others.append(raw.rstrip())
        elif found := _STAMP.fullmatch(line):
            stamp = found[1]
        elif found := _CATEGORY.fullmatch(line):
            category, marker = unescaped(found[1]).lower(), None
        elif found := _MARKER.fullmatch(line):
            marker, stamp = found[1].lower() if _UUID.fullmatch(found[1].lower()) else None, ""
        elif found := _ENTRY.fullmatch(line):
            title, stamp = found[1].strip(), stamp if marker else ""
            entries.append(Entry(category, title, found[2], marker, number, stamp))
            marker, in_entry = None, True
        elif (
            was_in_entry
            and line
            and not line.startswith(("#", "<!--"))
            and (raw != line or line[0] not in "-*+")
        ):
            # A formatter has wrapped the entry.
            entries[-1] = replace(entries[-1], content=f"{entries[-1].content} {line}".strip())
            in_entry = True
        elif line and not _GENERATED_LINE.match(line):
            others.append(raw.rstrip())
            marker = marker if line.startswith(("##", "<!--")) else None
    others += [f"* **{entry.title}**:" for entry in entries if not entry.content]
    plain = (replace(e, title=unescaped(e.title), content=unescaped(e.content)) for e in entries)
    return Parsed([entry for entry in plain if entry.content], others)


def _code_lines(text: str) -> set[int]:
    """The numbers of the lines in fenced code blocks. An unclosed fence does not count."""
    reader = Reader("\n".join(line.strip() for line in text.split("\n")), Version.V1)
    lines: set[int] = set()
    at, end = 0, len(reader.lines)
    while at < end:
        last = reader.closing_fence(at, end)
        if last and last < end:
            lines.update(range(at + 1, last + 2))
        at = (last or at) + 1
    return lines


def render(entries: Iterable[Entry], other_lines: Sequence[str] = ()) -> str:
    ordered = sorted(entries, key=lambda e: (e.category, _sort_key(e.title), e.marker))
    parts = [
        _HEADER,
        *(["\n".join(other_lines)] if other_lines else []),
        *([_HEADING] if ordered else []),
    ]
    for category, group in groupby(ordered, key=lambda entry: entry.category):
        parts += [f"### {category[:1].upper()}{category[1:]}", *map(entry_text, group)]
    return "\n\n".join(parts) + ("\n" if len(parts) > 1 else "\n\n")


def entry_text(entry: Entry) -> str:
    title, content = (_TO_ESCAPE.sub(r"\\\g<0>", text) for text in (entry.title, entry.content))
    return f"<!-- lore:{entry.marker} -->\n<!-- as {entry.stamp} -->\n* **{title}**: {content}"


def unescaped(text: str) -> str:
    """Markdown text on one line, with its escapes decoded except inside code spans."""
    plain = _ESCAPED.sub(lambda found: found["code"] or found[1] or html.unescape(found[0]), text)
    return " ".join(plain.split())


def first_section(agents_text: str) -> str | None:
    """The text inside the first Lore-managed section of AGENTS.md, if it has one."""
    found = _SECTION.search(agents_text)
    return found and (found["inside"] or "")


def with_pointer(text: str, exported: Iterable[Entry]) -> str:
    """AGENTS.md with exactly one managed section, which links to `.lore.md`.

    What an old section contained is kept below it, unless all of it is in `exported`.
    """
    known, count = {(entry.title, entry.content) for entry in exported}, 0

    def replaced(found: re.Match[str]) -> str:
        nonlocal count
        count += 1
        inside = parse(found["inside"] or "", "the section")
        all_exported = all((entry.title, entry.content) in known for entry in inside.entries)
        is_redundant = all_exported and all(f"]({FILE})" in line for line in inside.other_lines)
        if count == 1 and is_redundant and inside.other_lines and not inside.entries:
            return found[0]  # loreai's own pointer serves as well
        kept = "" if is_redundant else found["inside"].strip("\n")
        return "\n\n".join(filter(None, [_POINTER if count == 1 else "", kept]))

    changed = _SECTION.sub(replaced, text)
    gap = "\n" * (2 - min(2, len(text) - len(text.rstrip("\n")))) if text else ""
    return changed if count else f"{text}{gap}{_POINTER}\n"


def _sort_key(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
