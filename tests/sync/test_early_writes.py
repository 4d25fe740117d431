"""Writes made while the first sync has read a row's cells, and not yet its body."""

import pytest

from lore_notion.model.errors import InvalidInput
from lore_notion.store.plans import apply_plan
from lore_notion.store.restore import plan_restore


@pytest.fixture
def early(team):
    page = team.add("tasks", "Rotate keys", "Step one\nStep two", at=team.time.now() - 900)
    replica = team.replica()
    replica.run_for(60, until=lambda: replica.row(page))
    replica.crash()
    assert replica.row(page).body == ""
    return replica, page


def test_an_append_lands_after_the_text_and_restoring_takes_back_only_that(team, early):
    here, page = early
    here.do("task close", taskId=page, reason="By mistake")
    here.sync()
    assert team.notion.body(page).startswith("Step one\nStep two\n## Closed")
    first = here.cache.journal.of_row(here.row(page).key)[0]
    apply_plan(here.store, plan_restore(here.store, here.row(page), first.id), "test")
    here.sync()
    assert team.notion.body(page) == "Step one\nStep two"


def test_replacing_the_unread_body_is_refused(early):
    here, page = early
    with pytest.raises(InvalidInput, match="lore sync"):
        here.do("task update", taskId=page, description="Other steps")


def test_a_row_made_here_with_no_body_can_be_given_one_at_once(team, here):
    task = here.create("tasks", "Bare")
    here.deliver(task)
    here.update(task, body="Details")
    here.deliver(task)
    assert team.notion.body(here.row(task).id) == "Details"
