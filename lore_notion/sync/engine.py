"""The sync engine. It is single-threaded and advances by `step()`; only HTTP calls overlap.

Each step asks the workers what is due, starts it, and lets the runner send or receive once.
A *pass* is a request that everything be brought up to date, and ends when no work is left.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.model.errors import AuthError, CacheError, LoreError, SettingsError, SyncError
from lore_notion.model.time import MINUTE_S
from lore_notion.notion.errors import Unavailable, Unclear, Undecodable
from lore_notion.notion.pacer import Priority
from lore_notion.notion.runner import Runner, TaskHandle
from lore_notion.store import plans
from lore_notion.store.store import Store
from lore_notion.sync import housekeeping
from lore_notion.sync.comments import Commenter
from lore_notion.sync.context import Context, Options, SyncCounts
from lore_notion.sync.duplicates import Duplicates
from lore_notion.sync.follow_ups import FollowUps, Handler
from lore_notion.sync.jobs import Job, JobKey, Work
from lore_notion.sync.push import Pusher
from lore_notion.sync.queued_reads import QueuedReads
from lore_notion.sync.reader import Reader
from lore_notion.sync.report import Report, report
from lore_notion.sync.scans import Scans
from lore_notion.sync.schema_refresh import SchemaRefresher
from lore_notion.sync.sources.schedule import SOURCE_JOBS, SourceSchedule
from lore_notion.sync.timing import SOURCES_IN_A_PASS_S

_TICK_S = 1.0
_BUSY_TICK_S = 0.25
_AFTER_PULL_EVERY_S = 10.0
_MAX_BACKOFF_S = 10 * MINUTE_S
_MAX_PROBE_BACKOFF_S = 30.0
_PROBE = (Job.PROBE, None)


class _Phase(Enum):
    REFRESH_SCHEMA = auto()
    PULL = auto()
    BODIES = auto()
    PUSH = auto()
    SOURCES = auto()


@dataclass(frozen=True, slots=True)
class PassLimits:
    """For a pass that does less than everything."""

    push: bool
    # The pages to read, asked once the rows are in. None reads all.
    bodies: Callable[[], Collection[str]] | None = None


@dataclass(slots=True)
class _Pass:
    full: bool
    requests_before: int
    limits: PassLimits | None = None
    bodies: bool = False
    sources: bool = False
    sources_until: float = 0  # by the monotonic clock
    phase: _Phase = _Phase.REFRESH_SCHEMA
    started_at: float = 0  # by Notion's clock
    errors: list[str] = field(default_factory=list)


class Engine:
    def __init__(
        self,
        store: Store,
        runner: Runner,
        options: Options,
        follow_up: Handler,
        *,
        continuous: bool,
    ) -> None:
        """A `continuous` engine polls and pushes by itself. Any other does what it is asked."""
        self.context = context = Context(store, runner, options)
        self.runner = runner
        self._continuous = continuous
        self._schemas = SchemaRefresher(context)
        self.reader = Reader(context, self._schemas)
        self.scans = Scans(context, self.reader, self._schemas)
        self._reads = QueuedReads(context, self.reader)
        self.pusher = Pusher(context, self.reader, self.scans, self._schemas)
        self._duplicates = Duplicates(context)
        self._follow_ups = FollowUps(context, follow_up)
        self._commenter = Commenter(context)
        self._sources = SourceSchedule(context)
        self._failures: dict[JobKey, int] = {}
        self._after_pull_at = float("-inf")
        self._polls_first = False
        self._pass: _Pass | None = None
        self.report: Report | None = None  # of the pass that ended last
        self.last_error = ""
        self.outage: LoreError | None = None  # why Notion is out of reach, while it is
        since, until = store.cache.state.get(StateKey.RETRY_AFTER) or (0, 0)
        if since <= (now := store.clock.now()) < until:
            runner.pacer.hold(store.clock.monotonic(), until - now)

    @property
    def in_pass(self) -> bool:
        return self._pass is not None

    def step(self) -> float:
        """Do one thing. Returns how many seconds may go by before there is more to do."""
        context = self.context
        self._collect_finished()
        if not self.runner.has_answers:
            self._start_work()
            if self._is_idle() and self._advance_when_idle():
                return 0.0
        wait_s = self.runner.step()
        if not wait_s or any(handle.done for handle in context.running.values()):
            return 0.0
        return min(wait_s, _BUSY_TICK_S if context.cache.outbox.any_ready() else _TICK_S)

    def begin_pass(
        self,
        *,
        full: bool = False,
        bodies: bool = False,
        sources: bool = False,
        limits: PassLimits | None = None,
    ) -> None:
        context = self.context
        for run in context.cache.runs.unfinished():
            plans.resume(context.store, run)
        if bodies:
            context.cache.pages.reread_bodies()
        context.retry_at.clear()
        context.counts = SyncCounts()
        self._schemas.requested = True
        self.pusher.retry_all()
        self._pass, self.report = _Pass(full, self.runner.requests, limits, bodies, sources), None
        self._reads.only = [] if limits and limits.bodies else None

    def end_pass(self, error: str | None = None) -> Report:
        done, self._pass = self._pass or _Pass(False, 0), None
        notices = self.context.cache.state.notices()
        lost = [
            notices[key]
            for h in self.context.unreachable
            if (key := Notice.DATABASE_UNREACHABLE.of(h)) in notices
        ]
        errors = list(dict.fromkeys([*done.errors, *lost, *([error] if error else [])]))
        self.report = report(self.context, self.runner.requests - done.requests_before, errors)
        return self.report

    def push_only(self, row_keys: Collection[int]) -> None:
        """Have an engine that is not continuous push these rows, and those that they wait for."""
        cache = self.context.cache
        self.pusher.only_keys = keys = cache.outbox.with_prerequisites(row_keys)
        with cache.transaction(durable=False):
            for key in keys:
                cache.outbox.postpone(key, 0)
        self._schemas.requested = not self.context.sources() or not self.context.me.user_id
        # With a token that is new here, the first request must be the one that asks whose it is.
        known = not self._schemas.requested and self.context.knows_token
        self._polls_first = known and self._request_first_polls()

    def stop(self, timeout_s: float) -> None:
        """Waits for the answers to writes in flight, and closes the connection."""
        try:
            self.runner.finish_writes(timeout_s)
            if held_s := self.runner.pacer.held_s(self.context.clock.monotonic()):
                now = self.context.clock.now()
                self.context.cache.state.set(StateKey.RETRY_AFTER, [now, now + held_s])
        finally:
            self.runner.gateway.close()

    def _is_idle(self) -> bool:
        """Nothing waits for throttled work, nor for documents unless a pass has asked for them."""
        awaits_sources = self._reads_sources()
        return not any(
            awaits_sources if job in SOURCE_JOBS else not handle.throttle
            for (job, _), handle in self.context.running.items()
        )

    def _reads_sources(self) -> bool:
        return self._pass is not None and self.context.clock.monotonic() < self._pass.sources_until

    def _start_work(self) -> None:
        context, now = self.context, self.context.clock.monotonic()
        context.retry_at = {key: until for key, until in context.retry_at.items() if until > now}
        self._start(self._due())

    def _start(self, due: Iterator[Work]) -> bool:
        started = False
        for work in due:
            handle = self.runner.start(work.task, work.priority, work.throttle)
            self.context.running[work.job, work.subject], started = handle, True
        return started

    def _due(self) -> Iterator[Work]:
        context, continuous = self.context, self._continuous
        if not (continuous or self._pass or self.pusher.only_keys is not None):
            return
        if self.outage is None:
            yield from self._schemas.work(continuous=continuous)
        # After a failure, or a sleep, nothing goes until one harmless request has got through.
        if self.outage or self.runner.gateway.notion_now() is None:
            if self._polls_first and not self.outage:
                yield from self.scans.work(continuous=False)
            elif not any(key in context.running for key in ((Job.REFRESH_SCHEMA, None), _PROBE)):
                yield from self._probe()
            return
        phase = self._pass.phase if self._pass else None
        if not continuous and (phase is _Phase.REFRESH_SCHEMA or self._schemas.requested):
            return
        if continuous or phase in (None, _Phase.PUSH, _Phase.SOURCES):
            yield from self.pusher.work()
        yield from self.scans.work(continuous=continuous)
        if continuous or self._pass:
            yield from self._reads.work(continuous=continuous)
        if continuous or self._reads_sources():
            yield from self._sources.work(continuous=continuous)

    def _probe(self) -> Iterator[Work]:
        if _PROBE not in self.context.retry_at:
            yield Work(*_PROBE, self.context.identify(), Priority.WRITE)

    def _request_first_polls(self) -> bool:
        """A command must reach Notion before it creates a page, and a poll is useful anyway."""
        context = self.context
        rows = filter(None, map(context.cache.rows.at, self.pusher.only_keys or ()))
        databases = {row.database for row in rows} & context.sources().keys()
        listed = [
            database
            for database in databases
            if context.cache.state.watermarks(database).polled is not None
        ]
        for database in listed:
            self.scans.request_poll(database, context.cache.outbox.last_ticket())
        return bool(listed)

    def _collect_finished(self) -> None:
        context = self.context
        for key, handle in [
            (key, handle) for key, handle in context.running.items() if handle.done
        ]:
            del context.running[key]
            if handle.error:
                self._failed(key, handle, handle.error)
                continue
            self._failures.pop(key, None)
            if key == _PROBE:
                self.outage = None
            if key in (_PROBE, (Job.REFRESH_SCHEMA, None)):
                context.cache.state.clear_notice(
                    Notice.NOTION_UNREACHABLE if key == _PROBE else Notice.VAULT_UNREADABLE
                )
                context.cache.state.clear_notice(Notice.NOTION_UNREACHABLE)

    def _failed(self, key: JobKey, handle: TaskHandle, error: Exception) -> None:
        context = self.context
        if not isinstance(error, LoreError) or isinstance(error, CacheError):
            raise error
        self.last_error = str(error)
        count = self._failures[key] = self._failures.get(key, 0) + 1
        longest_s = _MAX_PROBE_BACKOFF_S if key == _PROBE else _MAX_BACKOFF_S
        backoff_s = min(longest_s, 2.0 ** min(count, 12)) if self._continuous else float("inf")
        context.retry_at[key] = context.clock.monotonic() + backoff_s
        out_of_reach = isinstance(error, Unavailable | AuthError)
        if out_of_reach or key == _PROBE:
            self.outage = error
            self.scans.scanned_through_ticket.clear()
        fatal = key == _PROBE or isinstance(error, AuthError)
        if key[0] is Job.REFRESH_SCHEMA and not out_of_reach:
            context.notice(Notice.VAULT_UNREADABLE, str(error))
            # The databases that are bound can go on, even if their page cannot be read.
            fatal = not context.sources() or isinstance(error, SettingsError)
            self._schemas.requested = False
        elif fatal or (key[0] is Job.REFRESH_SCHEMA and not self._continuous):
            context.notice(Notice.NOTION_UNREACHABLE, str(error))
            fatal = True
        else:
            context.log("DEBUG", f"{key[0]} {key[1]}: {error}")
        if self._pass:
            # These are noted on the row or the document, and the pass goes on.
            is_of_document = key[0] is Job.READ_DOCUMENT and isinstance(error, Unclear)
            if not (isinstance(error, Undecodable) or is_of_document):
                self._pass.errors.append(str(error))
            if fatal:
                self._pass.errors[:] = [str(error)]
                if self._pass.sources and not self.outage and not self._reads_sources():
                    self._begin_sources(self._pass)  # they may have been unshared with the vault
                else:
                    self.end_pass()

    def _begin_sources(self, current: _Pass) -> None:
        current.phase = _Phase.SOURCES
        current.sources_until = self.context.clock.monotonic() + SOURCES_IN_A_PASS_S
        how = {"full": current.full, "bodies": current.bodies, "if_due": not self._continuous}
        self._sources.request_all(current.started_at or self.context.notion_now(), **how)

    def _advance_when_idle(self) -> bool:
        """Called when only throttled work is running. True if the pass can now do more."""
        context, current = self.context, self._pass
        if current is None:
            now = context.clock.monotonic()
            if (
                self._continuous
                and context.rows_changed
                and now - self._after_pull_at >= _AFTER_PULL_EVERY_S
            ):
                self._after_pull()
            is_working = self._continuous or self.pusher.only_keys is not None
            return is_working and (self._follow_up() or self._comment())
        if self.outage:
            return False
        if any(
            handle.throttle for (job, _), handle in context.running.items() if job is Job.LISTING
        ):
            for handle in context.running.values():
                handle.throttle = ""  # a pass does not wait for the slow throttle
            return True
        match current.phase:
            case _Phase.REFRESH_SCHEMA:
                current.phase, current.started_at = _Phase.PULL, context.notion_now()
                databases = context.sources()
                self.scans.request_all(databases, full=current.full, if_due=not self._continuous)
                listed = self.scans.lists_all(databases)
                self._reads.trash_check_requested = (
                    not listed
                    or context.cache.rows.any_archived()
                    or (current.sources and context.cache.document_queue.any_pages())
                )
            case _Phase.PULL:
                current.phase = _Phase.BODIES
                chosen = current.limits and current.limits.bodies
                self._reads.only = chosen() if chosen else None
                context.cache.pages.stop_waiting_for_minute(current.started_at + 1)
            case _Phase.BODIES:
                current.phase = _Phase.PUSH
                self._after_pull()
                self._follow_up()
                self._commenter.look_again()
            case _Phase.PUSH if context.rows_changed:
                self._after_pull()
            case _Phase.PUSH if self._follow_up() or self._comment():
                pass
            case _Phase.PUSH if current.sources:
                self._begin_sources(current)
            case _Phase.PUSH | _Phase.SOURCES:
                housekeeping.prune(context.store, context.options.journal_days)
                self.end_pass()
        return True

    def _follow_up(self) -> bool:
        how = {"in_pass": self.in_pass, "is_daemon": self._continuous, "online": not self.outage}
        return self._follow_ups.run(**how)

    def _comment(self) -> bool:
        is_online = not self.outage and self.runner.gateway.notion_now() is not None
        return is_online and self._start(self._commenter.work(self.pusher.only_keys))

    def _after_pull(self) -> None:
        context = self.context
        context.rows_changed, self._after_pull_at = False, context.clock.monotonic()
        if not context.options.read_only:
            self._duplicates.repair()
        self._reads.refetch_linking_rows()
        housekeeping.after_pull(context)


def timed_out(timeout_s: float) -> SyncError:
    return SyncError(
        f"The pass did not finish in {timeout_s:g} s.",
        hint="Run `lore sync` again: it goes on from where this one stopped.",
    )
