"""A sync that also reads sources to their end, which can take far longer than one pass may."""

from collections.abc import Callable
from dataclasses import replace

from lore_notion.cache.state_keys import Notice
from lore_notion.model.text import count_of
from lore_notion.runtime.locks import daemon_syncs, syncer_lock
from lore_notion.runtime.sync_now import make_engine, sync_once
from lore_notion.runtime.syncer import Syncer
from lore_notion.runtime.vault import OpenVault
from lore_notion.sync.engine import timed_out
from lore_notion.sync.report import Report
from lore_notion.sync.sources.marks import search_marks
from lore_notion.sync.sources.schedule import has_work_left
from lore_notion.vault.sources import declare_sources

_LOOK_EVERY_S = 1.0
_STALLED_AFTER_S = 180.0


def sync_with_sources(
    vault: OpenVault,
    *,
    full: bool = False,
    bodies: bool = False,
    timeout_s: float | None = None,
    tick: Callable[[], None] = lambda: None,
) -> Report:
    """After the pass this process syncs as a daemon would, or else waits for the one that does."""
    deadline = vault.clock.monotonic() + (float("inf") if timeout_s is None else timeout_s)
    declare_sources(vault.cache, vault.settings)
    report = sync_once(
        vault, full=full, bodies=bodies, sources=True, timeout_s=timeout_s, tick=tick
    )
    if report.errors or not has_work_left(vault.cache):
        return report
    reading = _Reading(vault, tick, deadline, str(timed_out(timeout_s or 0)))
    reading.run()
    return replace(
        report,
        requests=report.requests + reading.requests,
        documents=report.documents + reading.documents,
        errors=[reading.error] if reading.error else [],
        warnings=[text for text in vault.cache.state.notices().values() if text != reading.error],
    )


class _Reading:
    def __init__(
        self, vault: OpenVault, tick: Callable[[], None], deadline: float, if_late: str
    ) -> None:
        self._vault = vault
        self._clock = vault.clock
        self._tick = tick
        self._deadline = deadline
        self._if_late = if_late
        self._progress: object = None
        self._progressed_at = vault.clock.monotonic()
        self.requests = self.documents = 0
        self.error = ""

    def run(self) -> None:
        while self._goes_on():
            if not daemon_syncs(self._vault.folder):
                with syncer_lock(self._vault.folder).if_free() as ours:
                    if ours:
                        self._be_the_syncer()
                        continue
            self._clock.sleep(_LOOK_EVERY_S)

    def _be_the_syncer(self) -> None:
        vault = self._vault
        syncer = Syncer(vault.store, lambda: make_engine(vault, continuous=True), self._log)
        try:
            while self._goes_on() and not daemon_syncs(vault.folder):
                until = self._clock.monotonic() + _LOOK_EVERY_S
                while self._clock.monotonic() < until:
                    syncer.tick()
        finally:
            if syncer.engine:
                self.requests += syncer.engine.runner.requests
                self.documents += syncer.engine.context.counts.documents
            syncer.stop()

    def _goes_on(self) -> bool:
        cache, now = self._vault.cache, self._clock.monotonic()
        if self.error or not has_work_left(cache):
            return False
        self._tick()
        queue = cache.document_queue
        left, listing = queue.unread(), search_marks(cache).listing
        listed = listing.requests if listing and listing.budget else 0
        progress = (left, queue.page_count(), len(queue.undated()), listed)
        if progress != self._progress:
            self._progress, self._progressed_at = progress, now
        if outage := cache.state.notices().get(Notice.NOTION_UNREACHABLE):
            self.error = outage
        elif now >= self._deadline:
            self.error = self._if_late
        elif now - self._progressed_at > _STALLED_AFTER_S:
            self.error = (
                f"Reading the sources has stalled, with {count_of(left, 'page')} to go. "
                "Run `lore sync` again later: it goes on from here."
            )
        return not self.error

    def _log(self, level: str, message: str, **context: str | None) -> None:
        if level in ("ERROR", "EXCEPTION"):
            self.error = message
