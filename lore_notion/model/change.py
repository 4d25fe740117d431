"""Journal entries: who changed a row, why, and what it held before and after."""

from dataclasses import dataclass
from enum import StrEnum

from lore_notion.model.values import Values

# The journal's reason when a cache from before details (see `model.cells`) first reads a row's.
DETAILS_READ = "its formatting and date ranges"


class Origin(StrEnum):
    LOCAL = "local"  # somebody wrote on this machine
    NOTION = "notion"  # a pull brought somebody's edit
    SYNC = "sync"  # our own write took its final form: Notion's rendering, or a page id


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    READ = "read"  # no edit of the row: a body's first reading, a new column, a renamed option
    HIDE = "hide"
    SHOW = "show"
    PURGE = "purge"  # all that is left of a purged row's history


@dataclass(frozen=True, slots=True)
class Cause:
    origin: Origin
    at: float
    actor: str = ""  # a name here; a user id in Notion
    reason: str = ""
    run_id: str | None = None
    bulk: bool = False  # pushed behind people's writes and polls


@dataclass(frozen=True, slots=True)
class Change:
    id: int
    row_key: int
    action: Action
    cause: Cause
    before: Values  # only the fields that changed; None for an empty cell
    after: Values
