"""Many items of one cause are one group, with one command."""

import json
import shlex

import pytest

from lore_notion.hygiene.debt.groups import grouped
from lore_notion.hygiene.debt.scan import scan
from lore_notion.model.errors import InvalidInput
from lore_notion.ops.debt import DebtScanResult
from lore_notion.vault.bookkeeping import MIGRATIONS_AGENT
from tests.support.typed import check_type

WORDS = ["Apples", "Bricks", "Clouds", "Drums", "Eels", "Ferns", "Glue", "Hats"]


def ownerless(here, collection, words, **cells):
    return [here.create(collection, word, **cells) for word in words]


def titles(here, **given):
    return [group["title"] for group in here.do("debt scan", **given)["groups"]]


@pytest.fixture
def billing(here):
    return here.create("projects", "Billing")


def test_an_imported_folder_of_decisions_is_one_entry_and_one_task(shell):
    (folder := shell.project / "adr").mkdir()
    for number, word in enumerate(WORDS[:8]):
        (folder / f"000{number}-a.md").write_text(f"# {word}\n\nStatus: accepted\n")
    shell.run("init")
    shell.run("import", "-", "--yes", input='{"collection": "projects", "title": "Billing"}')
    shell.run("import", str(folder), "--project", "Billing", "--yes")
    said = shell.run("debt", "scan").stdout
    assert (said.count(" ownerless: "), "8 decisions in Billing have no" in said) == (1, True)
    assert [task["title"] for task in shell.json("debt", "create-tasks")["created"]] == [
        "[debt:ownerless] Rows in Billing have no owner"
    ]
    printed = shell.run("debt", "scan", "--json").stdout
    assert printed == json.dumps(json.loads(printed), indent=2) + "\n"
    assert len(json.loads(printed)["items"]) == 8
    assert shell.json("debt", "scan", "-c", "stale_pin")["items"] == []


def test_items_stay_one_to_a_row_and_a_few_are_no_group(here, billing):
    ids = ownerless(here, "decisions", WORDS[:4], Project=[billing])
    (elsewhere,) = ownerless(here, "memories", ["Yaks"])
    assert titles(here) == []
    ids += ownerless(here, "memories", ["Zebras"], Project=[billing])
    answer = here.ask("debt scan")
    check_type(answer.data, DebtScanResult, "debt scan")
    (group,) = answer.data["groups"]
    assert (group["title"], group["count"], group["score"], group["project"]) == (
        "4 decisions and 1 memory in Billing have no owner",
        5,
        40,
        "Billing",
    )
    assert {item["id"]: item.get("groupId") for item in answer.data["items"]} == {
        f"ownerless::{row}": group["id"] for row in ids
    } | {f"ownerless::{elsewhere}": None}
    assert (elsewhere in answer.text, any(row in answer.text for row in ids)) == (True, False)
    assert [i["entityId"] for i in here.do("debt scan", hideGrouped=True)["items"]] == [elsewhere]
    assert here.ask("debt scan", limit=1).text.endswith("… and 1 more")


def test_debt_that_takes_judgement_is_one_entry_whose_command_lists_it(here, billing):
    log = "First we checked the logs, then we edited the file."
    ids = [here.create("memories", word, Synopsis=log, Project=[billing]) for word in WORDS[:5]]
    here.create("memories", "Zebras", Synopsis=log)
    (group,) = here.do("debt scan", category=["summary_quality"])["groups"]
    assert (group["mends"], len(group["examples"])) == ("none", 3)
    assert group["command"] == f"lore debt scan --group {group['id']}"
    here.sync()  # the project gets its page, and so another id
    listed = here.ask("debt scan", group=group["id"])
    assert all(f"lore memory update {here.row(row).id}" in listed.text for row in ids)
    assert len(listed.data["items"]) == 5
    with pytest.raises(InvalidInput, match="not the id of a group"):
        here.do("debt scan", group="ownerless")


def test_a_row_of_two_projects_is_in_one_group_and_the_other_says_so(here, billing):
    web = here.create("projects", "Web")
    ownerless(here, "memories", WORDS[:5], Project=[web, billing])
    ownerless(here, "memories", [word[::-1] for word in WORDS[:6]], Project=[web])
    advice = {g["title"]: g["suggestedActions"][0] for g in here.do("debt scan")["groups"]}
    assert {title: "5 rows listed under another" in said for title, said in advice.items()} == {
        "5 memories in Billing have no owner": False,
        "6 memories in Web have no owner": True,
    }
    assert titles(here, projectName="Web") == ["11 memories in Web have no owner"]


