"""The daemon's HTTP server, on a thread of its own."""

import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.routing import BaseRoute
from starlette.types import ExceptionHandler, StatelessLifespan

from lore_notion.daemon.access import LOOPBACK, Guard, token_in
from lore_notion.daemon.log import log
from lore_notion.files.atomic import write_private
from lore_notion.model.errors import SettingsError
from lore_notion.model.time import Clock
from lore_notion.settings.load import Settings

_PORT_FILE = "daemon.port"
_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True, slots=True)
class Routes:
    routes: Sequence[BaseRoute]
    lifespan: StatelessLifespan[Starlette]
    error_pages: Mapping[Any, ExceptionHandler]  # by status


@contextmanager
def serving(settings: Settings, routes: Routes) -> Iterator[str]:
    """Yields the address at which this machine reaches it."""
    host, port = settings.daemon.host, settings.daemon.port
    try:
        listener = _listen(host, port) if port else _listen_as_before(host, settings.vault_folder)
    except OSError as error:
        raise SettingsError(
            f"The daemon cannot listen on {host}, port {port}: {error.strerror}.",
            hint="Change daemon.port or daemon.host, or remove them to take any free port.",
        ) from error
    if host not in LOOPBACK:
        log("WARNING", f"Listening on {host} in plain HTTP. Put TLS in front of it.")
    local_host = _LOOPBACK_FOR_WILDCARD.get(host, host)
    app = Starlette(
        routes=routes.routes, lifespan=routes.lifespan, exception_handlers=routes.error_pages
    )
    guard = Guard(
        app, token_in(settings.vault_folder), [local_host, *settings.daemon.allowed_hosts], Clock()
    )
    config = uvicorn.Config(guard, log_config=None, ws="none", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="server")
    thread.start()
    try:
        url_host = f"[{local_host}]" if ":" in local_host else local_host
        yield f"http://{url_host}:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()
        listener.close()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    # Connections inherit it. Without it, a body waits 40 ms for the headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _listen_as_before(host: str, folder: Path) -> socket.socket:
    """On the port that it had last time, if that is free, so that bookmarks keep working."""
    with suppress(OSError, ValueError, OverflowError):
        return _listen(host, int((folder / _PORT_FILE).read_bytes()))
    listener = _listen(host, 0)
    write_private(folder / _PORT_FILE, str(listener.getsockname()[1]))
    return listener
