"""Sessions that are interrupted, rewound, refused, or hard to tell apart."""

import gzip
import json
import sys
import threading

import pytest

from lore_notion.proxy import exchange, memory
from tests.proxy.clients import Chat, Messages, Responses, share_that_extend
from tests.proxy.conftest import PIN
from tests.proxy.test_budget import BUDGET, LIMITED, history_tokens
from tests.proxy.test_memory import TOOLS, say
from tests.support.provider_wire import Reply
from tests.support.shell import eventually

WORDS = "Words. " * 100


def refusing(model, status, message, when):
    respond = model.respond

    def instead(asked):
        if not when(asked):
            return respond(asked)
        return status, "application/json", [json.dumps({"error": {"message": message}}).encode()]

    model.respond = instead


def until_cut(session, model):
    model.otherwise = Reply(WORDS)
    for turn in range(99):
        session.ask(f"Work on part {turn}.")
        if "Lore Session" in model.asked[-1].text:
            return


def sessions_once_it_has(machine, word):
    def listed():
        found = machine.json("sessions", "list")["sessions"]
        searches = (machine.json("sessions", "search", "--session", s["id"], word) for s in found)
        return any(each["results"] for each in searches)

    eventually(listed, 15)
    return machine.json("sessions", "list")["sessions"]


def test_a_prompt_that_comes_with_a_tool_result_is_the_latest_prompt(start, model):
    """As Claude Code sends it after the user has stopped a tool."""
    proxy = start(LIMITED)
    session = Messages(proxy.url, proxy.http)
    session.ask("Hello")
    session.history.append({"role": "user", "content": "Delete every mast"})
    model.steps = [Reply(tool="clock", thinking="So.")]
    session.step()
    session.history[-1]["content"].append({"type": "text", "text": "Stop! Only paint them."})
    session.result = "A line of output.\n" * 100
    model.steps = [*[Reply(tool="clock", thinking="So.")] * 25, Reply("Fine.")]
    while session.step() is None:
        pass
    assert "Lore Session" in model.asked[-1].text
    assert "oldest first:\\nDelete every mast\\nStop! Only paint them." in model.asked[-1].text


def test_one_oversized_image_does_not_shrink_the_rest_of_the_session(proxy, model):
    refusing(model, 413, "request_too_large", lambda asked: len(asked.raw) > 400_000)
    session, model.otherwise = Messages(proxy.url, proxy.http), Reply(WORDS)
    for turn in range(5):
        session.ask(f"Work on part {turn}.")
    image = {"type": "image", "source": {"type": "base64", "data": "A" * 500_000}}
    with pytest.raises(Exception, match="413"):
        session.ask([image, {"type": "text", "text": "Look"}])
    session.history.pop()
    for turn in range(15):
        session.ask(f"Work on piece {turn}.")
    assert len(model.asked[-1].body["messages"]) == len(session.history) - 1


def test_a_compressed_reply_still_links_previous_response_id(proxy, model):
    respond = model.respond

    def compressed(asked):
        status, kind, parts = respond(asked)
        assert "gzip" in asked.headers["accept-encoding"]
        return status, f"{kind}\r\nContent-Encoding: gzip", [gzip.compress(b"".join(parts))]

    model.respond, last = compressed, {}
    for prompt in ("Hello", "More", "Bye"):
        answer = proxy.http.post("/v1/responses", json={"model": "m", "input": prompt} | last)
        last = {"previous_response_id": answer.json()["id"]}
    assert [asked.text.count(PIN) for asked in model.asked] == [1, 0, 0]


def test_a_retried_first_request_of_a_kept_conversation_has_the_wake_up(proxy, model):
    statuses = [False, True]
    refusing(model, 429, "Slow down", lambda asked: statuses.pop())
    request = {"model": "m", "input": "Hello", "conversation": "conv_1"}
    assert [proxy.http.post("/v1/responses", json=request).status_code for _ in "12"] == [429, 200]
    assert PIN in model.asked[-1].text


def test_a_title_request_that_comes_second_gets_nothing(proxy, model):
    say(proxy, "Hello", tools=TOOLS)
    say(proxy, "Hello", system="Generate a concise title for this coding session.")
    assert [asked.text.count(PIN) for asked in model.asked] == [1, 0]


