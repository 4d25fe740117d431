"""What every migration promises, over the damaged vault. A new one is checked unasked."""

import pytest

from lore_notion.migrations import run
from lore_notion.migrations.draft import Choices, Draft, Request
from lore_notion.migrations.registry import migrations, plan_of, plan_request
from lore_notion.store.plans import apply_plan
from lore_notion.store.undo import plan_undo
from lore_notion.vault.project_scope import project_scope_of
from tests.support.legacy import fill_legacy

CHOICES = Choices(topic_merges={"Kubernetes": ["k8s", "Helm charts"]})

ARGUMENTS = {
    "set": ["Review By=2030-01-31", "Author="],
    "add": ["Tags=docs", "Topic=Helm charts"],
    "remove": ["Tags=backend"],
    "rename-tag": ["decision=decision-context"],
    "move-to": ["Gadget"],
    "merge-into": ["Gadget"],
}


def contents(team):
    notion = team.notion
    pages = [page for db in notion.databases(team.page).values() for page in notion.rows(db)]
    # Another column shows each link from its far end.
    own = {
        p: {k: v for k, v in notion.cells(p).items() if not k.startswith("Related to")}
        for p in pages
    }
    for cells in (cells for cells in own.values() if "Project" in cells):
        cells["Project"] = sorted(cells["Project"])
    return {page: (own[page], notion.body(page)) for page in pages}


@pytest.mark.parametrize("name", migrations())
def test_a_migration_keeps_to_its_scope_runs_once_and_can_be_undone(make_team, name):
    team = make_team(None, query_lag_s=0)
    made = fill_legacy(team.ada, team.page, team.time.now())
    here = team.replica(settings={"notion.rateLimit.requestsPerSecond": 1_000})
    here.sync()
    for entities_only in (True, False):
        run.apply_schema(here.vault, run.plan_schema(here.vault, entities_only=entities_only))
    here.sync()
    before, last_change = contents(team), here.cache.journal.last_id()
    team.notion.log.clear()

    def planned():
        project_scope = project_scope_of(here.cache, "Widget", include_archived=True)
        draft = Draft(here.vault.session(), project_scope, CHOICES)
        plan_request(draft, Request({name: ARGUMENTS.get(name, ())}))
        return plan_of(draft, name)

    plan = planned()
    assert plan.steps, "the fixture has no damage of this kind"
    assert (team.notion.log, here.cache.journal.last_id()) == ([], last_change)

    outcome = apply_plan(here.store, plan, "test")
    assert (outcome.skipped, here.sync().ok, here.conflicts()) == (plan.skipped, True, [])
    after = contents(team)
    assert after != before
    for page, (cells, _) in before.items():
        unscoped = [made["widget"]] if migrations()[name].is_repair else [page]
        if made["widget"] not in cells.get("Project", unscoped):
            assert after[page] == before[page]
    assert planned().steps == []

    undone = apply_plan(
        here.store, plan_undo(here.store, here.cache.runs.get(outcome.run_id)), "test"
    )
    assert (undone.skipped, here.sync().ok, here.conflicts()) == ([], True, [])
    assert contents(team) == before
