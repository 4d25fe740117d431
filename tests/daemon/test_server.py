"""Who may use the daemon's server, its probes, and MCP over HTTP."""

import json
import re
import time

import httpx
from prometheus_client.parser import text_string_to_metric_families

from lore_notion.daemon.access import login_path
from lore_notion.sandbox import Fault
from tests.support.shell import eventually


def test_only_a_holder_of_the_token_on_this_host_is_let_in(served):
    token = served.http.headers["Authorization"].split()[1]
    idea = served.json("memory", "save", "Idea", "--content", "Text", "--status", "proposed")["id"]
    with httpx.Client(base_url=served.url, trust_env=False) as browser:
        for path in ("/", "/static/lore.css", "/metrics", "/mcp", "/login?ticket=9999999999.ab"):
            assert browser.get(path).status_code == 401, path
        assert browser.get(login_path(token, time.time() - 301)).status_code == 401
        assert browser.get("/healthz").text == "ok\n"

        link = served.run("ui", "--no-open").stdout.strip()
        assert browser.get(link).status_code == 303
        assert token not in link + str(dict(browser.cookies))
        assert browser.get("/metrics").status_code == 401
        eventually(lambda: not served.json("status")["pending"])
        hidden = re.findall(r'name="(key|shown)" value="(\w+)"', browser.get("/inbox").text)
        path, form = f"/inbox/{idea}", {"choice": "approve", **dict(hidden)}
        refused = [
            browser.post(path, data=form | {"key": ""}),
            browser.post(path, data=form, headers={"Origin": "http://127.0.0.1:1"}),
            browser.post(path, data=form, headers={"Origin": "null"}),
            browser.post(path, data=form, headers={"Host": "rebound.example"}),
        ]
        assert [answer.status_code for answer in refused] == [403] * 4
        assert browser.post(path, data=form | {"shown": "an older text"}).status_code == 400
        assert served.json("memory", "get", idea)["status"] == "proposed"
        assert browser.post(path, data=form).status_code == 303
        assert served.json("memory", "get", idea)["status"] == "accepted"
        for path in ("/rows/x", "/entities/x", "/runs/x", "/dreams/x", "/search?q=a&project=x"):
            assert browser.get(path).status_code in (400, 404), path


def test_probes_metrics_and_logs_follow_an_outage_and_it_stops_on_request(notion, served):
    def metrics():
        families = text_string_to_metric_families(served.http.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    eventually(lambda: metrics()["lore_notion_requests_total",])
    notion.inject(Fault.error(503, times=None))
    served.run("memory", "save", "Waits", "--content", "Text")
    eventually(lambda: metrics()["lore_notion_failures_total",])
    assert (metrics()["lore_pending_rows",], metrics()["lore_rows", "memories"]) == (1, 1)
    assert served.http.get("/readyz").text == "ready\n"
    assert served.json("daemon", "status")["pid"] == served.daemon.pid
    assert (served.run("daemon", "stop").stdout, served.daemon.wait()) == ("Stopped.\n", 0)
    lines = (served.vault_folder / "daemon.log").read_text().splitlines()
    assert [json.loads(line)["message"] for line in lines][-1] == "Stopped."
    assert "No daemon" in served.run("ui", code=1).stderr
    assert served.json("daemon", "status", code=1)["running"] is False


def test_it_is_not_ready_before_its_first_sync(notion, shell, make_shell):
    shell.run("init", notion.page)
    new = make_shell()
    (new.project / ".lore.yaml").write_text((shell.project / ".lore.yaml").read_text())
    notion.inject(Fault.error(503, times=None))
    new.spawn("daemon")
    url = eventually(lambda: new.json("status")["daemon"]["url"])
    assert httpx.get(f"{url}/readyz", trust_env=False, timeout=60).status_code == 503


def test_mcp_over_http_saves_and_finds(served):
    def call(tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        accept = {"Accept": "application/json, text/event-stream"}
        return served.http.post("/mcp", json=message, headers=accept).json()["result"]

    call("lore-memory", action="save", title="Drain first", content="Then restart.")
    assert (
        "Drain first" in call("lore-query", action="search", query="restart")["content"][0]["text"]
    )
    assert call("lore-memory", action="sav")["isError"]
