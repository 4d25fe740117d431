"""Bulk work as data. A preview prints the very plan that applying it carries out."""

from dataclasses import dataclass, field
from enum import IntEnum

from lore_notion.model.values import Values


class TrashGuard(IntEnum):
    """When trashing a row is cancelled. The page is read again just before it is trashed."""

    NONE = 0
    UNLESS_USED = 1  # somebody else has edited it, or another row links to it
    UNLESS_EDITED = 2  # somebody else has edited it


@dataclass(frozen=True, slots=True)
class Step:
    """One row's change. A step may refer only to rows that exist or that earlier steps create."""

    row_id: str
    collection: str
    title: str
    after: Values  # None empties a cell
    before: Values | None = None  # what those fields held when it was planned; None creates the row
    trash_guard: TrashGuard = TrashGuard.NONE
    created_at: str = ""  # for a row that is older than its copy in this vault
    # The row that takes over the text which this step removes. The step is pushed only once that
    # row's page in Notion has the text.
    merged_into: str = ""


@dataclass(frozen=True, slots=True)
class Skip:
    """Something that was left as it is, and why."""

    row_id: str
    title: str
    reason: str
    source: str = ""  # the file and line, in an import


@dataclass(frozen=True, slots=True)
class Plan:
    kind: str
    summary: str
    steps: list[Step]
    skipped: list[Skip] = field(default_factory=list)
    undoes: str | None = None  # a run id
    # Its values are the vault's own, such as earlier ones, so only Notion's limits apply to them.
    restores: bool = False
    allow_secrets: bool = False


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    kind: str
    summary: str
    actor: str
    started_at: float
    undoes: str | None = None
    restores: bool = False
    allow_secrets: bool = False
    changes: int = 0  # rows that it changed
    steps_left: int = 0


@dataclass(frozen=True, slots=True)
class Outcome:
    run_id: str | None  # None for a plan with no steps
    changed: int
    skipped: list[Skip]


@dataclass(frozen=True, slots=True)
class Effect:
    """The net change that a run made to one row."""

    row_id: str
    before: Values
    after: Values  # in the form that Notion gave it
    created: bool


@dataclass(frozen=True, slots=True)
class SavedRun:
    vault: str | None  # its page's id
    id: str
    kind: str
    summary: str
    effects: list[Effect]
    finished: bool = True  # Notion had all of it
