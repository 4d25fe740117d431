"""When each kind of request about documents is due. All of them give way to the vault's own."""

from collections.abc import Iterator

from lore_notion.cache.file import Cache
from lore_notion.model.documents import PAGES, Need, RootKind
from lore_notion.model.progress import BodyDue
from lore_notion.model.time import MINUTE_S
from lore_notion.notion.calls import Task
from lore_notion.notion.pacer import Priority
from lore_notion.notion.pages import PAGE_SIZE
from lore_notion.sync import timing
from lore_notion.sync.context import Context
from lore_notion.sync.jobs import Job, Work
from lore_notion.sync.sources.edits import SHORT_LISTING, Edits
from lore_notion.sync.sources.marks import Listing, search_marks, set_marks
from lore_notion.sync.sources.roots import Roots
from lore_notion.sync.sources.tree import Tree
from lore_notion.sync.sources.visit import Visitor

SOURCE_JOBS = frozenset({Job.READ_DOCUMENT, Job.POLL_SOURCES, Job.LIST_SOURCES, Job.DATE_PAGES})

_NEVER = float("-inf")
_LOOK_EVERY_S = 1.0
_ROOTS_EVERY_S = 3.0
_CLOCK_MARGIN_S = 2.0  # the Date header counts whole seconds
_HOLDERS_IN_A_PASS = 10
_MAX_FAILING = 200  # when this many reads fail, it is not the pages that are at fault


def has_work_left(cache: Cache) -> bool:
    """Of the kind that somebody who asked for a sync would wait for."""
    listing, queue = search_marks(cache).listing, cache.document_queue
    return bool(queue.unread() or (listing and listing.budget) or queue.undated())


