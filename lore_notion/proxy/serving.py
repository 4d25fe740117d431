"""Runs the proxy on a loopback port, on a thread of its own."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import uvicorn
from starlette.types import ASGIApp

from lore_notion.model.errors import SettingsError
from lore_notion.proxy.memory import Memory
from lore_notion.proxy.server import Proxy
from lore_notion.proxy.upstreams import Upstreams
from lore_notion.settings.load import Settings


@contextmanager
def serving(
    settings: Settings, upstreams: Upstreams, key: str, tell: Callable[[str], None], port: int = 0
) -> Iterator[str]:
    """Yields its address, without the key. `tell` is given each failure of Lore's."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise SettingsError(
            f"The proxy cannot listen on port {port}: {error.strerror}.", hint="Choose another."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, closing(Memory(settings, tell)) as memory:
        server = uvicorn.Server(server_config(Proxy(key, upstreams, memory)))
        thread = threading.Thread(target=server.run, args=([listener],), name="proxy")
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def server_config(app: ASGIApp) -> uvicorn.Config:
    """It adds no header, and logs nothing, since an address holds the key."""
    return uvicorn.Config(
        app,
        log_config=None,
        log_level="critical",
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=600,  # longer than a client's, so that none sends into a closing socket
        timeout_graceful_shutdown=2,
    )
