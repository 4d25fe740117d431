"""Sweeps and Dream in awkward states: races, odd rows and vaults with missing columns."""

import pytest

from lore_notion.hygiene.dream import reports
from lore_notion.model.errors import InvalidInput
from lore_notion.model.time import DAY_S, utc_date
from lore_notion.sandbox import Fault
from tests.hygiene.test_sweeps import RUNNER, sweep
from tests.support.model import scripted


def settle(team, *replicas):
    for replica in replicas * 3:
        team.wait(200)
        replica.sync()


def dream_together(team, runners):
    """The second starts while the first waits on its claim, and neither has seen the other's."""
    for runner in runners:
        sweep(runner)
    team.wait(DAY_S)
    team.notion.behaviour.query_lag_s = 100
    first, sleep = runners[0].clock, runners[0].clock.sleep

    def meanwhile(seconds):
        if seconds >= 100:
            first.sleep = sleep
            sweep(runners[1])
        sleep(seconds)

    first.sleep = meanwhile
    sweep(runners[0])
    assert sum(len(runner.do("dream log")["runs"]) for runner in runners) == 1


def live(team, pages):
    return [page for page in pages if not team.notion.in_trash(page)]


def test_a_copy_stays_if_its_survivor_was_trashed_during_the_run(
    team, here, add, dream, monkeypatch
):
    pages = [add("Twin"), add("Twin")]
    monkeypatch.setattr(reports, "report", lambda night: team.ada.trash(pages[0]))
    team.wait(120)
    here.sync()
    here.do("dream run", allowUnscoped=True)
    settle(team, here)
    assert live(team, pages)


def test_a_copy_stays_if_its_survivor_was_rewritten_during_the_run(team, here, add, monkeypatch):
    pages = [add("Twin", "Drain first."), add("Twin", "Drain first.")]
    other = {"Title": "Certificates"}
    monkeypatch.setattr(
        reports, "report", lambda night: team.ada.edit(pages[0], other, body="Renew in May.")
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
    pages = [add("Twin", Source=None), add("Twin", Source=None)]
    (proposal,) = dream()["changes"]
    team.ada.edit(pages[1], {"Project": [project]} if change == "project" else {"Pinned": True})
    settle(team, here)
    with pytest.raises(InvalidInput, match="changed since"):
        here.do("dream approve", run=proposal["id"])


def test_two_runners_that_make_one_merge_count_it_once(team, add):
    kept, _ = add("Twin"), add("Twin")
    runners = [team.replica(settings=RUNNER) for _ in range(2)]
    settle(team, *runners)
    dream_together(team, runners)
    settle(team, *runners)
    assert team.notion.cells(kept)["Seen Count"] == 2


def test_two_runners_that_make_one_split_leave_one_new_row(team, add):
    add("Refunds and payments", "Refunds replay.\nPayments are signed.")
    split = {"moved": [2], "kept_title": "Refunds", "moved_title": "Payments"}
    with scripted(Split=split) as (url, _):
        runners = [team.replica(settings=RUNNER).acting_as(LLM_URL=url) for _ in range(2)]
        settle(team, *runners)
        dream_together(team, runners)
    settle(team, *runners)
    assert runners[0].titles("memories").count("Payments") == 1


@pytest.mark.parametrize("edit", [{"Review By": "2099-01-01"}, {"Task State": "done"}])
def test_a_task_that_was_dealt_with_just_before_the_sweep_is_not_cancelled(team, here, edit):
    due = utc_date(team.time.now() - 40 * DAY_S)
    task = team.add("tasks", "Late", Review_By=due, Task_State="open")
    here.configure(RUNNER | {"sweeps.taskExpiry.enabled": True})
    settle(team, here)
    team.notion.behaviour.query_lag_s = 100
    team.ada.edit(task, edit)
    sweep(here, "task-expiry")
    settle(team, here)
    assert team.notion.cells(task)["Task State"] != "cancelled"
    assert "Cancelled" not in team.notion.body(task)


def test_a_memory_that_is_called_upkeep_diary_is_left_alone(team, here):
    here.configure(RUNNER)
    saved = here.do("memory save", title="Upkeep diary", content="Boiler.", keywords="boiler")
    settle(team, here)
    sweep(here, "dream")
    row = here.row(saved["id"])
    assert (row.text("Keywords"), row.text("Expires At")) == ("boiler", "")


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
    add("Twin", Pinned=True, Mutability="read-only")
    copies = [add("Twin"), add("Twin")]
    dream(), dream()
    assert len(live(team, copies)) == 1


def test_a_split_does_not_move_a_child_page(team, here, add, script):
    page = add("Refunds and payments", "Refunds replay.\nPayments are signed.")
    child = team.ada.create_page("Payments runbook", page)
    script(Split={"moved": [2, 3], "kept_title": "Refunds", "moved_title": "Payments"})
    team.wait(120)
    here.sync()
    here.do("dream run", allowUnscoped=True)
    settle(team, here)
    assert not team.notion.in_trash(child) and (here.pending, here.conflicts()) == (0, [])


def test_a_split_takes_no_text_out_of_notion_until_its_new_row_is_there(team, here, add, script):
    add("Refunds and payments", "Refunds replay.\nPayments are signed.")
    script(Split={"moved": [2], "kept_title": "Refunds", "moved_title": "Payments"})
    team.wait(120)
    here.sync()
    team.notion.inject(Fault.error(400, method="POST", path="^pages$", times=None))
    here.do("dream run", allowUnscoped=True)
    settle(team, here)
    assert "signed" in " ".join(map(team.notion.body, team.notion.rows(team.db("memories"))))


@pytest.mark.parametrize("column", ["Source", "Keywords"])
def test_two_runners_leave_one_of_each_when_a_column_is_missing(make_team, column):
    team = make_team("classic")
    team.ada.delete_column(team.db("memories"), column)
    project = team.add("projects", "Billing")
    team.add("memories", "Back off on a 429", "Wait, then retry.", Project=[project])
    team.add("facts", "Orphan", Predicate="uses", Object="Redis")
    runners = [team.replica(settings=RUNNER | {"sweeps.debt.createTasks": True}) for _ in range(2)]
    for runner in runners * 2:
        team.wait(200)
        results = sweep(runner, "digest", "debt", "dream")
        assert {result.outcome for result in results.values()} == {"done"}, results
    settle(team, *runners)
    titles = runners[0].titles("memories") + runners[0].titles("tasks")
    assert sorted(titles) == sorted(set(titles))
