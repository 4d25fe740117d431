"""How far Notion's search has been read for documents. It is saved, so any process can go on."""

from dataclasses import asdict, dataclass

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey


@dataclass(slots=True)
class Listing:
    budget: int = 0  # in requests, for one that somebody waits for; 0 in the background
    checks_the_rest: bool = False  # at its end, each page that it has not shown is checked
    started_at: float = 0
    cursor: str | None = None
    requests: int = 0


@dataclass(slots=True)
class SearchMarks:
    polled: float = 0  # when the last finished poll started
    listed: float = 0  # when the last listing ended
    listing_requests: int = 0  # how many that one took, and one more if it was cut short
    reconciled: float = 0
    needs_reconciling: bool = False  # changes may have been missed
    listing: Listing | None = None  # the one under way


def search_marks(cache: Cache) -> SearchMarks:
    saved = cache.state.get(StateKey.SOURCE_SEARCH) or {}
    return SearchMarks(**saved | {"listing": saved.get("listing") and Listing(**saved["listing"])})


def set_marks(cache: Cache, **changes: object) -> None:
    marks = search_marks(cache)
    for name, value in changes.items():
        setattr(marks, name, value)
    cache.state.set(StateKey.SOURCE_SEARCH, asdict(marks))
