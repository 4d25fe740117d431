"""The timetable, and each sweep that it runs."""

import os
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from lore_notion.cache.file import Cache
from lore_notion.hygiene import timetable
from lore_notion.hygiene.sweeps import run_sweeps
from lore_notion.model.errors import LoreError, SettingsError
from lore_notion.model.time import DAY_S, utc_date
from lore_notion.runtime.locks import sweep_lock
from lore_notion.sandbox import Fault
from tests.support.shell import eventually

RUNNER = {"sweeps.runner": True, "sweeps.allowUnscoped": True, "sweeps.timeZone": "UTC"}


def sweep(replica, *names):
    return {result.name: result for result in run_sweeps(replica.vault, names)}


def start_schedule(replica):
    """As the daemon does when it starts."""
    timetable.due(replica.cache, replica.vault.settings, replica.clock.now())


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("30 2 * * *", "2027-03-13", ["13 02:30", "14 03:00", "15 02:30"]),
        ("30 1 * * *", "2027-11-06", ["06 01:30", "07 01:30", "08 01:30"]),
    ],
)
def test_a_change_of_the_clocks_neither_skips_nor_doubles_a_run(here, cron, start, expected):
    zone = ZoneInfo("America/New_York")
    here.configure({"sweeps.upkeep.cron": cron, "sweeps.upkeep.timeZone": zone.key})
    began, runs = datetime.fromisoformat(start).replace(tzinfo=zone).timestamp(), []
    for now in range(int(began), int(began + 2.5 * DAY_S), 600):
        if "upkeep" in timetable.due(here.cache, here.vault.settings, now):
            timetable.record(here.cache, "upkeep", anchor=now)
            runs.append(f"{datetime.fromtimestamp(now, zone):%d %H:%M}")
    assert runs == expected


def test_runs_missed_in_a_sleep_happen_once_and_writers_need_a_runner_and_a_scope(team, here):
    def after_a_month():
        start_schedule(here)
        assert sweep(here) == {}
        team.wait(30 * DAY_S)
        return [*sweep(here)]

    assert after_a_month() == ["upkeep", "debt", "check"]
    here.configure({"sweeps.runner": True})
    assert after_a_month() == ["upkeep", "debt", "check"]
    with pytest.raises(LoreError, match="no scope"):
        sweep(here, "dream")
    assert team.writes() == []
    assert "no Dream, digest or task expiry yet" in here.ask("context status").vault_text
    here.configure({"sweeps.allowUnscoped": True})
    assert after_a_month() == ["upkeep", "dream", "debt", "check", "digest"]
    other = team.replica()
    other.sync()
    assert other.do("context status")["sweeps"]["overdue"] is False
    team.wait(9 * DAY_S)
    assert ", over a week ago; see `lore sweeps list`" in other.ask("context status").vault_text


def test_a_failing_sweep_stops_no_other_and_an_outage_postpones_the_writers(team, here):
    here.configure(RUNNER | {"sweeps.projects": ["Missing"]})
    start_schedule(here)
    team.wait(DAY_S)
    results = sweep(here)
    assert (results["dream"].outcome, results["debt"].outcome) == ("failed", "done")
    assert "The dream sweep failed" in here.notices() and sweep(here) == {}
    team.add("projects", "Missing")
    team.wait(DAY_S)
    team.notion.inject(Fault.error(503, times=None))
    assert sweep(here)["dream"].outcome == "postponed"
    team.notion.clear_faults()
    team.wait(16 * 60)
    assert sweep(here)["dream"].outcome == "done" and "failed" not in here.notices()


def test_runs_never_overlap(here):
    with sweep_lock(here.vault.folder).if_free():
        for attempt in (
            lambda: sweep(here, "check"),
            lambda: here.do("dream run", allowUnscoped=True),
        ):
            with pytest.raises(LoreError, match="Another sweep is running"):
                attempt()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("dream.cron", cron) for cron in ("61 3 * * *", "0 0 3 * * *", "nightly", "0 0 30 2 *")),
        ("sweeps.timeZone", "Mars/Olympus"),
        ("dream.excludeSessionPatterns", ["("]),
    ],
)
def test_a_wrong_schedule_is_a_settings_error(here, key, value):
    with pytest.raises(SettingsError, match=key):
        here.configure({key: value})


