"""The debt scan, its tasks, and the scan for conflicts."""

import pytest

from lore_notion.model.time import DAY_S
from lore_notion.sandbox import Fault
from tests.support.http import answering
from tests.support.legacy import fill_legacy


@pytest.fixture
def old(make_team):
    team = make_team(None)
    team.made = fill_legacy(team.ada, team.page, team.time.now())
    replica = team.replica()
    replica.sync()
    team.notion.log.clear()
    return replica


def scores(replica, **given):
    names = {page: name for name, page in getattr(replica.team, "made", {}).items()}
    items = replica.do("debt scan", **given)["items"]
    return {
        " ".join(sorted(names.get(p, p) for p in i["id"].split("::"))): (i["score"], i["priority"])
        for i in items
    }


def test_every_category_has_classics_ids_and_scores_and_notion_is_not_asked(old):
    found = scores(old)
    expected = {
        "f-orphan orphan_fact": (71, "P1"),  # 55 + 12 + 4
        "f-lost orphan_fact": (75, "P1"),
        "f-late overdue_fact": (59, "P2"),  # 35 + 12 + 5 + 21 / 3
        "d-late overdue_decision": (68, "P2"),  # 35 + 5 + 15 + 40 / 3
        "overdue_task t-late": (49, "P2"),  # 35 + 5 + 5 + 12 / 3
        "stale_task t-stale": (41, "P2"),  # 24.5 + 5 + 45 / 4
        "duplicate_cluster m-dup1 m-dup2": (55, "P2"),  # 25 + 30 × 0.83 + 5
        "m-log summary_quality": (39, "P3"),
        "m-op operational_expiry": (30, "P3"),
        "m-op-task operational_expiry": (40, "P2"),
        "expired scope_anomaly": (42, "P2"),
        "m-nobody ownerless": (30, "P3"),
        "deploys topic_sprawl": (19, "P3"),
        "alerts topic_sprawl": (23, "P3"),
        "m-pin stale_pin": (47, "P2"),
    }
    assert {name: found.get(name) for name in expected} == expected
    assert [score for score, _ in found.values()] == sorted(
        (s for s, _ in found.values()), reverse=True
    )
    assert old.team.notion.log == []


def test_filters_narrow_the_list_and_the_summary_still_counts_all(old):
    assert "f-orphan-g orphan_fact" not in scores(old, projectName="Widget")
    assert "m-pin stale_pin" in scores(old, projectName="Widget")
    limited = old.do("debt scan", category=["orphan_fact", "ownerless"], perCategoryLimit=1)
    assert (len(limited["items"]), limited["summary"]["total"], limited["stats"]["truncated"]) == (
        2,
        4,
        True,
    )
    assert [
        bool(old.ask("debt scan", category=["ownerless"], failOn=p).failure) for p in ("P2", "P3")
    ] == [False, True]


def test_a_pull_request_is_closed_open_or_unknown(team, here):
    asked = []

    def respond(path, headers, _):
        asked.append(headers["Authorization"])
        number = path.removeprefix("/repos/acme/web/pulls/")
        return {"1": (200, {"state": "closed"}), "2": (200, {"state": "open"})}.get(
            number, (404, {})
        )

    ids = [
        here.create(
            "memories", name, Kind="operational", Expires_On=f"pr-closed:acme/web#{n}", Author="A"
        )
        for n, name in enumerate(("Alpha", "Bravo", "Delta"), 1)
    ]
    with answering(respond) as url:
        here.env["GH_TOKEN"] = "token"
        found = here.acting_as(GITHUB_API_URL=url).do("debt scan")
    assert [item["entityId"] for item in found["items"]] == ids[:1]
    assert (found["stats"]["unknownPullRequests"], set(asked)) == (
        ["pr-closed:acme/web#3"],
        {"Bearer token"},
    )
    unreachable = here.do("debt scan")
    assert (unreachable["items"], len(unreachable["stats"]["unknownPullRequests"])) == ([], 3)
    assert "GitHub did not say" in unreachable["warnings"][0]


