"""The HTTP server, and the `lore sandbox` process."""

import json
import signal
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from click.testing import CliRunner

from lore_notion.cli.main import lore
from lore_notion.sandbox import serve
from tests.reference import ROOT
from tests.sandbox.client import Api

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def test_it_keeps_a_connection_until_it_stops(notion):
    with serve(notion) as base_url:
        api = Api(notion, base_url=base_url)
        responses = [api.http.get("users/me") for _ in range(2)]
    assert base_url.startswith("http://127.0.0.1:")
    assert len({id(response.extensions["network_stream"]) for response in responses}) == 1
    assert responses[0].headers.get_list("Date") == ["Tue, 01 Sep 2026 12:00:00 GMT"]
    with pytest.raises(httpx.TransportError):
        api.get("users/me")


def test_it_serves_several_clients_at_once(notion, db):
    with serve(notion) as base_url, ThreadPoolExecutor(8) as pool:
        api = Api(notion, base_url=base_url)
        with api.http:
            made = list(pool.map(lambda _: api.create(db)["id"], range(40)))
    assert sorted(made) == sorted(notion.rows(db))


@pytest.mark.parametrize("reset", [False, True])
def test_a_client_that_dies_mid_request_leaves_no_trace(notion, capfd, reset):
    with serve(notion) as base_url:
        with socket.create_connection(("127.0.0.1", httpx.URL(base_url).port)) as dying:
            dying.sendall(b"POST /v1/pages HTTP/1.1\r\nContent-Length: 100\r\n\r\n{")
            dying.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
        with Api(notion, base_url=base_url).http as http:
            assert http.get("users/me").status_code == 200
    assert ([entry.path for entry in notion.log], capfd.readouterr().err) == (["users/me"], "")


@pytest.fixture
def start():
    started = []

    def start(*flags):
        command = [sys.executable, "-m", "lore_notion", "sandbox", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, cwd=ROOT, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def lines_until(process, last):
    lines = []
    for line in process.stdout:
        lines.append(line)
        if line.startswith(last):
            break
    return "".join(lines)


@posix_only
def test_the_command_serves_an_empty_page_until_terminated(start):
    process = start("--json", "--no-rate-limit", "--lag", "0")
    told = json.loads(lines_until(process, "}"))
    api = Api(None, told["token"], base_url=told["base_url"])
    with api.http:
        for _ in range(181):
            assert api.get(f"blocks/{told['page_id']}/children")["results"] == []
        api.post("pages", parent={"page_id": told["page_id"]})
        assert len(api.post("search")["results"]) == 2
        process.send_signal(signal.SIGTERM)
        assert (process.wait(30), process.stderr.read()) == (0, "")


@posix_only
def test_the_command_says_how_to_use_it_and_stops_on_ctrl_c(start):
    process = start()
    said = lines_until(process, "Press Ctrl-C")
    assert "export LORE_NOTION_BASE_URL=http://127.0.0.1:" in said
    assert "export NOTION_API_TOKEN=ntn_" in said
    process.send_signal(signal.SIGINT)
    assert (process.wait(30), process.stderr.read()) == (0, "")


def test_the_command_explains_a_port_that_is_taken(notion):
    with serve(notion) as base_url:
        result = CliRunner().invoke(lore, ["sandbox", "--port", str(httpx.URL(base_url).port)])
    assert result.exit_code == 1
    assert "is not free to use" in result.stderr
