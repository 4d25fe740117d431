"""The reads that follow scans: pages to refetch, bodies, the trash, and people's names."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from lore_notion.cache.state_keys import Notice
from lore_notion.model.documents import Need
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import ARCHIVED
from lore_notion.model.row import PURGED, Row
from lore_notion.model.time import MINUTE_S
from lore_notion.notion import pages
from lore_notion.notion.calls import Task
from lore_notion.notion.errors import NotionError, Refused, Undecodable
from lore_notion.notion.pacer import Priority
from lore_notion.sync import timing
from lore_notion.sync.context import Context
from lore_notion.sync.jobs import Job, Work
from lore_notion.sync.reader import Reader, undecodable_notice

_CLOCK_MARGIN_S = 2.0  # the Date header counts whole seconds
_MAX_LINKERS = 100  # beyond this, listing the databases is cheaper than fetching each row
_MAX_FAILING = 200  # when this many bodies fail, it is not the bodies that are at fault
_ORDER = (
    (BodyDue.CHANGED, Priority.POLL),
    (BodyDue.FIRST, Priority.FIRST_BODY),
    (BodyDue.SAME_MINUTE, Priority.FIRST_BODY),
    (BodyDue.BACKGROUND, Priority.BACKGROUND),
)


class QueuedReads:
    def __init__(self, context: Context, reader: Reader) -> None:
        self._context = context
        self._cache = context.cache
        self._reader = reader
        self._trash_checked_at = context.clock.monotonic()
        self.trash_check_requested = False
        self.only: Collection[str] | None = None  # the pages whose bodies may be read

    def work(self, *, continuous: bool) -> Iterator[Work]:
        context = self._context
        databases = list(context.sources())
        while context.free_slots(Job.REFETCH) > 0:
            refetch = self._cache.pages.next_refetch(databases, context.busy(Job.REFETCH))
            if refetch is None:
                break
            yield Work(Job.REFETCH, refetch[0], self._refetch(*refetch), Priority.POLL)
        # Properties first, so that all of a new vault is searchable early.
        listed = [
            database
            for database in databases
            if self._cache.state.watermarks(database).polled is not None
        ]
        if len(listed) == len(databases) or any(job is Job.LISTING for job, _ in context.retry_at):
            yield from self._bodies(listed, continuous=continuous)
        due = continuous and context.is_time(self._trash_checked_at, timing.TRASH_CHECK_EVERY_S)
        if (due or self.trash_check_requested) and not context.busy(Job.CHECK_TRASH):
            yield Work(Job.CHECK_TRASH, None, self._check_trash(), Priority.POLL)
        if not context.busy(Job.PULL_USER_NAME) and (user_id := self._cache.journal.next_unnamed()):
            yield Work(
                Job.PULL_USER_NAME, user_id, self._read_user_name(user_id), Priority.BACKGROUND
            )

    def refetch_linking_rows(self) -> None:
        """Notion hides a link while its target is in the trash, and changes no stamp."""
        cache, moved = self._cache, self._context.trashed_or_restored
        linkers: dict[int, Row] = {}
        for row in filter(None, map(cache.rows.get, sorted(moved)[:_MAX_LINKERS])):
            hidden = cache.journal.hidden_links(row.id) if row.live else []
            found = [*cache.rows.linking_to(row.id), *(cache.rows.at(key) for key, _ in hidden)]
            linkers |= {r.key: r for r in found if r and r.live and r.base is not None}
        with cache.transaction(durable=False):
            if max(len(moved), len(linkers)) > _MAX_LINKERS:
                for database in self._context.sources():
                    cache.state.set_watermarks(
                        database, replace(cache.state.watermarks(database), relist=True)
                    )
            else:
                for row in linkers.values():
                    cache.pages.queue_refetch(row.id, row.database)
        moved.clear()

    def _bodies(self, databases: list[str], *, continuous: bool) -> Iterator[Work]:
        context, table = self._context, self._cache.pages
        now = context.notion_now()
        earliest = table.earliest_stamps() if self.only is None or self.only else {}
        # A push reads the bodies that it needs, and a second read would be wasted.
        keys = (key for job, key in context.running if job is Job.PUSH and earliest)
        pushing = map(self._cache.rows.at, keys)
        pushed = [row.id for row in pushing if row]
        for due, priority in _ORDER:
            closed = (
                now - MINUTE_S - _CLOCK_MARGIN_S if due is BodyDue.SAME_MINUTE else float("inf")
            )
            waiting = due in earliest and earliest[due] <= closed
            while waiting and context.free_slots(Job.PULL_BODY, priority) > 0:
                busy = [*context.busy(Job.PULL_BODY), *pushed]
                page_id = len(busy) < _MAX_FAILING and table.next_body(
                    due, databases, busy, closed, self.only
                )
                if not page_id:
                    break
                yield Work(Job.PULL_BODY, page_id, self._read_body(page_id), priority)
        # Some edits bump no stamp, so every body is read again in slow rotation.
        if continuous and not any(job is Job.PULL_BODY for job, _ in context.running):
            stale = now - timing.ROTATE_BODY_AFTER_S
            busy = [*context.busy(Job.PULL_BODY), *context.busy(Job.RECHECK_BODY)]
            idle = not any(job is Job.RECHECK_BODY for job, _ in context.running)
            if idle and (oldest := table.stalest_body(databases, busy, stale)):
                task = self._read_body(oldest)
                yield Work(
                    Job.RECHECK_BODY, oldest, task, Priority.BACKGROUND, timing.RECHECK_THROTTLE
                )

    def _refetch(self, page_id: str, database: str, times_queued: int) -> Task[None]:
        try:
            yield from self._reader.fetch(page_id, database)
        except Undecodable as error:
            self._context.notice(
                Notice.ROW_UNREADABLE.of(page_id), undecodable_notice(page_id, error)
            )
            self._cache.pages.clear_refetch(page_id, times_queued)

    def _read_body(self, page_id: str) -> Task[None]:
        try:
            yield from self._reader.fetch_body(page_id)
        except (Refused, Undecodable) as error:
            row = self._cache.rows.get(page_id)
            if row and isinstance(error, Refused):
                yield from self._reader.fetch(page_id, row.database)
                row = self._cache.rows.get(page_id)
            if row and row.live:
                message = f"The body of {page_id} cannot be read, and will be tried again. {error}"
                self._context.notice(Notice.BODY_UNREADABLE.of(page_id), message)
                raise

    def _check_trash(self) -> Task[None]:
        self._trash_checked_at, self.trash_check_requested = self._context.clock.monotonic(), False
        try:
            trashed = [(page.id, page.title) for page in (yield from pages.recently_trashed())]
        except (NotionError, Undecodable):
            return  # it is only a hint: a listing finds whatever it misses
        for page_id, title in trashed:
            row = self._cache.rows.get(page_id)
            # A page may have been taken out, purged and trashed again since we last saw it.
            purged = title == PURGED and row and not row.purged
            if row and not row.hidden and (purged or ARCHIVED not in (row.base or {})):
                self._cache.pages.queue_refetch(row.id, row.database)
        self._cache.document_queue.ask(dict(trashed), Need.CHECK, BodyDue.CHANGED)

    def _read_user_name(self, user_id: str) -> Task[None]:
        try:
            name = yield from pages.user_name(user_id)
        except Refused:
            name = ""  # a guest, or a token that may not read users: history shows the id
        self._cache.journal.set_name(user_id, name)
