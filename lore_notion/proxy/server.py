"""Passes requests to the upstream, and its answers back as they arrive."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator, Iterable, Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from lore_notion.hosts.routing import KEY_HEADER
from lore_notion.proxy.conversations import Conversations
from lore_notion.proxy.exchange import Exchange
from lore_notion.proxy.memory import Memory
from lore_notion.proxy.protocols import protocol_at
from lore_notion.proxy.replies import read_reply, says_too_long
from lore_notion.proxy.requests import Asked
from lore_notion.proxy.upstreams import Upstreams

Headers = list[tuple[bytes, bytes]]

_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"proxy-authorization", b"proxy-connection", b"te"),
    *(b"trailer", b"transfer-encoding", b"upgrade", b"expect", b"host", KEY_HEADER.encode()),
}
_LOOPBACK = ("127.0.0.1", "localhost")
_LONGEST_READ_BYTES = 64_000_000  # a longer request or reply is passed on unread
_SHORTER_TRIES = 4
_RESPONSE_ID = re.compile(rb'"id":\s*"([!#-~]+)"')
_ID_WITHIN_BYTES = 64_000


class Proxy:
    """An ASGI application. Only a holder of `key` may use it, as its requests carry the vault."""

    def __init__(self, key: str, upstreams: Upstreams, memory: Memory) -> None:
        self._key = key.encode()
        self._upstreams = upstreams
        self._memory = memory
        self._conversations = Conversations()
        self._client = httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=30),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=40),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if (path := self._admitted_path(request)) is None:
            advice = "Use the whole address that `lore proxy` printed, from this machine."
            await _error(403, advice)(scope, receive, send)
            return
        is_read = asyncio.Event()
        tasks = [
            asyncio.ensure_future(self._forward(request, path, is_read, send)),
            asyncio.ensure_future(_hang_up(receive, is_read)),
        ]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _admitted_path(self, request: Request) -> bytes | None:
        """The path after the key. A program that is told the key by a variable sends a header."""
        headers, path = request.headers, request.scope["raw_path"]
        is_local = headers.get("host", "").rpartition(":")[0] in _LOOPBACK
        if not is_local or headers.get("origin", "").startswith(("http", "null")):
            return None
        first, slash, rest = path[1:].partition(b"/")
        if secrets.compare_digest(first, self._key):
            return bytes(slash + rest)
        has_key = secrets.compare_digest(headers.get(KEY_HEADER, "").encode("latin-1"), self._key)
        return path if has_key else None

    async def _forward(
        self, request: Request, path: bytes, is_read: asyncio.Event, send: Send
    ) -> None:
        try:
            url = self._upstreams.url_for(path, request.scope["query_string"], request.headers)
            exchange, answer = await self._ask(request, url, is_read)
        except ClientDisconnect:
            return
        except (httpx.HTTPError, httpx.InvalidURL, LookupError) as error:
            failure = _error(502, f"It could not reach the upstream ({type(error).__name__}).")
            await failure(request.scope, request.receive, send)
            return
        try:
            headers = _end_to_end(answer.headers.raw)
            await send(
                {"type": "http.response.start", "status": answer.status_code, "headers": headers}
            )
            await self._relay(answer, exchange if answer.is_success else None, send)
        finally:
            await asyncio.shield(answer.aclose())

    async def _relay(self, answer: httpx.Response, exchange: Exchange | None, send: Send) -> None:
        """If the upstream breaks off, so does this, and the client sees that."""
        kept, is_stream = bytearray(), "event-stream" in answer.headers.get("content-type", "")
        lacks_id = bool(exchange and exchange.can_be_continued)
        try:
            async for part in answer.aiter_raw():
                if exchange and len(kept) < _LONGEST_READ_BYTES:
                    lacks_id &= len(kept) < _ID_WITHIN_BYTES
                    kept += part
                    # Now, since the client may send its next request before this one has ended.
                    if lacks_id and (named := _RESPONSE_ID.search(_readable(bytes(kept), answer))):
                        exchange.note_reply_id(named[1].decode())
                        lacks_id = False
                await send({"type": "http.response.body", "body": part, "more_body": True})
        finally:  # a client may hang up as soon as it has the last event
            if exchange and kept:
                headers = answer.headers
                exchange.finish(
                    lambda: read_reply(_decoded(bytes(kept), headers), is_stream=is_stream)
                )
        await send({"type": "http.response.body"})

    async def _ask(
        self, request: Request, url: httpx.URL, is_read: asyncio.Event
    ) -> tuple[Exchange | None, httpx.Response]:
        headers = _end_to_end(request.scope["headers"])

        async def sent(
            content: bytes | AsyncIterator[bytes], *, is_own: bool = False
        ) -> httpx.Response:
            stale = (b"content-length", b"content-encoding") if is_own else ()
            kept = [(name, value) for name, value in headers if name not in stale]
            made = httpx.Request(request.method, url, headers=kept, content=content)
            return await self._client.send(made, stream=True)

        length = int(request.headers.get("content-length") or 0)
        if length > _LONGEST_READ_BYTES:
            return None, await sent(_passed_on(request, is_read))
        original = await request.body()
        is_read.set()
        exchange, body = await self._prepared(request, url, original)
        answer = await sent(body or original, is_own=bool(body))
        if exchange is None:
            return None, answer
        had_too_many_bytes = answer.status_code == 413
        for _ in range(_SHORTER_TRIES):
            if answer.status_code not in (400, 413):
                break
            error, answer = await _read_whole(answer)
            is_too_long = says_too_long(error) or answer.status_code == 413
            if is_too_long and (shorter := await self._shorter(exchange)):
                answer = await sent(body := shorter, is_own=True)
                continue
            # Lore is at fault only if the request is taken as it came.
            if body and (len(body) > len(original) if is_too_long else exchange.is_cut):
                if (uncut := await sent(original)).is_success:
                    why = "with the wake-up" if is_too_long else "whose old turns were cut"
                    self._memory.report(f"the upstream refused a request {why}.")
                    exchange.forget_cuts()
                    answer = uncut
                else:
                    await uncut.aclose()
            break
        exchange.settle(is_accepted=answer.is_success, had_too_many_bytes=had_too_many_bytes)
        return exchange, answer

    async def _prepared(
        self, request: Request, url: httpx.URL, original: bytes
    ) -> tuple[Exchange | None, bytes | None]:
        exchange, protocol = None, protocol_at(url.path) if request.method == "POST" else None
        try:
            body = from_json(_decoded(original, request.headers)) if protocol else None
        except (ValueError, httpx.DecodingError):
            self._memory.report("a request is not JSON in valid Unicode.")
            return None, None
        if not (protocol and isinstance(body, dict) and body.get(protocol.history_key)):
            return None, None
        try:
            asked = Asked(protocol, body, dict(request.headers))
            if conversation := self._conversations.of(asked):
                exchange = Exchange(asked, conversation, self._conversations, self._memory)
                return exchange, await exchange.body()
        except Exception as error:
            self._memory.report_error(error)
        return exchange, None

    async def _shorter(self, exchange: Exchange) -> bytes | None:
        try:
            return await exchange.shorter_body()
        except Exception as error:
            self._memory.report_error(error)
            return None


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in _HOP_BY_HOP]


def _decoded(content: bytes, headers: Mapping[str, str]) -> bytes:
    coding = {"content-encoding": headers.get("content-encoding", "identity")}
    return httpx.Response(200, headers=coding, content=content).content


async def _read_whole(answer: httpx.Response) -> tuple[bytes, httpx.Response]:
    """Its decoded content, and the same answer to be read again."""
    raw = b"".join([part async for part in answer.aiter_raw()])
    again = httpx.Response(answer.status_code, headers=answer.headers, stream=httpx.ByteStream(raw))
    return _readable(raw, answer), again


def _readable(raw: bytes, answer: httpx.Response) -> bytes:
    try:
        return _decoded(raw, answer.headers)
    except httpx.DecodingError:
        return b""


async def _passed_on(request: Request, is_read: asyncio.Event) -> AsyncIterator[bytes]:
    async for part in request.stream():
        yield part
    is_read.set()


async def _hang_up(receive: Receive, is_read: asyncio.Event) -> None:
    await is_read.wait()
    while (await receive())["type"] != "http.disconnect":
        pass


def _error(status: int, message: str) -> Response:
    """In a form that both Anthropic's and OpenAI's clients show."""
    error = {"type": "api_error", "message": f"Lore's proxy: {message}"}
    return JSONResponse({"type": "error", "error": error}, status)
