"""Each host's event in one form, and a hook's answer in the form that its event takes."""

from __future__ import annotations

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_TEXT = 100_000
_KEPT = (
    *("session_id", "transcript_path", "hook_event_name", "source", "prompt"),
    "last_assistant_message",
)
_ROLES = ("user", "assistant", "tool")
_CURSOR_TURNS = {
    "beforeSubmitPrompt": ("user", "prompt"),
    "afterAgentResponse": ("assistant", "text"),
}
_CURSOR_CONTEXT = ("sessionStart", "postToolUse")
_NESTED_CONTEXT = ("SubagentStart", "BeforeAgent", "AfterTool")


def read_event(text: str) -> dict[str, Any]:
    """Returns the event's text fields and turns, and changes to its working directory."""
    try:
        given = dict(json.loads(text or "{}"))
    except (ValueError, TypeError, RecursionError):
        print("[lore] The event is not a JSON object.", file=sys.stderr)
        given = {}
    if "conversation_id" in given:
        given = _from_cursor(given)
    if isinstance(given.get("cwd"), str) and os.path.isdir(given["cwd"]):
        os.chdir(given["cwd"])
    event: dict[str, Any] = {k: _text(given[k]) for k in _KEPT if isinstance(given.get(k), str)}
    if isinstance(given.get("turns"), list):
        event["turns"] = [
            {key: _text(str(turn[key])) for key in ("id", "role", "text")}
            for turn in given["turns"]
            if isinstance(turn, dict)
            and turn.get("role") in _ROLES
            and turn.get("id")
            and turn.get("text")
        ]
    return event


def takes_context(event: dict[str, Any]) -> bool:
    name = event.get("hook_event_name", "")
    return not name[:1].islower() or name in _CURSOR_CONTEXT


def answer_to(event: dict[str, Any], context: str) -> str:
    name = event.get("hook_event_name", "")
    answer: dict[str, Any] = {"continue": True} if name == "beforeSubmitPrompt" else {}
    if name in _CURSOR_CONTEXT and context:
        answer = {"additional_context": context}
    elif name in _NESTED_CONTEXT and context:
        answer = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}
    takes_json = name[:1].islower() or name in _NESTED_CONTEXT
    return json.dumps(answer) + "\n" if takes_json else context


def _from_cursor(given: dict[str, Any]) -> dict[str, Any]:
    """Its transcript has no documented format, so the turns are taken from its events."""
    name, roots = str(given.get("hook_event_name")), given.get("workspace_roots")
    role, key = _CURSOR_TURNS.get(name, ("", ""))
    text = str(given.get(key) or "")
    return {
        "session_id": given["conversation_id"],
        "hook_event_name": name,
        "cwd": _root_with_a_vault([*map(str, roots)])
        if isinstance(roots, list) and roots
        else None,
        "turns": [
            {"id": f"{given.get('generation_id')} {role} {text}", "role": role, "text": text}
        ],
    }


def _root_with_a_vault(roots: list[str]) -> str:
    if len(roots) == 1:
        return roots[0]
    from pathlib import Path

    from lore_notion.settings.discovery import find_config

    return next((root for root in roots if find_config(Path(root), {})), roots[0])


def _text(text: str) -> str:
    return text[:_LONGEST_TEXT].encode(errors="replace").decode()
