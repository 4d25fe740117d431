"""A Dream's diary: what it changed, proposed, skipped and noticed."""

from dataclasses import dataclass, field
from enum import StrEnum

from lore_notion.model.plan import Step
from lore_notion.model.time import DAY_S

FOREVER_S = 3_650 * DAY_S


class State(StrEnum):
    PLANNED = "planned"  # in a dry run
    APPLIED = "applied"
    PROPOSED = "proposed"  # it waits for approval
    ROLLED_BACK = "rolled back"
    SKIPPED = "skipped"
    REPORTED = "reported"


class Mark(StrEnum):
    """A reviewer's verdict on a change."""

    PENDING = "pending"
    APPROVED = "approved"
    DISMISSED = "dismissed"


@dataclass(slots=True)
class Note:
    """One entry of a diary: a change, a skipped change, or a report."""

    kind: str
    state: State
    title: str
    why: str
    row_keys: list[int]  # the rows that it is about; a purge of any of them erases it
    evidence: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    signature: str = ""  # identifies the change, so that a later run does not repeat it
    cells: str = ""  # a hash of its rows when it was planned
    mark: Mark = Mark.PENDING
    run_id: str | None = None  # the run that applied it
    undone_by: str | None = None  # and the one that rolled it back
    number: int = 0
    row_ids: list[str] = field(default_factory=list)  # in place of the keys, from another machine

    @property
    def is_change(self) -> bool:
        return self.state not in (State.SKIPPED, State.REPORTED)


@dataclass(slots=True)
class Diary:
    id: str | None  # None for a dry run
    at: float
    scope: str
    model: str | None
    queries: int  # how many logged queries were replayed
    notes: list[Note]

    @property
    def changes(self) -> list[Note]:
        return [note for note in self.notes if note.is_change]

    def with_state(self, state: State) -> list[Note]:
        return [note for note in self.notes if note.state is state]
