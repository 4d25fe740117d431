"""Rate limits: a budget for each token and one for the workspace, both spendable in a burst."""

from collections import defaultdict, deque

from lore_notion.sandbox.behaviour import Behaviour
from lore_notion.sandbox.errors import ApiError
from lore_notion.sandbox.times import MINUTE_S

# Notion says only that a workspace's wait can be longer than its window.
_WORKSPACE_WAIT_S = 90.0


class RateLimits:
    def __init__(self) -> None:
        self._requests: defaultdict[str, deque[float]] = defaultdict(deque)
        self._queries: defaultdict[str, deque[float]] = defaultdict(deque)
        self._workspace: deque[float] = deque()
        self._workspace_opens_at = 0.0

    def admit(self, behaviour: Behaviour, token: str, is_query: bool, now: float) -> None:
        """Count a request, or raise. One that is refused costs nothing."""
        shared = behaviour.workspace_requests_per_minute
        if shared is not None:
            if now >= self._workspace_opens_at and _wait_s(self._workspace, shared, MINUTE_S, now):
                self._workspace_opens_at = now + _WORKSPACE_WAIT_S
            if now < self._workspace_opens_at:
                raise _limited(
                    "public_api_space_request_rate_limit", self._workspace_opens_at - now
                )
        budgets = [(self._requests[token], behaviour.requests_per_minute, MINUTE_S)]
        if is_query:
            budgets.append((self._queries[token], behaviour.queries_per_second, 1))
        for spent, limit, window_s in budgets:
            if limit is not None and (wait_s := _wait_s(spent, limit, window_s, now)):
                raise _limited("public_api_request_rate_limit", wait_s)
        for spent, limit, _ in [*budgets, (self._workspace, shared, MINUTE_S)]:
            if limit is not None:
                spent.append(now)


def _wait_s(spent: deque[float], limit: int, window_s: float, now: float) -> float:
    while spent and spent[0] + window_s <= now:
        spent.popleft()
    if len(spent) < limit:
        return 0
    return spent[-limit] + window_s - now if limit else window_s


def _limited(reason: str, wait_s: float) -> ApiError:
    message = "You have been rate limited. Please try again later."
    return ApiError(429, message, extra={"rate_limit_reason": reason}, retry_after_s=wait_s)
