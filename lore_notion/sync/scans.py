"""Polls and listings: when each is due, and the watermarks that they leave.

A poll covers what was edited since the watermark. A listing covers every row, and is how removals
are found. Either is saved with each batch, and moves the watermarks only once it is complete.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lore_notion.cache.state_keys import Notice
from lore_notion.model.errors import SyncError
from lore_notion.model.progress import BodyDue, Scan, Watermarks
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.time import MINUTE_S, floor_minute
from lore_notion.notion.calls import Task
from lore_notion.notion.decode import Page
from lore_notion.notion.errors import Refused
from lore_notion.notion.pacer import Priority
from lore_notion.notion.pages import PAGE_SIZE
from lore_notion.notion.scan import Scanner
from lore_notion.sync import timing
from lore_notion.sync.context import Context
from lore_notion.sync.jobs import Job, JobKey, Work
from lore_notion.sync.reader import Reader
from lore_notion.sync.schema_refresh import SchemaRefresher

_WATCHED_BODIES = 3


class Scans:
    def __init__(self, context: Context, reader: Reader, schemas: SchemaRefresher) -> None:
        self._context = context
        self._cache = context.cache
        self._state = context.cache.state
        self._reader = reader
        self._schemas = schemas
        self._scanners: dict[JobKey, Scanner] = {}
        self._requested: set[JobKey] = set()  # each needs a scan that starts after the request
        self._urgent: set[str] = set()  # databases whose listing somebody is waiting for
        self._polled_at: dict[str, float] = {}
        self._tickets: dict[JobKey, int] = {}
        # For each database, the last outbox ticket issued before its latest finished scan began.
        self.scanned_through_ticket: dict[str, int] = {}

    def request_poll(self, database: str, ticket: int) -> None:
        """Have the database read, unless a scan under way started after that outbox ticket."""
        if all(self._tickets.get((job, database), -1) < ticket for job in (Job.POLL, Job.LISTING)):
            self._requested.add((Job.POLL, database))

    def request_all(self, databases: Iterable[str], *, full: bool, if_due: bool) -> None:
        for database in databases:
            marks = self._state.watermarks(database)
            # Listing a small database takes one request, just as polling it does.
            small = self._cache.rows.count_at(database, up_to=PAGE_SIZE) < PAGE_SIZE
            listing = full or small or marks.relist or marks.polled is None
            under_way = self._scanner(Job.LISTING, database) is not None
            if listing or (if_due and (under_way or self._listing_is_due(database, marks))):
                self._urgent.add(database)
            # A listing that was interrupted is finished, and a poll then covers the time since.
            fresh = database in self._urgent and (full or not under_way)
            self._requested.add((Job.LISTING if fresh else Job.POLL, database))

    def lists_all(self, databases: Iterable[str]) -> bool:
        return self._urgent.issuperset(databases)

    def work(self, *, continuous: bool) -> Iterator[Work]:
        context = self._context
        polling, listing = context.busy(Job.POLL), context.busy(Job.LISTING)
        background = None
        for database in context.sources():
            marks = self._state.watermarks(database)
            wanted = (Job.POLL, database) in self._requested or (
                continuous and self._poll_is_due(database)
            )
            first = marks.polled is None
            if database in self._urgent or (first and wanted):
                self._urgent.add(database)
                if database not in listing:
                    yield Work(
                        Job.LISTING, database, self._advance(Job.LISTING, database), Priority.POLL
                    )
            elif continuous and not first and database not in listing:
                under_way = self._scanner(Job.LISTING, database) is not None
                if under_way or self._listing_is_due(database, marks):
                    rank = (not marks.relist, not under_way, marks.listed, database)
                    background = min(background or rank, rank)
            if (
                not first
                and database not in polling
                and (wanted or self._scanner(Job.POLL, database))
            ):
                yield Work(Job.POLL, database, self._advance(Job.POLL, database), Priority.POLL)
        if background and not any(job is Job.LISTING for job, _ in context.running):
            database = background[-1]
            # After a change to its columns the listing is needed soon, so is not throttled.
            throttle = (
                timing.LISTING_THROTTLE if background[0] and not self._is_relist(database) else ""
            )
            yield Work(
                Job.LISTING,
                database,
                self._advance(Job.LISTING, database),
                Priority.BACKGROUND,
                throttle,
            )

    def _is_relist(self, database: str) -> bool:
        scanner = self._scanner(Job.LISTING, database)
        return bool(scanner and scanner.scan.relist)

    def _poll_is_due(self, database: str) -> bool:
        options = self._context.options
        every_s = options.poll_s if COLLECTIONS[database].busy else options.slow_poll_s
        return self._context.is_time(self._polled_at.get(database, float("-inf")), every_s)

    def _listing_is_due(self, database: str, marks: Watermarks) -> bool:
        age_s = abs(self._context.notion_now() - marks.listed)
        background_listing_s = marks.rows / PAGE_SIZE / timing.BACKGROUND_PER_MINUTE * MINUTE_S
        return marks.relist or age_s >= max(timing.RELIST_EVERY_S, background_listing_s)

    def _scanner(self, job: Job, database: str) -> Scanner | None:
        """The scan under way. The cache has the last word, as a failed batch was never saved."""
        saved, scanner = (
            self._state.scan(job, database),
            self._scanners.get((job, database)),
        )
        if saved is None:
            return None
        if scanner is None or scanner.scan != saved:
            scanner = self._scanners[job, database] = Scanner(saved)
        return scanner

    def _begin(self, job: Job, database: str) -> Scanner:
        marks = self._state.watermarks(database)
        if job is Job.LISTING:
            scan = Scan(relist=marks.relist)
            marks = replace(marks, listing=marks.listing + 1, relist=False)
        else:
            # Until Notion has told us the time, the watermark is the latest time that we know.
            now = self._context.runner.gateway.notion_now() or marks.polled or 0
            since = min(marks.polled or 0, now) - timing.POLL_OVERLAP_S
            if now - marks.rescanned >= timing.RESCAN_EVERY_S:
                since = min(since, marks.rescanned - timing.RESCAN_EVERY_S)
            scan = Scan(edited_since=max(0, floor_minute(since)))
        with self._cache.transaction(durable=False):
            self._state.set_watermarks(database, marks)
            self._state.set_scan(job, database, scan)
        self._requested.discard((job, database))
        if job is Job.POLL or database in self._urgent:
            self._requested.discard((Job.POLL, database))
            self._polled_at[database] = self._context.clock.monotonic()
            self._tickets[job, database] = self._cache.outbox.last_ticket()
        scanner = self._scanners[job, database] = Scanner(scan)
        return scanner

    def _advance(self, job: Job, database: str) -> Task[None]:
        scanner = self._scanner(job, database) or self._begin(job, database)
        scan, source = scanner.scan, self._context.source(database)
        try:
            batch = yield from scanner.next_batch(source)
        except Refused:
            if (yield from self._schemas.refresh(database)):
                return  # it asked for a column that is gone; the next try will not
            raise
        found = yield from self._reader.prepare(batch, database)
        scan.rows += len(batch.results)
        listing = self._state.watermarks(database).listing
        empty = job is Job.LISTING and scan.finished and not scan.rows
        if empty and self._cache.pages.any_unlisted(database, listing):
            yield from self._schemas.refresh(database)  # a trashed database can look empty
        with self._cache.transaction(durable=False):
            if self._state.scan(job, database) is None:
                return  # another database was bound in its place meanwhile
            scan.changed = self._reader.merge_batch(found, database, scan.changed)
            self._state.set_scan(job, database, None if scan.finished else scan)
            if scan.finished:
                self._finish(job, database, scan)
            if job is Job.POLL:
                self._reread_recent_bodies(found)
        if scan.finished:
            self._report(job, database, scan)

    def _finish(self, job: Job, database: str, scan: Scan) -> None:
        marks, started_at = self._state.watermarks(database), scan.started_at or 0
        if job is Job.LISTING:
            if self.is_complete(scan):
                self._cache.pages.refetch_unlisted(database, marks.listing)
            marks.listed, marks.rows = started_at, scan.rows
            marks.polled = max(marks.polled or 0, started_at)
            marks.rescanned = max(marks.rescanned, started_at)
        else:
            marks.polled = started_at
            if (scan.edited_since or 0) <= marks.rescanned - timing.RESCAN_EVERY_S:
                marks.rescanned = started_at
        self._state.set_watermarks(database, marks)

    def is_complete(self, scan: Scan) -> bool:
        """A page that is absent from a partial listing may just be unread."""
        return scan.complete

    def _report(self, job: Job, database: str, scan: Scan) -> None:
        if (ticket := self._tickets.pop((job, database), None)) is not None:
            self.scanned_through_ticket[database] = max(
                ticket, self.scanned_through_ticket.get(database, 0)
            )
        if job is Job.LISTING and (Job.LISTING, database) not in self._requested:
            self._urgent.discard(database)
        if scan.complete:
            if job is Job.LISTING:
                self._state.clear_notice(Notice.LISTING_INCOMPLETE.of(database))
            return
        error = SyncError(
            f"Some rows of {self._context.source(database).title} cannot be listed: more were "
            "made in one minute than Notion returns, and no column tells them apart.",
            hint="Give them distinct titles, then run `lore sync --full`.",
        )
        self._context.notice(Notice.LISTING_INCOMPLETE.of(database), str(error))
        raise error

    def _reread_recent_bodies(self, found: list[Page]) -> None:
        """Somebody may still be typing in a page, and within a minute no stamp would say so."""
        me = self._context.me.user_id
        rows = (self._cache.rows.get(page.id) for page in found if page.edited_by != me)
        states = [self._reader.merger.state_of(row) for row in rows if row]
        unsettled = [state for state in states if state.body_due is BodyDue.SAME_MINUTE]
        for state in unsettled if len(unsettled) <= _WATCHED_BODIES else ():
            self._cache.pages.put(replace(state, body_due=BodyDue.CHANGED))
