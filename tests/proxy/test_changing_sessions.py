"""Sessions that run side by side, change their own history, or meet the upstream's limits."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.proxy.clients import Chat, Messages
from tests.proxy.test_budget import DECISION, LIMITED
from tests.proxy.test_unusual_sessions import WORDS, sessions_once_it_has
from tests.support.provider import Provider, serving
from tests.support.provider_wire import Reply


def work_until_cut(session, model):
    for turn in range(99):
        session.ask(f"Work on part {turn}. {WORDS}")
        if "Lore Session" in model.asked[-1].text:
            return


def test_a_resumed_session_does_not_get_the_notes_of_another(start, model):
    proxy = start(LIMITED)
    first, resumed = Chat(proxy.url, proxy.http), Chat(proxy.url, proxy.http)
    model.steps = [Reply("Hi, one.")]
    first.ask("Hello"), first.ask(DECISION)
    work_until_cut(first, model)
    turns = [("Hello", "Hi, two."), *((f"Count sheep {turn}", "Done.") for turn in range(40))]
    for prompt, answer in turns:
        resumed.history.append({"role": "user", "content": prompt})
        resumed.history.append({"role": "assistant", "content": answer})
    resumed.ask("How many?")
    assert "Lore Session" not in model.asked[-1].text and "sheep 0" in model.asked[-1].text


def test_a_turn_that_the_user_has_edited_leaves_the_notes(start, model):
    proxy = start(LIMITED)
    proxy.http.headers["session-id"] = "s"
    session = Chat(proxy.url, proxy.http)
    session.ask("Hello"), session.ask(DECISION)
    work_until_cut(session, model)
    session.history[2]["content"] = "We decided to use a submarine."
    session.ask("Go on")
    assert "zeppelin" not in model.asked[-1].text and "submarine" in model.asked[-1].text


def test_two_sessions_whose_first_requests_overlap_stay_apart(proxy, model, machine):
    both_have_asked = threading.Barrier(2, timeout=10)
    sessions = [Chat(proxy.url, proxy.http), Chat(proxy.url, proxy.http)]
    model.otherwise = lambda asked: Reply(f"Hi, number {both_have_asked.wait()}.")
    with ThreadPoolExecutor(2) as pool:
        assert len({*pool.map(lambda session: session.ask("Hello"), sessions)}) == 2
    model.otherwise = Reply("Done.")
    sessions[0].ask("Apples"), sessions[1].ask("Pears")
    assert len(sessions_once_it_has(machine, "Pears")) == 2


def test_a_reminder_at_the_end_of_each_request_does_not_split_the_session(proxy, model, machine):
    history, reminder = [], {"role": "system", "content": "Answer briefly."}
    for prompt in ("Hello", "Apples", "Plums", "Pears"):
        history.append({"role": "user", "content": prompt})
        request = {"model": "m", "messages": [*history, reminder]}
        answer = proxy.http.post("/v1/chat/completions", json=request).raise_for_status()
        history.append(answer.json()["choices"][0]["message"])
    assert len(sessions_once_it_has(machine, "Pears")) == 1


def test_a_first_prompt_that_fits_only_without_the_wake_up_is_answered(proxy, model):
    request = {"model": "m", "messages": [{"role": "user", "content": WORDS * 15}]}
    content = json.dumps(request, separators=(",", ":"))
    model.window = len(content) // 3 + 10
    answer = proxy.http.post("/v1/chat/completions", content=content)
    assert answer.status_code == 200, answer.text


def test_an_openai_request_with_a_gateways_key_does_not_go_to_anthropic(machine, start):
    with serving(Provider()) as anthropic:
        reached, respond = [], anthropic.respond
        anthropic.respond = lambda asked: reached.append(asked.path) or respond(asked)
        machine.env["LORE_PROXY_ANTHROPIC_URL"] = anthropic.url
        proxy = start()
        proxy.http.headers["x-api-key"] = "made-up-gateway-key"
        for path in ("/v1/responses", "/v1/responses/compact", "/v1/embeddings"):
            proxy.http.post(path, json={"model": "m", "input": "Hello"})
    assert not reached


def test_a_refusal_inside_a_chat_stream_gets_the_next_request_cut(proxy, model, machine):
    session, respond = Chat(proxy.url, proxy.http), model.respond
    for turn in range(20):
        session.ask(f"Work on part {turn}. {WORDS}")
    error = {"message": "This model's maximum context length is 4096 tokens.", "code": 400}
    parts = [f"data: {json.dumps({'error': error})}\n\n".encode()]
    model.respond = lambda asked: (200, "text/event-stream", parts)
    history = [{"role": "system", "content": "Help."}, *session.history]
    request = {"model": "m", "messages": [*history, {"role": "user", "content": "Pears"}]}
    proxy.http.post("/v1/chat/completions", json=request | {"stream": True})
    sessions_once_it_has(machine, "Pears")
    model.respond = respond
    session.ask("Pears")
    assert len(model.asked[-1].body["messages"]) < len(history)


def test_a_kept_conversation_records_an_answer_that_is_given_again(proxy, model, machine):
    answers = {"Is it built?": "Yes.", "Is it safe?": "No.", "Is it late?": "Yes.", "Bye": "Pears"}
    for prompt, answer in answers.items():
        model.otherwise = Reply(answer)
        request = {"model": "m", "input": prompt, "conversation": "conv_1"}
        proxy.http.post("/v1/responses", json=request).raise_for_status()
    sessions_once_it_has(machine, "Pears")
    assert machine.json("sessions", "context")["text"].count("Yes.") == 2


def test_a_history_that_the_upstream_keeps_has_its_tool_calls_recorded(proxy, model, machine):
    model.steps = [Reply(tool="clock", arguments={"city": "Quillon"}), Reply("Pears")]
    request = {"model": "m", "tools": [{"type": "function", "name": "clock"}]}
    first = proxy.http.post("/v1/responses", json=request | {"input": "The time?"}).json()
    call_id = first["output"][0]["call_id"]
    result = {"type": "function_call_output", "call_id": call_id, "output": "Noon"}
    request |= {"input": [result], "previous_response_id": first["id"]}
    proxy.http.post("/v1/responses", json=request).raise_for_status()
    sessions_once_it_has(machine, "Pears")
    assert machine.json("sessions", "search", "Noon")["results"]
    assert machine.json("sessions", "search", "Quillon")["results"]


def test_the_key_of_a_request_is_not_stored_when_a_tool_prints_it(proxy, model, machine):
    key = "0f3a9c1b" * 4
    proxy.http.headers["authorization"] = f"Bearer {key}"
    session = Messages(proxy.url, proxy.http)
    session.result = f"Quillon {key}"
    model.steps = [Reply(tool="clock", thinking="So."), Reply("Pears")]
    session.ask("Run the script that prints my login.")
    sessions_once_it_has(machine, "Pears")
    assert key not in json.dumps(machine.json("sessions", "search", "Quillon"))


def test_a_tool_result_that_comes_after_the_next_prompt_keeps_its_call(start, model):
    proxy = start(LIMITED)
    history = [{"role": "user", "content": "Hello"}]
    for turn in range(30):
        history.append({"role": "assistant", "content": WORDS})
        history.append({"role": "user", "content": f"Work on part {turn}."})
    history += [
        {"type": "function_call", "call_id": "c", "name": "build", "arguments": WORDS * 14},
        {"role": "user", "content": "Is it still running?"},
        {"role": "assistant", "content": "Yes."},
        {"type": "function_call_output", "call_id": "c", "output": "Built."},
        {"role": "user", "content": "Go on"},
    ]
    model.window = 9_000
    answer = proxy.http.post("/v1/responses", json={"model": "m", "input": history})
    assert answer.status_code == 200 and not model.refused, answer.text
