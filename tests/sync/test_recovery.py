"""The write direction, when Notion gives no clear answer."""

import pytest

from lore_notion.sandbox import Fault

SPOILERS = {
    "lost reply": Fault.lost_reply,
    "saved 503": Fault.saved_503,
    "garbage": Fault.garbage,
    "timeout": Fault.timeout,
    "late commit": lambda **on: Fault.late_commit(150, **on),
    "409": lambda **on: Fault.error(409, **on),
    "HTML 502": lambda **on: Fault.error(502, html=True, **on),
    "offline": Fault.offline,
}
EVERY_WAY = pytest.mark.parametrize("spoiler", SPOILERS)


@pytest.fixture
def page(team, here):
    made = team.add("memories", "Row", "One", at=team.time.now() - 900)
    here.sync(full=True)
    team.notion.log.clear()
    return made


def come_to_rest(here):
    here.run_for(400)
    assert (here.pending, here.cache.outbox.sends()) == (0, [])


@EVERY_WAY
@pytest.mark.parametrize("receipts", [True, False], ids=["Lore ID", "no Lore ID column"])
def test_a_create_lands_once(team, here, spoiler, receipts):
    if not receipts:
        team.ada.delete_column(team.db("memories"), "Lore ID")
        here.sync()
    row_id = here.create("memories", "Once", "Text")
    team.notion.inject(SPOILERS[spoiler](writes=True))
    come_to_rest(here)
    assert team.notion.rows(team.db("memories"), include_trashed=True) == [here.row(row_id).id]
    assert (here.titles("memories"), here.row(row_id).body) == (["Once"], "Text")


@EVERY_WAY
def test_an_append_and_an_increment_land_once(team, here, page, spoiler):
    here.update(page, Seen_Count=2)
    team.notion.inject(SPOILERS[spoiler](writes=True))
    come_to_rest(here)
    here.append(page, "Two")
    team.notion.inject(SPOILERS[spoiler](writes=True))
    come_to_rest(here)
    assert (team.notion.body(page), team.notion.cells(page)["Seen Count"]) == ("One\nTwo", 2)
    assert here.conflicts() == []


def test_an_unclear_create_is_resent_only_after_three_minutes_and_as_it_was(team, here):
    row_id = here.create("memories", "First title")
    team.notion.inject(Fault.timeout(writes=True))
    report = here.sync()
    assert (report.unclear, report.ok) == (1, False)
    here.update(row_id, Title="Second title")
    come_to_rest(here)
    first, again, edit = team.writes()
    assert (again.body, again.at - first.at >= 180, edit.method) == (first.body, True, "PATCH")


def test_a_late_create_that_queries_also_show_late_is_not_resent(make_team):
    team = make_team(query_lag_s=55)
    here = team.replica()
    here.sync()
    here.create("memories", "Once")
    team.notion.inject(Fault.late_commit(175, writes=True))
    come_to_rest(here)
    assert len(team.notion.rows(team.db("memories"), include_trashed=True)) == 1


def test_a_503_that_names_its_page_is_settled_with_no_wait_for_queries(make_team):
    team = make_team(query_lag_s=0)
    here = team.replica()
    here.sync()
    team.notion.behaviour.query_lag_s = 600
    row_id = here.create("memories", "Saved")
    team.notion.inject(Fault.saved_503(writes=True))
    assert here.deliver(row_id).pending == 0


def test_an_unclear_create_that_is_archived_meanwhile_ends_in_the_trash(team, here):
    row_id = here.create("memories", "Regretted")
    team.notion.inject(Fault.late_commit(60, writes=True))
    here.deliver(row_id)
    here.update(row_id, archived=True)
    come_to_rest(here)
    assert team.notion.in_trash(here.row(row_id).id)


def test_an_unclear_create_that_never_landed_and_is_archived_is_not_resent(team, here):
    row_id = here.create("memories", "Regretted")
    team.notion.inject(Fault.timeout(writes=True))
    here.deliver(row_id)
    here.update(row_id, archived=True)
    come_to_rest(here)
    assert len(team.writes()) == 1


