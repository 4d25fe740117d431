"""The forms in which Claude Code and Codex write a turn."""

import json

import pytest

from lore_notion.sessions.transcript import turns_in


def completed(kind, part):
    item = {"type": kind, "content": [{"type": part, "text": "Hello"}]}
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}


@pytest.mark.parametrize(
    ("entry", "role"),
    [
        (completed("UserMessage", "text"), "user"),
        (completed("AgentMessage", "Text"), "assistant"),
        (
            {
                "type": "response_item",
                "payload": {"type": "custom_tool_call_output", "output": "Hello"},
            },
            "tool",
        ),
        (
            {"attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "Hello"}},
            "user",
        ),
    ],
)
def test_the_hosts_other_shapes_of_a_turn_are_read(entry, role):
    assert [(t.role, t.text) for t in turns_in(json.dumps(entry).encode(), 0)] == [(role, "Hello")]
