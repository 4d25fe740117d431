"""The daemon's timers count time that has passed, whatever the clock on the wall says."""

import subprocess

import pytest

from lore_notion.daemon.timers import Timers
from lore_notion.model.time import DAY_S
from lore_notion.sandbox import Fault, ManualClock
from tests.support.shell import eventually
from tests.support.team import MachineClock
from tests.support.travel import Travel


def test_they_go_on_when_the_clocks_go_back_and_catch_up_only_once():
    clock, ran = MachineClock(ManualClock()), []
    timers = Timers(clock)
    timers.every(5, lambda: ran.append(clock.monotonic()))
    clock.skew_s = -3_600
    for seconds in (4, 1, 4, 1, 100, 1):
        clock.sleep(seconds)
        timers.run_due()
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