def test_any_of_the_items_can_be_folded_and_private_titles_are_not_told(here, billing):
    ownerless(here, "memories", WORDS[:5], Project=[billing])
    ownerless(here, "decisions", ["Secret"], Project=[billing], Scope_Kind="host")
    here.create("facts", "Orphan", Object="Redis")
    session = here.vault.session()
    items = scan(session, None).items
    orphan, group = grouped(session, reversed(items))
    assert (orphan, group.score, group.is_private) == (items[0], 40, False)
    assert group.id == f"group::ownerless::{billing}" and "Secret" not in group.reason
    assert grouped(session, items[:4]) == items[:4]
    assert grouped(session, [group] * 5) == [group] * 5


def test_lores_own_rows_are_never_debt(here):
    here.create("memories", "Migrations", Kind="operational", Agent=MIGRATIONS_AGENT)
    here.create(
        "memories", "Old", Kind="operational", Agent=MIGRATIONS_AGENT, Expires_At="2020-01-01"
    )
    assert here.do("debt scan")["items"] == []


def test_each_groups_command_mends_the_group_and_leaves_other_rows_alone(shell):
    late, owned = {"Review By": "2020-01-01"}, {"Author": "Bo"}
    billing, web, relic = (f"00000000-0000-4000-8000-00000000000{n}" for n in range(3))
    lines = [
        {"collection": "projects", "id": billing, "fields": {"Name": "Bill's, Inc"}},
        {"collection": "projects", "id": web, "fields": {"Name": "Web"}},
        {"collection": "projects", "id": relic, "fields": {"Name": "Relic", "Status": "archived"}},
    ]

    def add(collection, title, project=billing, **cells):
        name = {"facts": "Subject", "topics": "Name"}.get(collection, "Title")
        cells |= {name: title, "Project": [project] if project else []}
        lines.append({"collection": collection, "fields": cells})

    for word in WORDS[:5]:
        add("decisions", f"Pick {word}", Status="accepted", **late)
        add("tasks", f"Buy {word}", web, **late)
        add("memories", f"Watch {word}", None, Kind="operational")
        add("memories", f"Recall {word}", relic)
        add("tasks", f"Sell {word}", relic)
        add("facts", word, Object="Redis", **late)
        add("topics", word)
        add("topics", f"{word}!")
    add("decisions", "Keep: rejected", Status="rejected", **late)
    add("decisions", "Keep: only a record", **late, **owned)
    add("decisions", "Keep: undated", Status="accepted", **owned)
    add("decisions", "Keep: of another project", web, Status="accepted", **late, **owned)
    add("decisions", "Keep: a pin", Status="accepted", Pinned=True, Mutability="read-only", **late)
    add("tasks", "Keep: done", web, **{"Task State": "done"}, **late)
    add("memories", "Keep: a note", None, **owned)
    add(
        "memories", "Keep: dated", None, Kind="operational", **{"Expires At": "2999-01-01"}, **owned
    )
    add("facts", "Keep: ended", Object="Redis", **{"Valid Until": "2021-01-01"}, **late)
    add("facts", "Keep: of no project", None, Object="Pick Apples", **late)
    shell.run("init")
    shell.run("import", "-", "--yes", input="\n".join(map(json.dumps, lines)))

    def bystanders():
        return [line for line in shell.export() if "Keep: " in json.dumps(line["fields"])]

    def groups():
        return [g for g in shell.json("debt", "scan")["groups"] if g["mends"] != "none"]

    before, found = bystanders(), groups()
    assert (len(before), sorted(group["title"] for group in found)) == (
        10,
        [
            "5 decisions in Bill's, Inc are due for review",
            "5 decisions in Bill's, Inc have no owner",
            "5 facts in Bill's, Inc are due for review",
            "5 facts in Bill's, Inc have no source",
            "5 memories in no project have no owner",
            "5 operational memories in no project never expire",
            "5 tasks and 5 memories in Relic have no owner",
            "5 tasks in Web are overdue",
            "5 tasks in Web have no owner",
            "5 topics have several spellings",
        ],
    )
    for group in found:
        shell.run(*shlex.split(group["command"])[1:], "--yes")
    assert (groups(), bystanders()) == ([], before)
    assert all(item["title"].startswith("Keep") for item in _items_of_rows(shell))


def _items_of_rows(shell):
    return [i for i in shell.json("debt", "scan")["items"] if i["category"] != "duplicate_cluster"]