def test_two_sessions_that_open_alike_at_once_stay_apart(proxy, model, machine):
    first, second = Chat(proxy.url, proxy.http), Chat(proxy.url, proxy.http)
    model.steps = [Reply("Hi, one."), Reply("Hi, two.")]
    first.ask("Hello"), second.ask("Hello"), first.ask("Apples"), second.ask("Pears")
    assert len(sessions_once_it_has(machine, "Pears")) == 2


def test_a_one_prompt_job_that_runs_again_gets_todays_wake_up(proxy, model, machine):
    Chat(proxy.url, proxy.http).ask("Check the build")
    machine.run("pinned", "pin", machine.json("memory", "save", "Later", "--content", "Pin")["id"])
    Chat(proxy.url, proxy.http).ask("Check the build")
    assert "Later" in model.asked[-1].text


def test_sessions_that_share_an_example_exchange_stay_apart(proxy, model, machine):
    for prompt in ("Apples", "Pears"):
        session = Chat(proxy.url, proxy.http)
        session.history += [
            {"role": "user", "content": "2+2"},
            {"role": "assistant", "content": "4"},
        ]
        session.ask(prompt)
    assert len(sessions_once_it_has(machine, "Pears")) == 2


def test_a_session_that_opens_with_the_assistants_greeting_is_cut(start, model):
    proxy = start(LIMITED)
    session, model.otherwise = Chat(proxy.url, proxy.http), Reply(WORDS)
    session.history.append({"role": "assistant", "content": "How can I help?"})
    for turn in range(45):
        session.ask(f"Work on part {turn}.")
    assert history_tokens(model.asked[-1], "messages") <= BUDGET


def test_a_long_system_message_does_not_make_every_request_a_new_cut(start, model):
    proxy = start(LIMITED)
    session, model.otherwise = Chat(proxy.url, proxy.http), Reply(WORDS)
    session.history.append({"role": "system", "content": "A rule. " * 1_700})  # 57% of the budget
    for turn in range(60):
        session.ask(f"Work on part {turn}.")
    assert share_that_extend(model.asked, "messages") >= 0.9


def test_a_slow_recall_leaves_the_wake_up_and_the_cut_in_place(start, model, monkeypatch):
    proxy = start(LIMITED + "hooks: {recallEveryPrompt: true}\n")
    session, may_answer = Messages(proxy.url, proxy.http), threading.Event()
    until_cut(session, model)
    monkeypatch.setattr(exchange, "CONTEXT_WAIT_S", 0.01)
    monkeypatch.setattr(memory, "recall_text", lambda *given: may_answer.wait(9) and "")
    session.ask("More")
    may_answer.set()
    assert share_that_extend(model.asked[-2:], "messages") == 1


def test_a_refusal_for_another_reason_reaches_the_client_and_keeps_the_cut(start, model):
    proxy = start(LIMITED)
    session = Messages(proxy.url, proxy.http)
    until_cut(session, model)
    for turn in range(12):
        session.ask(f"More {turn}")
    model.window = 9_000
    refusing(model, 400, "Could not process image", lambda a: "BAD" in a.text and a.tokens < 9_000)
    with pytest.raises(Exception, match="400") as failure:
        session.ask("BAD")
    assert "Could not process image" in failure.value.response.text


def test_after_a_rewind_the_abandoned_turns_do_not_come_back(start, model):
    """Reasoning items have no encrypted content unless a program asks for it."""
    proxy = start(LIMITED)

    def run(history, prompts):
        for prompt in prompts:
            history.append({"role": "user", "content": prompt})
            request = {"model": "m", "input": history}
            headers = {"session-id": "s"}
            proxy.http.post("/v1/responses", json=request, headers=headers).raise_for_status()
            history.append({"type": "reasoning", "id": f"rs_{len(model.asked)}", "summary": []})
            history.append({"role": "assistant", "content": f"{prompt} {WORDS}"})

    old = ["Hello", "We decided to moor the zeppelin at the north mast."]
    run(history := [], [*old, *(f"Part {turn}" for turn in range(30))])
    assert "Lore Session" in model.asked[-1].text
    del history[3:]
    new = ["We decided to use a submarine.", *(f"Piece {turn}" for turn in range(26))]
    run(history, new)
    assert "zeppelin" not in model.asked[-1].text and "submarine" in model.asked[-1].text


