"""Two machines that run the same sweeps make each change once."""

import pytest

from lore_notion.hygiene import sweep_jobs
from lore_notion.model.time import DAY_S
from tests.hygiene.test_dream_merges import settle
from tests.hygiene.test_no_disk import SPLIT, TWO_SUBJECTS, titles
from tests.hygiene.test_sweeps import RUNNER, start_schedule, sweep
from tests.support.model import scripted


def dream_together(team, runners):
    """The second starts while the first waits on its claim, and neither has seen the other's."""
    for runner in runners:
        start_schedule(runner)
    team.wait(DAY_S)
    dreamt = sum(len(runner.cache.dreams.latest(9)) for runner in runners)
    team.notion.behaviour.query_lag_s = 100
    first, sleep = runners[0].clock, runners[0].clock.sleep

    def meanwhile(seconds):
        if seconds >= 3:
            first.sleep = sleep
            sweep(runners[1])
        sleep(seconds)

    first.sleep = meanwhile
    sweep(runners[0])
    assert sum(len(runner.cache.dreams.latest(9)) for runner in runners) == dreamt + 1


@pytest.mark.parametrize("first_night", [True, False])
def test_two_runners_that_make_one_merge_count_it_once(team, add, first_night):
    runners = [team.replica(settings=RUNNER) for _ in range(2)]
    if not first_night:
        sweep(runners[0])
    kept, _ = add("Duplicate"), add("Duplicate")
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


def test_a_daemon_that_starts_just_after_another_has_dreamt_does_not_dream(team, add):
    only_dream = {f"sweeps.{n}.enabled": False for n in ("upkeep", "debt", "check", "digest")}
    with scripted(Split=SPLIT) as (url, _):
        one, two = (
            team.replica(settings=RUNNER | only_dream).acting_as(LLM_URL=url) for _ in range(2)
        )
        sweep(one)
        add("Refunds and payments", TWO_SUBJECTS)
        settle(team, one, two)
        start_schedule(two)
        team.wait(DAY_S)
        team.notion.behaviour.query_lag_s = 60
        sweep(one)
        team.wait(10)
        said = sweep(two)["dream"].summary
    settle(team, one, two)
    assert (titles(team).count("Payments"), said) == (1, "Another machine runs it for this scope.")


def test_two_empty_disks_on_the_first_night_dream_once(team, add):
    add("Refunds and payments", TWO_SUBJECTS)
    team.wait(300)
    team.notion.behaviour.query_lag_s = 60
    with scripted(Split=SPLIT) as (url, _):
        one, two = (team.replica(settings=RUNNER).acting_as(LLM_URL=url) for _ in range(2))
        sleep = one.clock.sleep

        def meanwhile(seconds):
            if seconds >= 3:
                one.clock.sleep = sleep
                sweep(two)
            sleep(seconds)

        one.clock.sleep = meanwhile
        sweep(one)
    settle(team, one, two)
    dreams = sum(len(each.cache.dreams.latest(9)) for each in (one, two))
    assert (dreams, titles(team).count("Payments")) == (1, 1)


def test_a_slow_clock_does_not_outrank_a_claim_that_has_won(team, add, monkeypatch):
    only_dream = {f"sweeps.{n}.enabled": False for n in ("upkeep", "debt", "check", "digest")}
    one = team.replica(settings=RUNNER | only_dream)
    two = team.replica(settings=RUNNER | only_dream, skew_s=-20)
    sweep(one)
    settle(team, one, two)
    start_schedule(two)
    team.wait(DAY_S)
    team.notion.behaviour.query_lag_s = 60
    dreamers = []

    def long_dream(vault, session, occasion):
        dreamers.append(vault)
        if vault is one.vault:
            sweep(two)
        return ""

    monkeypatch.setitem(sweep_jobs.JOBS, "dream", long_dream)
    sweep(one)
    assert len(dreamers) == 1
