"""`lore hooks NAME`. It always exits 0, since other exit codes can block the assistant."""

from __future__ import annotations

import json
import os
import sys

from lore_notion.client.hook_runs import DOCTOR_EVENT, record_run
from lore_notion.hooks.compaction import AFTER_TOOL, was_compacted
from lore_notion.hooks.events import answer_to, read_event, takes_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_EVENT_BYTES = 20_000_000
_DAEMON_TIMEOUT_S = 4.0  # it may still be loading its model, and a host allows 10 s


def run_hook(arguments: list[str]) -> None:
    name, output = arguments[0], ""
    try:
        options = dict(zip(arguments, arguments[1:], strict=False))  # noqa: RUF007
        if agent := options.get("--agent", ""):
            os.environ.setdefault("LORE_AGENT_NAME", agent)
        if root := options.get("--config-root"):
            os.environ["LORE_CONFIG_ROOT"] = root
        text = _input(name)
        if name == "autosave" and text.strip():
            output = "{}\n"
        if name not in ("wakeup", "autosave", "session-end"):
            raise ValueError(f"there is no hook {name!r}; there are wakeup, autosave, session-end")
        if os.environ.get("LORE_BACKGROUND_AGENT") == "true":
            return  # this session is a model that Lore itself has started
        event = read_event(text)
        output = answer_to(event, "") or output
        is_new = "session_id" not in event or record_run(agent, name, text)
        if event.get("hook_event_name") == DOCTOR_EVENT:
            output = _settings_file()
        elif name == "wakeup":
            output = answer_to(event, _wake_up(event) if is_new else "")
        elif text.strip():
            from lore_notion.sessions.queue import submit

            submit(event, is_last=name == "session-end")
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


def _wake_up(event: dict[str, Any]) -> str:
    if was_compacted(event):
        event = event | {"source": "compact"}
    elif event.get("hook_event_name") in AFTER_TOOL or not takes_context(event):
        return ""
    from lore_notion.client.daemon import WAKE_UP, ask_daemon

    if served := ask_daemon(WAKE_UP, event, _DAEMON_TIMEOUT_S):
        return str(served["text"])
    if not _settings_file():
        return ""
    from lore_notion.ops.wake_up_hook import wake_up_here

    return wake_up_here(event)


def _settings_file() -> str:
    from pathlib import Path

    from lore_notion.settings.discovery import find_config

    return str(find_config(Path.cwd(), os.environ) or "")


def _write(output: str) -> None:
    try:
        sys.stdout.buffer.write(output.encode(errors="replace"))
        sys.stdout.flush()
    except OSError:
        return  # the host has gone