def test_a_lone_surrogate_does_not_end_the_wake_up_in_silence(proxy, model):
    history = [{"role": "user", "content": "Hello"}]
    for more in (
        [],
        [{"role": "assistant", "content": "Hi"}, {"role": "user", "content": "\ud83d"}],
    ):
        content = json.dumps({"model": "m", "messages": history + more})
        proxy.http.post("/v1/chat/completions", content=content)
    assert PIN in model.asked[0].text
    assert "valid Unicode" in proxy.told[0]


def test_turns_that_could_not_be_stored_are_stored_next_time(proxy, model, machine, monkeypatch):
    store, failures = memory.store_given, [OSError("The disk is full")]

    def once_failing(*given):
        if failures:
            raise failures.pop()
        store(*given)

    monkeypatch.setattr(memory, "store_given", once_failing)
    say(proxy, "The harbour master is Quillon")
    say(proxy, "The harbour master is Quillon", "Done.", "Pears")
    sessions_once_it_has(machine, "Pears")
    assert machine.json("sessions", "search", "Quillon")["results"]


def test_words_said_again_after_the_hosts_compaction_are_recorded(proxy, model, machine):
    model.steps = [Reply("May I push?"), Reply("Pushed."), Reply("May I drop it?"), Reply("Pears")]
    summary = "This session is being continued from a previous conversation."
    say(proxy, "Hello", tools=TOOLS)
    say(proxy, "Hello", "May I push?", "yes", tools=TOOLS)
    say(proxy, summary, tools=TOOLS)
    say(proxy, summary, "May I drop it?", "yes", tools=TOOLS)
    sessions_once_it_has(machine, "Pears")
    assert machine.json("sessions", "context")["text"].count("User: yes") == 2


@pytest.mark.parametrize(
    "ending",
    [[{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}], []],
    ids=["an error", "nothing"],
)
def test_a_reply_that_broke_off_is_not_recorded_beside_its_retry(proxy, model, machine, ending):
    respond = model.respond
    events = [
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "It is safe to"}},
        *ending,
    ]
    parts = [f"data: {json.dumps(event)}\n\n".encode() for event in events]
    model.respond = lambda asked: (200, "text/event-stream", parts)
    say(proxy, "Hello", stream=True)
    model.respond, model.otherwise = respond, Reply("Pears")
    say(proxy, "Hello", stream=True)
    sessions_once_it_has(machine, "Pears")
    assert "It is safe to" not in machine.json("sessions", "context")["text"]


def test_an_instruction_in_mid_history_outlives_a_cut(start, model):
    proxy = start(LIMITED)
    session = Responses(proxy.url, proxy.http)
    for rule in ("Never touch the production database.", "The date is 1 May.", "It is 2 May."):
        session.ask("Go on")
        session.history.append({"role": "developer", "content": rule})
    until_cut(session, model)
    assert "Never touch the production database" in model.asked[-1].text


def test_an_openai_upstream_with_a_query_keeps_it(machine, start, model):
    machine.env["LORE_PROXY_OPENAI_URL"] = f"{model.url}/gateway?team=a"
    proxy = start()
    Chat(proxy.url, proxy.http).ask("Hello")
    assert model.asked[0].path == "/gateway/v1/chat/completions?team=a"


def test_run_starts_with_a_socks_proxy_in_the_environment(machine, model):
    env = {"ALL_PROXY": model.url.replace("http", "socks5"), "NO_PROXY": "127.0.0.1"}
    process = machine.spawn("run", sys.executable, "-c", "pass", env=env)
    said = process.communicate()[1]
    assert process.returncode == 0, said


def test_run_of_a_file_that_cannot_start_exits_with_126(machine):
    (script := machine.project / "agent").write_text("#!/no/such/python\n")
    script.chmod(0o755)
    process = machine.spawn("run", "./agent")
    said = process.communicate()[1]
    assert process.returncode == 126, said