class SourceSchedule:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache = context.cache
        self._queue = context.cache.document_queue
        tree = Tree(context)
        self._roots = Roots(context, tree)
        self._visitor = Visitor(context, tree)
        self._edits = Edits(context, tree)
        self._looked_at = self._refreshed_at = self._root_checked_at = _NEVER
        self._polled_at = self._slow_step_at = context.clock.monotonic()
        self._checked_at: dict[str, float] = {}  # by source
        self._poll_requested = True
        self._slow_steps = 0

    def request_all(self, started_at: float, *, full: bool, bodies: bool, if_due: bool) -> None:
        """For a pass. What is cheap is always done, so that a small source is exact after any."""
        self._roots.refresh()
        marks, queue = search_marks(self._cache), self._queue
        self._poll_requested, self._looked_at = True, _NEVER
        self._checked_at.clear()
        with self._cache.transaction(durable=False):
            queue.stop_waiting_for_minute(started_at + 1)
            if full:
                self._cache.documents.forget_declined()
            if bodies:
                queue.ask(queue.every(), Need.CONTENT, BodyDue.FIRST)
            if full or (if_due and abs(started_at - marks.reconciled) > timing.RECONCILE_EVERY_S):
                self._reconcile()
                return
            holders = queue.small_holders(PAGE_SIZE, _HOLDERS_IN_A_PASS)
            queue.ask(holders, Need.CONTENT, BodyDue.FIRST)
            if marks.listing_requests <= SHORT_LISTING and queue.any_pages():
                self._edits.begin_listing(Listing(SHORT_LISTING))

    def work(self, *, continuous: bool) -> Iterator[Work]:
        context, now = self._context, self._context.clock.monotonic()
        # The engine asks at every step, and most steps are the vault's.
        if now - self._looked_at < _LOOK_EVERY_S or not self._cache.state.binding().sources:
            return
        self._looked_at = now
        if continuous and now - self._refreshed_at >= _ROOTS_EVERY_S:
            self._refreshed_at = now
            self._roots.refresh()
        if search_marks(self._cache).needs_reconciling:
            self._reconcile()
        yield from self._check_sources(continuous=continuous)
        yield from self._poll(continuous=continuous)
        yield from self._visits(continuous=continuous)
        yield from self._after_visits()
        if continuous and context.is_time(self._slow_step_at, timing.SOURCE_STEP_EVERY_S):
            self._slow_step_at = now
            yield from self._slow_step()

    def _reconcile(self) -> None:
        """Reads whatever holds others, and checks each page that a listing does not vouch for."""
        with self._cache.transaction(durable=False):
            self._queue.ask(self._queue.holders(), Need.CONTENT, BodyDue.FIRST)
            if pages := self._queue.page_count():
                self._edits.begin_listing(
                    Listing(SHORT_LISTING + pages // 10, checks_the_rest=True)
                )
            set_marks(self._cache, reconciled=self._context.notion_now(), needs_reconciling=False)

    def _check_sources(self, *, continuous: bool) -> Iterator[Work]:
        """Each at the start, and then in turn, so that more sources cost no more requests."""
        context, now = self._context, self._context.clock.monotonic()
        roots = self._cache.documents.roots(RootKind.SOURCE).values()
        busy = context.busy(Job.READ_DOCUMENT)
        free = [root.id for root in roots if not root.unused_at and root.id not in busy]
        due = [root_id for root_id in free if root_id not in self._checked_at]
        in_turn = continuous and context.is_time(self._root_checked_at, timing.SOURCE_STEP_EVERY_S)
        if in_turn and free and not due:
            oldest = min(free, key=self._checked_at.__getitem__)
            due = [oldest] if context.is_time(self._checked_at[oldest], MINUTE_S) else []
        for root_id in due:
            self._checked_at[root_id] = self._root_checked_at = now
            self._queue.ask([root_id], Need.CHECK, BodyDue.CHANGED)
            yield from self._visit(root_id, Priority.BACKGROUND)

    def _poll(self, *, continuous: bool) -> Iterator[Work]:
        context = self._context
        is_due = continuous and context.is_time(self._polled_at, timing.SOURCE_POLL_EVERY_S)
        # With no pages to watch, a poll can only find a data source that the vault has gained.
        if is_due and not context.is_time(self._polled_at, timing.SCHEMA_REFRESH_EVERY_S):
            is_due = self._queue.any_pages() or bool(self._checked_at)
        if (is_due or self._poll_requested) and not context.busy(Job.POLL_SOURCES):
            task = self._edits.poll(is_requested=self._poll_requested)
            self._polled_at, self._poll_requested = context.clock.monotonic(), False
            yield self._work(Job.POLL_SOURCES, None, task, Priority.BACKGROUND)

    def _visits(self, *, continuous: bool) -> Iterator[Work]:
        context = self._context
        # One connection is left to the vault, as a long page takes Notion a while.
        spare = min(1, context.runner.pacer.limit.concurrency - 1)
        closed = context.notion_now() - MINUTE_S - _CLOCK_MARGIN_S
        for due in self._queue.dues():
            if due is BodyDue.BACKGROUND or (due is BodyDue.SAME_MINUTE and not continuous):
                continue
            priority = Priority.SOURCE if due is BodyDue.FIRST else Priority.BACKGROUND
            before = closed if due is BodyDue.SAME_MINUTE else float("inf")
            while context.free_slots(Job.READ_DOCUMENT) > spare:
                busy = context.busy(Job.READ_DOCUMENT)
                found = len(busy) < _MAX_FAILING and self._queue.next(due, busy, before)
                if not found:
                    break
                yield from self._visit(found, priority)

    def _after_visits(self) -> Iterator[Work]:
        """One listing then covers all the pages that the visits have found."""
        context = self._context
        jobs = {job for job, _ in context.running}
        if jobs & SOURCE_JOBS:
            return
        listing = search_marks(self._cache).listing
        if listing and listing.budget and not context.busy(Job.LIST_SOURCES):
            yield self._work(
                Job.LIST_SOURCES, None, self._edits.list_more(listing), Priority.SOURCE
            )
        elif self._queue.undated() and not context.busy(Job.DATE_PAGES):
            yield self._work(Job.DATE_PAGES, None, self._edits.date(), Priority.SOURCE)

    def _slow_step(self) -> Iterator[Work]:
        """One request or so, of the listing and of the rotation by turns."""
        context, now = self._context, self._context.notion_now()
        marks = search_marks(self._cache)
        self._slow_steps += 1
        is_due = abs(now - marks.listed) >= timing.RELIST_EVERY_S and self._queue.any_pages()
        is_first = self._slow_steps % 2
        if (marks.listing or is_due) and is_first and not context.busy(Job.LIST_SOURCES):
            set_marks(self._cache, listing=(listing := marks.listing or Listing()))
            task = self._edits.list_more(listing)
            yield self._work(Job.LIST_SOURCES, None, task, Priority.BACKGROUND)
        elif found := (
            self._queue.next(BodyDue.BACKGROUND, context.busy(Job.READ_DOCUMENT), float("inf"))
            or self._queue_stalest()
        ):
            yield from self._visit(found, Priority.BACKGROUND)

    def _queue_stalest(self) -> str | None:
        now, queue = self._context.notion_now(), self._queue
        busy = self._context.busy(Job.READ_DOCUMENT)
        # A parent tells of many pages, so is read more often, and has every other turn if need be.
        stalest = [
            queue.stalest(now - timing.RELIST_EVERY_S, busy, holder=True),
            queue.stalest(now - timing.ROTATE_DOCUMENT_AFTER_S, busy, holder=False),
        ]
        parent_or_any = stalest if self._slow_steps % 4 == 0 else stalest[::-1]
        document = self._cache.documents.get(next(filter(None, parent_or_any), ""))
        if document is None:
            return None
        # If search does not show a page, only a check can tell of its title and its place.
        is_unlisted = document.kind in PAGES and not document.listed_at
        self._slow_step_at += timing.SOURCE_STEP_EVERY_S if is_unlisted else 0
        queue.ask([document.id], Need.BOTH if is_unlisted else Need.CONTENT, BodyDue.BACKGROUND)
        return document.id

    def _visit(self, document_id: str, priority: Priority) -> Iterator[Work]:
        if document := self._cache.documents.get(document_id):
            yield self._work(
                Job.READ_DOCUMENT, document_id, self._visitor.visit(document), priority
            )

    def _work(self, job: Job, subject: str | None, task: Task[None], priority: Priority) -> Work:
        def then_look_again() -> Task[None]:
            try:
                yield from task
            finally:
                self._looked_at = _NEVER

        return Work(job, subject, then_look_again(), priority, timing.SOURCE_THROTTLE)
