"""Who may use the daemon's server: a client with its token, or a browser that `lore ui` logged in.

The login ticket, the cookie and the form key are each derived from the token for one purpose, so
the token itself never appears in a URL, a browser's history or a cookie.
"""

import hmac
import secrets
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from lore_notion.client.daemon import TOKEN
from lore_notion.files.atomic import write_private
from lore_notion.model.time import Clock

LOOPBACK = ("127.0.0.1", "localhost", "::1")

_TICKET_S = 300
_LOGIN_S = 30 * 86_400
_SHORTEST_TOKEN = 20
_PUBLIC_PATHS = ("/healthz", "/readyz")
_TOKEN_ONLY_PATHS = ("/v1/", "/mcp", "/metrics")
_REFUSAL = f"Run `lore ui` to open the dashboard. A program sends {TOKEN} as a bearer token.\n"


def token_in(folder: Path, name: str = TOKEN) -> str:
    """The saved token, or a new one. It survives restarts, so clients are set up only once."""
    path = folder / name
    token = path.read_text(encoding="ascii", errors="ignore").strip() if path.exists() else ""
    if len(token) < _SHORTEST_TOKEN:
        write_private(path, token := secrets.token_urlsafe(32))
    return token


def login_path(token: str, now: float) -> str:
    until = int(now) + _TICKET_S
    return f"/login?ticket={until}.{_sign(token, f'ticket {until}')}"


class Guard:
    def __init__(self, app: ASGIApp, token: str, hosts: list[str], clock: Clock) -> None:
        self._app = app
        self._token = token
        self._hosts = {host.lower() for host in (*LOOPBACK, *hosts)}
        self._clock = clock
        # Browsers share cookies between ports, so each vault's has a name of its own.
        self._cookie = f"lore-{_sign(token, 'name')[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["type"] == "lifespan" or scope["path"] in _PUBLIC_PATHS
        answer = None if is_open else self._intercept(scope)
        await (answer or self._app)(scope, receive, send)

    def _intercept(self, scope: Scope) -> Response | None:
        """None lets the request through."""
        headers, request = Headers(scope=scope), Request(scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            known = urlsplit(f"//{host}").hostname in self._hosts
        except ValueError:
            known = False
        if not known:
            return PlainTextResponse("That host name is not in daemon.allowedHosts.\n", 403)
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Another site may not call Lore.\n", 403)
        if scope["path"] == "/login":
            return self._login(request.query_params.get("ticket", ""))
        scope["form_key"] = _sign(self._token, "form")
        if _same(headers.get("authorization", ""), f"Bearer {self._token}"):
            return None
        cookie = request.cookies.get(self._cookie, "")
        if _same(cookie, _sign(self._token, "browser")) and not scope["path"].startswith(
            _TOKEN_ONLY_PATHS
        ):
            return None
        return PlainTextResponse(_REFUSAL, 401, {"WWW-Authenticate": "Bearer"})

    def _login(self, ticket: str) -> Response:
        until, _, signature = ticket.partition(".")
        if not (
            _same(signature, _sign(self._token, f"ticket {until}"))
            and int(until) > self._clock.now()
        ):
            return PlainTextResponse("That link has expired. Run `lore ui` again.\n", 401)
        answer = RedirectResponse("/", 303)
        answer.set_cookie(
            self._cookie, _sign(self._token, "browser"), _LOGIN_S, httponly=True, samesite="lax"
        )
        return answer


def _sign(token: str, purpose: str) -> str:
    return hmac.new(token.encode(), purpose.encode(errors="replace"), "sha256").hexdigest()


def _same(given: str, wanted: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), wanted.encode())
