"""The dashboard's addresses. The daemon's guard has let a request in before it comes here."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from lore_notion.model.errors import InvalidInput, LoreError, NotFound
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.stats import Stats
from lore_notion.web import actions, pages
from lore_notion.web.pages import Given, Shown
from lore_notion.web.rendering import HERE, templates

WithSession = Callable[[Callable[[VaultSession], Any], bool], Future[Any]]  # the flag: it searches

_LONGEST_FORM_BYTES = 10_000
_MESSAGES_KEPT = 20
_LISTED_UNDER = {"dreams": "runs", "rows": "search", "documents": "search"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def dashboard(with_session: WithSession, stats: Stats) -> list[BaseRoute]:
    views = _Dashboard(with_session)
    shown: dict[str, tuple[str, Callable[[VaultSession, Given], Shown]]] = {
        "/": ("health", partial(pages.health, stats=stats)),
        "/search": ("search", pages.search),
        "/rows/{id}": ("row", pages.row),
        "/documents/{id}": ("document", pages.document),
        "/entities": ("entities", pages.entities),
        "/entities/{id}": ("entity", pages.entity),
        "/inbox": ("inbox", pages.inbox),
        "/conflicts": ("conflicts", pages.conflicts),
        "/debt": ("debt", pages.debt),
        "/runs": ("runs", pages.runs),
        "/runs/{id}": ("run", pages.run),
        "/dreams/{id}": ("dream", pages.dream),
    }
    forms = {
        "/inbox/{id}": actions.review,
        "/conflicts/{id}": actions.resolve,
        "/parked/{id}": actions.retry,
        "/runs/{id}": actions.undo,
        "/dreams/{id}": actions.judge_dream,
    }
    return [
        *(Route(path, partial(views.show, *page)) for path, page in shown.items()),
        *(
            Route(path, partial(views.act, action), methods=["POST"])
            for path, action in forms.items()
        ),
        Mount("/static", StaticFiles(directory=HERE / "static")),
    ]


class _Dashboard:
    def __init__(self, with_session: WithSession) -> None:
        self._with_session = with_session
        self._messages: dict[str, str] = {}  # an address carries only a key, so none can be forged

    async def show(
        self, name: str, page: Callable[[VaultSession, Given], Shown], request: Request
    ) -> Response:
        given = {**request.query_params, **request.path_params}
        message = self._messages.pop(given.get("message", ""), "")

        def render(session: VaultSession) -> str:
            return _rendered(name, request, page(session, given) | pages.frame(session), message)

        try:
            return HTMLResponse(
                await asyncio.wrap_future(self._with_session(render, name == "search")),
                headers=_HEADERS,
            )
        except LoreError as error:
            return _failure(request, error)

    async def act(
        self, action: Callable[[VaultSession, Given], actions.Done], request: Request
    ) -> Response:
        length = request.headers.get("content-length", "")
        fits = length.isdecimal() and int(length) <= _LONGEST_FORM_BYTES
        form = dict(parse_qsl((await request.body()).decode(errors="replace"))) if fits else {}
        if not secrets.compare_digest(
            form.get("key", "").encode(), request.scope["form_key"].encode()
        ):
            return _failure(
                request,
                InvalidInput("That form is not from this dashboard.", hint="Load its page again."),
                403,
            )
        given = form | request.path_params
        try:
            path, message = await asyncio.wrap_future(
                self._with_session(lambda s: action(s, given), False)
            )
        except LoreError as error:
            return _failure(request, error)
        key = secrets.token_hex(4)
        self._messages = dict([*self._messages.items(), (key, message)][-_MESSAGES_KEPT:])
        return RedirectResponse(f"{path}?message={key}", 303)


def _rendered(name: str, request: Request, shown: Shown, message: str = "") -> str:
    first = request.url.path.split("/")[1]
    place = "/" + _LISTED_UNDER.get(first, first)
    frame = {
        "here": place,
        "form_key": request.scope["form_key"],
        "message": message,
        "notices": [],
        "badges": {},
    }
    return templates().get_template(f"{name}.html").render(frame | shown)


def _failure(request: Request, error: LoreError, status: int | None = None) -> Response:
    usual = 404 if isinstance(error, NotFound) else 400 if isinstance(error, InvalidInput) else 500
    return HTMLResponse(_rendered("failure", request, {"error": error}), status or usual, _HEADERS)
