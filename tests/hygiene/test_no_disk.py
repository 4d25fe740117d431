"""Sweeps, reviews and rollbacks on machines that have never seen the vault."""

import json
import re
from datetime import UTC, datetime

from lore_notion.hygiene import timetable
from lore_notion.model.time import DAY_S
from lore_notion.sandbox import Fault
from tests.hygiene.test_dream import MANY
from tests.hygiene.test_sweeps import RUNNER, sweep

HOUR_S = 3_600
ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{8}-[0-9a-f]{6}")
SPLIT = {"moved": [2], "kept_title": "Refunds", "moved_title": "Payments"}
TWO_SUBJECTS = "Refunds replay.\nPayments are signed."


def titles(team):
    return [team.notion.cells(p)["Title"] for p in team.notion.rows(team.db("memories"))]


def all_text(team):
    return "".join(map(team.notion.body, team.notion.rows(team.db("memories"))))


def fresh(team, **settings):
    team.wait(120)
    return team.replica(settings=RUNNER | settings)


def dream_records(team):
    pages = team.notion.rows(team.db("memories"))
    return [page for page in pages if team.notion.cells(page).get("Session") == "dreams"]


def seven_nights(team, machine_for):
    """Returns what ran each night, and the vault without its ids, times of day and machines."""
    now = datetime.fromtimestamp(team.time.now(), UTC)
    team.wait((7 - now.weekday()) * DAY_S - team.time.now() % DAY_S)  # until Monday begins
    monday, ran = team.time.now(), []
    project = team.add("projects", "Billing")

    def add(title, **cells):
        team.wait(60)
        cells = {"Source": "conversation", "Agent": "Codex", "Project": [project]} | cells
        return team.add("memories", title, "Text", **cells)

    pairs = [[add(f"Twin {number}"), add(f"Twin {number}")] for number in range(5)]
    add("Typed", Source=None), add("Typed", Source=None), add("Bloat", Keywords=" ".join(MANY))
    orphan = team.add("facts", "Orphan", Predicate="uses", Object="Redis")
    team.add("tasks", "Late", Review_By="2020-01-01", Task_State="open", Author="Ada")
    machine_for(team)
    for night in range(7):
        team.wait(monday + night * DAY_S + 7 * HOUR_S - team.time.now())
        results = sweep(machine_for(team))
        assert {result.outcome for result in results.values()} == {"done"}, results
        ran.append([name for name in results if night or name != "check"])
        if night == 1:  # somebody takes one merge back by command, and one in Notion
            reviewer = fresh(team)
            first = reviewer.do("dream log")["runs"][-1]["changes"][0]["id"]
            reviewer.do("dream rollback", run=first)
            reviewer.sync()
            team.ada.restore(pairs[1][1])
        if night == 3:
            team.ada.edit(orphan, {"Source": [pairs[0][0]]})
    assert [team.notion.in_trash(copy) for _, copy in pairs] == [False, False, True, True, True]

    def content(page):
        cells = {n: v for n, v in team.notion.cells(page).items() if not n.startswith("Related")}
        text = team.notion.body(page)
        if cells.get("Agent") == "lore sweeps":  # it names machines, minutes and hashes of ids
            cells["Keywords"] = re.sub(r"(?<=-\d\d):\w+", "", cells.get("Keywords", ""))
            cells["Keywords"] = sorted(set(cells["Keywords"].split()))
            text = re.sub(r'"at": [\d.]+|:\d\dZ|"[0-9a-f]{32}"(,[\d.]+)?', "", text)
        return re.sub(
            r"lore-debt-id-\S+", "", ID.sub("ID", json.dumps([cells, text], sort_keys=True))
        )

    databases = team.notion.databases(team.page).values()
    return ran, sorted(content(page) for db in databases for page in team.notion.rows(db))


def test_seven_nights_on_empty_disks_leave_the_vault_that_one_daemon_does(make_team):
    settings = {"sweeps.debt.createTasks": True, "sweeps.taskExpiry.enabled": True}

    def the_daemon(team):
        if not team.replicas:
            team.replica(settings=RUNNER | settings)
        daemon = team.replicas[0]
        timetable.due(daemon.cache, daemon.vault.settings, team.time.now())
        daemon.sync()
        return daemon

    ran, vault = seven_nights(make_team(), lambda team: team.replica(settings=RUNNER | settings))
    assert (ran, vault) == seven_nights(make_team(), the_daemon)
    assert ["digest" in night for night in ran] == [True] + [False] * 6


def test_a_sweep_that_has_run_is_not_due_on_another_disk_until_its_time(team):
    assert [*sweep(fresh(team))] == ["upkeep", "dream", "debt", "check", "digest"]
    assert sweep(fresh(team)) == {}
    assert "dream" in sweep(fresh(team, **{"sweeps.projects": ["Another scope"]}))
    twice_a_day = {"dream.cron": "0 */12 * * *"}
    for _ in range(2):
        team.wait(12 * HOUR_S)
        assert sweep(fresh(team, **twice_a_day))["dream"].summary.startswith("0 changes")


def test_a_runner_that_cannot_do_its_work_says_so_and_fails(team):
    answer = team.replica().ask("sweeps run", due=True)
    assert "sweeps.runner is not set" in answer.warnings[0] and not answer.failure
    team.notion.inject(Fault.error(503, times=None))
    assert "dream" in fresh(team).ask("sweeps run", due=True).failure
    team.notion.clear_faults()
    twins = [team.add("memories", "Twin", "Text", Source="file") for _ in range(2)]
    for page in twins:
        team.notion.inject(Fault.error(400, method="PATCH", path=page, times=None))
    assert "Notion does not have" in sweep(fresh(team))["dream"].summary


def test_dream_takes_rows_that_were_edited_in_its_own_minute(team):
    for _ in range(2):
        team.add("memories", "Twin", "Text", Source="file")
    team.wait(team.notion.behaviour.query_lag_s)
    assert sweep(team.replica(settings=RUNNER))["dream"].summary.startswith("1 change")


def test_dream_still_runs_after_somebody_renames_the_diary(team, add):
    sweep(fresh(team))
    (diary,) = (
        p
        for p in team.notion.rows(team.db("memories"))
        if team.notion.cells(p)["Title"] == "Upkeep diary"
    )
    team.ada.edit(diary, {"Title": "Upkeep diary (do not edit)"})
    add("Twin"), add("Twin")
    said = []
    for _ in range(3):
        team.wait(DAY_S)
        said.append(sweep(fresh(team))["dream"].summary)
    assert titles(team).count("Twin") == 1, (said, titles(team))
