"""Wake-up."""

import re

import pytest

from lore_notion.importer.export_line import read_lines
from lore_notion.importer.plan import plan_import
from lore_notion.model.resources import resource_path
from lore_notion.model.text import tokens_in
from lore_notion.model.time import DAY_S
from lore_notion.store.plans import apply_plan


def headings(answer):
    return re.findall(r"^## (.+?)(?: — .*| \(since digest\))?$", answer["text"], re.MULTILINE)


@pytest.fixture
def full(team, here, save):
    here.do("task create", subject="Stale work")
    team.wait(31 * DAY_S)
    here.do("pinned pin", memoryId=save("A pin"))
    save("Old news on InvoiceSync")
    team.wait(60)
    save("Digest — today", "The week in short.", source="digest")
    team.wait(60)
    source = save("Rate limits", "Back off on a 429.")
    save("A proposal", status="proposed")
    here.do("decision create", decision="Open question", rationale="Why", status="proposed")
    here.do("task create", subject="Fix InvoiceSync", dueDate="2026-01-01")
    here.do(
        "fact create",
        subject="Billing",
        predicate="depends_on",
        object="Redis",
        sourceMemoryId=source,
    )


def test_it_has_classics_sections_in_order_and_each_memory_once(here, full):
    woken = here.do("context wake-up")
    assert headings(woken) == [
        *("Pinned Context", "Latest Digest", "Recent Memories", "Proposed Memories"),
        *("Related to Active Tasks", "Decisions Requiring Attention", "Tasks", "Active Facts"),
    ]
    ids = [row["id"] for rows in woken["sections"].values() for row in rows]
    assert len(ids) == len(set(ids))
    assert all(
        text in woken["text"]
        for text in ("The week in short", "### Overdue", "### Stale", "depends on Redis")
    )


def test_a_query_brings_its_matches_and_zero_drops_a_section(here, full):
    asked = here.do("context wake-up", userQuery="429 back off", taskLimit=0, knowledgeFactLimit=0)
    assert asked["sections"]["task"][0]["title"] == "Rate limits"
    assert not {"Pinned Context", "Tasks", "Active Facts"} & set(headings(asked))
    assert headings(here.do("context wake-up", userQuery="429", mode="task-only")) == [
        "For Your Current Task"
    ]


@pytest.mark.parametrize("budget", [100, 300, 1_000, 3_000])
def test_it_keeps_to_its_budget_and_marks_what_it_left_out(here, budget):
    text = resource_path("fixtures/demo/vault.jsonl").read_text(encoding="utf-8")
    apply_plan(
        here.store, plan_import(here.store, read_lines(text, ""), "", None, allow_secrets=False), ""
    )
    woken = here.do("context wake-up", tokenBudget=budget, expand=True)
    assert tokens_in(woken["text"]) <= budget
    assert woken["leftOut"] and re.search("[Ll]eft out", woken["text"])
    assert budget < 1_000 or len(headings(woken)) >= 5


def test_an_answer_says_how_old_the_replica_is(team, here):
    assert "first sync" in team.replica().do("context wake-up")["warnings"][0]
    assert here.do("query search", query="x")["warnings"] == []
    team.wait(3 * 3_600)
    assert "3 h ago" in here.do("query search", query="x")["warnings"][0]


def test_debt_tasks_take_one_line_and_pull_in_no_memories(here, save):
    save("Notes on the gateway")
    here.do("task create", subject="Rotate the keys")
    for n in range(12):
        cells = {"Keywords": f"lore-debt-id-stale_pin-{n}", "Review_By": "2020-01-01"}
        here.create("tasks", f"[debt:stale_pin] Gateway {n}", **cells)
    save("The latest news")
    woken = here.do("context wake-up", limit=1)
    (line,) = (line for line in woken["text"].splitlines() if "debt" in line)
    assert line.startswith("- 12 debt tasks") and "Rotate the keys" in woken["text"]
    assert (woken["sections"]["related"], woken["leftOut"]) == ([], {})
