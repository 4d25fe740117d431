"""What a person does to a database's columns and options, and what Lore keeps through it."""

import pytest

from lore_notion.migrations import run
from lore_notion.model.registry import COLLECTIONS, Kind
from lore_notion.store.plans import apply_plan
from lore_notion.store.restore import plan_restore_since
from tests.contracts.test_registry import own_fields, sample, typed
from tests.sync.test_cells import STYLED, rich, styled


def restore_plan(here):
    return plan_restore_since(here.store, 0, bool, "Restore")


def add_columns(here):
    run.apply_schema(here.vault, run.plan_schema(here.vault))


@pytest.mark.parametrize("age_s", [0, 90_000])
@pytest.mark.parametrize(
    ("column", "option", "held"),
    [("Tags", "api", ["api", "ui"]), ("Status", "accepted", "accepted")],
)
def test_a_deleted_option_can_be_restored(team, here, column, option, held, age_s):
    page = team.add("memories", "Row", at=team.time.now() - age_s, **{column: held})
    here.sync(full=True)
    team.ada.delete_option(team.db("memories"), column, option)
    here.sync()
    assert here.row(page).local.get(column) != held
    apply_plan(here.store, restore_plan(here), "test")
    assert here.sync().ok
    assert team.notion.cells(page)[column] == held


@pytest.mark.parametrize("age_s", [0, 90_000])
def test_a_renamed_option_is_no_edit(team, here, age_s):
    page = team.add("memories", "Row", at=team.time.now() - age_s, Tags=["api"])
    here.sync(full=True)
    team.ada.rename_option(team.db("memories"), "Tags", "api", "interfaces")
    here.sync()
    assert (here.row(page).members("Tags"), restore_plan(here).steps) == (["interfaces"], [])


@pytest.mark.parametrize("collection", COLLECTIONS)
def test_columns_that_are_added_again_get_their_values_back(team, here, collection):
    team.collection, database = collection, team.db(collection)
    fields = own_fields("split", collection)
    page = typed(team, collection, {f.name: sample(f, 0, team, "split") for f in fields})
    there = team.replica()
    here.sync()
    there.sync()
    held, cells = here.row(page).local, team.notion.cells(page)
    for field in fields:
        if field.kind is not Kind.TITLE:
            team.ada.delete_column(database, field.name)
    here.sync()
    add_columns(here)
    there.sync()
    assert here.sync().ok
    assert team.notion.cells(page) == cells
    for machine in (here, there):
        row = machine.row(page)  # the names in a People column are kept under the column's id
        assert row.local == row.base and held.items() <= row.local.items()
        assert all(name.startswith("extra:") for name in row.local.keys() - held.keys())
        assert (machine.conflicts(), machine.pending) == ([], 0)


def test_a_refill_keeps_formatting_and_gives_way_to_a_newer_value(team, here):
    kept, edited = (team.add("memories", title, Synopsis=rich(team)) for title in "AB")
    here.sync()
    team.ada.delete_column(team.db("memories"), "Synopsis")
    team.ada.add_column(team.db("memories"), "Synopsis", "rich_text")
    team.ada.edit(edited, {"Synopsis": "Newer"})
    here.sync()
    assert styled(team, kept, "Synopsis") == STYLED
    assert (here.row(edited).text("Synopsis"), here.conflicts()) == ("Newer", [])
    team.ada.edit(kept, {"Synopsis": ""})
    here.sync()
    assert here.row(kept).text("Synopsis") == ""


def test_a_deleted_status_is_named_and_restored_once_the_option_is_back(team, here):
    database, states = team.db("tasks"), ("status", ["open", "blocked", "done"])
    team.ada.retype_column(database, "Task State", states)
    page = team.add("tasks", "Row", at=team.time.now() - 9_000, Task_State="blocked")
    here.sync(full=True)
    team.ada.delete_option(database, "Task State", "blocked")
    team.ada.edit(page, {"Task State": "open"}, bump=False)  # Notion falls back to the default
    here.sync()
    (skip,) = apply_plan(here.store, restore_plan(here), "test").skipped
    assert '"blocked"' in skip.reason and "add an option" in skip.reason
    team.ada.retype_column(database, "Task State", states)
    here.sync()
    apply_plan(here.store, restore_plan(here), "test")
    assert here.sync().ok
    assert team.notion.cells(page)["Task State"] == "blocked"


def test_a_row_in_the_trash_is_refilled_when_it_comes_back(team, here):
    page = team.add("memories", "Row", Synopsis="Kept")
    here.sync()
    team.ada.trash(page)
    here.sync(full=True)
    team.ada.delete_column(team.db("memories"), "Synopsis")
    here.sync()
    add_columns(here)
    assert here.sync().ok and team.notion.in_trash(page)
    team.ada.restore(page)
    here.sync(full=True)
    assert team.notion.cells(page)["Synopsis"] == "Kept"


def test_a_link_column_that_was_only_hidden_is_not_refilled(team, here):
    kept, removed = (team.add("projects", name) for name in "AB")
    page = team.add("memories", "Row", Project=[kept, removed])
    here.sync()
    team.ada.unshare(team.db("projects"))
    team.ada.edit(page, {"Project": [kept]})
    team.wait(900)
    here.sync(full=True)
    team.ada.share(team.db("projects"))
    team.wait(900)
    assert here.sync(full=True).ok
    assert (here.row(page).members("Project"), team.writes()) == ([kept], [])


def test_a_refill_from_an_older_copy_does_not_silently_replace_a_newer_value(team, here):
    database, behind = team.db("memories"), team.replica()
    page = team.add("memories", "Row", Synopsis="Old", Seen_Count=2)
    here.sync()
    behind.sync()
    team.wait(900)
    team.ada.edit(page, {"Synopsis": "New", "Seen Count": 3})
    here.sync()
    for name, kind in (("Synopsis", "rich_text"), ("Seen Count", "number")):
        team.ada.delete_column(database, name)
        team.ada.add_column(database, name, kind)
    behind.sync()
    here.sync()
    assert here.conflicts() == [("Synopsis", "New", "Old")]
    assert team.notion.cells(page)["Seen Count"] in (2, 3)  # never their sum
