"""How code talks to Notion without blocking: it is a generator that yields what it needs.

A `Task` yields a `Request` and is resumed with the `Reply`, or has the error thrown into it. The
runner decides when each request goes out, so tasks share one pacer and need no threads or locks.
"""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from lore_notion.notion.errors import RateLimited, Unavailable, Unclear

Json: TypeAlias = dict[str, Any]
T = TypeVar("T")

_ATTEMPTS = 6  # about 15 seconds of waiting
_ATTEMPTS_WITHOUT_ANSWER = 3
_ATTEMPTS_RATE_LIMITED = 30


@dataclass(frozen=True, slots=True)
class Request:
    endpoint: str  # as `notion.rateLimit.endpointOverrides` names it
    method: str
    path: str
    body: Json | None = None
    query: Mapping[str, Any] = field(default_factory=dict)
    writes: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    json: Json
    started_at: float  # by Notion's clock, and never later than the true start


@dataclass(frozen=True, slots=True)
class Pause:
    seconds: float


@dataclass(frozen=True, slots=True)
class Turn:
    """Wait for the pacer now, so that the next `requests` go out back to back."""

    requests: int


Task: TypeAlias = Generator[Request | Pause | Turn, Any, T]


def once(request: Request) -> Task[Reply]:
    reply: Reply = yield request
    return reply


def read(request: Request) -> Task[Reply]:
    return retrying(lambda: once(request))


def retrying(start: Callable[[], Task[T]], *, unclear: bool = True) -> Task[T]:
    """The one retry layer. Pass `unclear=False` for a task whose write must not happen twice."""

    def worth_retrying(error: BaseException) -> bool:
        return isinstance(error, Unavailable) and (unclear or not isinstance(error, Unclear))

    pauses: list[float] = []
    for attempt in Retrying(
        sleep=pauses.append,
        retry=retry_if_exception(worth_retrying),
        wait=wait_exponential(multiplier=0.5, max=8),
        stop=_tried_enough,
        reraise=True,
    ):
        if pauses:
            yield Pause(pauses.pop())
        with attempt:
            return (yield from start())
    raise AssertionError("tenacity raises the last error instead of ending the loop")


def _tried_enough(state: RetryCallState) -> bool:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, RateLimited):
        return state.attempt_number >= _ATTEMPTS_RATE_LIMITED
    answered = isinstance(error, Unavailable) and error.status
    return state.attempt_number >= (_ATTEMPTS if answered else _ATTEMPTS_WITHOUT_ANSWER)
