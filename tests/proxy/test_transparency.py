"""All else passes as it is, as it arrives, and only for the proxy's own user."""

import gzip
import json
import socket
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.proxy.conftest import PIN
from tests.support.shell import eventually

HELLO = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hello"}]}


def answering(model, status, kind, parts):
    def respond(asked):
        model.asked.append(asked)
        return status, kind, parts()

    model.respond = respond


def test_unknown_fields_headers_and_paths_pass(proxy, model):
    answering(model, 418, "text/x-odd", lambda: [b"\xff\x00 odd"])
    headers = {"x-new": "1", "user-agent": "mine/1", "anthropic-version": "1", "cookie": "a=b"}
    unknown = {"future": {"n": 10**25, "x": 0.1, "text": "é\u2028😀"}}
    answer = proxy.http.post("/v1/messages?beta=true&a=%2F", json=HELLO | unknown, headers=headers)
    assert (answer.status_code, answer.content) == (418, b"\xff\x00 odd")
    assert answer.headers["content-type"] == "text/x-odd" and "uvicorn" not in str(answer.headers)
    (asked,) = model.asked
    assert (
        asked.path == "/v1/messages?beta=true&a=%2F" and asked.body["future"] == unknown["future"]
    )
    assert asked.headers.keys() == answer.request.headers.keys() - {"connection"}
    assert headers.items() <= asked.headers.items()
    for method, path, body in (
        ("GET", "/v1/models/a%20b", b""),
        ("DELETE", "/api/other", b""),
        ("POST", "/v1/messages/count_tokens", json.dumps(HELLO, indent=1).encode()),
        ("POST", "/v1/messages", b'{"messages": [ not json'),
        ("POST", "/v1/chat/completions", b'{"messages":  [7]}'),
    ):
        assert proxy.http.request(method, path, content=body).status_code == 418
        assert (model.asked[-1].path, model.asked[-1].raw) == (path, body)


def test_a_compressed_request_gets_its_wake_up(proxy, model):
    content, headers = gzip.compress(json.dumps(HELLO).encode()), {"content-encoding": "gzip"}
    proxy.http.post("/v1/messages", content=content, headers=headers).raise_for_status()
    assert PIN in model.asked[0].text and "content-encoding" not in model.asked[0].headers


def test_twenty_streams_pass_byte_for_byte_and_wait_for_nothing(proxy, model):
    all_have_begun = threading.Barrier(21, timeout=60)
    parts = [": comment\n\nevent: new\ndata: é".encode()[:-1], b"\xa9\n\n"]
    may_end = threading.Event()

    def halting():
        yield parts[0]
        may_end.wait(60)
        yield parts[1]

    def read(number):
        with proxy.http.stream(
            "POST", "/v1/chat/completions", json=HELLO | {"user": number}
        ) as answer:
            first = next(rest := answer.iter_raw())
            all_have_begun.wait()
            return [first, b"".join(rest)]

    answering(model, 200, "text/event-stream", halting)
    with ThreadPoolExecutor(20) as threads:
        streams = threads.map(read, range(20))
        all_have_begun.wait()
        may_end.set()
        assert [*streams] == [parts] * 20
    assert not proxy.told


@pytest.mark.parametrize("has_begun", [True, False])
def test_a_client_that_hangs_up_cancels_the_upstream_request(machine, start, has_begun):
    with socket.create_server(("127.0.0.1", 0)) as upstream:
        machine.env["LORE_PROXY_ANTHROPIC_URL"] = f"http://127.0.0.1:{upstream.getsockname()[1]}"
        port = int(start().address.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b"GET /secret/v1/messages HTTP/1.1\r\nHost: 127.0.0.1:1\r\n\r\n")
            served = upstream.accept()[0]
            served.settimeout(60)
            assert served.recv(9_999).startswith(b"GET /v1/messages")
            if has_begun:
                served.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nsome")
                assert client.recv(9_999)
        with served:
            assert served.recv(1) == b""


