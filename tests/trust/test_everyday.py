"""Calls that other memory and task tools are known to get wrong."""

import json
import subprocess
import time

import httpx
import pytest

NAMES = ["C", "C++", "C#", "F#", "A*", ".NET", "net", "g++"]
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}
CUT = {
    "action": "save",
    "title": "Cut \ud83d",
    "content": "Whole 😀, a literal \\ud83d, cut \ude00",
}


def test_symbols_that_are_part_of_a_name_count(here):
    for name in NAMES:
        assert (
            here.do("memory save", title=f"Written in {name}", content="Text")["outcome"]
            == "created"
        )
    here.do("memory save", title="Edited with Notepad++", content="Text")
    for query, title in [
        *((f"written in {n}", f"Written in {n}") for n in NAMES),
        ("notepad", "Edited with Notepad++"),
    ]:
        assert here.do("query search", query=query, mode="keyword")["results"][0]["title"] == title


def test_a_list_or_an_object_may_come_as_json_in_a_string(here, shell):
    given = {"tags": '["backend", "api"]', "scope": '{"kind": "role", "key": "reviewer"}'}
    memory = here.do("memory save", mcp=True, title="A", content="B", **given)["memory"]
    assert (memory["tags"], memory["scope"]["key"]) == (["backend", "api"], "reviewer")
    assert len(here.do("memory expand", mcp=True, ids=json.dumps([memory["id"]]))["memories"]) == 1
    shell.run("init")
    saved = shell.json("memory", "save", "A", "--content", "B", "--tags", given["tags"])
    assert saved["memory"]["tags"] == ["backend", "api"]


def call(method, params, number=None):
    return json.dumps(
        {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": number} if number else {})
    )


def assert_mended(shell):
    (line,) = (line for line in shell.export() if line["collection"] == "memories")
    assert line["fields"]["Title"] == "Cut \ufffd"
    assert all(part in line["body"] for part in ("😀", "\\ud83d", "cut \ufffd"))


def test_half_an_emoji_is_saved_as_a_replacement_character_over_stdio(shell):
    shell.run("init")
    server = shell.spawn("mcp", stdin=subprocess.PIPE)
    for line in (
        call("initialize", HELLO, 1),
        call("notifications/initialized", {}),
        call("tools/call", {"name": "lore-memory", "arguments": CUT}, 2),
    ):
        print(line, file=server.stdin, flush=True)
    assert "Saved memory" in [server.stdout.readline() for _ in range(2)][1]
    server.communicate()
    assert_mended(shell)


def test_and_over_http(served):
    token = (served.vault_folder / "daemon.token").read_text().strip()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    headers["Accept"] = "application/json, text/event-stream"
    body = call("tools/call", {"name": "lore-memory", "arguments": CUT}, 1)
    assert "Saved memory" in httpx.post(f"{served.url}/mcp", content=body, headers=headers).text
    assert_mended(served)


@pytest.fixture
def zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


def test_what_is_due_or_expired_goes_by_the_users_own_date(team, here, zone):
    team.wait(14 * 3_600)  # 02:00 UTC on 2 September
    here.do("task create", subject="Rotate keys", dueDate="2026-09-02")
    here.do("memory save", title="Freeze", content="Until tonight", expiresAt="2026-09-01")

    def seen():
        return [
            len(here.do("task list")["overdue"]),
            here.do("context status")["tasks"]["overdue"],
            len(here.do("query audit")["tasks"]),
            "### Overdue" in here.do("context wake-up")["text"],
            [i["category"] for i in here.do("debt scan")["items"]].count("overdue_governance"),
            1 - len(here.do("query recall")["memories"]),
        ]

    zone("UTC0")
    assert seen() == [1] * 6
    zone("AAA12")
    assert seen() == [0] * 6
    assert (
        here.do("decision create", decision="A", rationale="B")["row"]["decidedAt"] == "2026-09-02"
    )
