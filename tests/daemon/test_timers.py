"""The daemon's recurring jobs keep their pace when the wall clock changes."""

import subprocess
import time

import pytest
import schedule

from lore_notion.daemon.timers import Scheduler
from lore_notion.model.time import DAY_S, from_iso
from lore_notion.sandbox import Fault, ManualClock
from tests.support.shell import eventually
from tests.support.team import MachineClock
from tests.support.travel import Travel, datetime_module


@pytest.fixture
def berlin_clock():
    """Local time is Berlin's, ten minutes before summer time ends."""
    clock = MachineClock(ManualClock())
    clock.skew_s = from_iso("2026-10-25T00:50:00Z") - clock.now()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        patch.setattr(schedule, "datetime", datetime_module(clock))
        time.tzset()
        yield clock
    time.tzset()


def test_the_end_of_summer_time_stalls_no_job(berlin_clock):
    scheduler, often, hourly = Scheduler(berlin_clock), [], []
    scheduler.every(5).seconds.do(lambda: often.append(berlin_clock.monotonic()))
    scheduler.every().hour.do(lambda: hourly.append(berlin_clock.monotonic()))
    assert time.localtime(berlin_clock.now()).tm_isdst
    for _ in range(3_700):
        berlin_clock.sleep(1)
        scheduler.run_pending()
    assert not time.localtime(berlin_clock.now()).tm_isdst
    # The second in which the clock went back is not counted.
    assert often == [*range(5, 600, 5), *range(601, 3_700, 5)]
    assert hourly == [3_601]


def test_jobs_go_on_when_the_clock_is_set_back_and_catch_up_only_once(berlin_clock):
    scheduler, ran = Scheduler(berlin_clock), []
    scheduler.every(5).seconds.do(lambda: ran.append(berlin_clock.monotonic()))
    berlin_clock.skew_s -= DAY_S
    for seconds in (0, 4, 1, 4, 1, 100, 1):
        berlin_clock.sleep(seconds)
        scheduler.run_pending()
    assert ran == [5, 10, 110]


@pytest.fixture
def travel(shell, notion, tmp_path):
    """The clock of a running daemon, whose vault has one memory."""
    (shell.project / ".lore.yaml").write_text(
        "sync: {journalDays: 1}\nsweeps: {upkeep: {enabled: false}}\n"
    )
    shell.run("init", notion.page)
    shell.run("memory", "save", "Old news", "--content", "Text")
    shell.run("sync")
    travel = Travel.start(tmp_path / "clock")
    shell.spawn("daemon", env=travel.env, stderr=subprocess.DEVNULL)
    eventually(lambda: "Serving" in logged(shell))
    return travel


def logged(shell):
    log = shell.vault_folder / "daemon.log"
    return log.read_text() if log.exists() else ""


def test_a_running_daemon_prunes_the_journal(shell, travel):
    assert shell.count("journal") > 0
    eventually(lambda: travel.jump(DAY_S / 24) or shell.count("journal") == 0)


def test_the_log_tells_when_an_outage_begins_and_when_it_ends(shell, notion, travel):
    notion.inject(Fault.offline(times=None))
    eventually(lambda: travel.jump(5) or "Cannot reach Notion" in logged(shell))
    seen = len(notion.log)
    eventually(lambda: travel.jump(5) or len(notion.log) > seen + 3)
    assert "answers again" not in logged(shell)
    shell.run("daemon", "stop")
    shell.spawn("daemon", env=travel.env, stderr=subprocess.DEVNULL)
    eventually(lambda: "Cannot reach Notion" in logged(shell).partition("Stopped.")[2], 20)
    notion.clear_faults()
    eventually(lambda: travel.jump(5) or "Notion answers again." in logged(shell))
