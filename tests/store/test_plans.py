"""Applying, resuming and undoing plans."""

import pytest

from lore_notion.model.plan import Plan, Step
from lore_notion.model.time import DAY_S
from lore_notion.model.values import picked
from lore_notion.store.plans import apply_plan
from lore_notion.store.undo import plan_undo


def changing(here, row_id, **after):
    row = here.row(row_id)
    return Step(row.id, row.collection, row.title, after, picked(row.local, after))


def creating(here, title, **values):
    return Step(str(here.team.new_id()), "memories", title, {"Title": title, **values})


def apply(here, *steps, progress=None):
    outcome = apply_plan(here.store, Plan("test", "A plan", list(steps)), "test", progress)
    here.check()
    return outcome


def undo(here, outcome):
    plan = plan_undo(here.store, here.cache.runs.get(outcome.run_id))
    return apply_plan(here.store, plan, "test")


@pytest.fixture
def page(team, here):
    made = team.add("memories", "Row", "One\nTwo", Tags=["api"], at=team.time.now() - 900)
    here.sync(full=True)
    return made


def test_a_row_edited_between_plan_and_apply_keeps_the_edit(here, page):
    step = changing(here, page, Title="Planned")
    here.update(page, Title="Edited")
    (skip,) = apply(here, step).skipped
    assert (here.row(page).title, "Title changed" in skip.reason) == ("Edited", True)


def test_a_run_cut_short_is_finished_by_the_next_pass_and_no_row_changes_twice(team, here):
    def crash(steps):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        apply(here, *(creating(here, f"Row {n}") for n in range(130)), progress=crash)
    here.crash()
    assert len(here.titles("memories")) == 100
    here.sync(timeout_s=1)
    (run,) = here.cache.runs.all()
    assert (run.changes, run.steps_left, len(set(here.titles("memories")))) == (130, 0, 130)


def test_an_earlier_run_can_be_undone_and_the_undo_undone(team, here, page):
    first = apply(here, changing(here, page, Title="Renamed", body="One\n\n* Two\n\nThree"))
    apply(here, changing(here, page, Synopsis="Later"))
    here.sync()
    undone = undo(here, first)
    here.sync()
    cells = team.notion.cells(page)
    assert (cells["Title"], cells["Synopsis"], team.notion.body(page)) == (
        "Row",
        "Later",
        "One\nTwo",
    )
    undo(here, undone)
    here.sync()
    assert (team.notion.cells(page)["Title"], team.notion.body(page)) == (
        "Renamed",
        "One\n- Two\nThree",
    )


def test_undo_leaves_what_somebody_changed_since_and_lists_it(team, here, page):
    run = apply(here, changing(here, page, Title="Ours", Synopsis="Ours", Tags=["api", "ui"]))
    here.sync()
    team.ada.edit(page, {"Title": "Theirs", "Tags": ["api", "ui", "web"]})
    here.sync()
    (skip,) = undo(here, run).skipped
    row = here.row(page)
    assert (row.title, row.get("Synopsis"), row.members("Tags")) == ("Theirs", None, ["api", "web"])
    assert skip.reason == "its Title changed since"


def test_an_undo_meets_an_edit_that_has_not_been_pulled(team, here, page):
    run = apply(here, changing(here, page, Title="Ours"))
    here.sync()
    team.ada.edit(page, {"Title": "Theirs"})
    undo(here, run)
    here.deliver(page)
    assert team.notion.cells(page)["Title"] == "Theirs"


@pytest.mark.parametrize("use", ["none", "cells", "body", "link"])
@pytest.mark.parametrize("pulled", [True, False], ids=["pulled", "not pulled"])
def test_undoing_a_create_trashes_only_a_page_that_nobody_has_used(team, here, page, use, pulled):
    step = creating(here, "Made", body="Text")
    run = apply(here, step)
    here.sync()
    made = here.row(step.row_id).id
    {
        "none": lambda: None,
        "cells": lambda: team.ada.edit(made, {"Synopsis": "Useful"}),
        "body": lambda: team.ada.append(made, "More"),
        "link": lambda: team.ada.edit(page, {"Affects": [made]}),
    }[use]()
    team.wait(3)
    if pulled:
        here.sync()
    undo(here, run)
    here.deliver(made)
    assert (team.notion.in_trash(made), here.row(made).archived) == (use == "none",) * 2


def test_undo_spares_a_page_that_our_create_folded_into(team, here):
    run = apply(here, Step(str(team.new_id()), "topics", "Billing", {"Name": "Billing"}))
    theirs = team.add("topics", "Billing")
    here.sync()
    assert undo(here, run).skipped[0].reason == "its page was made by somebody else"
    assert here.row(theirs).live


def test_undoing_a_run_that_was_never_sent_costs_no_write(team, here):
    undo(here, apply(here, creating(here, "Made")))
    here.sync()
    assert (team.writes(), here.titles("memories")) == ([], [])


def test_the_journal_keeps_ninety_days_and_whatever_pending_work_needs(team, page):
    here = team.replica(settings={"sync.readOnly": True})
    quiet = team.add("memories", "Quiet")
    here.sync()
    here.update(page, Title="Pending")
    lengths = []
    for days in (89, 2):
        team.wait(days * DAY_S)
        here.sync()
        lengths.append([len(here.cache.journal.of_row(here.row(r).key)) for r in (page, quiet)])
    assert lengths == [[3, 1], [3, 0]]
