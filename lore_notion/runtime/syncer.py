"""Keeps an engine running for as long as a process is the syncer, whatever goes wrong in it."""

from collections.abc import Callable
from dataclasses import asdict

from lore_notion.model.errors import AuthError, LoreError
from lore_notion.store import plans
from lore_notion.store.store import Store
from lore_notion.sync.context import Log
from lore_notion.sync.engine import Engine
from lore_notion.sync.report import Report

_RESTART_AFTER_S = 15.0
_NEW_TOKEN_EVERY_S = 30.0
_CHECK_COMMITS_EVERY_S = 0.05
STOP_TIMEOUT_S = 70.0  # longer than a request can take


class Syncer:
    def __init__(self, store: Store, make_engine: Callable[[], Engine], log: Log) -> None:
        self._store = store
        self._make_engine = make_engine
        self._log = log
        self.engine: Engine | None = None
        self._started_at = self._next_step_at = float("-inf")
        self._data_version = 0
        self._answering: list[int] = []
        self.failure = ""

    def tick(self) -> None:
        """Do what is due, or else wait a moment. Call it in a loop."""
        try:
            self._tick()
        except Exception as error:
            # The cache is sound after any failure, so a fresh engine can go on from it.
            self._fail(error)

    def restart(self, make_engine: Callable[[], Engine] | None = None) -> None:
        self._make_engine = make_engine or self._make_engine
        self.stop()
        self._started_at = float("-inf")

    def stop(self) -> None:
        engine, self.engine, self._answering = self.engine, None, []
        if engine:
            engine.stop(STOP_TIMEOUT_S)

    def _tick(self) -> None:
        clock, cache = self._store.clock, self._store.cache
        now = clock.monotonic()
        if self.engine is None:
            if now - self._started_at < _RESTART_AFTER_S:
                clock.sleep(_CHECK_COMMITS_EVERY_S)
                return
            self._start()
        engine = self.engine
        assert engine
        version = cache.data_version()
        if version != self._data_version or (not engine.in_pass and self._answering):
            self._data_version, self._next_step_at = version, now
            self._serve_requests(engine)
        if now >= self._next_step_at or engine.runner.has_answers:
            self._next_step_at = now + engine.step()
        else:
            engine.runner.wait(min(_CHECK_COMMITS_EVERY_S, self._next_step_at - now + 1e-4))
        if isinstance(engine.outage, AuthError) and now - self._started_at > _NEW_TOKEN_EVERY_S:
            self.restart()  # `lore auth login` may have stored another since

    def _start(self) -> None:
        self._started_at = self._store.clock.monotonic()
        for run in self._store.cache.runs.unfinished():
            plans.resume(self._store, run)
        self.engine = self._make_engine()
        self.engine.context.log = self._log
        self._data_version, self.failure = -1, ""

    def _serve_requests(self, engine: Engine) -> None:
        requests = self._store.cache.pass_requests
        if engine.in_pass:
            return  # whoever asks now needs a pass that starts later
        if self._answering and engine.report:
            requests.answer(self._answering, asdict(engine.report))
        waiting = requests.waiting()
        self._answering = list(waiting)
        if waiting:
            engine.begin_pass(
                full=any(each["full"] for each in waiting.values()),
                bodies=any(each["bodies"] for each in waiting.values()),
                sources=any(each.get("sources") for each in waiting.values()),
            )

    def _fail(self, error: Exception) -> None:
        known = isinstance(error, LoreError)
        message = str(error) if known else f"Sync met a fault in Lore itself: {error!r}."
        if message != self.failure:
            self._log("ERROR" if known else "EXCEPTION", f"{message} Sync starts again shortly.")
        self.failure, self._started_at = message, self._store.clock.monotonic()
        try:
            self.stop()
            if waiting := list(self._store.cache.pass_requests.waiting()):
                self._store.cache.pass_requests.answer(waiting, asdict(Report(errors=[message])))
        except LoreError:
            return  # the cache cannot be written, which is the failure just logged
