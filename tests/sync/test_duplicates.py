"""Two machines making the same thing, and one create landing twice."""

import pytest

from lore_notion.sandbox import Fault
from lore_notion.sync.engine import PassLimits


@pytest.fixture
def there(team, here):
    replica = team.replica("there")
    replica.sync()
    return replica


def titles(team, collection, title="Name"):
    return [team.notion.cells(page)[title] for page in team.notion.rows(team.db(collection))]


def race(team, here, there, make):
    """Both push before queries show the other's page."""
    team.notion.behaviour.query_lag_s = 30
    made = [make(replica) for replica in (here, there)]
    for replica, row_id in zip((here, there), made, strict=True):
        replica.deliver(row_id)
    return made


def settle(team, *replicas):
    for _ in range(3):
        team.wait(70)
        for replica in replicas:
            assert replica.sync().ok


def test_a_create_not_yet_sent_folds_into_the_page_with_its_key(team, here):
    ours = here.create("topics", "Billing", Description="Ours")
    memory = here.create("memories", "Filed", Topic=[ours])
    theirs = team.add("topics", "billing")
    here.sync()
    assert (here.row(ours).id, team.notion.cells(theirs)["Description"]) == (theirs, "Ours")
    assert team.notion.cells(here.row(memory).id)["Topic"] == [theirs]


def test_two_pages_of_one_name_are_merged_with_their_links(team, here, there):
    def make(replica):
        return replica.create("memories", replica.name, Topic=[replica.create("topics", "Billing")])

    memories = race(team, here, there, make)
    assert titles(team, "topics") == ["Billing", "Billing"]
    settle(team, here, there)
    (topic,) = team.notion.rows(team.db("topics"))
    pages = [replica.row(row).id for replica, row in zip((here, there), memories, strict=True)]
    assert [team.notion.cells(page)["Topic"] for page in pages] == [[topic], [topic]]


def test_two_revision_chains_of_one_key_keep_both_texts(team, here, there):
    race(
        team,
        here,
        there,
        lambda r: r.create(
            "memories", "Deploy", f"By {r.name}", Kind="runbook", Topic_Key="runbook/deploy"
        ),
    )
    settle(team, here, there)
    (page,) = team.notion.rows(team.db("memories"))
    assert sorted(team.notion.body(page).split("\n")) == ["By here", "By there"]


def test_twins_that_people_made_are_left_alone(team, here):
    for _ in range(2):
        team.add("topics", "Billing")
    settle(team, here)
    assert (titles(team, "topics"), team.writes()) == (["Billing", "Billing"], [])


@pytest.mark.parametrize("touch", ["edit", "restore"])
def test_a_twin_that_a_person_has_edited_or_restored_is_left_alone(team, here, there, touch):
    made = race(team, here, there, lambda replica: replica.create("topics", "Billing"))
    pages = [here.row(made[0]).id, there.row(made[1]).id]
    if touch == "restore":
        team.wait(70)
        there.sync(limits=PassLimits(push=False))  # it must have seen the page to see it trashed
        settle(team, here, there)
    for page in pages:
        team.ada.edit(page, {"Description": "Mine"}) if touch == "edit" else team.ada.restore(page)
    settle(team, here, there)
    assert titles(team, "topics") == ["Billing", "Billing"]


def test_a_page_duplicated_in_notion_is_a_row_of_its_own(team, here):
    row_id = here.create("memories", "Original", "Text")
    here.sync()
    copy = team.ada.duplicate(here.row(row_id).id)
    settle(team, here)
    assert (here.row(copy).live, here.row(row_id).id != copy, here.notices()) == (True, True, "")


def test_the_double_of_a_very_late_create_is_trashed(team, here):
    row_id = here.create("memories", "Once", "Text")
    team.notion.inject(Fault.late_commit(300, writes=True))
    here.run_for(600)
    assert len(team.notion.rows(team.db("memories"), include_trashed=True)) == 2
    assert team.notion.rows(team.db("memories")) == [here.row(row_id).id]


def test_a_twin_that_was_also_created_twice_is_still_merged(team, here, there):
    team.notion.behaviour.query_lag_s = 30
    there.deliver(there.create("topics", "Billing"))
    here.create("topics", "Billing")
    team.notion.inject(Fault.late_commit(300, writes=True))
    here.run_for(700)
    assert len(team.notion.rows(team.db("topics"), include_trashed=True)) == 3
    assert titles(team, "topics") == ["Billing"]


def test_with_a_personal_token_a_double_is_only_reported(team):
    here = team.replica(token=team.notion.add_token("Bo", personal=True))
    here.sync()
    here.create("memories", "Once")
    team.notion.inject(Fault.late_commit(300, writes=True))
    here.run_for(600)
    assert (titles(team, "memories", "Title"), "second copy" in here.notices()) == (
        ["Once", "Once"],
        True,
    )


def test_a_fact_stated_again_waits_for_the_invalidation_of_its_twin(team, here, there):
    first = here.create("facts", "Auth", Predicate="uses", Object="JWT")
    settle(team, here, there)
    here.update(first, Valid_Until="2026-09-01")
    team.notion.inject(Fault.timeout(method="PATCH"))
    here.deliver(first)
    second = here.create("facts", "Auth", Predicate="uses", Object="JWT")
    here.deliver(second)
    there.sync()
    team.wait(200)
    settle(team, here, there)
    assert (here.row(second).live, len(team.notion.rows(team.db("facts")))) == (True, 2)


def test_a_twin_whose_links_cannot_all_be_moved_is_kept(team, here, there):
    made = race(team, here, there, lambda replica: replica.create("topics", "Billing"))
    pages = [here.row(made[0]).id, there.row(made[1]).id]
    others = [team.add("topics", f"Topic {n}") for n in range(100)]
    for page in pages:
        team.add("memories", "Hub", Topic=[*others, page])
    settle(team, here)
    assert not any(map(team.notion.in_trash, pages))


def test_a_link_is_moved_when_the_twins_trashing_is_seen_before_its_survivor(team, here):
    survivor = team.add("topics", "Billing", at=team.time.now() - 600)
    team.ada.unshare(survivor)
    duplicate = here.create("topics", "Billing")
    memory = here.create("memories", "Filed", Topic=[duplicate])
    here.run_for(30)
    team.ada.trash(here.row(duplicate).id)
    here.run_for(100)
    assert here.row(memory).members("Topic") == []
    team.ada.share(survivor)
    here.run_for(400)
    assert team.notion.cells(here.row(memory).id).get("Topic") == [survivor]
