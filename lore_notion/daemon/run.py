"""The daemon's main loop: sync, recurring jobs, reloading settings, and stopping on a signal."""

import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from lore_notion.cache.identity import FileIdentity
from lore_notion.cache.state_keys import Notice
from lore_notion.daemon.file_watcher import FileWatcher
from lore_notion.daemon.log import log, open_log
from lore_notion.daemon.server import Routes, serving
from lore_notion.daemon.subprocess_jobs import SubprocessJob
from lore_notion.daemon.timers import Scheduler
from lore_notion.model.errors import LoreError
from lore_notion.model.text import count_of
from lore_notion.runtime.indexer import Indexer
from lore_notion.runtime.locks import STOP_FILE, as_daemon, syncer_lock
from lore_notion.runtime.stats import Stats
from lore_notion.runtime.syncer import Syncer
from lore_notion.settings import paths
from lore_notion.settings.load import Settings, load_settings
from lore_notion.store import plans
from lore_notion.store.store import Store
from lore_notion.sync import housekeeping
from lore_notion.sync.context import SyncCounts
from lore_notion.sync.engine import Engine
from lore_notion.sync.progress import ProgressEstimator, last_sync_at
from lore_notion.sync.timing import SOURCE_THROTTLE

Job = Callable[[Settings], None]


class Daemon:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        make_engine: Callable[[Settings], Engine] | None,
        *,
        routes: Routes,
        stats: Stats,
        every_second: Sequence[Job],
        hourly: Sequence[Job],
        subprocess_jobs: Sequence[SubprocessJob],
        on_settings: Job,
    ) -> None:
        """With no `make_engine` it syncs nothing. `on_settings` runs at first and on a reload."""
        self.settings = settings
        self._store = store
        self._syncer = make_engine and Syncer(store, lambda: make_engine(self.settings), log)
        self._file = FileIdentity(store.cache.db.path)
        self._routes = routes
        self._stats = stats
        self._every_second = every_second
        self._hourly = hourly
        self._subprocess_jobs = subprocess_jobs
        self._on_settings = on_settings
        self._progress = ProgressEstimator(
            store.cache, settings.notion.rate_limit.requests_per_second
        )
        self._stopping = threading.Event()
        self._watch = FileWatcher()
        self._outage = store.cache.state.notices().get(Notice.NOTION_UNREACHABLE)

    def run(self) -> None:
        """Until SIGTERM or SIGINT. Call it on the main thread."""
        settings, folder = self.settings, self.settings.vault_folder
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stopping.set())
        with ExitStack() as stack:
            announce = stack.enter_context(
                as_daemon(
                    folder, settings.config_file, self._store.clock.now(), syncs=bool(self._syncer)
                )
            )
            open_log(settings)
            files = (settings.config_file, paths.user_settings_file(settings.environ))
            self._watch.follow([*filter(None, files)])
            stack.callback(self._watch.close)
            announce(url := stack.enter_context(serving(settings, self._routes)))
            log("INFO", f"Serving the vault in {folder} at {url}, as process {os.getpid()}.")
            if not self._syncer:
                log("INFO", "Nothing is synced, as the vault is local or LORE_OFFLINE is set.")
            elif self._outage:
                log("WARNING", f"The last sync failed. {self._outage}")
            self._on_settings(settings)
            stack.enter_context(Indexer(lambda: self.settings, log, manages_model=True))
            if not self._syncer:
                self._serve()
            # Wait for the sync lock. A command holds it briefly, and `lore mcp` hands it over.
            while not self._stopping.is_set():
                self._heartbeat()
                with syncer_lock(folder).if_free(0.2) as ours:
                    if ours:
                        self._serve()
        log("INFO", "Stopped.")

    def _serve(self) -> None:
        scheduler = Scheduler(self._store.clock)
        scheduler.every().second.do(self._heartbeat)
        scheduler.every().second.do(self._logging_errors, self._run_every_second)
        scheduler.every().second.do(self._logging_errors, self._log_end_of_outage)
        scheduler.every(5).seconds.do(self._logging_errors, self._log_progress)
        scheduler.every(10).seconds.do(self._logging_errors, self._start_subprocess_jobs)
        scheduler.every().hour.do(self._logging_errors, self._run_hourly)
        try:
            self._logging_errors(self._run_hourly)
            self._logging_errors(self._start_subprocess_jobs)
            while not self._stopping.is_set():
                if self._syncer:
                    self._syncer.tick()
                else:
                    self._stopping.wait(0.2)
                scheduler.run_pending()
                if self._watch.was_edited():
                    self._logging_errors(self._reload)
        finally:
            for subprocess_job in self._subprocess_jobs:
                subprocess_job.stop()
            if self._syncer:
                self._syncer.stop()

    def _logging_errors(self, job: Callable[[], None]) -> None:
        try:
            job()
        except (LoreError, OSError) as error:
            log("ERROR", str(error))

    def _heartbeat(self) -> None:
        if self._file.has_changed():
            # Its locks may be gone too, so only a new process can safely be the daemon.
            lost = LoreError(
                f"The cache {self._store.cache.db.path} was deleted or replaced.",
                hint="Start the daemon again, and it mirrors the vault anew.",
            )
            log("ERROR", str(lost))
            raise lost
        self._stats.heartbeat(self._syncer, last_sync_at(self._store.cache))
        if (self.settings.vault_folder / STOP_FILE).exists():
            self._stopping.set()

    def _run_every_second(self) -> None:
        for job in self._every_second:
            job(self.settings)

    def _start_subprocess_jobs(self) -> None:
        for subprocess_job in self._subprocess_jobs:
            subprocess_job.start_if_due(self.settings, self._store.clock.monotonic())

    def _log_end_of_outage(self) -> None:
        """The engine logs when an outage starts, and this logs when it ends."""
        before, self._outage = (
            self._outage,
            self._store.cache.state.notices().get(Notice.NOTION_UNREACHABLE),
        )
        if before and not self._outage:
            log("INFO", "Notion answers again.")

    def _log_progress(self) -> None:
        if not self._syncer or (engine := self._syncer.engine) is None:
            return
        counts = engine.context.counts
        by_verb = {"pulled": counts.pulled, "pushed": counts.pushed, "removed": counts.removed}
        done = [f"{verb} {count_of(len(keys), 'row')}" for verb, keys in by_verb.items() if keys]
        working = any(
            job.throttle in ("", SOURCE_THROTTLE) for job in engine.context.running.values()
        )
        if (
            working
            and (done or counts.bodies or counts.documents)
            and (left := self._progress.describe(engine.context.clock.monotonic()))
        ):
            log("INFO", f"{left}.")
        elif done and not engine.in_pass:
            log("INFO", f"{', '.join(done).capitalize()}.")
            engine.context.counts = SyncCounts()

    def _run_hourly(self) -> None:
        housekeeping.prune(self._store, self.settings.sync.journal_days)
        for run in self._store.cache.runs.unfinished():
            plans.resume(self._store, run)
        for job in self._hourly:
            job(self.settings)

    def _reload(self) -> None:
        old = self.settings
        try:
            new = load_settings(old.cwd, old.environ)
        except LoreError as error:
            log("WARNING", f"The settings in force are kept. {error}")
            return
        if new.vault_folder != old.vault_folder:
            log("WARNING", "The settings now name another vault. Restart the daemon to serve it.")
        elif new.model_dump() != old.model_dump():
            self.settings = new
            open_log(new)
            for warning in new.warnings:
                log("WARNING", warning)
            if self._syncer:
                self._syncer.restart()
            self._on_settings(new)
            log("INFO", "Settings reloaded.")
