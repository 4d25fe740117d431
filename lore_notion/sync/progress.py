"""How far a long sync has come, read from the cache so that any process can tell."""

from lore_notion.cache.file import Cache
from lore_notion.model.progress import BodyDue
from lore_notion.model.text import count_of
from lore_notion.model.time import duration
from lore_notion.sync.timing import SOURCE_SHARE


def last_sync_at(cache: Cache) -> float | None:
    """The moment, by Notion's clock, up to which every database has been read."""
    marks = [cache.state.watermarks(database).polled for database in cache.state.binding().sources]
    return None if not marks or None in marks else min(mark or 0 for mark in marks)


def in_first_sync(cache: Cache) -> bool:
    return last_sync_at(cache) is None or cache.pages.bodies_due(BodyDue.FIRST) > 0


class ProgressEstimator:
    """Describes the work left, with a time taken from the pace at which it has been going."""

    def __init__(self, cache: Cache, requests_per_second: float) -> None:
        self._cache = cache
        self._default_pace = requests_per_second
        self._first: tuple[str, int, float] | None = None

    def describe(self, now: float, *, pushing: bool = False) -> str | None:
        """A pass that is only `pushing` leaves bodies unread."""
        cache = self._cache
        sources = cache.state.binding().sources
        bodies = 0 if pushing else cache.pages.bodies_due(BodyDue.BACKGROUND)
        if unlisted := [
            s for s in sources.values() if cache.state.watermarks(s.database).polled is None
        ]:
            rows = count_of(sum(cache.rows.counts().values()), "row")
            return f"Listing {', '.join(source.title for source in unlisted)}: {rows} so far"
        if bodies:
            left = count_of(bodies, "body", "bodies")
            return f"Reading: {left} to go, about {self._time_left('bodies', bodies, now)} left"
        pending, parked = cache.outbox.counts()
        if rows_left := pending - parked:
            left = count_of(rows_left, "row")
            return f"Pushing: {left} to go, about {self._time_left('push', rows_left, now)} left"
        if pages := 0 if pushing else cache.document_queue.unread():
            found, time_left = (
                cache.document_queue.page_count(),
                duration(pages / self._default_pace / SOURCE_SHARE),
            )
            return f"Reading sources: {pages:,} to go of {found:,} found so far, about {time_left}"
        return None

    def _time_left(self, stage: str, left: int, now: float) -> str:
        if self._first is None or self._first[0] != stage or left > self._first[1]:
            self._first = (stage, left, now)
        _, at_first, since = self._first
        done = at_first - left
        pace = done / (now - since) if done >= 3 and now > since else self._default_pace
        return duration(left / pace)
