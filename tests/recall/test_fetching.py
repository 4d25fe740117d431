"""Who fetches the model, from a hub on loopback, and the daemon that keeps it warm."""

import hashlib
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.mcp.test_stdio import HELLO, start
from tests.support.shell import eventually


@pytest.fixture
def hub(model, shell, tmp_path):
    """The paths that were downloaded."""
    files = {"tokenizer.json": "tokenizer.json", "onnx/model.onnx": "model.onnx"}
    fetched = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = files.get(self.path.removeprefix("/acme/tiny/resolve/main/"))
            content = (model / name).read_bytes() if name else b""
            self.send_response(200 if name else 404)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header(
                *(
                    ("ETag", hashlib.sha256(content).hexdigest())
                    if name
                    else ("X-Error-Code", "EntryNotFound")
                )
            )
            self.end_headers()
            return content

        def do_GET(self):
            if content := self.do_HEAD():
                fetched.append(self.path)
                self.wfile.write(content)

        def log_message(self, *arguments):
            """Silent."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        shell.run("init")
        with (shell.project / ".lore.yaml").open("a") as config:
            config.write("recall: {model: acme/tiny}\n")
        for title in ("Cats purr", "Trains run late"):
            shell.run("memory", "save", title, "--content", title)
        address = f"http://127.0.0.1:{server.server_port}"
        shell.env |= {
            "HF_ENDPOINT": address,
            "HF_HOME": str(tmp_path / "hf"),
            "LORE_EMBEDDINGS": "on",
        }
        yield fetched
        server.shutdown()


def run(shell, *arguments, code=0, **how):
    process = shell.spawn(*arguments, **how)
    said = "".join(process.communicate())
    assert process.returncode == code, said
    return said


def test_a_search_never_downloads_and_index_does_once(shell, hub):
    assert ("keywords alone" in run(shell, "search", "kittens"), hub) == (True, [])
    assert "LORE_OFFLINE" in run(shell, "index", env={"LORE_OFFLINE": "1"}, code=1)
    assert "Embedded 2 rows" in run(shell, "index")
    assert "Embedded 2 rows" in run(shell, "index", "--rebuild")
    assert (shell.json("search", "kittens")["results"][0]["title"], len(hub)) == ("Cats purr", 2)


def test_a_model_that_cannot_be_had_is_one_line_and_does_not_stop_init(shell, hub):
    config = shell.project / ".lore.yaml"
    config.write_text(config.read_text().replace("acme/tiny", "acme/none"))
    assert "Index failed: Cannot download" in run(shell, "index", code=1).splitlines()[-1]
    assert "Warning: Cannot download" in run(shell, "init")


def test_the_daemon_fetches_indexes_and_gives_the_answer_that_a_command_alone_gives(shell, hub):
    daemon = shell.spawn("daemon", stderr=subprocess.DEVNULL)
    eventually(lambda: shell.json("status")["unembedded"] == 0)
    served = shell.json("search", "railway delays", "--explain")
    daemon.terminate()
    assert (daemon.wait(), served["results"][0]["title"]) == (0, "Trains run late")
    assert shell.json("search", "railway delays", "--explain") == served


def test_beside_a_daemon_an_assistants_server_loads_no_model_until_the_daemon_ends(shell, hub):
    daemon = shell.spawn("daemon", stderr=subprocess.DEVNULL)
    eventually(lambda: shell.json("search", "railway delays")["results"])
    server, ask = start(shell)
    ask("initialize", HELLO)

    def finds_it_and_has_a_model():
        arguments = {"action": "search", "query": "railway delays"}
        answer = ask("tools/call", {"name": "lore-query", "arguments": arguments})
        loaded = Path(f"/proc/{server.pid}/maps").read_text()
        return "Trains run late" in answer["content"][0]["text"], "onnxruntime" in loaded

    assert finds_it_and_has_a_model() == (True, False)
    daemon.terminate(), daemon.wait()
    ask("tools/call", {"name": "lore-query", "arguments": {"action": "search", "query": "other"}})
    assert finds_it_and_has_a_model() == (True, True)
