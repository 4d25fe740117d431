"""What people do in Notion without a thought for Lore."""

import pytest

from lore_notion.model.registry import COLLECTIONS
from tests.support.teamwork import client_of, curated, recalled, settle

BILLING = {"projects": [{"name": "Billing", "path": "."}]}


def save(replica, title, **more):
    return replica.do("memory save", title=title, content="Text", **more)["id"]


def joins(team, settings=None):
    replica = team.replica(settings=settings)
    assert replica.sync().ok
    return replica


@pytest.mark.parametrize("made_by", ["a checkout", "a person"])
@pytest.mark.parametrize("first", ["an old machine", "a new machine"])
def test_a_renamed_project_is_still_the_checkouts(team, made_by, first):
    if made_by == "a person":
        team.add("projects", "Billing")
    here = joins(team, BILLING)
    save(here, "Before")
    here.sync()
    (project,) = team.notion.rows(team.db("projects"))
    team.ada.edit(project, {"Name": "Payments"})
    machines = [here, team.replica(settings=BILLING)][:: 1 if first == "an old machine" else -1]
    for machine in machines:
        settle(team, machine)
        assert "Before" in recalled(machine)
        save(machine, f"After, on {machine.name}")
    settle(team, *machines)
    assert team.notion.rows(team.db("projects")) == [project]
    assert here.do("project get", name="Billing")["name"] == "Payments"


def test_a_vault_with_no_column_for_it_remembers_here_and_shares_it_once_it_has_one(team):
    team.ada.delete_column(team.db("projects"), "Known As")
    project = team.add("projects", "Billing")
    team.add("memories", "Before", "Text", Project=[project])
    here = joins(team, BILLING)
    team.ada.edit(project, {"Name": "Payments"})
    settle(team, here)
    assert list(recalled(here)) == ["Before"]
    here.do("vault add-views", yes=True)
    here.sync()
    assert list(recalled(joins(team, BILLING))) == ["Before"]


def test_neither_a_copy_of_the_project_nor_a_new_one_with_its_old_name_takes_the_checkout(team):
    here = joins(team, BILLING)
    save(here, "Before")
    here.sync()
    (project,) = team.notion.rows(team.db("projects"))
    team.wait(70)
    team.ada.edit(team.ada.duplicate(project), {"Name": "Billing (1)"})
    team.ada.edit(project, {"Name": "Payments"})
    team.add("projects", "Billing")
    settle(team, here)
    assert here.row(save(here, "After")).members("Project") == [project]


def test_a_renamed_topic_or_entity_answers_to_both_names(team):
    here = joins(team, BILLING)
    source = save(here, "Before", topicName="Auth")
    fact = {"predicate": "uses", "sourceMemoryId": source}
    here.do("fact create", subject="Gateway", object="Redis", **fact)
    here.sync()
    (topic,) = team.notion.rows(team.db("topics"))
    team.ada.edit(topic, {"Name": "Signing in"})
    team.ada.edit(team.notion.rows(team.db("entities"))[0], {"Name": "Edge"})
    settle(team, here)
    new = joins(team, BILLING)
    assert new.row(save(new, "After", topicName="Auth")).members("Topic") == [topic]
    new.do("fact create", subject="Gateway", object="Redis", **fact | {"predicate": "depends_on"})
    assert len(new.titles("entities")) == 2
    assert "Gateway depends on Redis" in new.ask("query ask", entity="Edge").vault_text


def test_renamed_options_keep_their_meaning_on_old_and_new_machines(team):
    here = curated(team, "sam", "Codex")
    proposal = save(here, "Unreviewed")
    team.add("tasks", "Finished", Task_State="done")
    here.sync()
    renamed = [
        ("memories", "Status", "proposed", "👀 Look"),
        ("memories", "Status", "accepted", "OK"),
    ]
    for collection, *names in (*renamed, ("tasks", "Task State", "done", "Shipped")):
        team.ada.rename_option(team.db(collection), *names)
    for machine in (here, team.replica()):
        assert machine.sync(full=True).ok
        assert (recalled(machine), machine.do("task list")["total"]) == ({}, 0)
    second = save(here, "Another")
    team.ada.edit(here.row(proposal).id, {"Status": "OK"})
    settle(team, here)
    assert team.notion.cells(here.row(second).id)["Status"] == "👀 Look"
    assert list(recalled(here)) == ["Unreviewed"]


def test_a_daemon_never_recalls_a_proposal_whose_undescribed_option_was_renamed(team):
    team.ada.describe_column(team.db("memories"), "Status", None, option="proposed")
    page = team.add("memories", "Unreviewed", Status="proposed")
    here = joins(team)
    here.run_for(70)
    team.ada.rename_option(team.db("memories"), "Status", "proposed", "Look")
    team.ada.edit(page, {"Synopsis": "New"})
    here.run_for(60, until=lambda: here.row(page).get("Synopsis"))
    assert (here.row(page).get("Synopsis"), recalled(here)) == ("New", {})


def test_merging_two_options_by_hand_moves_the_rows(team, here):
    page = team.add("memories", "Row", Tags=["db", "api"])
    here.sync()
    team.ada.edit(page, {"Tags": ["backend", "api"]})
    team.ada.delete_option(team.db("memories"), "Tags", "db")
    settle(team, here)
    assert here.row(page).members("Tags") == ["backend", "api"] and team.writes() == []


def test_rows_from_a_template_that_has_a_lore_id_stay_apart(team, here):
    original = save(here, "Original")
    here.sync()
    copied = team.notion.cells(here.row(original).id)["Lore ID"]
    team.wait(70)
    for title in ("One", "Two"):
        team.add("memories", title, "## Context\n## Notes", Lore_ID=copied)
    team.add("memories", "")
    settle(team, here)
    for machine in (here, joins(team)):
        assert machine.titles("memories") == ["", "One", "Original", "Two"]
        assert machine.do("memory get", memoryId=original)["memory"]["title"] == "Original"


def test_archiving_a_row_takes_it_out_of_recall_until_it_is_brought_back(team, here):
    page = team.add("memories", "Row", "Text")
    for archived in (False, True, False):
        team.ada.set_archived(page, archived)
        team.wait(70)
        here.sync(full=True)
        assert bool(recalled(here)) is not archived


@pytest.mark.parametrize("collection", COLLECTIONS)
def test_a_database_that_was_moved_off_the_page_is_found_by_its_links(team, here, collection):
    team.add(collection, "Row")
    team.ada.move(team.db(collection), team.ada.create_page("Knowledge", team.page))
    assert here.sync().ok
    assert here.titles(collection) == joins(team).titles(collection) == ["Row"]


@pytest.mark.parametrize("title", ["Memories (1)", "Memories"])
def test_a_copy_of_a_database_does_not_take_a_new_machine(team, here, title):
    team.add("memories", "Row", "Text")
    source = team.notion.data_source(team.db("memories"))
    held = client_of(team).get(f"data_sources/{source}").json()["properties"]
    columns = {name: spec["type"] for name, spec in held.items() if spec["type"] != "relation"}
    team.ada.add_row(team.ada.create_database(team.page, title, columns), {"Title": "Copy"})
    settle(team, here)
    assert list(recalled(here)) == list(recalled(joins(team))) == ["Row"]
