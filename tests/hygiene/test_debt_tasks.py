"""One task for a group, and tasks that close when their debt is gone and reopen when it is back."""

import pytest

from lore_notion.cache.state_keys import Notice
from lore_notion.hygiene.debt.scan import scan
from lore_notion.hygiene.debt.sweep import sweep_debt
from lore_notion.hygiene.sweeps import run_sweeps
from lore_notion.model.derived import natural_key
from lore_notion.model.time import DAY_S

RUNNER = {"sweeps.runner": True, "sweeps.debt.createTasks": True}
WORDS = ["Apples", "Bricks", "Clouds", "Drums", "Eels", "Ferns", "Glue", "Hats", "Ink", "Jam"]


def decisions(here, words, **cells):
    """With no owner, each is an item of priority P2."""
    return [here.create("decisions", word, **cells) for word in words]


def mend(here, *ids):
    for row_id in ids:
        here.update(row_id, Author="Bo")


def changes(here, **given):
    data = here.do("debt create-tasks", **given)
    return {key: len(data[key]) for key in ("created", "reopened", "closed") if data[key]}


def states(replica):
    return [row.get("Task State") for row in replica.cache.rows.each("tasks") if row.live]


def sweep(replica):
    (result,) = run_sweeps(replica.vault, ["debt"])
    assert result.outcome == "done", result.summary
    return result.summary


@pytest.fixture
def mended(here):
    """A row and its open task, just after the row was mended."""
    (row,) = decisions(here, ["Apples"])
    (task,) = here.do("debt create-tasks")["created"]
    mend(here, row)
    return row, task["id"]


def test_a_group_has_one_task_until_its_last_item_is_gone(here):
    ids = decisions(here, WORDS[:6], Project=[here.create("projects", "Billing")])
    assert changes(here) == {"created": 1}
    here.sync()  # the project gets its page, and so another id
    mend(here, *ids[1:])
    assert changes(here) == {}
    mend(here, ids[0])
    assert changes(here) == {"closed": 1}


def test_tasks_for_single_items_count_and_an_older_release_leaves_a_groups_task(here):
    for word in WORDS[:5]:  # as a release with no groups makes them
        (row,) = decisions(here, [word])
        here.create("tasks", word, Keywords=f"lore-debt-id-ownerless-{row}", Agent="lore debt")
    assert changes(here) == {}
    decisions(here, ["Zebras"])
    answer = here.do("debt create-tasks")
    (task,) = answer["created"]
    assert (len(answer["reused"]), answer["outdated"]) == (5, [])
    # That release calls any other task outdated if it does not find its item.
    assert natural_key(here.row(task["id"])).endswith("out_of_context")


def test_a_task_is_closed_with_a_note_and_reopened_when_its_debt_is_back(here, mended):
    row, task = mended
    assert "DRY-RUN CLOSE task" in here.ask("debt create-tasks", dryRun=True).text
    assert states(here) == ["open"]
    for _ in range(2):
        assert (changes(here), states(here)) == ({"closed": 1}, ["done"])
        assert here.row(task).get("Done At") and here.row(task).body.endswith("finds this.")
        here.update(row, Author=None)
        assert (changes(here), states(here)) == ({"reopened": 1}, ["open"])
        assert not here.row(task).get("Done At")
        mend(here, row)


@pytest.mark.parametrize("how", ["in Notion", "by undo"])
def test_a_task_that_a_person_reopened_stays_open(team, here, mended, how):
    _, task = mended
    run = here.do("debt create-tasks")["runId"]
    here.sync()
    if how == "in Notion":
        team.ada.edit(here.row(task).id, {"Task State": "open"})
    else:
        here.do("memory undo", run=run, yes=True)
    here.sync()
    answer = here.do("debt create-tasks")
    assert (answer["closed"], len(answer["outdated"]), states(here)) == ([], 1, ["open"])


def test_a_groups_task_that_a_person_closed_speaks_only_for_the_items_it_had(team, here):
    decisions(here, WORDS[:5])
    (task,) = here.do("debt create-tasks")["created"]
    here.do("task close", taskId=task["id"])
    assert changes(here) == {}
    team.wait(120)
    decisions(here, ["Zebras"])
    assert [t["title"] for t in here.do("debt create-tasks")["created"]] == [
        "[debt:ownerless] Zebras"
    ]
    decisions(here, WORDS[5:])
    assert (changes(here), states(here)) == ({"created": 1}, ["done", "open", "open"])