def test_backups_rotate_and_a_failed_check_is_told(team, here):
    row_id = here.create("memories", "Not pushed")
    for _ in range(4):
        team.wait(DAY_S)
        sweep(here, "upkeep")
    backups = sorted((here.vault.folder / "backups").iterdir())
    assert len(backups) == 3 and (os.name == "nt" or backups[0].stat().st_mode & 0o077 == 0)
    with closing(Cache(backups[-1])) as copy:
        assert copy.rows.get(row_id).title == "Not pushed"
    here.cache.db.run("DELETE FROM labels")
    assert "lore check --repair" in sweep(here, "check")["check"].summary


@pytest.mark.parametrize("together", [False, True])
def test_two_runners_leave_one_digest_and_one_task_for_each_finding(team, add, together):
    project = team.add("projects", "Billing")
    add("Back off on a 429", "Wait, then retry.", Project=[project], Agent="Codex")
    team.add("facts", "Orphan", Predicate="uses", Object="Redis")
    runners = [team.replica(settings=RUNNER | {"sweeps.debt.createTasks": True}) for _ in range(2)]
    team.notion.behaviour.query_lag_s = 100 if together else 0  # neither sees the other's writes
    team.wait(200)
    for runner in runners:
        assert {result.outcome for result in sweep(runner, "digest", "debt").values()} == {"done"}
    for runner in runners * 3:
        team.wait(60)
        runner.sync()
    for runner in runners:
        digest = f"Digest — {utc_date(team.time.now())} — Billing"
        assert runner.titles("memories") == ["Back off on a 429", digest, "Upkeep diary"]
        assert (len(runner.titles("tasks")), runner.conflicts(), runner.pending) == (1, [], 0)


def test_only_one_of_two_runners_runs_dream(team):
    runners = [team.replica(settings=RUNNER) for _ in range(2)]
    for _ in range(4):
        said = []
        for runner in runners:
            said += [result.summary for name, result in sweep(runner).items() if name == "dream"]
            team.wait(10)
        team.wait(DAY_S)
    assert sorted(summary[:9] for summary in said) == ["0 changes", "Another m"]


def test_overdue_tasks_are_cancelled_once_and_only_when_asked(team, here):
    def due(days):
        return utc_date(team.time.now() - days * DAY_S)

    late, recent = (
        team.add("tasks", f"Task {n}", Review_By=due(n), Task_State="open") for n in (40, 5)
    )
    here.configure(RUNNER)
    with pytest.raises(LoreError, match=r"sweeps\.taskExpiry\.enabled"):
        sweep(here, "task-expiry")
    assert here.notices() == ""
    here.configure({"sweeps.taskExpiry.enabled": True})
    sweep(here, "task-expiry", "task-expiry")
    cells = team.notion.cells(late)
    assert (cells["Task State"], cells["Done At"]) == ("cancelled", due(0))
    assert team.notion.body(late) == (
        f"## Closed ({due(0)}) - cancelled\nCancelled by task expiry sweep: Review By {due(40)} "
        "was 40 days overdue. No operator extended or closed the task before the sweep."
    )
    team.ada.edit(late, {"Task State": "open"})
    team.wait(5)
    assert sweep(here, "task-expiry")["task-expiry"].summary == "Cancelled 0 tasks."
    assert team.notion.cells(recent)["Task State"] == "open"


def test_the_daemon_runs_what_is_due_and_goes_on_syncing(notion, shell):
    shell.run("init", notion.page)
    with (shell.project / ".lore.yaml").open("a") as config:
        config.write("sweeps: {projects: [Missing], timeZone: UTC}\nsync: {pollSeconds: 0.2}\n")
    with closing(Cache(shell.vault_folder / "cache.db")) as cache:
        for name in ("dream", "debt"):
            timetable.record(cache, name, cron=f"0 {3 + (name == 'debt')} * * *", anchor=0)
    shell.spawn("daemon")

    def outcomes():
        return {each["name"]: each["outcome"] for each in shell.json("sweeps", "list")["sweeps"]}

    eventually(lambda: outcomes()["debt"] == "done")
    assert outcomes()["dream"] == "failed" and "0 3 * * * UTC" in shell.run("sweeps", "list").stdout
    notion.ada.add_row(notion.databases(notion.page)["Memories"], {"Title": "Later"})
    eventually(lambda: shell.json("status")["counts"]["memories"])
    assert "Did you mean dream" in shell.run("sweeps", "run", "dreem", code=1).stderr
