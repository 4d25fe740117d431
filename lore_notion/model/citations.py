"""What a memory rests on, as its Citations cell spells it: `<what> (text <fingerprint>)`."""

import re
from dataclasses import dataclass
from enum import StrEnum

from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.merge import from_members, members
from lore_notion.model.registry import RECORDS
from lore_notion.model.row import Row

_FIELD = RECORDS["memory"].fields[Field.CITATIONS]
_SPELLING = re.compile(r"(?P<path>.+?)(?: \(text (?P<fingerprint>[0-9a-f]+)\))?", re.DOTALL)


class CitationState(StrEnum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    MISSING = "missing"
    UNKNOWN = "unknown"  # this machine cannot tell


@dataclass(frozen=True, slots=True)
class Citation:
    path: str  # a page's link
    fingerprint: str = ""  # empty for one that a person typed in Notion

    @property
    def page_id(self) -> str | None:
        return as_id(self.path)

    def __str__(self) -> str:
        return f"{self.path} (text {self.fingerprint})" if self.fingerprint else self.path


def citations_of(row: Row) -> list[Citation]:
    return _read(row.local.get(Field.CITATIONS))


def with_citations(row: Row, cell: str) -> str:
    """The row's cell with those of `cell` added, each in place of any of the same thing."""
    return as_cell([*{each.path: each for each in (*citations_of(row), *_read(cell))}.values()])


def _read(cell: str | None) -> list[Citation]:
    spelt = map(_SPELLING.fullmatch, members(_FIELD, cell))
    return [Citation(found["path"], found["fingerprint"] or "") for found in spelt if found]


def as_cell(citations: list[Citation]) -> str:
    return from_members(_FIELD, [*map(str, citations)]) or ""
