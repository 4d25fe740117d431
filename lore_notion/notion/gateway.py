"""Sends one request to Notion, and translates every way that it can fail."""

import hashlib
import json
import logging
import math
import threading
from email.utils import parsedate_to_datetime
from functools import cache

import httpx
from notion_client import Client
from notion_client.errors import HTTPResponseError, NotionClientErrorBase, RequestTimeoutError

from lore_notion.document.tree import Version
from lore_notion.model.errors import AuthError, LoreError
from lore_notion.model.text import one_line
from lore_notion.model.time import Clock
from lore_notion.notion.calls import Json, Reply, Request
from lore_notion.notion.errors import Forbidden, Missing, RateLimited, Refused, Unavailable, Unclear

_CONNECT_TIMEOUT_S = 10.0
_DEFAULT_RETRY_AFTER_S = 5.0
_JUMP_S = 5.0
_TRY_LATER = "Check the network and status.notion.so, then try again; nothing is lost."
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)

# notion-client would print failures to stdout, where they would spoil a JSON result.
_SILENT = logging.Logger("notion_client")
_SILENT.addHandler(logging.NullHandler())

# Loading the certificates takes tens of milliseconds, so a process does it once.
_tls_context = cache(httpx.create_ssl_context)


class Gateway:
    """Safe to call from several threads. Also keeps Notion's time, from the `Date` header."""

    def __init__(
        self,
        token: str,
        base_url: str,
        *,
        clock: Clock,
        timeout_s: float = 65,
        api_version: str = "2026-03-11",
        markdown_version: Version = Version.V1,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.api_version = api_version
        self.markdown_version = markdown_version
        self._token = token
        self.token_digest = hashlib.sha256(token.encode()).hexdigest()[:16]
        self._host = httpx.URL(base_url).netloc.decode()
        self._clock = clock
        self._skew_s: float | None = None
        self._wall_s = 0.0
        self._answer = threading.local()
        http = httpx.Client(
            verify=_tls_context(), transport=transport, event_hooks={"response": [self._note_date]}
        )
        self._client = Client(
            client=http,
            auth=token,
            base_url=base_url,
            notion_version=api_version,
            retry=False,
            logger=_SILENT,
        )
        http.timeout = httpx.Timeout(timeout_s, connect=min(timeout_s, _CONNECT_TIMEOUT_S))

    def close(self) -> None:
        self._client.close()

    def notion_now(self) -> float | None:
        """Notion's time, up to a second behind. None until it has answered since we last slept."""
        # The monotonic clock stops while a laptop sleeps, and the wall clock does not.
        jumped = abs(self._clock.now() - self._clock.monotonic() - self._wall_s) > _JUMP_S
        return None if self._skew_s is None or jumped else self._clock.monotonic() + self._skew_s

    def send(self, request: Request) -> Reply:
        began = self._clock.monotonic()
        self._answer.date = None
        try:
            answer = self._client.request(
                request.path, request.method, dict(request.query), request.body
            )
        except HTTPResponseError as error:
            raise self._from_status(error) from None
        except (RequestTimeoutError, httpx.HTTPError) as error:
            raise self._from_no_answer(error) from None
        except NotionClientErrorBase as error:
            raise Refused(str(error)) from None
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise Unclear(f"{self._host} did not answer in JSON.", hint=_TRY_LATER, status=200)
        ended = self._clock.monotonic()
        date = self._answer.date or self.notion_now() or self._clock.now()
        self._skew_s, self._wall_s = date - ended, self._clock.now() - ended
        return Reply(answer, started_at=date - (ended - began))

    def _note_date(self, response: httpx.Response) -> None:
        try:
            self._answer.date = parsedate_to_datetime(response.headers["date"]).timestamp()
        except (KeyError, ValueError):
            self._answer.date = None

    def _from_no_answer(self, error: Exception) -> Unavailable:
        cause = error.__context__ if isinstance(error, RequestTimeoutError) else error
        reason = self._clean(str(cause) or "no answer in time")
        kind = Unavailable if isinstance(cause, _NEVER_SENT) else Unclear
        return kind(f"Cannot reach Notion at {self._host}: {reason}.", hint=_TRY_LATER)

    def _from_status(self, error: HTTPResponseError) -> LoreError:
        status, body = error.status, _error_body(error.body)
        code, extra = str(body.get("code", "")), body.get("additional_data") or {}
        message = self._clean(str(body.get("message", "")))
        summary = (
            f"Notion answered {status}: {message}." if message else f"Notion answered {status}."
        )
        if status == 401:
            return AuthError(
                "Notion does not accept the token: it is wrong, expired or revoked.",
                hint="Set a new NOTION_API_TOKEN, or run `lore auth login`.",
            )
        if extra.get("rate_limit_reason") == "public_api_request_blocked":
            return AuthError(summary, hint="Notion has blocked this token; ask its support why.")
        if status in (429, 529):
            limited = RateLimited(summary, hint="Wait a minute, then try again.", status=status)
            limited.retry_after_s = _retry_after_s(error.headers)
            return limited
        if status >= 500 or status == 408:
            unclear = Unclear(summary, hint=_TRY_LATER, status=status, code=code)
            unclear.committed_id = extra.get("committed_resource_id")
            return unclear
        # An answer with no error object comes from the edge proxy or a captive portal.
        if not body or (status == 409 and code != "row_limit_exceeded"):
            return Unavailable(summary, hint=_TRY_LATER, status=status, code=code)
        if status == 403:
            forbidden = Forbidden(summary, status=status, code=code)
            forbidden.is_block_limit = "block_limit" in str(extra)
            return forbidden
        return (Missing if status == 404 else Refused)(summary, status=status, code=code)

    def _clean(self, text: str) -> str:
        return one_line(text.replace(self._token, "…"), 400).rstrip(".")


def _error_body(text: str) -> Json:
    try:
        body = json.loads(text)
    except ValueError:
        return {}
    return body if isinstance(body, dict) and "code" in body else {}


def _retry_after_s(headers: httpx.Headers) -> float:
    try:
        seconds = float(headers["retry-after"])
    except (KeyError, ValueError):
        return _DEFAULT_RETRY_AFTER_S
    return seconds if math.isfinite(seconds) and seconds >= 0 else _DEFAULT_RETRY_AFTER_S
