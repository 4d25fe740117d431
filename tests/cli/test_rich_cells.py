"""Commands keep what people put in cells."""

from tests.sync.test_cells import RANGE, URL, text


def test_commands_and_their_undos_keep_formatting_and_ranges(shell, notion):
    shell.run("init", notion.page, "--yes")
    ada, databases = notion.ada, notion.databases(notion.page)
    title = [text("R&amp;D "), text("docs", URL), {"mention": {"user": {"id": ada.id}}}]
    memory = ada.add_row(databases["Memories"], {"Title": title})
    entity = ada.add_row(databases["Entities"], {"Name": "Gate", "Aliases": [text("gw", URL)]})
    task = ada.add_row(databases["Tasks"], {"Title": "Ship", "Review By": RANGE})
    shell.run("sync")
    before = notion.cell_json(memory, "Title")

    shell.run("migrate", "--fix-memory-encoding", "--allow-unscoped", "--yes")
    first, *rest = notion.cell_json(memory, "Title")
    assert (first["plain_text"], rest) == ("R&D ", before[1:])
    shell.run("undo", shell.json("runs")["runs"][0]["id"], "--yes")
    assert notion.cell_json(memory, "Title") == before
    assert "'docs' linked to" in shell.run("history", memory).stdout

    shell.run("entities", "alias", entity, "front-door")
    aliases = [(item["plain_text"], item["href"]) for item in notion.cell_json(entity, "Aliases")]
    assert aliases == [("gw", URL), (", front-door", None)]

    shell.run("tasks", "update", task, "--due-date", "2031-01-07")
    assert notion.cell_json(task, "Review By")["end"] == RANGE[1]

    ada.delete_column(databases["Entities"], "Aliases")
    shell.run("migrate")
    shell.run("sync")
    assert notion.cells(entity)["Aliases"] == "gw, front-door"
    shell.run("check", "--deep")


def test_restore_brings_back_a_deleted_tag(lore, notion):
    memories = notion.db["Memories"]
    pages = [notion.ada.add_row(memories, {"Title": t, "Tags": ["api", "ui"]}) for t in "ABC"]
    lore.run("sync")
    notion.ada.delete_option(memories, "Tags", "api")
    lore.run("sync")
    lore.run("restore", "--since", "2h", "--yes")
    assert [sorted(notion.cells(page)["Tags"]) for page in pages] == [["api", "ui"]] * 3
