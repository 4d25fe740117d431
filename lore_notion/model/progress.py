"""What sync remembers between runs, about each page and each database. Times are Notion's."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from lore_notion.model.time import MINUTE_S

# The `fetched_at` of a page that was last read into a cache which kept only plain values.
DETAILS_UNREAD = -1.0


class BodyDue(IntEnum):
    """Why a body must be read again, most pressing last."""

    NO = 0
    SAME_MINUTE = 1  # last read before the minute of its last edit had closed
    BACKGROUND = 2  # its row changed in a bulk edit, or only in bookkeeping columns
    FIRST = 3
    CHANGED = 4


@dataclass(slots=True)
class PageState:
    """What sync knows about a row's page. Its *stamp* is when Notion says it was last edited."""

    row_key: int
    stamp: float  # last_edited_time, which Notion floors to the minute
    listing: int = 0  # the last listing of its database that showed it
    fetched_at: float = 0  # the last direct read or write, which unlike a query cannot lag
    body_due: BodyDue = BodyDue.NO
    body_read_at: float = 0
    truncated: bool = False
    unrendered: bool = False  # `base` holds the body as we sent it, not yet as Notion keeps it
    # Rises whenever we learn something about the page. A read is discarded if it rose meanwhile.
    version: int = 0

    @property
    def edit_minute_ends_at(self) -> float:
        """The end of the stamp's minute. Only an edit after this changes the stamp."""
        return self.stamp + MINUTE_S


@dataclass(slots=True)
class Window:
    """A part of a scan that one query can cover."""

    created_from: float | None = None
    one_minute: bool = False
    conditions: list[dict[str, Any]] = field(default_factory=list)
    descending: bool = False


@dataclass(slots=True)
class Scan:
    """A walk through a database that can be saved after any page and resumed."""

    edited_since: float | None = None  # None lists every row
    windows: list[Window] = field(default_factory=lambda: [Window()])  # the last is current
    started_at: float | None = None
    complete: bool = True  # false once some rows proved impossible to list
    relist: bool = False  # it was started because the columns changed
    rows: int = 0
    changed: int = 0
    undivided: int = 0  # how often Notion refused the conditions that divide a crowded minute
    # The rest is about the current window.
    cursor: str | None = None
    first_created: float | None = None
    last_created: float | None = None
    capped: bool = False
    refusals: int = 0

    @property
    def finished(self) -> bool:
        return not self.windows


@dataclass(slots=True)
class Watermarks:
    """How far a database has been read. `polled` is None until its first listing is done."""

    polled: float | None = None
    rescanned: float = 0  # when the last poll that looked further back started
    listed: float = 0  # when the last finished listing started
    listing: int = 0  # the number of the latest listing
    rows: int = 0  # in the last listing
    relist: bool = False  # it needs a new listing, as after a column change that moves no stamp
