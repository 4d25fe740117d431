"""Generated pages of every kind of block, through the sandbox, in both API versions."""

import os
import random

import pytest

from lore_notion.document.compare import is_rendering
from lore_notion.document.read import parse
from lore_notion.document.tree import Version
from lore_notion.document.write import write
from lore_notion.model.plan import Plan, Step
from lore_notion.store.plans import apply_plan
from lore_notion.store.undo import plan_undo
from tests.document.test_properties import apart, replayed
from tests.support.documents import Pages

SEEDS = range(int(os.environ.get("LORE_TEST_EXAMPLES", 25)))


@pytest.fixture(params=["2026-03-11", "2026-12-01"])
def machine(request, team):
    replica = team.replica("machine", settings={"notion.apiVersion": request.param})
    assert replica.sync().ok
    return replica


def in_notion(team, page):
    return parse(team.notion.body(page))


def test_a_page_arrives_as_it_was_written_and_a_second_sync_writes_nothing(team, machine):
    pages = {seed: Pages(random.Random(seed), fixed=False).page() for seed in SEEDS}
    ids = {seed: machine.create("memories", f"Page {seed}", write(pages[seed])) for seed in pages}
    assert machine.sync().ok
    for seed, page in pages.items():
        assert is_rendering(page, parse(machine.row(ids[seed]).body)), seed
    team.notion.log.clear()
    team.wait(120)
    assert machine.sync(bodies=True).ok
    assert (team.writes(), machine.conflicts()) == ([], [])


def test_edits_to_different_blocks_both_arrive_and_an_undo_keeps_the_strangers(team, machine):
    makers = {seed: Pages(random.Random(seed), references=False) for seed in SEEDS}
    ids = {seed: team.old_memory(f"Page {seed}") for seed in SEEDS}
    for seed, maker in makers.items():
        team.ada.edit(ids[seed], body=write(maker.page(), Version.V2), version="v2")
    assert machine.sync().ok
    steps, both, theirs = [], {}, {}
    for seed, maker in makers.items():
        row = machine.row(ids[seed])
        page = parse(row.body)
        if not (paths := apart(maker, page)):
            continue
        how = maker.rng.choice(("change", "insert"))
        ours = replayed(maker, 0, page, paths[0], how)
        theirs[seed], both[seed] = (replayed(maker, 1, p, paths[1], "change") for p in (page, ours))
        steps.append(Step(row.id, "memories", row.title, {"body": write(ours)}, {"body": row.body}))
        team.ada.edit(row.id, body=write(theirs[seed], Version.V2), version="v2")
    run = apply_plan(machine.store, Plan("test", "Edit", steps), "test").run_id
    assert machine.sync().ok
    for seed, page in both.items():
        assert is_rendering(page, parse(machine.row(ids[seed]).body)), seed
    apply_plan(machine.store, plan_undo(machine.store, machine.cache.runs.get(run)), "test")
    assert machine.sync().ok
    for seed, page in theirs.items():
        assert is_rendering(page, parse(machine.row(ids[seed]).body)), seed
    assert machine.conflicts() == []
    assert not team.notion.damaged_uploads and not team.notion.synced_rewrites
