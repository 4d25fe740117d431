"""What the proxy adds to a session, and what it keeps of it."""

import json
import threading

import pytest

from lore_notion.proxy import exchange, memory
from tests.proxy.clients import KEY, SESSIONS, Chat, Messages, share_that_extend
from tests.proxy.conftest import PIN
from tests.support.provider_wire import Reply
from tests.support.shell import eventually

RULE = "From now on, round only the invoice total."
TOOLS = [{"name": "clock", "input_schema": {"type": "object"}}]
CLAUDE = {"x-claude-code-session-id": "s1", "anthropic-version": "2023-06-01"}


def say(proxy, *messages, headers=CLAUDE, **more):
    roles = ("user", "assistant")
    history = [{"role": roles[at % 2], "content": text} for at, text in enumerate(messages)]
    request = {"model": "m", "max_tokens": 99, "messages": history, **more}
    return proxy.http.post("/v1/messages", json=request, headers=headers).raise_for_status()


@pytest.mark.parametrize("kind", SESSIONS)
def test_an_official_client_gets_one_wake_up_and_its_session_is_kept(proxy, model, machine, kind):
    session, secret = kind(proxy.url), "ghp_" + "a1B2" * 9
    model.steps = [Reply(tool="clock", thinking="Hm."), Reply("It is noon. Zoë agrees.")]
    assert session.ask(f"What time is it? {secret}") == "It is noon. Zoë agrees."
    machine.run("pinned", "pin", machine.json("memory", "save", "Later", "--content", "Pin")["id"])
    assert session.ask(RULE) == "Done."
    assert [asked.text.count(PIN) for asked in model.asked] == [1, 1, 1] and not model.refused
    assert share_that_extend(model.asked, kind.key) == 1 and "Later" not in model.asked[-1].text

    eventually(
        lambda: "invoice total" in machine.run("recall", "--source", "autosave_learning").stdout
    )
    lines = machine.json("sessions", "context")["text"].splitlines()
    assert [line.split()[0] for line in lines] == [
        "User:",
        "Tool:",
        "Tool:",
        "Assistant:",
        "User:",
        "Assistant:",
    ]
    stored = b"".join(file.read_bytes() for file in machine.home.rglob("*") if file.is_file())
    assert KEY.encode() not in stored and secret.encode() not in stored and not proxy.told


def test_a_second_session_that_opens_alike_is_its_own(proxy, model, machine):
    first, second = Chat(proxy.url, proxy.http), Chat(proxy.url, proxy.http)
    first.ask("Hello"), first.ask("More")
    machine.run("pinned", "pin", machine.json("memory", "save", "Later", "--content", "Pin")["id"])
    second.ask("Hello"), first.ask("Again"), second.ask("Other")
    assert ["Later" in asked.text for asked in model.asked] == [False, False, True, False, True]
    eventually(
        lambda: sorted(s["turns"] for s in machine.json("sessions", "list")["sessions"]) == [4, 6]
    )


def test_recall_goes_after_the_cached_prefix_and_stays_there(start, model, machine):
    machine.run(
        "memory", "save", "Webhook signatures use the raw body", "--content", "Never parse."
    )
    for number in range(4):
        machine.run("memory", "save", f"Newer {number}", "--content", "Text")
    proxy, asking = (
        start("hooks: {recallEveryPrompt: true}\n"),
        "why does the webhook signature fail?",
    )
    marked = [{"type": "text", "text": asking, "cache_control": {"type": "ephemeral"}}]
    say(proxy, "Hello")
    say(proxy, "Hello", "Hi", marked)
    say(proxy, "Hello", "Hi", asking, "Because", "Thanks")
    first, second, third = (asked.body["messages"] for asked in model.asked)
    assert first[0] == second[0] == third[0] and second[2]["content"][0] == marked[0]
    assert "Never parse" in second[2]["content"][1]["text"]
    assert third[2]["content"] == [{"type": "text", "text": asking}, second[2]["content"][1]]


def test_a_host_that_has_the_hooks_gets_nothing_twice(proxy, model, machine):
    hook = machine.spawn("hooks", "wakeup", stdin=-1)
    context = hook.communicate(json.dumps({"session_id": "s1", "transcript_path": "t"}))[0]
    say(proxy, "Hello")
    say(proxy, f"Hello\n{context}", headers={"anthropic-version": "1"})
    say(proxy, "Last", headers={"x-claude-code-session-id": "s2"})
    assert [asked.text.count(PIN) for asked in model.asked] == [0, 1, 1]
    assert [s["id"] for s in eventually(lambda: machine.json("sessions", "list")["sessions"])] == [
        "s2"
    ]


def test_side_requests_get_nothing_and_a_subagent_is_not_recorded(proxy, model, machine):
    say(proxy, "quota", max_tokens=1)
    say(proxy, "Please write a 5-10 word title for the following conversation: Hello")
    say(proxy, "Hello", system="Generate a concise title for this coding session.")
    say(proxy, "Hello", tools=TOOLS)
    say(proxy, "Is this command safe? ls")
    say(proxy, "Count the masts", tools=TOOLS, headers=CLAUDE | {"x-claude-code-agent-id": "a"})
    say(
        proxy,
        "Hello",
        "Done.",
        "Create a detailed summary of the conversation so far.",
        tools=TOOLS,
    )
    say(proxy, "Hello", "Done.", "Bye", tools=TOOLS)
    assert [asked.text.count(PIN) for asked in model.asked] == [0, 0, 0, 1, 0, 1, 1, 1]
    eventually(lambda: machine.json("sessions", "search", "bye")["results"])
    said = machine.json("sessions", "context")["text"].split()
    assert said == ["User:", "Hello", "Assistant:", "Done.", "User:", "Bye", "Assistant:", "Done."]


def test_a_conversation_that_the_upstream_keeps_gets_its_wake_up_once(proxy, model, machine):
    last = {}
    for prompt in ("Hello", "Hello", "Bye"):
        answer = proxy.http.post("/v1/responses", json={"model": "m", "input": prompt} | last)
        last = {"previous_response_id": answer.json()["id"]}
    assert [asked.text.count(PIN) for asked in model.asked] == [1, 0, 0]
    eventually(lambda: [s["turns"] for s in machine.json("sessions", "list")["sessions"]] == [6])


def test_a_slow_vault_holds_up_no_request_and_status_says_so(proxy, model, machine, monkeypatch):
    may_answer, wake_up = threading.Event(), memory.wake_up_text
    monkeypatch.setattr(exchange, "CONTEXT_WAIT_S", 0.01)
    monkeypatch.setattr(
        memory, "wake_up_text", lambda *given: may_answer.wait(60) and wake_up(*given)
    )
    session = Messages(proxy.url, proxy.http)
    session.ask("Hello")
    assert model.asked[0].body["messages"] == session.history[:1]
    eventually(lambda: "did not answer in time" in str(machine.json("status")["warnings"]))
    monkeypatch.setattr(exchange, "CONTEXT_WAIT_S", 60)
    may_answer.set()
    session.ask("More")
    assert PIN in model.asked[1].text and share_that_extend(model.asked, "messages") == 1


def test_a_damaged_session_store_stops_no_request(proxy, model, machine):
    (machine.vault_folder / "sessions.db").write_bytes(b"garbage" * 1_000)
    assert Messages(proxy.url, proxy.http).ask("Hello") == "Done."
    eventually(lambda: "sessions.db" in str(machine.json("status")["warnings"]))
