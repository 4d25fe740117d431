"""Importing again, after the files or the vault have changed."""

import pytest

from lore_notion.model.resources import resource_path
from tests.daily.test_install import write

QUEUE = "# Queue\n\nStatus: {}\n\nRetry while `tries {} 3`.\n\n* `List<String>` and <b>bold</b>\n"


@pytest.fixture
def lore(notion, shell):
    shell.run("init", notion.page)
    return shell


def bring(lore, files, *flags, path="adr"):
    write(lore.project / path, files)
    done = lore.json("import", path, "--yes", *flags)
    assert lore.json("import", path, "--yes", *flags)["changes"] == []
    return done


def page_of(lore, title):
    (line,) = (x for x in lore.export("--include-archived") if x["fields"].get("Title") == title)
    return line["id"]


def test_an_edited_record_is_named_then_updated_and_that_can_be_undone(notion, lore):
    bring(lore, {"0001-queue.md": QUEUE.format("proposed", "<")})
    page = page_of(lore, "Queue")
    notion.ada.edit(page, {"Synopsis": "Ada's"})
    lore.run("sync")
    (left,) = bring(lore, {"0001-queue.md": QUEUE.format("accepted", "<")})["skipped"]
    assert "--update" in left["reason"] and notion.cells(page)["Status"] == "proposed"
    run = bring(lore, {}, "--update")["runId"]
    assert [notion.cells(page)[name] for name in ("Status", "Synopsis")] == ["accepted", "Ada's"]
    lore.run("undo", run, "--yes")
    assert notion.cells(page)["Status"] == "proposed"


def test_a_changed_sign_is_an_edit_and_notions_respelling_is_none(notion, lore, make_shell):
    bring(lore, {"0001-queue.md": QUEUE.format("accepted", "<")})
    edited = {"0001-queue.md": QUEUE.format("accepted", ">")}
    assert bring(lore, edited, "--update")["changed"] == 1
    assert "tries > 3" in notion.body(page_of(lore, "Queue"))
    other = make_shell()
    other.run("init", notion.page)
    other.run("sync")
    assert bring(other, edited, "--update")["changes"] == []


def test_what_a_file_does_not_state_is_kept(notion, lore):
    files = {"0001-a.md": "# A\n\nOld", "tasks.csv": "ID,Task,Due,Project\n1,Ship,2027-01-05,Web\n"}
    bring(lore, files)
    decision, task = page_of(lore, "A"), page_of(lore, "Ship")
    lore.run("decision", "update", decision, "--status", "deprecated")
    lore.run("tasks", "close", task)
    files = {"0001-a.md": "# A\n\nNew", "tasks.csv": "ID,Task,Due,Project\n1,Ship,,App\n"}
    write(lore.project / "adr", files)
    assert 'Project: +"App" (' in lore.run("import", "adr", "--update").stdout
    bring(lore, {}, "--update")
    assert (notion.cells(decision)["Status"], notion.body(decision)) == ("deprecated", "New")
    held = lore.json("tasks", "get", task)
    assert (held["taskState"], held["reviewBy"], len(held["projectIds"])) == (
        "done",
        "2027-01-05",
        2,
    )
    assert 'Project: +"App" (' in lore.run("history", task).stdout


def test_a_decision_that_has_a_successor_stays_superseded(notion, lore):
    bring(lore, {"0001-queue.md": QUEUE.format("accepted", "<")})
    page = page_of(lore, "Queue")
    lore.run("decision", "create", "Streams", "--rationale", "Why", "--supersedes", page)
    assert bring(lore, {}, "--update")["changes"] == []


def test_an_update_links_records_that_were_both_here(notion, lore):
    bring(lore, {"0001-a.md": "# A\n\nStatus: accepted", "0002-b.md": "# B\n\nStatus: proposed"})
    bring(lore, {"0002-b.md": "# B\n\nStatus: accepted\n\nSupersedes ADR-0001"}, "--update")
    old = lore.json("decision", "get", page_of(lore, "A"))
    assert (old["status"], [each["title"] for each in old["supersededBy"]]) == ("superseded", ["B"])


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["memory", "archive"], "archived or gone"),
        (["pinned", "pin", "--mutability", "read-only"], "read-only pin"),
        (["purge", "--yes"], "in the vault already"),
    ],
)
def test_an_update_leaves_what_was_put_out_of_reach(lore, command, said):
    bring(lore, {"a.md": "# A\n\nOld"}, path="notes")
    lore.run(*command, page_of(lore, "A"))
    done = bring(lore, {"a.md": "# A\n\nNew"}, "--update", path="notes")
    assert done["changes"] == [] and said in done["skipped"][0]["reason"]


def test_export_lines_put_back_the_cells_of_any_collection_and_no_others(lore):
    lore.run("import", str(resource_path("fixtures/demo/vault.jsonl")), "--yes")
    lore.run("sync")
    exported = lore.run("export").stdout
    fact = lore.json("fact", "list")["facts"][0]["id"]
    lore.run("fact", "extend", fact, "--review-by", "2030-01-01")
    dated = lore.run("export").stdout
    lore.run("fact", "extend", fact, "--review-by", "2031-01-01")
    (step,) = lore.json("import", "-", "--update", "--yes", input=dated)["changes"]
    assert (step["rowId"], step["after"]) == (fact, {"Review By": "2030-01-01"})
    assert lore.json("import", "-", "--update", input=exported)["changes"] == []
