"""Asks a daemon to answer a call. No settings are read: a daemon says if the vault is its own."""

import json
import os
import socket
from pathlib import Path
from typing import Any

from lore_notion.model.version import VERSION

CARD = "daemon.json"
TOKEN = "daemon.token"
CALL_PATH = "/v1/call"

_CONNECT_S = 0.5
_ANSWER_S = 30.0
_SENT = ("LORE_", "XDG_", "CLAUDECODE", "CLAUDE_CODE_", "HOME", "USERPROFILE")


def ask_daemon(home: Path, operation: str, arguments: dict[str, Any]) -> dict[str, Any] | None:
    """None if no daemon under `home` serves this directory. The caller then does the work."""
    call = {
        "version": VERSION,
        "operation": operation,
        "arguments": arguments,
        "cwd": str(Path.cwd()),
        "env": {name: _shared(name) for name in os.environ if name.startswith(_SENT)},
    }
    for card in sorted(home.glob(f"*/{CARD}")):
        try:
            port = int(json.loads(card.read_bytes())["url"].rpartition(":")[2])
            if answer := _post(port, card.with_name(TOKEN).read_text(), json.dumps(call).encode()):
                return answer
        except (OSError, ValueError, KeyError, AttributeError, TypeError, OverflowError):
            continue  # it was killed, or has yet to listen
    return None


def _shared(name: str) -> str:
    """Of a variable that may hold a secret, only that it is set."""
    return (
        "1"
        if name.startswith("CLAUDE_CODE_") or name.endswith(("TOKEN", "_KEY"))
        else os.environ[name]
    )


def _post(port: int, token: str, body: bytes) -> dict[str, Any] | None:
    # By hand, since importing http.client takes longer than the search.
    head = (
        f"POST {CALL_PATH} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\n"
        f"Authorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with socket.socket() as connection:
        connection.settimeout(_CONNECT_S)
        connection.connect((b"127.0.0.1", port))
        connection.settimeout(_ANSWER_S)
        connection.sendall(head.encode() + body)
        with connection.makefile("rb") as reply:
            status, _, content = reply.read().partition(b"\r\n\r\n")
    return dict(json.loads(content)) if status.startswith(b"HTTP/1.1 200") else None
