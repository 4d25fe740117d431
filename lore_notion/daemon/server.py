"""The daemon's loopback server. Every request must carry the token from the vault's folder."""

import secrets
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from lore_notion.client.daemon import TOKEN
from lore_notion.model.errors import SettingsError
from lore_notion.settings.paths import write_private

_HOST = "127.0.0.1"


@contextmanager
def serving(folder: Path, port: int, routes: Sequence[BaseRoute]) -> Iterator[str]:
    """Yields its address. The token is new each time."""
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise SettingsError(
            f"The daemon cannot listen on port {port}: {error.strerror}.",
            hint="Change daemon.port, or remove it to take any free port.",
        ) from error
    token = secrets.token_urlsafe(32)
    write_private(folder / TOKEN, token)
    app = _guarded(Starlette(routes=routes), token)
    config = uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="server")
    thread.start()
    try:
        yield f"http://{_HOST}:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()
        listener.close()
        (folder / TOKEN).unlink(missing_ok=True)


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("authorization", "")
        allowed = secrets.compare_digest(given.encode(), f"Bearer {token}".encode())
        refusal = PlainTextResponse(f"Send the token from {TOKEN} as a bearer token.", 401)
        await (app if allowed else refusal)(scope, receive, send)

    return guard
