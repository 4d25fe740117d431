"""`lore init`."""

import pytest

from lore_notion.sandbox import Fault

CLASSIC = {"Projects", "Topics", "Memories", "Entities", "Facts"}


def failure(result):
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1), result.output
    return result.stderr


def writes(notion):
    return [entry for entry in notion.log if entry.is_write]


@pytest.mark.parametrize(
    ("layout", "more"), [("split", {"Tasks", "Decisions"}), ("classic", set())]
)
def test_it_creates_a_vault_once_and_keeps_the_files_other_keys(notion, shell, layout, more):
    config = shell.project / ".lore.yaml"
    config.write_text("# Ours\nmemory:\n  synopsisMaxChars: 200\n")
    shell.run("init", notion.url(notion.page), "--layout", layout)
    assert set(notion.databases(notion.page)) == CLASSIC | more
    assert all(text in config.read_text() for text in ("# Ours", "200", "proposeShared: true"))
    notion.log.clear()
    shell.run("init")
    assert writes(notion) == []


def test_a_teammate_adopts_a_classic_vault_without_splitting_it(notion, shell, make_shell):
    shell.run("init", notion.page, "--layout", "classic")
    teammate = make_shell()
    assert "stays classic" in teammate.run("init", notion.page, "--layout", "split").stderr
    teammate.run("tasks", "create", "Filed with the memories")
    assert len(notion.rows(notion.databases(notion.page)["Memories"])) == 1
    assert "proposeShared" not in (teammate.project / ".lore.yaml").read_text()


def test_a_file_with_only_the_page_id_is_enough_to_join(notion, lore, make_shell):
    notion.ada.add_row(notion.db["Facts"], {"Subject": "Typed"})
    teammate = make_shell()
    (teammate.project / ".lore.yaml").write_text(f"vault:\n  pageId: {notion.page}\n")
    assert teammate.json("sync")["pulled"] == 1


def test_an_old_vault_of_four_databases_syncs_as_it_is(notion, shell, make_shell):
    shell.run("init", notion.page, "--layout", "classic")
    databases = notion.databases(notion.page)
    notion.ada.delete_forever(databases["Entities"])
    source = notion.ada.add_row(databases["Memories"], {"Title": "Old"})
    teammate = make_shell()
    (teammate.project / ".lore.yaml").write_text(f"vault:\n  pageId: {notion.page}\n")
    teammate.run("sync")
    teammate.run("fact", "create", "A", "uses", "B", "--source", source)
    assert (teammate.json("sync")["pending"], len(notion.rows(databases["Facts"]))) == (0, 1)
    assert "Entities" not in notion.databases(notion.page)


@pytest.fixture
def by_hand(notion):
    columns = {
        "Task": "title",
        "Status": "status",
        "Due": "date",
        "Owner": "people",
        "Size": "number",
    }
    tasks = notion.ada.create_database(notion.page, "✅ Team tasks", columns)
    notion.ada.create_database(notion.page, "Memories", {"Name": "title"})
    cells = {
        "Task": "Typed",
        "Status": "In progress",
        "Due": "2027-01-15",
        "Owner": [notion.ada.id],
        "Size": 3,
    }
    return tasks, notion.ada.add_row(tasks, cells)


def test_databases_made_by_hand_are_bound_and_get_no_twin(notion, shell, by_hand):
    tasks, page = by_hand
    shown = shell.run("init", notion.page, "--dry-run").stdout
    assert all(word in shown for word in ("Team tasks", "Due", "Review By", "Task State", "people"))
    assert writes(notion) == []
    shell.run("init", notion.page)
    assert "Tasks" not in notion.databases(notion.page)
    shell.run("sync")
    (line,) = shell.export()
    wanted = {
        "Title": "Typed",
        "Task State": "in-progress",
        "Review By": "2027-01-15",
        "Author": "Ada",
    }
    assert (wanted.items() <= line["fields"].items(), line["extra"]) == (True, {"Size": 3})
    shell.run("tasks", "close", page)
    shell.run("tasks", "create", "From here")
    assert (notion.cells(page)["Status"], len(notion.rows(tasks))) == ("Done", 2)
    shell.run("check", "--deep")


def test_vault_databases_adjusts_the_binding(notion, shell):
    board = notion.ada.create_database(
        notion.page, "Sprint", {"Phase": ("select", ["Shipped"]), "ETA": "date"}
    )
    notion.ada.add_row(board, {"Name": "Typed", "Phase": "Shipped", "ETA": "2027-01-15"})
    (shell.project / ".lore.yaml").write_text(
        "vault:\n  databases:\n    tasks:\n      database: Sprint\n"
        "      columns: {Task State: Phase, Review By: ETA}\n"
        "      values: {Task State: {Shipped: done}}\n"
    )
    shell.run("init", notion.page)
    shell.run("sync")
    fields = shell.export()[0]["fields"]
    assert (fields["Task State"], fields["Review By"]) == ("done", "2027-01-15")


@pytest.mark.parametrize("skip", [0, 3, 6, 8])
def test_a_set_up_that_loses_a_reply_makes_no_database_twice(notion, shell, skip):
    notion.inject(Fault.lost_reply(writes=True, skip=skip))
    shell.run("init", notion.page)
    created = [entry for entry in writes(notion) if entry.path == "databases"]
    assert (len(created), notion.fired["lost_reply"]) == (7, 1)


@pytest.mark.parametrize("layout", ["split", "classic"])
def test_a_local_vault_is_uploaded_whole(notion, shell, layout):
    shell.run("init", env={"NOTION_API_TOKEN": None})
    old = shell.json("decision", "create", "Old", "--rationale", "Why", "--affects", "Auth")["id"]
    shell.run("decision", "create", "New", "--rationale", "Why not", "--supersedes", old)
    shell.run("tasks", "create", "Follow up")
    before = shell.export()
    shell.run("init", notion.page, "--layout", layout)
    after = shell.export()
    assert [(line["collection"], line["body"]) for line in after] == [
        (b["collection"], b["body"]) for b in before
    ]
    assert all(line["synced"] for line in after)
    assert notion.cells(shell.json("decision", "get", old)["id"])["Status"] == "superseded"
    shell.run("check", "--deep")


def test_bad_input_gets_one_line_with_the_next_step(notion, shell):
    assert "lore auth login" in failure(
        shell.run("init", notion.page, env={"NOTION_API_TOKEN": None}, code=1)
    )
    assert "Copy link" in failure(shell.run("init", "our wiki", code=1))
    database = notion.ada.create_database(notion.page, "Memories", {})
    assert notion.page.replace("-", "") in failure(shell.run("init", database, code=1))
    notion.ada.unshare(notion.page)
    assert "Connections" in failure(shell.run("init", notion.page, code=1))
    notion.revoke(shell.env["NOTION_API_TOKEN"])
    assert "lore auth login" in failure(shell.run("init", notion.page, code=1))
    assert not (shell.project / ".lore.yaml").exists()
    assert "lore init" in failure(shell.run("status", code=1))