def test_a_page_that_is_trashed_before_we_hear_of_it_is_not_made_again(team, here):
    row_id = here.create("memories", "Unwanted")
    team.notion.inject(Fault.lost_reply(writes=True))
    here.run_for(30, until=team.writes)
    (page,) = team.notion.rows(team.db("memories"))
    team.ada.trash(page)
    come_to_rest(here)
    assert (here.row(row_id).id, here.row(row_id).archived, len(team.writes())) == (page, True, 1)


def test_a_pulled_receipt_binds_its_row_with_no_send_record(team, here):
    row_id = here.create("memories", "From a restored backup")
    page = team.add("memories", "From a restored backup", Lore_ID=row_id)
    here.sync()
    assert (here.row(row_id).id, team.writes()) == (page, [])


def test_an_append_that_is_not_found_on_a_page_that_has_grown_is_a_conflict(team, here, page):
    here.append(page, "Ours")
    team.notion.inject(Fault.timeout(writes=True))
    here.deliver(page)
    team.ada.append(page, "Theirs, or ours reworded")
    come_to_rest(here)
    assert [entry.path for entry in team.writes()] == [f"pages/{page}/markdown", "comments"]
    assert here.conflicts()[0][1] == "Ours"


def test_a_counter_that_has_moved_is_not_sent_again(team, here, page):
    here.update(page, Seen_Count=2)
    team.notion.inject(Fault.lost_reply(writes=True))
    here.run_for(30, until=team.writes)
    here.crash()
    team.ada.edit(page, {"Seen Count": 3})
    come_to_rest(here)
    assert team.notion.cells(page)["Seen Count"] == 3


def test_a_tag_that_landed_unseen_and_was_then_removed_is_not_sent_twice_over(team, here, page):
    here.update(page, Tags=["api", "ui"])
    team.notion.inject(Fault.lost_reply(writes=True))
    here.run_for(30, until=team.writes)
    here.crash()
    team.ada.edit(page, {"Tags": ["api", "ui", "web"]})
    come_to_rest(here)
    assert (team.notion.cells(page)["Tags"], len(team.writes())) == (["api", "ui", "web"], 1)


def test_an_unclear_append_to_a_page_that_is_then_deleted_is_parked(team, here, page):
    here.append(page, "Ours")
    team.notion.inject(Fault.timeout(writes=True))
    here.deliver(page)
    team.ada.delete_forever(page)
    assert here.sync().parked == 1
    assert here.row(page).body.endswith("Ours")


def test_two_minutes_of_html_502(team, here, page):
    here.run_for(5)
    team.notion.inject(Fault.error(502, html=True, duration_s=120))
    here.update(page, Title="Edited")
    here.create("memories", "New")
    come_to_rest(here)
    titles = [team.notion.cells(each)["Title"] for each in team.notion.rows(team.db("memories"))]
    assert (titles, here.notices()) == (["Edited", "New"], "")


def test_nothing_is_sent_for_the_whole_of_a_retry_after(team, here, page):
    here.update(page, Title="Edited")
    team.notion.inject(Fault.error(429, retry_after=90, writes=True))
    come_to_rest(here)
    refused = next(entry for entry in team.notion.log if entry.status == 429)
    assert not [entry for entry in team.notion.log if refused.at < entry.at < refused.at + 90]


@pytest.mark.parametrize("fault", [Fault.offline, Fault.timeout])
def test_a_command_gives_up_on_an_unreachable_notion_at_once_and_sends_no_write(team, here, fault):
    row_id, began = here.create("memories", "Offline"), team.time.now()
    team.notion.inject(fault(times=None))
    assert "still pending" in here.deliver(row_id).why
    assert (team.time.now() - began <= 2.1, here.cache.outbox.sends()) == (True, [])