@pytest.mark.parametrize("gap", ["GitHub", "database", "old mirror"])
def test_an_incomplete_scan_closes_nothing(team, here, mended, gap):
    if gap == "GitHub":
        here.create("memories", "Wait", Kind="operational", Expires_On="pr-closed:a/b#1", Agent="A")
    elif gap == "database":
        here.cache.state.raise_notice(Notice.DATABASE_UNREACHABLE.of("decisions"), "Gone", 0)
    else:
        team.wait(DAY_S)
    answer = here.do("debt create-tasks")
    assert states(here) == ["open"] and "No task can be closed" in " ".join(answer["warnings"])


def test_a_sweep_of_some_categories_closes_nothing(here, mended):
    here.configure(RUNNER | {"sweeps.allowUnscoped": True})
    session = here.vault.session()
    assert "only some categories" in sweep_debt(here.vault, session, scan(session, None, ["x"]))
    assert states(here) == ["open"]


def test_a_projects_scan_closes_only_what_it_looked_at(here):
    web, api = (here.create("projects", name) for name in ("Web", "API"))
    fixed, moved = decisions(here, WORDS[:2], Project=[web])
    (other,) = decisions(here, ["Zebras"], Project=[api])
    for word in WORDS[:5]:
        here.create("memories", f"Old {word}", Project=[api], Expires_At="2020-01-01")
    assert changes(here) == {"created": 4}
    mend(here, fixed, other)
    here.update(moved, Project=[api])
    (closed,) = here.do("debt create-tasks", projectName="Web")["closed"]
    assert closed["title"] == "[debt:ownerless] Apples"


def test_a_pairs_task_stays_until_the_pair_is_judged_though_closer_rows_arrive(here):
    one, other = (
        here.create("memories", f"The gateway's timeout is {time}", Author="Bo")
        for time in ("10 seconds", "half an hour")
    )
    assert changes(here) == {"created": 1}
    for row in (one, other):
        here.create("memories", f"{here.row(row).title}.", Author="Bo")
    assert changes(here) == {"created": 2}
    here.do("memory compare", memoryIdA=one, memoryIdB=other, verdict="scoped", reason="Two calls")
    assert changes(here) == {"closed": 1}


def test_a_task_of_a_kind_that_this_release_does_not_know_is_left(here):
    here.create("tasks", "Later", Keywords="lore-debt-id-new_kind-abc", Agent="lore debt")
    assert here.do("debt create-tasks")["outdated"] == []


def test_the_sweep_closes_inside_its_scope_and_can_be_undone(here):
    web, api = (here.create("projects", name) for name in ("Web", "API"))
    ids = decisions(here, WORDS[:5], Project=[web]) + decisions(here, ["Zebras"], Project=[api])
    assert changes(here) == {"created": 2}
    mend(here, *ids)
    here.configure(RUNNER | {"sweeps.projects": ["Web"]})
    assert sweep(here).endswith("Closed 1 task.")
    (still_open,) = (t for t in here.cache.rows.each("tasks") if t.get("Task State") == "open")
    assert still_open.title == "[debt:ownerless] Zebras"
    run = max((r for r in here.cache.runs.all() if r.kind == "debt"), key=lambda r: r.started_at)
    here.do("memory undo", run=run.id, yes=True)
    assert (run.changes, states(here)) == (1, ["open", "open"])


def test_two_runners_agree_on_a_groups_task_and_on_closing_it(team):
    pages = [team.add("decisions", word) for word in WORDS[:5]]
    runners = [team.replica(settings=RUNNER | {"sweeps.allowUnscoped": True}) for _ in range(2)]
    team.notion.behaviour.query_lag_s = 100  # neither sees the other's writes

    def night():
        team.wait(200)
        for runner in runners:
            sweep(runner)
        for runner in runners * 2:
            team.wait(60)
            runner.sync()
        assert [runner.conflicts() for runner in runners] == [[], []]
        return [states(runner) for runner in runners]

    assert night() == [["open"]] * 2
    for page in pages:
        team.ada.edit(page, {"Author": "Bo"})
    assert night() == [["done"]] * 2
    (task,) = team.notion.rows(team.db("tasks"))
    assert team.notion.body(task).count("## Closed") == 1
