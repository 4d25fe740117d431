"""How `lore mcp` starts and ends."""

import json
import signal
import subprocess
import sys

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from lore_notion.mcp import stdio
from lore_notion.mcp.definitions import INSTRUCTIONS, definitions
from lore_notion.runtime.locks import syncer_lock
from tests.support.shell import eventually

CLIENT = {"name": "test", "version": "1"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}
ENVELOPE = {"protocolVersion": "2026-07-28", "clientCapabilities": {}, "clientInfo": CLIENT}
STATELESS = {"_meta": {f"io.modelcontextprotocol/{key}": each for key, each in ENVELOPE.items()}}
SAVE = {"name": "lore-memory", "arguments": {"action": "save", "title": "Last", "content": "Word"}}


def start(shell, *flags, **how):
    server = shell.spawn("mcp", *flags, stdin=subprocess.PIPE, **how)

    def ask(method, params=None):
        request = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params or {}}
        print(json.dumps(request), file=server.stdin, flush=True)
        answer = json.loads(server.stdout.readline())
        assert answer["id"] == 7
        return answer.get("result", answer)

    return server, ask


def test_the_generated_answers_are_current(shell):
    _, ask = start(shell)
    assert ask("initialize", HELLO)["instructions"] == INSTRUCTIONS, "Run `make docs`."
    assert ask("tools/list")["tools"] == definitions(), "Run `make docs`."
    assert set(stdio.HANDSHAKE_VERSIONS) <= set(HANDSHAKE_PROTOCOL_VERSIONS)
    assert stdio.STATELESS_VERSION in MODERN_PROTOCOL_VERSIONS


def test_the_tool_list_needs_only_the_standard_library(shell):
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        for method, params in (("initialize", HELLO), ("tools/list", {}))
    ]
    root = stdio.__file__.rpartition("lore_notion")[0]
    command = [sys.executable, "-S", "-m", "lore_notion", "mcp"]  # -S: with no installed package
    done = subprocess.run(command, input="\n".join(lines), cwd=root, capture_output=True, text=True)
    assert len(json.loads(done.stdout.splitlines()[-1])["result"]["tools"]) == 9


def test_initialize_is_answered_after_a_discovery(shell):
    shell.run("init")
    _, ask = start(shell)
    assert ask("server/discover", STATELESS)["supportedVersions"] == ["2026-07-28"]
    assert ask("tools/list", STATELESS)["resultType"] == "complete"
    assert ask("initialize", HELLO | {"protocolVersion": "1999"})["protocolVersion"] == "2025-11-25"
    assert not ask("tools/call", SAVE)["isError"]
    assert shell.export()[0]["fields"]["Agent"] == "test"


def test_a_malformed_handshake_gets_an_error(shell):
    assert "error" in start(shell)[1]("initialize", {"protocolVersion": 5})


def test_an_optional_server_has_tools_only_where_there_is_a_vault(shell, tmp_path):
    shell.run("init")
    for folder, count in ((tmp_path, 0), (shell.project, 9), ("${workspaceFolder}", 9)):
        _, ask = start(shell, "--optional", "--folder", str(folder))
        assert ("instructions" in ask("initialize", HELLO)) == bool(count)
        assert len(ask("tools/list")["tools"]) == count


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_last_write_reaches_notion_however_the_host_ends_the_server(notion, shell, how):
    shell.run("init", notion.page)
    memories = notion.databases(notion.page)["Memories"]
    with syncer_lock(shell.vault_folder).if_free():  # so that the server cannot push it in time
        server, ask = start(shell)
        ask("initialize", HELLO)
        assert not ask("tools/call", SAVE)["isError"]
        server.send_signal(how)
        assert "Traceback" not in server.communicate()[1]
    assert not notion.rows(memories)
    (row,) = eventually(lambda: notion.rows(memories))
    assert notion.cells(row)["Title"] == "Last"
