"""`lore history`, `restore`, `purge` and `forget`."""

import pytest

SECRET = "hunter2correcthorse"


def on_disk(shell):
    return b"".join(path.read_bytes() for path in shell.vault_folder.iterdir())


def test_history_says_who_changed_what_and_restore_goes_back(notion, lore):
    page = lore.json("memory", "save", "First", "--content", "One", env={"LORE_USER_NAME": "Bo"})[
        "id"
    ]
    notion.ada.edit(page, {"Title": "Second"}, body="Two")
    lore.run("sync")
    shown = lore.run("history", notion.url(page)).stdout
    assert all(
        s in shown
        for s in ("created here by Bo", "in Notion by Ada", '"First" -> "Second"', "+ Two")
    )
    first = lore.json("history", page)["changes"][0]["id"]
    lore.run("memory", "archive", page)
    lore.run("restore", page, "--to", str(first))
    assert (notion.in_trash(page), notion.cells(page)["Title"], notion.body(page)) == (
        False,
        "First",
        "One",
    )
    assert "no change 999" in lore.run("restore", page, "--to", "999", code=1).stderr


def test_a_bad_bulk_edit_is_warned_of_and_taken_back(notion, lore):
    ada, bo, memories = notion.ada, notion.person("Bo"), notion.db["Memories"]
    topic = ada.add_row(notion.db["Topics"], {"Name": "Gone for good"})
    pages = [
        ada.add_row(memories, {"Title": f"Row {n}", "Topic": [topic]}, f"Text {n}")
        for n in range(14)
    ]
    lore.run("sync")
    for page in pages[:10]:
        ada.edit(page, {"Title": "Oops"})
    ada.trash(pages[10])
    for page in (pages[11], topic):
        ada.delete_forever(page)
    bo.edit(pages[12], {"Title": "Bo meant this"})
    assert "lore restore --since" in lore.run("sync").stderr
    notion.log.clear()
    assert "would change" in lore.run("restore", "--since", "1h", "--by", "ada").stdout
    assert notion.log == []
    lore.run("restore", "--since", "1h", "--by", "ada", "--yes")
    assert lore.run("sync").stderr == ""
    (new_topic,) = notion.rows(notion.db["Topics"])
    now = {
        notion.cells(p)["Title"]: (notion.body(p), notion.cells(p).get("Topic"))
        for p in notion.rows(memories)
    }
    titles = ["Bo meant this" if n == 12 else f"Row {n}" for n in range(14)]
    assert now == {title: (f"Text {n}", [new_topic]) for n, title in enumerate(titles)}
    assert "nothing to change" in lore.run("restore", "--since", "1h", "--by", "Ada").stdout


@pytest.mark.parametrize(
    "given", [[], ["--since", "soon"], ["--since", "1h", "--by", "Nobody"], ["x", "--since", "1h"]]
)
def test_restore_explains_bad_input(lore, given):
    assert len(lore.run("restore", *given, code=1).stderr.splitlines()) == 1


def test_a_purge_erases_the_text_in_notion_here_and_on_other_machines(notion, lore, make_shell):
    given = ("--content", f"The password is {SECRET}", "--keywords", f"{SECRET}_key")
    page = lore.json("memory", "save", f"Login {SECRET}", *given)["id"]
    lore.run("memory", "update", page, "--content", "Oops, removed")
    lore.run("search", SECRET)
    teammate = make_shell()
    teammate.run("init", notion.page)
    teammate.run("sync")
    assert SECRET.encode() in on_disk(teammate)
    assert "page history" in lore.run("purge", page).stdout
    teammate.run("sync")
    everything = [
        (notion.cells(p), notion.body(p))
        for db in notion.db.values()
        for p in notion.rows(db, True)
    ]
    assert SECRET not in str(everything)
    for shell in (lore, teammate):
        assert SECRET.encode() not in on_disk(shell)
        assert shell.json("recall")["memories"] == []
        shell.run("check", "--deep")


def test_a_purge_made_offline_is_not_undone_by_the_next_pull(notion, lore):
    page = lore.json("memory", "save", "Row", "--content", SECRET)["id"]
    lore.run("purge", page, env={"LORE_OFFLINE": "1"})
    notion.ada.append(page, "More")
    lore.run("sync")
    assert (notion.body(page), SECRET.encode() in on_disk(lore)) == ("", False)


def test_forget_refuses_while_anything_is_only_here(notion, lore):
    lore.run("memory", "save", "Row", "--content", "Text", env={"LORE_OFFLINE": "1"})
    assert "1 pending row" in lore.run("forget", code=1).stderr
    lore.run("sync")
    folder = lore.vault_folder
    lore.run("forget")
    assert (folder.exists(), lore.json("sync")["pulled"]) == (False, 1)
    lore.run("memory", "save", "Mine", "--content", "Text", "--scope", "host")
    assert "1 unshared row" in lore.run("forget", code=1).stderr
    lore.run("forget", "--force")
    assert not folder.exists()


def test_forget_counts_a_value_that_has_no_column(notion, lore):
    notion.ada.delete_column(notion.db["Memories"], "Synopsis")
    lore.run("sync")
    lore.run("memory", "save", "Row", "--content", "Text", "--synopsis", "Only here")
    assert "1 unshared row" in lore.run("forget", code=1).stderr


def test_a_purge_takes_the_facts_that_quote_its_title(lore):
    one, other = (
        lore.json("memory", "save", title, "--content", "Text")["id"] for title in (SECRET, "B")
    )
    lore.run(
        "memory",
        "compare",
        one,
        other,
        "--verdict",
        "conflicts_with",
        "--affected",
        one,
        "--reason",
        "R",
    )
    lore.run("purge", one)
    assert SECRET.encode() not in on_disk(lore)


def test_a_conflict_is_shown_against_what_stands_now(notion, shell):
    shell.run("init", notion.page)
    task = shell.json("tasks", "create", "Rotate keys")["id"]
    shell.run("tasks", "close", task, env={"LORE_OFFLINE": "1"})
    assert "Task State" in shell.json("sync", "pending")["pending"][0]["fields"]
    for state in ("blocked", "in-progress"):
        notion.ada.edit(task, {"Task State": state})
        shell.run("sync")
    assert "Done At" not in notion.cells(task)
    assert '"in-progress" -> "done"' in shell.run("sync", "conflicts").stdout
    assert "has changed since" in shell.run("sync", "resolve", task, "--keep", "ours").stderr
    assert notion.cells(task)["Task State"] == "done" and notion.cells(task)["Done At"]


@pytest.fixture
def retyped_row(notion, lore):
    """A row whose journal has a list, and then a number, in one column that Lore only reads."""
    memories = notion.db["Memories"]
    notion.ada.add_column(memories, "Size", "multi_select")
    page = notion.ada.add_row(memories, {"Title": "Limits", "Size": ["large"]})
    lore.run("sync")
    notion.ada.retype_column(memories, "Size", "number")
    notion.ada.edit(page, {"Size": 5})
    lore.run("sync", "--full")
    return page


def test_history_shows_a_column_that_changed_its_type(lore, retyped_row):
    assert lore.json("history", retyped_row)["changes"][-1]["after"] == {"Size": 5}
