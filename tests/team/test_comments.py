"""Conflicts and parked writes, as comments on their pages."""

import pytest

from lore_notion.sandbox import Fault
from tests.support.teamwork import settle


@pytest.fixture
def page(team):
    return team.old_memory("Retries", "Retry twice.")


def clash(team, here, page, **ours):
    here.sync()
    with here.vault.writing("test", allow_secrets=True) as writer:
        writer.update(page, ours)
    team.ada.edit(page, {"Synopsis": "Theirs"}, body="Retry often.")
    here.sync()


def test_a_rows_conflicts_are_posted_once_with_the_text_that_did_not_land(team, here, page):
    clash(team, here, page, Synopsis="Ours <b>@Ada</b>", body="Retry never.")
    team.ada.resolve_comments(page)
    here.crash()
    settle(team, here)
    (comment,) = team.notion.comments(page)
    assert "here's machine" in comment
    assert "Synopsis: Ours <b>@Ada</b>\n" in comment and "Text:\nRetry never.\n" in comment


def test_a_daemon_posts_a_parked_write_and_then_costs_no_more(team, here, page):
    here.sync()
    team.notion.inject(Fault.error(400, method="PATCH", path=page, times=None))
    here.append(page, "And log it.")
    here.run_for(120)
    (comment,) = team.notion.comments(page)
    assert "+ And log it." in comment and "Notion answered 400" in comment
    team.notion.log.clear()
    here.run_for(120)
    assert not [entry for entry in team.notion.log if "comments" in entry.path]


def test_a_write_command_posts_its_own_conflict(team, here, page):
    here.sync()
    here.update(page, Synopsis="Ours")
    team.ada.edit(page, {"Synopsis": "Theirs"})
    here.deliver(page)
    assert len(team.notion.comments(page)) == 1


@pytest.mark.parametrize("secret", ["ghp_" + "a1B2" * 9, "password = hunter2hunter2"])
def test_what_looks_like_a_secret_is_left_out(team, here, page, secret):
    clash(team, here, page, body=f"Use {secret}")
    (comment,) = team.notion.comments(page)
    assert "may hold a secret" in comment and secret[-8:] not in comment


def test_the_title_of_a_row_that_stays_on_this_machine_is_left_out(team, here, page):
    private = here.create("memories", "Job hunt", Scope_Kind="host")
    here.sync()
    here.cache.conflicts.add(here.row(page).key, "Affects", [private], None, "Why", 0)
    here.sync()
    assert "Affects: a row not in Notion" in team.notion.comments(page)[0]


def test_nothing_is_posted_of_a_row_that_is_marked_as_the_hosts(team, here, page):
    team.ada.edit(page, {"Scope Kind": "host"})
    clash(team, here, page, Synopsis="Ours")
    assert here.conflicts() and team.notion.comments(page) == []


def test_a_long_text_is_cut_and_says_so(team, here, page):
    clash(team, here, page, body="word " * 9_000)
    assert "more characters. That machine has the rest." in team.notion.comments(page)[0]


@pytest.mark.parametrize("setting", [{"sync.comments": False}, {"sync.readOnly": True}])
def test_a_setting_turns_it_off(team, page, setting):
    here = team.replica(settings=setting)
    clash(team, here, page, Synopsis="Ours")
    assert here.conflicts() and team.notion.comments(page) == []


def test_a_token_that_may_not_comment_tries_once_a_day_and_sync_is_unharmed(team, page):
    here = team.replica(token=team.notion.add_token("mute", comments=()))
    clash(team, here, page, Synopsis="Ours")
    settle(team, here)
    team.wait(86_400)
    settle(team, here)
    assert [entry.status for entry in team.writes() if entry.path == "comments"] == [403, 403]
    assert here.notices() == ""


@pytest.mark.parametrize(
    ("fault", "may", "posted"),
    [
        (Fault.lost_reply, ("read", "insert"), 1),
        (Fault.lost_reply, ("insert",), 1),
        (Fault.timeout, ("read", "insert"), 1),
        (Fault.timeout, ("insert",), 0),
        (lambda **where: Fault.error(400, **where), ("read", "insert"), 0),
    ],
)
def test_a_comment_with_no_clear_answer_is_never_posted_twice(team, page, fault, may, posted):
    here = team.replica(token=team.notion.add_token("bot", comments=may))
    team.notion.inject(fault(method="POST", path="comments"))
    clash(team, here, page, Synopsis="Ours")
    team.wait(600)
    settle(team, here)
    assert len(team.notion.comments(page)) == posted


def test_a_purge_on_any_machine_names_the_comments(team, here, page):
    other = team.replica()
    team.ada.comment(page, "Not Lore's")
    clash(team, here, page, Synopsis="Ours")
    other.sync()
    named = [
        place
        for place in other.do("purge", id=page, yes=True)["mayRemainIn"]
        if "Lore posted" in place
    ]
    team.ada.resolve_comments(page)
    assert len(named) == 1 and named[0] in here.do("purge", id=page, yes=True)["mayRemainIn"]
