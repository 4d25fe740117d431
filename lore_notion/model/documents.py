"""Documents: the pages of Notion that Lore searches and never writes to.

They form trees. A tree's root is a source in the settings, a part of the vault that its rows do not
cover, or an upstream vault. They are not rows, so no plan, sweep or export can reach them.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntFlag, StrEnum
from typing import NamedTuple

from lore_notion.document.read import parse
from lore_notion.document.sections import SUB_PAGES, sections
from lore_notion.document.text import plain_text
from lore_notion.document.tree import Type
from lore_notion.model.progress import BodyDue
from lore_notion.model.prose import split_prose
from lore_notion.model.registry import DOCUMENTS, DocumentSpec
from lore_notion.model.time import MINUTE_S

SEPARATOR = " › "  # between the titles of a path, or of nested headings
# These can change while nobody edits the page, or read differently with another token.
_COMPUTED = frozenset(
    {"formula", "rollup", "people", "verification"}
    | {f"{event}_{part}" for event in ("created", "last_edited") for part in ("by", "time")}
)


class DocumentKind(StrEnum):
    """The registry describes each."""

    PAGE = "page"
    ROW = "row"
    DATABASE = "database"
    DATA_SOURCE = "data source"
    MEMORY = "memory"
    PROJECT = "project"
    UPSTREAM_VAULT = "upstream vault"
    UPSTREAM_MEMORY = "upstream memory"


PAGES = (DocumentKind.PAGE, DocumentKind.ROW)  # what a source's size is counted in


class RootKind(StrEnum):
    SOURCE = "source"
    UPSTREAM = "upstream"
    VAULT = "vault"


class Need(IntFlag):
    """What must be asked of Notion about a document."""

    NOTHING = 0
    CHECK = 1  # its own object: whether and where it is, its title, cells and stamp
    CONTENT = 2  # what it holds: a page's text, a database's data sources, or their rows
    BOTH = 3


class Cell(NamedTuple):
    name: str
    type: str
    text: str


@dataclass(slots=True)
class Document:
    id: str
    kind: DocumentKind
    root: str  # the nearest root above it, or its own id
    parent: str = ""  # a root has one if another tree holds it
    title: str = ""
    cells: list[Cell] = field(default_factory=list)
    body: str = ""
    fingerprint: str = ""  # see `fingerprint_of`
    truncated: bool = False  # Notion left a part of its text out
    problem: str = ""  # why it could not be read
    # The rest is sync's. Times are Notion's.
    holder: str = ""  # its parent as Notion last named it, which may be a block
    stamp: float = 0  # its last edit, floored to the minute; 0 while that is unknown
    checked_at: float = 0  # when its title and cells were last read
    read_at: float = 0  # when its content was
    listed_at: float = 0  # when Notion's search last showed it; 0 if it has stopped doing so
    need: Need = Need.NOTHING
    due: BodyDue = BodyDue.NO
    asked: Need = Need.NOTHING  # since its latest read began, which therefore may not meet it
    key: int = 0

    @property
    def spec(self) -> DocumentSpec:
        return DOCUMENTS.kinds[self.kind]

    @property
    def is_root(self) -> bool:
        return self.root == self.id

    @property
    def has_been_read(self) -> bool:
        """A failed read also sets `read_at`, so that the rotation goes on."""
        return bool(self.read_at and (self.body or not self.problem))

    @property
    def is_settled(self) -> bool:
        """Whether it was read after the minute of its last edit, when no edit can hide in it."""
        cells_at = self.checked_at if self.kind is DocumentKind.ROW else self.read_at
        return not self.spec.searched or min(self.read_at, cells_at) >= self.stamp + MINUTE_S

    @property
    def cell_lines(self) -> str:
        return "\n".join(f"{cell.name}: {cell.text}" for cell in self.cells)


@dataclass(slots=True)
class Root:
    id: str
    kind: RootKind
    name: str
    lost_at: float = 0  # since when Notion has not shown it
    unused_at: float = 0  # since when no settings file has named it


class Passage(NamedTuple):
    title: str
    heading: str
    text: str


def passages_of(document: Document) -> list[Passage]:
    """What search can find of it. One with no text is found by its title, if that is all it is."""
    if not document.spec.searched or not (document.read_at or document.checked_at):
        return []
    found = [
        Passage(document.title, heading, text)
        for heading, prose in _prose_by_heading(document)
        for text in split_prose(prose)
        if text or heading
    ]
    if found or not document.title or document.kind is DocumentKind.PROJECT:
        return list(dict.fromkeys(found))
    return [Passage(document.title, "", "")]


def _prose_by_heading(document: Document) -> Iterator[tuple[str, str]]:
    """A list of sub-pages is left out, or a page of contents would outrank what it leads to."""
    cells = document.cell_lines
    for section in sections(parse(document.body)):
        blocks = section.blocks[bool(section.headings) :]
        text = plain_text(block for block in blocks if block.type not in SUB_PAGES)
        if cells and section.headings:
            yield "", cells
        elif cells:
            text = f"{cells}\n{text}"
        cells = ""
        yield SEPARATOR.join(section.headings), text
    yield "", cells


def fingerprint_of(document: Document) -> str:
    """Of what it says. Every machine gets the same, whatever its token and its API version."""
    cells = sorted(cell.text for cell in document.cells if cell.type not in _COMPUTED)
    own = (block for block in parse(document.body) if block.type not in (*SUB_PAGES, Type.OPAQUE))
    text = " ".join(" ".join([*cells, plain_text(own, markers=True)]).split())
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]
