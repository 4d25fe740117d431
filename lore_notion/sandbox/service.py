"""Answers requests one at a time: faults, then authorisation and limits, then the endpoint."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from email.utils import formatdate

from lore_notion.sandbox.api.call import VERSIONS, Call, Pending
from lore_notion.sandbox.api.routes import is_query, route
from lore_notion.sandbox.api.users import without_names
from lore_notion.sandbox.behaviour import Behaviour
from lore_notion.sandbox.errors import ApiError, invalid, need_object
from lore_notion.sandbox.exchange import (
    Answer,
    LogEntry,
    Request,
    Silence,
    error_answer,
    html_page,
    read_request,
)
from lore_notion.sandbox.faults import Armed, Fault
from lore_notion.sandbox.limits import RateLimits
from lore_notion.sandbox.model import Token
from lore_notion.sandbox.workspace import Workspace

_MAX_BODY_BYTES = 500_000

Hook = Callable[[LogEntry], object]


class Service:
    def __init__(self, clock: Callable[[], float], behaviour: Behaviour, seed: int) -> None:
        self.log: list[LogEntry] = []
        self.fired: Counter[str] = Counter()
        self.before_request: Hook | None = None
        self.after_request: Hook | None = None
        self._clock = clock
        self._space = Workspace(behaviour, seed, clock())
        self._lock = threading.RLock()
        self._tokens: dict[str, Token] = {}
        self._limits = RateLimits()
        self._pending = Pending()
        self._armed: list[Armed] = []
        self._late: list[tuple[float, Request]] = []

    @property
    def behaviour(self) -> Behaviour:
        return self._space.behaviour

    @behaviour.setter
    def behaviour(self, behaviour: Behaviour) -> None:
        self._space.behaviour = behaviour

    @contextmanager
    def turn(self) -> Iterator[Workspace]:
        """The workspace, for one caller at a time, with every late write that is due applied."""
        with self._lock:
            now = self._clock()
            while self._late and self._late[0][0] <= now:
                self._space.now, request = self._late.pop(0)
                self._run(request)
            self._space.now = now
            yield self._space

    def add_token(
        self,
        name: str,
        personal: bool = False,
        can_write: bool = True,
        comments: Collection[str] = ("read", "insert"),
    ) -> str:
        """A bot's token, or a personal one, which acts as the person called `name`."""
        with self.turn() as space:
            user = space.person_named(name) if personal else space.add_user(name, is_bot=True)
            secret = f"ntn_sandbox{space.new_id().replace('-', '')}"
            self._tokens[secret] = Token(secret, name, user, personal, can_write, comments)
            return secret

    def revoke(self, token: str) -> None:
        with self.turn():
            del self._tokens[token]

    def inject(self, fault: Fault) -> None:
        with self.turn() as space:
            self._armed.append(Armed(fault, space.now))

    def clear_faults(self) -> None:
        """A late write that is already on its way still lands."""
        with self.turn():
            self._armed.clear()

    def handle(
        self, method: str, target: str, headers: Mapping[str, str], content: bytes
    ) -> Answer | Silence:
        request = read_request(method, target, headers, content, self._clock())
        entry = request.entry
        if self.before_request:
            self.before_request(entry)
        with self.turn() as space:
            entry.at = space.now
            self.log.append(entry)
            outcome = self._outcome(request, self._fault_for(entry))
            if isinstance(outcome, Answer):
                entry.status = outcome.status
                self._finish(outcome)
        if self.after_request:
            self.after_request(entry)
        return outcome

    def _fault_for(self, entry: LogEntry) -> Fault | None:
        self._armed = [armed for armed in self._armed if not armed.is_spent(entry.at)]
        fault = next((armed.fault for armed in self._armed if armed.fires_on(entry)), None)
        if fault:
            self.fired[fault.kind] += 1
        return fault

    def _outcome(self, request: Request, fault: Fault | None) -> Answer | Silence:
        if fault is None:
            return self._run(request)
        if fault.failure:
            answer = error_answer(fault.failure)
            if fault.html:
                answer.content = html_page(f"Error {answer.status}")
            return answer
        if fault.kind == "offline":
            return Silence.REFUSED
        if fault.kind == "late_commit":
            self._late.append((self._space.now + fault.after_s, request))
            self._late.sort(key=lambda late: late[0])
        if fault.kind in ("timeout", "late_commit"):
            return Silence.TIMED_OUT
        return _spoiled(request.entry, self._run(request), fault)

    def _run(self, request: Request) -> Answer:
        try:
            entry = request.entry
            endpoint, ids = route(entry.method, entry.path)
            token, version = self._admit(request)
            body = {} if entry.body is None else need_object(entry.body, "body")
            found = endpoint(
                Call(self._space, self._pending, token, version, entry.query, body, ids)
            )
        except ApiError as error:
            return error_answer(error)
        if version == VERSIONS[-1]:
            found = without_names(found)
        return Answer(202 if found.get("status") == "queued" else 200, found)

    def _admit(self, request: Request) -> tuple[Token, str]:
        entry, version = request.entry, request.version
        token = self._tokens.get(entry.token)
        if token is None:
            raise ApiError(401, "API token is invalid.")
        if version is None:
            message = "Notion-Version header should be defined, instead was `undefined`."
            raise ApiError(400, message, code="missing_version")
        if version not in VERSIONS:
            raise invalid(f"Notion-Version should be one of {', '.join(VERSIONS)}, not {version}.")
        self._limits.admit(self.behaviour, token.secret, is_query(entry.path), self._space.now)
        if request.size > _MAX_BODY_BYTES:
            raise invalid(f"Request body too large: the limit is {_MAX_BODY_BYTES} bytes.")
        if not request.is_json:
            raise ApiError(400, "Error parsing JSON body.", code="invalid_json")
        if entry.is_write and not token.can_write and not entry.path.startswith("comments"):
            raise ApiError(403, "Insufficient permissions for this endpoint.")
        return token, version

    def _finish(self, answer: Answer) -> None:
        request_id, headers = self._space.nonce(), answer.headers
        headers["Date"] = formatdate(self._space.now, usegmt=True)
        headers["cf-ray"] = request_id[:8]
        if isinstance(answer.content, str):
            headers["Content-Type"] = "text/html; charset=utf-8"
        else:
            headers["Content-Type"] = "application/json; charset=utf-8"
            headers["x-notion-request-id"] = request_id
            answer.content = {**answer.content, "request_id": request_id}


def _spoiled(entry: LogEntry, answer: Answer, fault: Fault) -> Answer | Silence:
    """What the client gets in place of the answer to a request that was carried out."""
    assert isinstance(answer.content, dict)
    if fault.kind == "lost_reply":
        return Silence.DROPPED
    if fault.kind == "garbage":
        return Answer(200, html_page("Sign in to this network"))
    if fault.edit:
        # A copy, since parts of an answer are the workspace's own data.
        document = json.loads(answer.encoded())
        fault.edit(document)
        return Answer(answer.status, document, answer.headers)
    created = entry.method == "POST" and "/" not in entry.path and "id" in answer.content
    extra = {"committed_resource_id": answer.content["id"]} if created else None
    return error_answer(
        ApiError(503, "Notion is unavailable, please try again later.", extra=extra)
    )
