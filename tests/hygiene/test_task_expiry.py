"""Task expiry reads a task again before it cancels it."""

import pytest

from lore_notion.model.time import DAY_S, utc_date
from tests.hygiene.test_dream_merges import settle
from tests.hygiene.test_sweeps import RUNNER, sweep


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
