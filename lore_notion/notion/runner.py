"""Runs tasks: picks whose request goes next, sends it, and resumes the task with the answer.

Task code runs only inside `step()`, on the caller's thread. Only the HTTP calls overlap.
"""

import itertools
import threading
from collections import deque
from dataclasses import dataclass
from typing import Any

from lore_notion.model.time import Clock
from lore_notion.notion.calls import Pause, Reply, Request, T, Task, Turn
from lore_notion.notion.errors import RateLimited, Unavailable
from lore_notion.notion.gateway import Gateway
from lore_notion.notion.pacer import Pacer, Priority

IDLE = float("inf")

# A write is based on the read just before it, so it is not sent if it waits longer than this.
_MAX_WRITE_DELAY_S = 2.0


@dataclass(eq=False, slots=True)
class TaskHandle:
    task: Task[Any]
    priority: Priority
    throttle: str = ""
    done: bool = False
    result: Any = None
    error: Exception | None = None
    _wants: Request | Pause | Turn | None = None
    _since: float = 0
    _order: int = 0
    _turn: int = 0  # requests left in its Turn, which go before everyone else's
    _credit: int = 0  # how many of those are paid for already
    _guarded: bool = False  # it takes Turns, so its writes go at once or not at all


class Runner:
    def __init__(self, gateway: Gateway, pacer: Pacer, clock: Clock, *, threads: bool) -> None:
        """Without `threads`, a step sends one request and the next step handles its answer."""
        self.gateway = gateway
        self.pacer = pacer
        self.clock = clock
        self.requests = 0
        self.answered = False
        self.failures = 0  # requests that found Notion unavailable
        self.silent_since: float | None = None  # requests have gone, and Notion has served none
        self._threads = threads
        self._waiting: list[TaskHandle] = []
        self._in_flight: dict[TaskHandle, Request] = {}
        self._answers: deque[tuple[TaskHandle, Reply | Exception]] = deque()
        self._woken = threading.Event()
        self._order = itertools.count()

    @property
    def writing(self) -> bool:
        return any(request.writes for request in self._in_flight.values())

    @property
    def has_answers(self) -> bool:
        return bool(self._answers)

    def start(self, task: Task[Any], priority: Priority, throttle: str = "") -> TaskHandle:
        handle = TaskHandle(task, priority, throttle)
        self._resume(handle, None)
        return handle

    def run(self, task: Task[T], timeout_s: float = IDLE, throttle: str = "") -> T:
        """Run one task to its end, for callers that have nothing else to do meanwhile."""
        deadline = self.clock.monotonic() + timeout_s
        handle = self.start(task, Priority.POLL, throttle)
        while not handle.done:
            left = deadline - self.clock.monotonic()
            if left <= 0:
                raise Unavailable("Notion did not answer in time.", hint="Try again later.")
            self.wait(min(self.step(), left))
        if handle.error:
            raise handle.error
        result: T = handle.result
        return result

    def step(self) -> float:
        """Handle answers, or else send what may go. Returns the seconds until there is more."""
        return 0.0 if self.collect() else self._dispatch()

    def collect(self) -> bool:
        self._woken.clear()
        any_answer = bool(self._answers)
        while self._answers:
            handle, answer = self._answers.popleft()
            del self._in_flight[handle]
            if not isinstance(answer, Unavailable):
                self.silent_since = self.clock.now() if self._in_flight else None
            if isinstance(answer, RateLimited):
                self.pacer.hold(self.clock.monotonic(), answer.retry_after_s)
            if isinstance(answer, Exception):
                handle._turn = handle._credit = 0
                self.failures += isinstance(answer, Unavailable)
            else:
                self.answered = True
            self._resume(handle, answer)
        return any_answer

    def wait(self, seconds: float) -> None:
        """Let time pass, but no longer than it takes for an answer to come."""
        if seconds <= 0 or self._answers:
            return
        if self._threads:
            self._woken.wait(min(seconds, 1.0))
        else:
            self.clock.sleep(min(seconds, 1.0))

    def finish_writes(self, timeout_s: float) -> None:
        """Sends nothing more, but waits for the answers to the writes in flight."""
        deadline = self.clock.monotonic() + timeout_s
        while True:
            self.collect()
            for handle in [handle for handle in self._waiting if _is_write(handle._wants)]:
                self._withhold(handle)
            if not self.writing or self.clock.monotonic() >= deadline:
                return
            self.wait(deadline - self.clock.monotonic())

    def _dispatch(self) -> float:
        now = self.clock.monotonic()
        soonest = IDLE
        max_delay_s = (
            _MAX_WRITE_DELAY_S + self.pacer.limit.concurrency / self.pacer.limit.per_second
        )
        for handle in sorted(self._waiting, key=lambda j: (not j._turn, j.priority, j._order)):
            wants = handle._wants
            if isinstance(wants, Pause):
                left = handle._since + wants.seconds - now
                if left > 1e-4:
                    soonest = min(soonest, left)
                    continue
                self._waiting.remove(handle)
                self._resume(handle, None)
                return 0.0
            if _is_write(wants) and handle._turn and now - handle._since > max_delay_s:
                self._withhold(handle)
                return 0.0
            throttles = [handle.throttle, wants.endpoint] if isinstance(wants, Request) else []
            own_wait = self.pacer.held_s(now) or self._throttle_wait_s(now, throttles)
            if own_wait or len(self._in_flight) >= self.pacer.limit.concurrency:
                soonest = min(soonest, own_wait or IDLE)
                continue
            count = min(wants.requests, self.pacer.limit.burst) if isinstance(wants, Turn) else 1
            if not handle._credit:
                if wait := self.pacer.wait_s(now, count):
                    return min(soonest, wait)  # nobody less urgent may take the next turn
                self.pacer.take(now, count)
                handle._credit = count
            self._waiting.remove(handle)
            if isinstance(wants, Request):
                self.pacer.take_throttled(now, throttles)
                self._send(handle, wants)
            elif isinstance(wants, Turn):
                handle._turn, handle._guarded = wants.requests, True
                self._resume(handle, None)
            return 0.0
        return soonest

    def _throttle_wait_s(self, now: float, throttles: list[str]) -> float:
        if throttles and (limit := self.pacer.throttles.get(throttles[1])):
            running = sum(request.endpoint == throttles[1] for request in self._in_flight.values())
            if running >= limit.concurrency:
                return IDLE
        return self.pacer.throttle_wait_s(now, throttles)

    def _withhold(self, handle: TaskHandle) -> None:
        self._waiting.remove(handle)
        handle._turn = handle._credit = 0
        self._resume(handle, Unavailable("A write was not sent, and will be tried again."))

    def _send(self, handle: TaskHandle, request: Request) -> None:
        def call() -> None:
            answer: Reply | Exception
            try:
                answer = self.gateway.send(request)
            except Exception as error:
                answer = error
            self._answers.append((handle, answer))
            self._woken.set()

        handle._credit -= 1
        handle._turn = max(0, handle._turn - 1)
        self.requests += 1
        self.silent_since = self.silent_since or self.clock.now()
        self._in_flight[handle] = request
        if self._threads:
            # A daemon thread, so that a read that hangs cannot keep the process alive.
            threading.Thread(target=call, name="notion", daemon=True).start()
        else:
            call()

    def _resume(self, handle: TaskHandle, answer: Reply | Exception | None) -> None:
        try:
            wants = (
                handle.task.throw(answer)
                if isinstance(answer, Exception)
                else handle.task.send(answer)
            )
        except StopIteration as stop:
            handle.done, handle.result = True, stop.value
        except Exception as error:
            handle.done, handle.error = True, error
        else:
            if not isinstance(wants, Request):
                handle._turn = handle._credit = 0
            elif wants.writes and handle._guarded:
                handle._turn = max(1, handle._turn)
            handle._wants, handle._since, handle._order = (
                wants,
                self.clock.monotonic(),
                next(self._order),
            )
            self._waiting.append(handle)


def _is_write(wants: Request | Pause | Turn | None) -> bool:
    return isinstance(wants, Request) and wants.writes
