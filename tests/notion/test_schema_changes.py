"""A change to a database's columns keeps what it does not mean to change."""

import pytest

from lore_notion.model.registry import RECORDS
from lore_notion.notion import databases
from lore_notion.notion.databases import NewColumn
from lore_notion.runtime.connect import connect

FIELDS = RECORDS["memory"].fields


def runner_for(team):
    machine = team.replica()
    return connect(machine.vault.settings, clock=machine.clock, transport=machine.transport)


def test_adding_an_option_keeps_descriptions_and_colours(notion, shell):
    shell.run("init", notion.page)
    db = notion.databases(notion.page)["Memories"]
    notion.ada.delete_option(db, "Kind", "runbook")
    notion.ada.describe_column(db, "Kind", "What sort of note")
    notion.ada.describe_column(db, "Kind", "It woke somebody", option="incident")
    before = notion.column_json(db, "Kind")
    shell.run("migrate")
    after = notion.column_json(db, "Kind")
    assert after["select"]["options"].pop()["name"] == "runbook"
    assert after == before


def test_a_column_that_somebody_has_just_added_is_not_replaced(team):
    db = team.db("memories")
    team.ada.add_column(db, "Late", ("select", ["Theirs"]))
    before = team.notion.column_json(db, "Late")
    adding = [NewColumn(name, FIELDS["Synopsis"]) for name in ("Late", "Free")]
    runner_for(team).run(databases.add_columns(team.notion.data_source(db), adding))
    assert team.notion.column_json(db, "Late") == before
    assert team.notion.column_json(db, "Free")["type"] == "rich_text"


@pytest.mark.parametrize(("taken", "name"), [("Client", "Client (Lore)"), ("Other", "Client")])
def test_a_link_column_keeps_its_spare_name_if_its_own_is_taken(team, taken, name):
    db, projects = team.db("memories"), team.notion.data_source(team.db("projects"))
    hidden = team.ada.create_database(team.ada.create_page("Sales"), "Clients", {"Name": "title"})
    team.ada.add_column(db, taken, ("relation", hidden))
    team.ada.unshare(hidden)
    before = set(team.notion.columns(db))
    column = NewColumn("Client", FIELDS["Project"], projects, "projects")
    adding = databases.add_link_column(team.notion.data_source(db), column)
    runner_for(team).run(adding)
    assert set(team.notion.columns(db)) - before == {name}