def test_an_upstream_that_breaks_off_or_is_down_shows_as_such(machine, start, model):
    def breaking():
        yield b"data: {}\n\n"
        raise ConnectionResetError

    answering(model, 200, "text/event-stream", breaking)
    machine.env["LORE_PROXY_OPENAI_URL"] = "http://127.0.0.1:0"
    proxy = start()
    with pytest.raises(httpx.RemoteProtocolError):
        proxy.http.post("/v1/messages", json=HELLO)
    answer = proxy.http.post("/v1/chat/completions", json=HELLO)
    assert answer.status_code == 502 and "could not reach" in answer.json()["error"]["message"]


def test_another_user_or_a_web_page_is_refused(proxy, model):
    refused = [
        proxy.http.post(f"{proxy.address}/v1/messages", json=HELLO),
        proxy.http.post(f"{proxy.address}/secre/v1/messages", json=HELLO),
        proxy.http.post("/v1/messages", json=HELLO, headers={"origin": "https://site.example"}),
        proxy.http.post("/v1/messages", json=HELLO, headers={"host": "rebound.example:80"}),
    ]
    assert [answer.status_code for answer in refused] == [403] * 4 and not model.asked
    proxy.http.post(
        f"{proxy.address}/v1/messages", json=HELLO, headers={"x-lore-proxy-key": "secret"}
    )
    assert "secret" not in str(model.asked[0].headers)


def test_the_command_serves_until_it_is_stopped_and_then_saves(machine, model, tmp_path):
    with (machine.project / ".lore.yaml").open("a") as file:
        file.write("proxy: {anthropicUrl: 'http://127.0.0.1:0'}\n")
    process = machine.spawn("proxy", "--port-file", file := tmp_path / "url")
    url = eventually(lambda: file.exists() and file.read_text())
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    rule = [{"role": "user", "content": "From now on, round only the invoice total."}]
    how = {"headers": {"x-api-key": "made-up-key"}, "trust_env": False, "timeout": 60}
    httpx.post(f"{url}/v1/messages", json=HELLO | {"messages": rule}, **how).raise_for_status()
    process.terminate()
    said = "".join(process.communicate())
    assert process.returncode == 0 and "made-up-key" not in said and url not in said
    assert "proxy.anthropicUrl" in said  # a checkout may not set it
    eventually(lambda: "invoice" in machine.run("recall", "--source", "autosave_learning").stdout)


def test_run_keeps_the_users_upstream_and_exits_as_its_command_does(machine, model):
    program = (
        "import anthropic, openai, sys; said = [{'role': 'user', 'content': 'Hello'}];"
        "anthropic.Anthropic().messages.create(model='m', max_tokens=9, messages=said);"
        "openai.OpenAI().chat.completions.create(model='m', messages=said); sys.exit(7)"
    )
    env = dict.fromkeys(("LORE_PROXY_ANTHROPIC_URL", "LORE_PROXY_OPENAI_URL"))
    env |= {"ANTHROPIC_BASE_URL": f"{model.url}/a", "OPENAI_BASE_URL": f"{model.url}/o/v2/"}
    env |= dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), "made-up-key")
    assert machine.spawn("run", "--", sys.executable, "-c", program, env=env).wait() == 7
    assert [asked.path for asked in model.asked] == ["/a/v1/messages", "/o/v2/chat/completions"]
    assert all(PIN in asked.text for asked in model.asked)
    assert "not a program" in machine.run("run", "no-such-program", code=127).stderr
    assert "claude, codex" in machine.run("run", env={"PATH": ""}, code=1).stderr


def test_with_no_daemon_run_brings_the_mirror_up_to_date(notion, shell):
    shell.run("init", notion.page)
    notion.ada.add_row(notion.databases(notion.page)["Memories"], {"Title": "From Notion"})
    assert shell.spawn("run", sys.executable, "-c", "pass").wait() == 0
    eventually(shell.export)
