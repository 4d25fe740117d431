"""The ways that a request can be made to go wrong, and which requests each one picks."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict, Unpack

from lore_notion.sandbox.errors import ApiError, Json
from lore_notion.sandbox.exchange import LogEntry


class Matchers(TypedDict, total=False):
    method: str | None
    path: str | None  # a regular expression, searched in the path
    token: str | None
    writes: bool | None
    times: int | None  # None is always; the default is once, or always during `duration_s`
    duration_s: float | None  # counted from the injection
    skip: int  # how many matching requests pass first


@dataclass(frozen=True, slots=True)
class Fault:
    kind: str
    matchers: Matchers
    failure: ApiError | None = None
    html: bool = False
    after_s: float = 0.0
    edit: Callable[[Json], object] | None = None

    @classmethod
    def error(
        cls,
        status: int,
        code: str | None = None,
        message: str | None = None,
        retry_after: float | None = None,
        html: bool = False,
        **matchers: Unpack[Matchers],
    ) -> Fault:
        """Not applied. With `html`, it is the edge proxy that answers."""
        text = message or f"The sandbox was told to answer {status}."
        failure = ApiError(status, text, code=code, retry_after_s=retry_after)
        return cls("error", matchers, failure, html)

    @classmethod
    def offline(cls, **matchers: Unpack[Matchers]) -> Fault:
        """The connection is refused."""
        return cls("offline", matchers)

    @classmethod
    def lost_reply(cls, **matchers: Unpack[Matchers]) -> Fault:
        """Applied, and then the connection drops."""
        return cls("lost_reply", matchers)

    @classmethod
    def timeout(cls, **matchers: Unpack[Matchers]) -> Fault:
        """Not applied, and never answered."""
        return cls("timeout", matchers)

    @classmethod
    def saved_503(cls, **matchers: Unpack[Matchers]) -> Fault:
        """Applied, but answered with 503, which names what a create made."""
        return cls("saved_503", matchers)

    @classmethod
    def late_commit(cls, after_s: float, **matchers: Unpack[Matchers]) -> Fault:
        """Never answered, and applied `after_s` later."""
        return cls("late_commit", matchers, after_s=after_s)

    @classmethod
    def garbage(cls, **matchers: Unpack[Matchers]) -> Fault:
        """Applied, but answered with a 200 that is not JSON."""
        return cls("garbage", matchers)

    @classmethod
    def rewrite(cls, fn: Callable[[Json], object], **matchers: Unpack[Matchers]) -> Fault:
        """Applied, and `fn` edits the answer in place."""
        return cls("rewrite", matchers, edit=fn)


class Armed:
    """A fault that has been injected, with what is left of its count and its time."""

    def __init__(self, fault: Fault, now: float) -> None:
        if unknown := fault.matchers.keys() - Matchers.__annotations__.keys():
            raise TypeError(f"unknown matchers: {', '.join(sorted(unknown))}")
        duration_s = fault.matchers.get("duration_s")
        self.fault = fault
        self._until = None if duration_s is None else now + duration_s
        self._left = fault.matchers.get("times", 1 if duration_s is None else None)
        self._to_skip = fault.matchers.get("skip", 0)

    def is_spent(self, now: float) -> bool:
        return self._left == 0 or (self._until is not None and now >= self._until)

    def fires_on(self, entry: LogEntry) -> bool:
        wanted = self.fault.matchers
        if not (
            (wanted.get("method") or entry.method).upper() == entry.method
            and re.search(wanted.get("path") or "", entry.path)
            and wanted.get("token") in (None, entry.token)
            and wanted.get("writes") in (None, entry.is_write)
        ):
            return False
        if self._to_skip:
            self._to_skip -= 1
            return False
        if self._left is not None:
            self._left -= 1
        return True
