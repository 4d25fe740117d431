"""Serves the sandbox over HTTP, on loopback only."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from lore_notion.sandbox.exchange import Silence
from lore_notion.sandbox.service import Service

_HOST = "127.0.0.1"
_STOP_CHECK_S = 0.02
_MAX_READ_BYTES = 64 * 1024 * 1024


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, service: Service, port: int) -> None:
        self.service = service
        self.connections: set[socket.socket] = set()
        super().__init__((_HOST, port), _Handler)

    def server_bind(self) -> None:
        # The HTTP server's own version looks up the host's name, which can take seconds.
        TCPServer.server_bind(self)

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        self.connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A client that is killed mid-request is an everyday event here.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def hang_up(self) -> None:
        """Otherwise a kept-alive connection would go on being served after the server stops."""
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def _answer(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            self.send_error(411)
            return
        if int(length) > _MAX_READ_BYTES:
            self.send_error(413)
            return
        content = self.rfile.read(int(length))
        if len(content) < int(length):
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        outcome = self.server.service.handle(self.command, self.path, headers, content)
        if isinstance(outcome, Silence):
            self.close_connection = True
            if outcome is Silence.TIMED_OUT:
                self.rfile.read(1)  # returns when the client gives up, or the server stops
            return
        body = outcome.encoded()
        self.send_response_only(outcome.status)
        for name, value in {**outcome.headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _answer

    def log_message(self, format: str, *args: Any) -> None:
        """Silent: the sandbox keeps its own log."""


@contextmanager
def serve(notion: Service, port: int = 0) -> Iterator[str]:
    """Yields the base URL, without /v1. Port 0 takes any that is free."""
    with _Server(notion, port) as server:
        thread = threading.Thread(target=server.serve_forever, args=(_STOP_CHECK_S,), daemon=True)
        thread.start()
        try:
            yield f"http://{_HOST}:{server.server_address[1]}"
        finally:
            server.shutdown()
            server.hang_up()
            thread.join()
