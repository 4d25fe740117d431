"""What a memory rests on, as its Citations cell spells it. Only the path is required:

src/retry.py:40-52 (text 1a2b3c4d5e, commit 0123456789ab, in acme/billing); <a page's link> (…)
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from urllib.parse import unquote

from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.merge import from_members, members
from lore_notion.model.registry import RECORDS
from lore_notion.model.row import Row

_FIELD = RECORDS["memory"].fields[Field.CITATIONS]
_SPELLING = re.compile(
    r"(?P<path>.+?)(?:(?::|#L)(?P<first>\d{1,8})(?:[-–]L?(?P<last>\d{1,8}))?)?"
    r"(?: \(text (?P<fingerprint>[0-9a-f]{10})(?: x(?P<copies>\d{1,8}))?"
    r"(?:, commit (?P<commit>[0-9a-f]{7,64}))?(?:, in (?P<repository>[^\s()]+))?\))?",
    re.DOTALL,
)
_ESCAPED = re.compile(r"[%;\x00-\x1f]|[:#](?=L?\d[\d–L-]*$)")


class CitationState(StrEnum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    MOVED = "moved"
    MISSING = "missing"
    UNKNOWN = "unknown"  # this checkout cannot tell


@dataclass(frozen=True, slots=True)
class Citation:
    path: str  # a file's, from the top of its checkout, or a page's link
    lines: tuple[int, int] | None = None  # the first and the last; None for all
    fingerprint: str = ""  # empty for one that a person typed in Notion
    copies: int = 1  # how often the file had those lines
    commit: str = ""
    repository: str = ""
    typed: str = field(default="", compare=False)  # as the cell has it, if it has no fingerprint

    @property
    def page_id(self) -> str | None:
        return as_id(self.path) if "notion." in self.path else None

    @property
    def place(self) -> str:
        return self.path + line_range(self.lines, ":")

    def __str__(self) -> str:
        path = _ESCAPED.sub(lambda found: f"%{ord(found[0]):02X}", self.path)
        about = [f"text {self.fingerprint}" + (f" x{self.copies}" if self.copies > 1 else "")]
        about += [f"commit {self.commit}"] if self.commit else []
        about += [f"in {self.repository}"] if self.repository else []
        place = path + line_range(self.lines, ":")
        return f"{place} ({', '.join(about)})" if self.fingerprint else self.typed or place


def line_range(lines: tuple[int, int] | None, prefix: str = "") -> str:
    return prefix + "-".join(map(str, dict.fromkeys(lines))) if lines else ""


def parse_citation(text: str) -> Citation:
    """As a caller gives it, with nothing escaped."""
    found = _SPELLING.fullmatch(text)
    if found is None:
        return Citation(text)
    lines = (int(found["first"]), int(found["last"] or found["first"])) if found["first"] else None
    about = (found["fingerprint"] or "", int(found["copies"] or 1))
    return Citation(found["path"], lines, *about, found["commit"] or "", found["repository"] or "")


def citations_of(row: Row) -> tuple[Citation, ...]:
    return read_cell(row.local.get(Field.CITATIONS) or "")


@lru_cache(1_024)
def read_cell(cell: str) -> tuple[Citation, ...]:
    """A person may also have put each on a line of its own."""
    spelt = (line.strip() for member in members(_FIELD, cell) for line in member.splitlines())
    parsed = ((parse_citation(text), text) for text in filter(None, spelt))
    return tuple(replace(each, path=unquote(each.path), typed=text) for each, text in parsed)


def with_citations(row: Row, cell: str) -> str:
    """The row's cell with those of `cell` added, each in place of any of the same thing."""
    return as_cell({each.place: each for each in (*citations_of(row), *read_cell(cell))}.values())


def as_cell(citations: Iterable[Citation]) -> str:
    return from_members(_FIELD, [*map(str, citations)]) or ""
