"""Work on its way to Notion, and what is kept when it cannot get there."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from lore_notion.model.plan import TrashGuard
from lore_notion.model.values import Value, Values


@dataclass(slots=True)
class OutboxEntry:
    """A row's place in the outbox. What to send is always worked out from the row itself."""

    row_key: int
    ticket: int  # rises with every local write, and orders the outbox
    bulk: bool
    ready: bool  # false while all that it could send waits for other rows' page ids
    queued_at: float  # by this machine's clock, like `due_at`
    due_at: float
    parked: str | None = None  # why Notion refused it
    trash_guard: TrashGuard = TrashGuard.NONE  # if it is being trashed
    merged_into_key: int = 0  # the key of the row that `Step.merged_into` names


# A row that is parked for this reason stays parked when it is edited, until a person retries it.
FROM_BACKUP = "It comes from a backup, so Notion may have had it already, and moved on since."


class SendKind(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    BODY = "body"
    PURGE = "purge"


@dataclass(frozen=True, slots=True)
class SendRecord:
    """A write that may have been sent. It is saved before sending, so it survives a crash."""

    row_key: int
    kind: SendKind
    sent: Values  # what `base` becomes if Notion takes it as it is
    payload: dict[str, Any]
    sent_at: float  # by Notion's clock
    sender: str = ""  # the token's user id
    committed_id: str | None = None


class PassagePlace(NamedTuple):
    """Which blocks of a body a conflict is about. See `document.passage`."""

    path: tuple[int, ...]
    start: int
    size: int
    head_only: bool


@dataclass(frozen=True, slots=True)
class Conflict:
    """Our value, which lost to Notion's in a merge. It is kept until somebody resolves it."""

    id: int
    row_key: int
    field: str
    ours: Value
    theirs: Value
    reason: str
    at: float
    detail: Value = None  # of our cell
    base: str | None = None  # for a passage of a body: its text before either side changed it
    place: PassagePlace | None = None  # None if the conflict is about the whole value
