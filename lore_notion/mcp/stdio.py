"""`lore mcp`. Hosts wait about a second for a server's tools, and the SDK takes that to import.

So the handshake and the tool list are answered here, from a generated file. Every other message
goes to the SDK, which loads once the list is out.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

from lore_notion.model.resources import resource_path
from lore_notion.model.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSION = "2026-07-28"

_META = "io.modelcontextprotocol/"
_REPLAYED_ID = "lore-replayed-initialize"
_LOAD_AFTER_S = 2.0  # for a client that asks for no list


class Connection:
    """To the SDK it is the two streams, less what has been answered here."""

    def __init__(self, *, has_tools: bool) -> None:
        self._offer = json.loads(resource_path("schemas/mcp-tools.json").read_bytes())
        self._has_tools = has_tools
        # From here on, a stray print or a child process cannot disturb the messages.
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._for_sdk: SimpleQueue[str] = SimpleQueue()
        self._writing = threading.Lock()
        self._is_initialized = False
        self.may_load = threading.Event()
        self.needs_sdk = self.is_closed = False

    def listen(self) -> None:
        try:
            for line in self._in:
                self._take(line.decode(errors="replace"))
        finally:
            self.is_closed = True
            self._for_sdk.put("")
            self.may_load.set()

    def readline(self) -> str:
        from lore_notion.mcp.half_characters import mended

        return mended(self._for_sdk.get())

    def write(self, line: str) -> None:
        if _REPLAYED_ID not in line[:80]:
            with self._writing:
                self._out.write(line.encode())
                self._out.flush()

    def flush(self) -> None:
        """Each write does."""

    def _take(self, line: str) -> None:
        try:
            message = json.loads(line)
            method, is_request = message["method"], type(message.get("id")) in (int, str)
            result = self._result(method, message.get("params") or {}) if is_request else None
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            method, result = "", None  # the SDK says what is wrong with it
        if result is None:
            self._for_sdk.put(line)
            self.needs_sdk |= method != "notifications/initialized"
        else:
            self.write(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}) + "\n")
        if result and method == "initialize":
            self._is_initialized = True
            self._for_sdk.put(json.dumps(message | {"id": _REPLAYED_ID}))
        if self.needs_sdk or (method == "tools/list" and self._has_tools):
            self.may_load.set()

    def _result(self, method: str, params: dict[str, Any]) -> dict[str, Any] | None:
        """The SDK refuses `initialize` after a stateless request, so it is shown none of these."""
        info = {"name": "lore", "version": VERSION}
        stateless = {"resultType": "complete", "cacheScope": "private", "ttlMs": 0}
        stateless |= {"_meta": {f"{_META}serverInfo": info}}
        about: dict[str, Any] = {"capabilities": {"tools": {"listChanged": False}}}
        if self._has_tools:
            about["capabilities"]["resources"] = {"listChanged": False, "subscribe": False}
            about["instructions"] = self._offer["instructions"]
        tools = {"tools": self._offer["tools"] if self._has_tools else []}
        match method, params:
            case "initialize", {
                "protocolVersion": str(asked),
                "clientInfo": {"name": str(), "version": str()},
                "capabilities": {},
            }:
                version = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
                return about | {"protocolVersion": version, "serverInfo": info}
            case "server/discover", _ if not self._is_initialized:
                return about | stateless | {"supportedVersions": [STATELESS_VERSION]}
            case "tools/list", _ if self._is_initialized:
                return tools
            case "tools/list", {"_meta": meta} if (
                meta[f"{_META}protocolVersion"] == STATELESS_VERSION
            ):
                return tools | stateless
        return {} if method == "ping" and self._is_initialized else None


def run_server(*, optional: bool = False, folder: str | None = None) -> None:
    """With `optional`, a folder that has no vault gets no tools."""
    if folder and Path(folder).is_dir():  # a host with no open folder passes its variable as it is
        os.chdir(folder)
    # SQLite has every write, and the process in `after_exit` sends what is pending.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    has_tools, is_unwatched = (
        not optional or _has_vault(),
        os.environ.get("LORE_BACKGROUND_AGENT") == "true",
    )
    connection = Connection(has_tools=has_tools)
    threading.Thread(target=connection.listen, name="stdin", daemon=True).start()
    connection.may_load.wait(_LOAD_AFTER_S if has_tools else None)
    if connection.is_closed and not (connection.needs_sdk or is_unwatched):
        return
    from lore_notion.mcp.backend import McpBackend
    from lore_notion.mcp.server import serve

    backend = McpBackend()
    try:
        if not backend.start() and is_unwatched:
            sys.exit(1)  # nobody would read the explanation
        serve(backend.call, connection)
    finally:
        backend.close()


def _has_vault() -> bool:
    from lore_notion.model.errors import SettingsError
    from lore_notion.settings.discovery import find_config

    try:
        return find_config(Path.cwd(), os.environ) is not None
    except SettingsError:
        return True  # each call says what to fix
