"""Syncs for a command: in this process, or by asking the process that holds the sync lock."""

from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from lore_notion.model.errors import LoreError, SyncError
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.runtime.connect import connect
from lore_notion.runtime.locks import daemon_syncs, syncer_lock
from lore_notion.runtime.syncer import STOP_TIMEOUT_S
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings
from lore_notion.sync.context import Options
from lore_notion.sync.engine import Engine, PassLimits, timed_out
from lore_notion.sync.follow_ups import FollowUp, Moment
from lore_notion.sync.report import Report
from lore_notion.sync.timing import LATE_CREATE_S
from lore_notion.vault.notion_edits import follow_up
from lore_notion.vault.session import Caller, Session
from lore_notion.vault.sources import declare_sources

_FOR_EVER_S = float("inf")
_ASK_EVERY_S = 0.05
_FIRST_ANSWER_S = 2.0  # with start-up, an unreachable Notion costs a write under 3 seconds
_DELIVER_S = 15.0
_LOCK_TIMEOUT_S = 2.0
_CHECK_EVERY_S = 10.0
_STILL_PENDING = "It is still pending; `lore sync` will push it."


@dataclass(frozen=True, slots=True)
class Delivery:
    """The state of a write when its command ends."""

    pending: int = 0
    why: str = ""  # what to tell the writer; empty when Notion has everything


def make_engine(
    vault: OpenVault, settings: Settings | None = None, *, continuous: bool, push: bool = True
) -> Engine:
    settings = settings or vault.settings
    if settings.vault.page_id is None:
        raise SyncError(
            "This vault is only on this machine.", hint="Run `lore init <page link>` to upload it."
        )
    options = Options(
        settings.vault.page_id,
        settings.vault.databases,
        settings.sync.poll_seconds,
        settings.sync.slow_poll_seconds,
        settings.sync.read_only or not push,
        settings.sync.journal_days,
        settings.sync.comments,
        settings.env.user_name or "",
        settings.sync.max_source_pages,
    )
    declare_sources(vault.cache, settings, forgets_deleted_files=True)

    def after_edit(row: Row, due: FollowUp, moment: Moment) -> FollowUp | None:
        session = Session(settings, vault.store, vault.searcher, Caller("lore", ""))
        return follow_up(session, row, due, moment)

    runner = connect(settings, clock=vault.clock, transport=vault.transport)
    return Engine(vault.store, runner, options, after_edit, continuous=continuous)


def sync_once(
    vault: OpenVault,
    *,
    full: bool = False,
    bodies: bool = False,
    sources: bool = False,
    timeout_s: float | None = None,
    tick: Callable[[], None] = lambda: None,
    limits: PassLimits | None = None,
) -> Report:
    """One pass. `tick` is called often, to show progress. Another process ignores `limits`."""
    clock, requests = vault.clock, vault.cache.pass_requests
    deadline = clock.monotonic() + (_FOR_EVER_S if timeout_s is None else timeout_s)
    lock, asked = syncer_lock(vault.folder), 0
    wish = {"full": full, "bodies": bodies, "sources": sources}
    if vault.settings.env.offline:
        connect(vault.settings)  # raises, so that not even a daemon is asked to sync
    try:
        while True:
            with lock.if_free() as ours:
                if ours:
                    engine = make_engine(
                        vault, continuous=False, push=limits.push if limits else True
                    )
                    begin = partial(engine.begin_pass, **wish, limits=limits)
                    return _own_pass(engine, begin, deadline, timeout_s, tick)
            asked = asked or requests.post(wish)
            if result := requests.result(asked):
                return Report(**result)
            if clock.monotonic() >= deadline:
                pending, parked = vault.cache.outbox.counts()
                counted = Report(
                    pending=pending, parked=parked, conflicts=vault.cache.conflicts.count()
                )
                return replace(counted, errors=[str(timed_out(timeout_s or 0))])
            tick()
            clock.sleep(_ASK_EVERY_S)
    finally:
        if asked:
            requests.withdraw(asked)


def _own_pass(
    engine: Engine,
    begin: Callable[[], None],
    deadline: float,
    timeout_s: float | None,
    tick: Callable[[], None],
) -> Report:
    try:
        begin()
        while engine.report is None and (left_s := deadline - engine.runner.clock.monotonic()) > 0:
            engine.runner.wait(min(engine.step(), left_s))
            tick()
    finally:
        engine.stop(STOP_TIMEOUT_S)
    return engine.report or engine.end_pass(str(timed_out(timeout_s or 0)))


def read_pages(vault: OpenVault, row_ids: Collection[str]) -> None:
    """Fetches each row's page by id, since a query may return stale results."""
    rows = [row for row in map(vault.cache.rows.get, row_ids) if row and row.base is not None]
    if rows and not vault.is_local:
        engine = make_engine(vault, continuous=False, push=False)
        with closing(engine.runner.gateway):
            for row in rows:
                engine.runner.run(engine.reader.fetch(row.id, row.database))


