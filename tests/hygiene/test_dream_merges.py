"""Dream merges only true duplicates, and loses no text when rows change meanwhile."""

import pytest

from lore_notion.hygiene.dream import reports
from lore_notion.model.errors import InvalidInput
from lore_notion.model.time import DAY_S
from lore_notion.sandbox import Fault


def settle(team, *replicas):
    for replica in replicas * 3:
        team.wait(200)
        replica.sync()


def live(team, pages):
    return [page for page in pages if not team.notion.in_trash(page)]


def test_a_copy_stays_if_its_survivor_was_trashed_during_the_run(
    team, here, add, dream, monkeypatch
):
    pages = [add("Duplicate"), add("Duplicate")]
    monkeypatch.setattr(reports, "report", lambda context: team.ada.trash(pages[0]))
    team.wait(120)
    here.sync()
    here.do("dream run", allowUnscoped=True)
    settle(team, here)
    assert live(team, pages)


def test_a_copy_stays_if_its_survivor_was_rewritten_during_the_run(team, here, add, monkeypatch):
    pages = [add("Duplicate", "Drain first."), add("Duplicate", "Drain first.")]
    other = {"Title": "Certificates"}
    monkeypatch.setattr(
        reports, "report", lambda context: team.ada.edit(pages[0], other, body="Renew in May.")
    )
    team.wait(120)
    here.sync()
    here.do("dream run", allowUnscoped=True)
    settle(team, here)
    assert "Drain first." in map(team.notion.body, live(team, pages))


def test_a_merge_does_not_trash_a_child_page(team, here, add):
    one, other = add("Drain first", "Jobs are lost."), add("Drain on restart", "Queues empty.")
    child = team.ada.create_page("Runbook", other)
    settle(team, here)
    here.do("memory compare", memoryIdA=one, memoryIdB=other, verdict="compatible", reason="Read")
    settle(team, here)
    here.do("dream run", allowUnscoped=True)
    settle(team, here)
    assert not team.notion.in_trash(child)


def test_a_copy_stays_until_its_text_has_reached_the_survivor(team, here, add):
    one, other = add("Drain first", "Jobs are lost."), add("Drain on restart", "Queues empty.")
    settle(team, here)
    here.do("memory compare", memoryIdA=one, memoryIdB=other, verdict="compatible", reason="Read")
    settle(team, here)
    team.notion.inject(Fault.error(400, method="PATCH", path=one, times=None))
    here.do("dream run", allowUnscoped=True)
    settle(team, here)
    assert "Queues empty." in " ".join(map(team.notion.body, live(team, [one, other])))


def test_commands_that_differ_in_case_are_not_the_same_words(team, add, dream):
    pages = [add("Remove a branch", f"```bash\ngit branch -{flag} old\n```") for flag in "dD"]
    dream()
    assert live(team, pages) == pages


def test_rows_whose_synopses_disagree_are_not_merged(team, add, dream):
    pages = [add("Gateway timeout", "", Synopsis=f"It is {n} seconds.") for n in (30, 60)]
    dream()
    assert live(team, pages) == pages


def test_rows_that_differ_in_a_column_of_the_teams_own_are_not_merged(team, add, dream):
    team.ada.add_column(team.db("memories"), "Customer", {"rich_text": {}})
    pages = [add("Needs single sign-on", Customer=name) for name in ("Acme", "Globex")]
    dream()
    assert live(team, pages) == pages


def test_a_new_machine_does_not_merge_on_a_verdict_older_than_the_text(team, here, add):
    one, other = add("Pool size", "Ten."), add("The pool's size", "It is ten.")
    here.sync()
    here.do("memory compare", memoryIdA=one, memoryIdB=other, verdict="compatible", reason="Read")
    here.sync()
    team.wait(DAY_S)
    team.ada.edit(other, body="It is fifty.")
    team.wait(DAY_S)
    new = team.replica()
    new.sync()
    assert new.do("dream run", allowUnscoped=True)["changes"] == []


@pytest.mark.parametrize("change", ["project", "pin"])
def test_a_proposed_merge_is_refused_once_it_would_not_be_planned(team, here, add, dream, change):
    project = team.add("projects", "Theirs")
    pages = [add("Duplicate", Source=None), add("Duplicate", Source=None)]
    (proposal,) = dream()["changes"]
    team.ada.edit(pages[1], {"Project": [project]} if change == "project" else {"Pinned": True})
    settle(team, here)
    with pytest.raises(InvalidInput, match="changed since"):
        here.do("dream approve", run=proposal["id"])


def test_merges_that_are_always_refused_do_not_starve_the_rest(team, here, add, dream):
    ours, theirs = (team.add("projects", name) for name in ("Ours", "Theirs"))
    for number in range(22):
        _, cited = add(f"Cited {number}"), add(f"Cited {number}")
        cells = {"Predicate": "uses", "Object": "B", "Source": [cited], "Project": [theirs]}
        team.add("facts", f"Subject {number}", **cells)
    free = [add("Free", Project=[ours]), add("Free", Project=[ours])]
    for _ in range(3):
        dream(projectName="Ours")
        team.wait(DAY_S)
    assert live(team, free) == free[:1]


def test_copies_merge_with_each_other_when_the_oldest_is_locked(team, add, dream):
    add("Duplicate", Pinned=True, Mutability="read-only")
    copies = [add("Duplicate"), add("Duplicate")]
    dream(), dream()
    assert len(live(team, copies)) == 1