def test_old_conflicts_and_parked_rows_are_debt_that_makes_no_task(team, here):
    page = team.add("memories", "Row", Author="A")
    here.sync()
    here.update(page, Title="Ours")
    team.ada.edit(page, {"Title": "Theirs"})
    here.create("memories", "Refused", Author="A")
    team.notion.inject(Fault.error(400, writes=True))
    here.sync()
    team.wait(8 * DAY_S)
    assert [item["id"].split("::")[0] for item in here.do("debt scan")["items"]] == [
        "parked_row",
        "sync_conflict",
    ]
    here.create("facts", "Private", Scope_Kind="host")
    assert here.do("debt create-tasks")["created"] == []


def test_reused_tasks_do_not_use_up_the_cap_and_a_closed_one_is_reused(old):
    assert old.ask("debt create-tasks", dryRun=True, limit=1).headline.startswith(
        "DRY-RUN CREATE task: [debt:"
    )
    (first,) = old.do("debt create-tasks", limit=1)["created"]
    task = old.row(first["id"])
    marker = f"lore-debt-id-orphan_fact-{task.get('Entity')}"
    assert (task.get("Keywords").split()[0], task.members("Tags")) == (marker, ["audit"])
    assert task.body.endswith(f"Debt ID: orphan_fact::{task.get('Entity')}")
    old.do("task close", taskId=task.id)
    assert old.ask("debt create-tasks", limit=2).headline.endswith(
        "Created 2 tasks, reused 1 tasks."
    )


def test_an_open_task_whose_item_is_gone_is_named(team, here):
    facts = [team.add("facts", f"Orphan {n}") for n in range(2)]
    here.sync()
    here.do("task create", subject="Unrelated work")
    here.do("debt create-tasks")
    assert here.do("debt create-tasks")["outdated"] == []
    here.do("fact invalidate", factId=facts[0])
    (task,) = here.do("debt create-tasks")["outdated"]
    assert here.row(task["id"]).get("Entity") == facts[0]
    assert here.do("debt create-tasks")["outdated"] == []


def test_a_task_about_other_readers_rows_is_not_outdated_for_those_readers(team, here):
    for letter in "abcde":
        team.add("memories", letter * 5, "Text", Scope_Kind="user", Scope_Key="bob")
    here.sync()
    assert "other readers" in here.ask("debt create-tasks").headline
    here.sync()
    bob = team.replica("bob")
    bob.sync()
    assert bob.do("debt create-tasks", dryRun=True)["outdated"] == []


@pytest.mark.parametrize("lag_s", [0, 30], ids=["in turn", "at once"])
def test_two_machines_leave_one_task_for_each_item(team, here, lag_s):
    for n in range(3):
        team.add("facts", f"Orphan {n}")
    there = team.replica()
    for replica in (here, there):
        replica.sync()
    team.notion.behaviour.query_lag_s = lag_s
    made = [replica.do("debt create-tasks")["created"] for replica in (here, there)]
    for replica, tasks in zip((here, there), made, strict=True):
        replica.deliver(*(task["id"] for task in tasks))
    for _ in range(3):
        team.wait(70)
        for replica in (here, there):
            replica.sync()
    bodies = [team.notion.body(page) for page in team.notion.rows(team.db("tasks"))]
    assert ([body.count("Debt ID") for body in bodies], here.conflicts(), there.conflicts()) == (
        [1] * 3,
        [],
        [],
    )


def test_conflict_pairs_share_a_project_and_drop_out_once_judged(here):
    web, api = (here.create("projects", name) for name in ("Web", "API"))
    ids = [here.create("memories", f"The timeout is {n} seconds", Project=[web]) for n in (10, 30)]
    here.create("memories", "The timeout is 60 seconds", Project=[api])
    tagged = [
        here.create("memories", title, Tags=["ci"], Project=[api]) for title in ("Apples", "Zebras")
    ]

    def found():
        return [
            {pair["memoryA"]["id"], pair["memoryB"]["id"]}
            for pair in here.do("conflicts scan")["pairs"]
        ]

    assert found() == [set(ids), set(tagged)]
    here.do(
        "memory compare",
        memoryIdA=ids[0],
        memoryIdB=ids[1],
        verdict="scoped",
        reason="Different calls",
    )
    assert (found(), here.do("conflicts scan")["stats"]["alreadyJudgedCandidates"]) == (
        [set(tagged)],
        1,
    )
