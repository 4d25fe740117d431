"""`lore hooks NAME`. It always exits 0, since other exit codes can block the assistant."""

from __future__ import annotations

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_EVENT_BYTES = 20_000_000
_LONGEST_TEXT = 100_000
_DAEMON_TIMEOUT_S = 4.0  # it may still be loading its model, and a host allows 10 s
_KEPT = ("session_id", "transcript_path", "hook_event_name", "source", "prompt")


def run_hook(arguments: list[str]) -> None:
    name, output = arguments[0], ""
    try:
        if "--agent" in arguments[:-1]:
            os.environ.setdefault("LORE_AGENT_NAME", arguments[arguments.index("--agent") + 1])
        text = _input(name)
        if name == "autosave" and text.strip():
            output = "{}\n"
        if name not in ("wakeup", "autosave", "session-end"):
            raise ValueError(f"there is no hook {name!r}; there are wakeup, autosave, session-end")
        if os.environ.get("LORE_BACKGROUND_AGENT") == "true":
            return  # this session is a model that Lore itself has started
        if name == "wakeup":
            output = _wake_up(_event(text))
        elif text.strip():
            from lore_notion.sessions.queue import submit

            submit(_event(text), is_last=name == "session-end")
    except Exception as error:
        from lore_notion.model.text import one_line, printable

        print(message := f"[lore] {printable(one_line(str(error), 600))}", file=sys.stderr)
        if name == "wakeup":  # a host shows this, and hides the stderr of a hook that exits 0
            output = json.dumps({"systemMessage": message}) + "\n"
    finally:
        _write(output)


def _input(name: str) -> str:
    # Classic's old shell wrappers pass the event in a variable.
    given = os.environ.pop("LORE_WAKEUP_EVENT" if name == "wakeup" else "LORE_AUTOSAVE_CONTENT", "")
    if given or sys.stdin is None or sys.stdin.isatty():
        return given
    return sys.stdin.buffer.read(_LONGEST_EVENT_BYTES).decode("utf-8-sig", "replace")


def _event(text: str) -> dict[str, Any]:
    """Returns the event's text fields, and changes to its working directory."""
    try:
        event = dict(json.loads(text or "{}"))
    except (ValueError, TypeError, RecursionError):
        print("[lore] The event is not a JSON object.", file=sys.stderr)
        event = {}
    if isinstance(event.get("cwd"), str) and os.path.isdir(event["cwd"]):
        os.chdir(event["cwd"])
    return {
        key: event[key][:_LONGEST_TEXT].encode(errors="replace").decode()
        for key in (*_KEPT, "last_assistant_message")
        if isinstance(event.get(key), str)
    }


def _wake_up(event: dict[str, Any]) -> str:
    from lore_notion.client.daemon import WAKE_UP, ask_daemon

    if served := ask_daemon(WAKE_UP, event, _DAEMON_TIMEOUT_S):
        return str(served["text"])
    from lore_notion.ops.wake_up_hook import wake_up_here

    return wake_up_here(event)


def _write(output: str) -> None:
    try:
        sys.stdout.buffer.write(output.encode(errors="replace"))
        sys.stdout.flush()
    except OSError:
        os._exit(0)  # the host has gone, and Python's own last flush would fail in turn
