"""A request and its answer, whichever way they travel."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any
from urllib.parse import parse_qs

from lore_notion.sandbox.api.routes import is_write
from lore_notion.sandbox.errors import ApiError, Json


@dataclass(slots=True)
class LogEntry:
    method: str
    path: str  # without /v1/
    query: dict[str, list[str]]
    body: Any
    token: str
    at: float
    is_write: bool
    status: int | None = None  # None when there was no answer


@dataclass(frozen=True, slots=True)
class Request:
    entry: LogEntry
    version: str | None
    size: int
    is_json: bool


@dataclass(slots=True)
class Answer:
    status: int
    content: Json | str  # a string is an HTML page
    headers: dict[str, str] = field(default_factory=dict)

    def encoded(self) -> bytes:
        if isinstance(self.content, str):
            return self.content.encode()
        return json.dumps(self.content, separators=(",", ":")).encode()


class Silence(Enum):
    REFUSED = "refused"
    DROPPED = "dropped"
    TIMED_OUT = "timed out"


def read_request(
    method: str, target: str, headers: Mapping[str, str], content: bytes, now: float
) -> Request:
    """`headers` has lower-case names."""
    path, _, query = target.partition("?")
    path = path.removeprefix("/v1/").rstrip("/")
    scheme, _, token = headers.get("authorization", "").partition(" ")
    try:
        body, is_json = json.loads(content, parse_constant=_refuse) if content else None, True
    except (ValueError, RecursionError):
        body, is_json = None, False
    token = token if scheme.lower() == "bearer" else ""
    entry = LogEntry(method, path, parse_qs(query), body, token, now, is_write(method, path))
    return Request(entry, headers.get("notion-version"), len(content), is_json)


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def error_answer(error: ApiError) -> Answer:
    answer = Answer(error.status, error.document())
    if error.retry_after_s is not None:
        answer.headers["Retry-After"] = str(math.ceil(error.retry_after_s))
    return answer


def html_page(title: str) -> str:
    return f"<!DOCTYPE html><html><head><title>{title}</title></head><body>{title}</body></html>"
