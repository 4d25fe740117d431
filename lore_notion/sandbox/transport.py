"""Reaches the sandbox from an httpx client in the same process, with no socket."""

import httpx

from lore_notion.sandbox.exchange import Silence
from lore_notion.sandbox.service import Service


class InProcess(httpx.BaseTransport):
    def __init__(self, service: Service) -> None:
        self._service = service

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        _, prefix, rest = request.url.raw_path.decode().partition("/v1/")
        outcome = self._service.handle(
            request.method, prefix + rest, request.headers, request.read()
        )
        if outcome is Silence.REFUSED:
            raise httpx.ConnectError("Connection refused", request=request)
        if outcome is Silence.TIMED_OUT:
            raise httpx.ReadTimeout("The read operation timed out", request=request)
        if outcome is Silence.DROPPED:
            message = "Server disconnected without sending a response."
            raise httpx.RemoteProtocolError(message, request=request)
        return httpx.Response(outcome.status, headers=outcome.headers, content=outcome.encoded())
