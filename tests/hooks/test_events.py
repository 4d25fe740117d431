"""Each host's events reach the hooks, and get an answer in that host's form."""

import json
import time

import pytest

from lore_notion.sessions.transcript import turns_in
from tests.hooks.test_hooks import hook, prompt
from tests.support.shell import eventually


@pytest.fixture
def pinned(shell):
    shell.run("init")
    shell.run("pinned", "pin", shell.json("memory", "save", "Pin", "--content", "No Fridays")["id"])
    return shell


def test_cursor_gets_json_a_wake_up_and_its_session_back(pinned, tmp_path):
    def send(name, event, **more):
        given = {"conversation_id": "c1", "generation_id": "g1", "hook_event_name": event}
        given |= {"workspace_roots": [str(pinned.project)], "transcript_path": None}
        return json.loads(hook(pinned, name, given | more)[0])

    assert "No Fridays" in send("wakeup", "sessionStart")["additional_context"]
    assert send("autosave", "beforeSubmitPrompt", prompt="Moor it") == {"continue": True}
    for _ in range(2):  # as when both the project and the user have the hook
        assert send("autosave", "afterAgentResponse", text="Moored.") == {}
    assert send("session-end", "sessionEnd") == {}
    eventually(lambda: not any((pinned.home / "autosave-queue").glob("*.json")))
    text = pinned.json("sessions", "context")["text"]
    assert text.split() == ["User:", "Moor", "it", "Assistant:", "Moored."]

    assert send("wakeup", "postToolUse", tool_use_id="1") == send("wakeup", "preCompact") == {}
    context = send("wakeup", "postToolUse", tool_use_id="2")["additional_context"]
    assert "No Fridays" in context and "Moored." in context
    assert send("wakeup", "postToolUse", tool_use_id="3") == {}


def test_a_subagent_gets_the_pins_and_takes_no_wake_up_from_its_parent(pinned):
    event = {"session_id": "s1", "hook_event_name": "SubagentStart"}
    answer = json.loads(hook(pinned, "wakeup", event)[0])["hookSpecificOutput"]
    assert answer["hookEventName"] == "SubagentStart" and "Fridays" in answer["additionalContext"]
    assert hook(pinned, "wakeup", event)[0] == "{}\n"  # a second copy of the hook
    assert "Fridays" in hook(pinned, "wakeup", {"session_id": "s1", "prompt": "Go"})[0]


def test_gemini_gets_the_pins_once_after_each_compaction(pinned, tmp_path):
    file = tmp_path / "chat.jsonl"

    def after_tool(written):
        with file.open("a") as lines:
            entry = {"id": written, "type": "user", "content": [{"text": written}]}
            print(json.dumps(entry), file=lines)
        event = {"session_id": "g", "hook_event_name": "AfterTool", "timestamp": written}
        return "Fridays" in hook(pinned, "wakeup", event | {"transcript_path": str(file)})[0]

    summaries = [f"<state_snapshot>{n}</state_snapshot>" for n in (1, 2)]
    assert [*map(after_tool, ["a", summaries[0], "b", summaries[1]])] == [False, True, False, True]


def test_long_pins_leave_room_for_the_session_after_a_compaction(here):
    for number in range(10):
        row = here.do("memory save", title=f"Pin {number}", content="Long. " * 2_000)
        here.do("pinned pin", memoryId=row["id"])
    turns = [{"id": str(n), "role": "user", "text": f"Step {n}. " * 99} for n in range(50)]
    text = prompt(here, "", source="compact", turns=turns)
    assert "Pin 9" in text and "Step 49" in text and len(text) < 10_000


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("<command-name>/a</command-name>\n<command-args>b c</command-args>", ["/a b c"]),
        (
            "<command-name>/clear</command-name>\n<command-message>clear</command-message>",
            ["/clear"],
        ),
        ([{"type": "text", "text": "[Request interrupted by user for tool use]"}], []),
        (
            "What does [Request interrupted by user] mean?",
            ["What does [Request interrupted by user] mean?"],
        ),
    ],
)
def test_the_users_words_are_what_they_typed(content, said):
    line = json.dumps({"type": "user", "message": {"content": content}}).encode()
    assert [turn.text for turn in turns_in(line, time.time())] == said
