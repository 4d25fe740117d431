"""Turns a request into a page, or into an action and the page after it."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlencode

from starlette.datastructures import URL
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from lore_notion.model.errors import InvalidInput, LoreError, NotFound
from lore_notion.model.text import one_line
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.stats import Stats
from lore_notion.vault.reviews import person_name
from lore_notion.web.actions import Done
from lore_notion.web.common import Given, Shown
from lore_notion.web.pages.health import frame
from lore_notion.web.rendering import templates

T = TypeVar("T")
WithSession = Callable[[Callable[[VaultSession], Any], bool], Future[Any]]  # the flag: it searches
View = Callable[[VaultSession, Given], Shown]
Action = Callable[[VaultSession, Given], Done]

_LONGEST_FORM_BYTES = 7_000_000  # the longest body, percent-encoded
_REMEMBERED = 50
_NAME_COOKIE = "lore-name"
_YEAR_S = 365 * 86_400
_LISTED_UNDER = {"dreams": "runs", "documents": "search"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "script-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _ForeignForm(InvalidInput):
    pass


class Responses:
    def __init__(self, with_session: WithSession, stats: Stats) -> None:
        self.stats = stats
        self._with_session = with_session
        self._messages: dict[str, Done] = {}  # an address carries only a key, so none can be forged
        self._posted: dict[str, asyncio.Future[Done]] = {}

    async def show(self, name: str, view: View, request: Request) -> Response:
        given = {**request.query_params, **request.path_params}
        message = self._messages.get(given.pop("message", ""))

        def render(session: VaultSession) -> str:
            shown = view(session, given) | frame(session, self.stats)
            return _rendered(name, request, shown | {"message": message, "session": session})

        try:
            html = await self._run(request, render, searches=name == "search")
        except LoreError as error:
            return failure(request, error)
        return HTMLResponse(html, headers=_HEADERS)

    async def act(self, action: Action, request: Request) -> Response:
        try:
            given = await _form(request) | request.path_params
            # A double click posts one form twice. The second gets the outcome of the first.
            click = repr((request.url.path, given)) if given.get("once") else secrets.token_hex()
            key = secrets.token_hex(4)
            if (posted := self._posted.get(click := str(hash(click)))) is None:
                posted = self._run(request, lambda session: action(session, given))
                self._posted = _latest(self._posted | {click: posted})
            done = await asyncio.shield(posted)
        except LoreError as error:
            self._posted = {
                k: f for k, f in self._posted.items() if not (f.done() and f.exception())
            }
            return failure(request, error)
        self._messages = _latest(self._messages | {key: done})
        back = URL(_own_address(given.get("back", "")))
        address = back if back.path == done.path else URL(done.path)
        return RedirectResponse(address.include_query_params(message=key), 303)

    async def set_name(self, request: Request) -> Response:
        """A browser keeps its own name, as several people may use one daemon's dashboard."""
        try:
            given = await _form(request)
        except LoreError as error:
            return failure(request, error)
        answer = RedirectResponse(_own_address(given.get("back", "")), 303)
        name = quote(one_line(given.get("name", ""), 100))
        answer.set_cookie(_NAME_COOKIE, name, _YEAR_S, httponly=True, samesite="lax")
        return answer

    def _run(
        self, request: Request, work: Callable[[VaultSession], T], *, searches: bool = False
    ) -> asyncio.Future[T]:
        name = one_line(unquote(request.cookies.get(_NAME_COOKIE, "")), 100)

        def as_the_person(session: VaultSession) -> T:
            session.caller = replace(session.caller, agent="", user=name or person_name(session))
            return work(session)

        return asyncio.wrap_future(self._with_session(as_the_person, searches))


def failure(request: Request, error: Exception) -> Response:
    statuses = {_ForeignForm: 403, NotFound: 404, InvalidInput: 400}
    status = next((code for kind, code in statuses.items() if isinstance(error, kind)), 500)
    if not isinstance(error, LoreError):
        error = LoreError("Lore itself met a fault.", hint="The daemon's log has the details.")
    shown = {"error": error, "status": status}
    return HTMLResponse(_rendered("failure", request, shown), status, _HEADERS)


def not_found(request: Request, error: Exception) -> Response:
    return failure(request, NotFound("There is no page at this address.", hint="Try Search."))


async def _form(request: Request) -> dict[str, str]:
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > _LONGEST_FORM_BYTES:
        raise InvalidInput("That form is too long.", hint="Make the edit in Notion.")
    form = dict(parse_qsl((await request.body()).decode(errors="replace")))
    if not secrets.compare_digest(form.get("key", "").encode(), request.scope["form_key"].encode()):
        raise _ForeignForm("That form is not from this dashboard.", hint="Load its page again.")
    return form


def _own_address(address: str) -> str:
    is_own = address.startswith("/") and address[1:2] not in ("/", "\\") and address.isprintable()
    return address if is_own else "/"


def _latest(entries: dict[str, T]) -> dict[str, T]:
    return dict([*entries.items()][-_REMEMBERED:])


def _rendered(name: str, request: Request, shown: Shown) -> str:
    path, first = quote(request.url.path), request.url.path.split("/")[1]
    query = {key: value for key, value in request.query_params.items() if key != "message"}

    def address(**changes: object) -> str:
        """This page's own, with these parameters changed."""
        kept = urlencode({key: value for key, value in (query | changes).items() if value})
        return f"{path}?{kept}" if kept else path

    around = {
        "here": "/" + _LISTED_UNDER.get(first, first),
        "given": query,
        "address": address,
        "form_key": request.scope.get("form_key", ""),
        "once": secrets.token_hex(8),
        **dict.fromkeys(("message", "outage", "person", "session")),
        "notices": [],
        "badges": {},
    }
    return templates().get_template(f"{name}.html").render(around | shown)