def read_whole_pages(vault: OpenVault, row_ids: Iterable[str]) -> None:
    """With their bodies, and even from the trash. A row whose page is gone becomes hidden."""
    if vault.is_local or not (wanted := dict.fromkeys(row_ids)):
        return
    engine = make_engine(vault, continuous=False, push=False)
    run, reader, rows = engine.runner.run, engine.reader, vault.cache.rows
    with closing(engine.runner.gateway):
        for row_id in wanted:
            if (row := rows.get(row_id)) is None:
                run(reader.fetch_unknown(row_id))
            elif row.base is not None:
                run(reader.fetch(row.id, row.database))
            row = rows.get(row_id)
            if row and row.base is not None and row.record.has_body and not row.hidden:
                run(reader.fetch_body(row.id))


def push_all(vault: OpenVault, keys: set[int], tick: Callable[[], None] = lambda: None) -> None:
    """Syncs until Notion has these rows, or raises."""
    cache, clock = vault.cache, vault.clock
    deadline = None
    while not vault.is_local and (waiting := keys & set(cache.outbox.row_keys())):
        if deadline:
            clock.sleep(_CHECK_EVERY_S)
        report = sync_once(vault, tick=tick, limits=PassLimits(push=True, bodies=tuple))
        deadline = deadline or clock.monotonic() + LATE_CREATE_S + 2 * _CHECK_EVERY_S
        waiting &= set(cache.outbox.row_keys())
        # Only a write with no clear answer is worth waiting for.
        if waiting and (report.errors or not report.unclear or clock.monotonic() > deadline):
            cause = ""
            if report.errors:
                cause = report.errors[0]
            elif report.parked:
                cause = "See `lore sync parked`."
            raise SyncError(
                f"Notion does not have {count_of(len(waiting), 'row')} yet. {cause}",
                hint="Run the same command again: it goes on from here.",
            )


def deliver(vault: OpenVault, row_keys: Collection[int]) -> Delivery:
    """Try once to push these rows, unless another process will. It never raises.

    They are durable already, and a writer who was told of a failure would write them again.
    """
    try:
        return _deliver(vault, row_keys)
    except Exception as error:
        return Delivery(len(row_keys), f"{_STILL_PENDING} {_cause_of(error)}")


def _cause_of(error: Exception) -> str:
    """The message without its hint, which may say to run the command again."""
    if isinstance(error, LoreError):
        return error.message
    if isinstance(error, OSError):
        return f"The push failed: {error}."
    return f"The push met a fault in Lore itself: {error!r}."


def _deliver(vault: OpenVault, row_keys: Collection[int]) -> Delivery:
    outbox, settings = vault.cache.outbox, vault.settings

    def pending() -> int:
        return sum(outbox.get(key) is not None for key in row_keys)

    if vault.is_local or not pending():
        return Delivery(pending())
    if settings.sync.read_only:
        return Delivery(pending(), "It stays pending on this machine, as sync.readOnly is set.")
    if daemon_syncs(vault.folder):
        return Delivery(pending(), "It is pending, and the daemon is pushing it.")
    cause = "Another process is syncing."
    with syncer_lock(vault.folder).if_free(0 if settings.env.offline else _LOCK_TIMEOUT_S) as ours:
        try:
            cause = _push(vault, row_keys) if ours else cause
        except Exception as error:
            cause = _cause_of(error)
    entries = [entry for key in row_keys if (entry := outbox.get(key))]
    if parked := next((entry.parked for entry in entries if entry.parked), None):
        return Delivery(len(entries), f"It is parked; see `lore sync parked`. {parked}")
    if entries:
        return Delivery(len(entries), f"{_STILL_PENDING} {cause}")
    if any(vault.cache.conflicts.of_row(key) for key in row_keys):
        return Delivery(0, "The row has a conflict; see `lore sync conflicts`.")
    return Delivery()


def _push(vault: OpenVault, row_keys: Collection[int]) -> str:
    """Returns why some may still be pending."""
    engine, clock = make_engine(vault, continuous=False), vault.clock
    runner, began = engine.runner, clock.monotonic()
    try:
        engine.push_only(row_keys)
        while True:
            wait_s = engine.step()
            if engine.outage:
                return engine.outage.message
            if wait_s and not engine.context.running:
                return engine.last_error or "Notion has not confirmed it yet."
            left_s = (
                began + (_DELIVER_S if runner.answered else _FIRST_ANSWER_S) - clock.monotonic()
            )
            if left_s <= 0 or (runner.failures and not runner.answered):
                late = f"Notion did not confirm it within {_DELIVER_S:g} s."
                return late if runner.answered else "Notion is out of reach."
            runner.wait(min(wait_s, left_s))
    finally:
        engine.stop(STOP_TIMEOUT_S)
