"""Undoing an MCP session, and what an agent's undo must leave alone."""

from tests.support.assistant import connected


def test_an_undo_that_names_another_run_does_not_undo_the_session(notion, shell):
    shell.run("init", notion.page)
    other = shell.json("import", "-", "--yes", input='{"collection": "tasks", "title": "Do"}')
    with connected(shell) as assistant:
        assistant.call("lore-memory", "save", title="A day's work", content="Text")
        arguments = {"action": "undo", "run": other["runId"], "yes": True}
        result = assistant.ask("call_tool", "lore-memory", arguments)
    titles = [memory["fields"]["Title"] for memory in shell.export("--collection", "memories")]
    assert (result.is_error, titles) == (True, ["A day's work"]), result.content[0].text


def test_an_undo_leaves_a_read_only_pin_as_it_is(notion, shell):
    (shell.project / ".lore.yaml").write_text("curation: {proposeShared: false}\n")
    shell.run("init", notion.page)
    page = shell.json("memory", "save", "Limits", "--content", "Draft")["id"]
    with connected(shell) as assistant:
        assistant.call("lore-memory", "update", memoryId=page, content="Agreed")
        shell.run("pinned", "pin", page, "--mutability", "read-only")
        assistant.call("lore-memory", "update", memoryId=page, content="Draft", fails=True)
        assistant.ask("call_tool", "lore-memory", {"action": "undo", "yes": True})
    assert shell.json("memory", "get", page)["content"].startswith("Agreed")


def test_a_session_undoes_its_own_writes_and_nobody_elses(notion, shell):
    (shell.project / ".lore.yaml").write_text("curation: {proposeShared: false}\n")
    shell.run("init", notion.page)
    page = shell.json("memory", "save", "Limits", "--content", "Text")["id"]
    shell.run("import", "-", "--yes", input='{"collection": "tasks", "title": "Do"}')
    with connected(shell) as assistant:
        assert "nothing to change" in assistant.call("lore-memory", "undo", yes=True)
        assistant.call("lore-memory", "update", memoryId=page, synopsis="A mistake")
        assert 'Synopsis: "A mistake"' in assistant.call("lore-query", "history", id=page)
        assert "An MCP session" in assistant.call("lore-query", "runs")
        assert "again with yes" in assistant.call("lore-memory", "undo")
        assert "changed 1 row" in assistant.call("lore-memory", "undo", yes=True)
        assistant.call("lore-task", "create", subject="Later")
    assert notion.cells(page).get("Synopsis") in (None, "")
    runs = [(run["kind"], run["undone"]) for run in shell.json("runs")["runs"]]
    assert runs == [("mcp", False), ("undo", False), ("mcp", True), ("import", False)]
    assert len(notion.rows(notion.databases(notion.page)["Tasks"])) == 2


def test_clients_that_share_the_daemons_run_cannot_undo_it(served):
    def call(action, **arguments):
        params = {"name": "lore-memory", "arguments": {"action": action, **arguments}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        accept = {"Accept": "application/json, text/event-stream"}
        return served.http.post("/mcp", json=request, headers=accept).json()["result"]

    assert not call("save", title="Theirs", content="Text")["isError"]
    assert "none of them may undo" in call("undo", yes=True)["content"][0]["text"]
    assert len(served.export()) == 1


def test_a_session_is_a_run_that_can_be_undone(shell):
    shell.run("init")
    kept = shell.json("memory", "save", "By a person", "--content", "Text")["id"]
    with connected(shell) as assistant:
        assistant.call(
            "lore-decision", "create", decision="Rash", rationale="Why", affects=["Auth"]
        )
        assistant.call("lore-memory", "update", memoryId=kept, title="Defaced")
    (run,) = shell.json("runs")["runs"]
    shell.run("undo", run["id"], "--yes")
    assert [line["fields"]["Title"] for line in shell.export()] == ["By a person"]
