"""Asks a daemon to answer a call. No settings are read: a daemon says if the vault is its own."""

from __future__ import annotations

import _socket  # `socket` takes longer to import than the daemon takes to answer
import json
import os
import time

from lore_notion.client.home import state_home
from lore_notion.model.version import VERSION

TYPE_CHECKING = False  # as `typing.TYPE_CHECKING`, without the time that importing it takes
if TYPE_CHECKING:
    from typing import Any

DAEMON_FILE = "daemon.json"
TOKEN = "daemon.token"
CALL_PATH = "/v1/call"
# The calls that are not declared operations.
WAKE_UP, COMMAND_LINE, EMBED = "hook wakeup", "command line", "embed"

_CONNECT_S = 0.5
_SENT_PREFIXES = ("LORE_", "XDG_", "CLAUDECODE", "CLAUDE_CODE_", "HOME", "USERPROFILE")
_silent: dict[str, float] = {}  # by folder, until when a daemon that timed out is not asked again


def ask_daemon(
    operation: str, arguments: dict[str, Any], timeout_s: float = 30.0
) -> dict[str, Any] | None:
    """None if no daemon serves this directory. The caller then does the work."""
    call: dict[str, Any] = {
        "version": VERSION,
        "operation": operation,
        "arguments": arguments,
        "cwd": os.getcwd(),
        "env": {
            name: _value_to_send(name) for name in os.environ if name.startswith(_SENT_PREFIXES)
        },
    }
    call["env"].setdefault("LORE_UTC_OFFSET_S", str(time.localtime().tm_gmtoff))
    home = state_home(os.environ)
    for name in sorted(os.listdir(home)) if os.path.isdir(home) else ():
        if time.monotonic() < _silent.get(name, 0):
            continue
        try:
            info, token = (_read(os.path.join(home, name, file)) for file in (DAEMON_FILE, TOKEN))
            url, pid = (json.loads(info)[key] for key in ("url", "pid"))
            if os.name == "posix":
                os.kill(pid, 0)  # raises if it is gone, when another program may have its port
            if answer := _post(
                url.removeprefix("http://"), token.strip(), json.dumps(call).encode(), timeout_s
            ):
                return answer
        except TimeoutError:
            _silent[name] = time.monotonic() + timeout_s
        except (OSError, ValueError, KeyError, AttributeError, TypeError, OverflowError):
            continue  # this vault's daemon is absent, was killed, or is not listening yet
    return None


def _read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def _value_to_send(name: str) -> str:
    """For a variable that may hold a secret, the daemon learns only that it is set."""
    secret = name.startswith("CLAUDE_CODE_") or name.endswith(("TOKEN", "_KEY"))
    return "1" if secret else os.environ[name]


def _post(address: str, token: str, body: bytes, timeout_s: float) -> dict[str, Any] | None:
    # By hand, since importing http.client takes longer than the search.
    head = (
        f"POST {CALL_PATH} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n"
        f"Authorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    host, _, port = address.rpartition(":")
    connection = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    try:
        connection.settimeout(_CONNECT_S)
        connection.connect((host.strip("[]").encode(), int(port)))
        connection.settimeout(timeout_s)
        connection.sendall(head.encode() + body)
        reply = b"".join(iter(lambda: connection.recv(1 << 16), b""))
    finally:
        connection.close()
    status, _, content = reply.partition(b"\r\n\r\n")
    return dict(json.loads(content)) if status.startswith(b"HTTP/1.1 200") else None
