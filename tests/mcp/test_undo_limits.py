"""What an agent's undo must leave alone."""

from tests.support.assistant import connected


def test_an_undo_that_names_another_run_does_not_undo_the_session(notion, shell):
    shell.run("init", notion.page)
    other = shell.json("import", "-", "--yes", input='{"collection": "tasks", "title": "Do"}')
    with connected(shell) as assistant:
        assistant.call("lore-memory", "save", title="A day's work", content="Text")
        arguments = {"action": "undo", "run": other["runId"], "yes": True}
        result = assistant.ask("call_tool", "lore-memory", arguments)
    titles = [memory["title"] for memory in shell.export("--collection", "memories")]
    assert (result.is_error, titles) == (True, ["A day's work"]), result.content[0].text


def test_an_undo_leaves_a_read_only_pin_as_it_is(notion, shell):
    shell.run("init", notion.page)
    page = shell.json("memory", "save", "Limits", "--content", "Draft")["id"]
    with connected(shell) as assistant:
        assistant.call("lore-memory", "update", memoryId=page, content="Agreed")
        shell.run("pinned", "pin", page, "--mutability", "read-only")
        assistant.call("lore-memory", "update", memoryId=page, content="Draft", fails=True)
        assistant.ask("call_tool", "lore-memory", {"action": "undo", "yes": True})
    assert shell.json("memory", "get", page)["content"].startswith("Agreed")
