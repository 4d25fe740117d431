"""Imports, restores and purges that meet another machine, or a page that comes and goes."""

import pytest

from lore_notion.importer.export_line import read_lines
from lore_notion.importer.plan import plan_import
from lore_notion.store.erase import purge
from lore_notion.store.plans import apply_plan
from lore_notion.store.restore import plan_restore
from lore_notion.store.undo import plan_undo

LINE = '{"collection": "memories", "title": "Imported", "body": "Text"}'


def imported(replica):
    plan = plan_import(replica.store, read_lines(LINE, ""), "", None, allow_secrets=False)
    return apply_plan(replica.store, plan, "test").run_id, plan.steps[0].row_id


def undo(replica, run_id):
    apply_plan(replica.store, plan_undo(replica.store, replica.cache.runs.get(run_id)), "test")


@pytest.fixture
def leak(team, here):
    page = team.add("memories", "Oops", "hunter2", at=team.time.now() - 900)
    here.sync()
    return page


def test_an_import_on_a_machine_that_has_not_synced_doubles_nothing_nor_does_its_undo_trash(
    team, here
):
    imported(here)
    here.sync()
    team.wait(10)
    there = team.replica()
    run_id, row_id = imported(there)
    there.deliver(row_id)
    assert len(team.notion.rows(team.db("memories"))) == 1
    there.sync()
    undo(there, run_id)
    there.sync()
    assert len(team.notion.rows(team.db("memories"))) == 1


@pytest.mark.parametrize("loss", ["undone", "deleted again"])
def test_a_lost_page_can_be_restored_a_second_time(team, here, leak, loss):
    team.ada.delete_forever(leak)
    here.sync()
    run_id = apply_plan(here.store, plan_restore(here.store, here.row(leak)), "test").run_id
    here.sync()
    (copy,) = team.notion.rows(team.db("memories"))
    undo(here, run_id) if loss == "undone" else team.ada.delete_forever(copy)
    here.sync()
    apply_plan(here.store, plan_restore(here.store, here.row(leak)), "test")
    here.sync()
    assert [team.notion.body(page) for page in team.notion.rows(team.db("memories"))] == ["hunter2"]


def test_a_purge_reaches_a_replica_that_only_ever_sees_the_page_in_the_trash(team, here, leak):
    there = team.replica()
    there.sync()
    team.ada.trash(leak)
    for replica in (here, there):
        replica.sync()
    purge(here.store, leak, here.vault.cause("test"))
    here.sync()
    team.ada.trash(leak)
    there.sync()
    assert (there.row(leak).purged, there.row(leak).body) == (True, "")


def test_a_purge_of_an_unshared_page_is_carried_out_when_it_is_back(team, here, leak):
    team.ada.unshare(leak)
    here.sync()
    purge(here.store, leak, here.vault.cause("test"))
    here.sync()
    team.ada.share(leak)
    assert here.sync().ok
    assert (team.notion.body(leak), here.row(leak).body, here.row(leak).hidden) == ("", "", False)
