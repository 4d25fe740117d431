"""A week in which the lead uses nothing but Notion."""

import json
from collections import Counter

import pytest

from tests.reference import shared
from tests.support.teamwork import curated, recalled, settle

DAY_S = 86_400


@pytest.mark.parametrize("layout", ["split", "classic"])
def test_a_lead_reviews_and_corrects_in_notion_alone(make_team, layout):
    team = make_team(layout)
    notion, lead = team.notion, team.ada
    sam, kim = curated(team, "sam", "Codex"), curated(team, "kim", "Claude Code")

    sam.do("vault add-views", yes=True)

    def day(expected, first=sam, second=kim):
        settle(team, first, second)
        assert recalled(sam) == recalled(kim) == expected
        team.wait(DAY_S)

    def page(row_id, replica=sam):
        return replica.row(row_id).id

    rule = sam.do("memory save", title="Retries", content="Retry twice.")["id"]
    junk = sam.do("memory save", title="Skip tests", content="They are slow.")["id"]
    cookies = sam.do("decision create", decision="Cookies", rationale="Simple.", affects=["Auth"])
    day({})
    assert kim.do("decision context", entity="Auth")["total"] == 0
    assert kim.do("inbox list")["total"] == 3

    lead.edit(page(rule), {"Status": "accepted"})
    lead.edit(page(cookies["id"]), {"Status": "accepted"})
    lead.edit(page(junk), {"Status": "rejected"})
    day({"Retries": "Retry twice.", "Cookies": "Simple."}, kim, sam)

    bad = kim.do("memory update", memoryId=page(rule), content="Retry for ever.")["id"]
    day({"Retries": "Retry twice.", "Cookies": "Simple."})
    shown = notion.cells(page(bad, kim))
    assert (shown["Agent"], shown["Author"], shown["Status"]) == ("Claude Code", "kim", "proposed")
    assert shown["Proposed Change"] == 'An edit of "Retries".\n- Retry twice.\n+ Retry for ever.'

    lead.edit(page(bad, kim), {"Status": "rejected"})
    good = sam.do("memory update", memoryId=rule, content="Retry 3 times.")["id"]
    new = {"decision": "JWT", "rationale": "Stateless.", "supersedesIds": [cookies["id"]]}
    jwt = sam.do("decision create", **new)["id"]
    day({"Retries": "Retry twice.", "Cookies": "Simple."})

    lead.edit(page(good), body="Retry three times.")
    day({"Retries": "Retry twice.", "Cookies": "Simple."}, kim, sam)
    assert notion.cells(page(good))["Proposed Change"].endswith("+ Retry three times.")

    notion.log.clear()
    lead.edit(page(good), {"Status": "accepted"})
    lead.edit(page(jwt), {"Status": "accepted"})
    day({"Retries": "Retry three times.", "JWT": "Stateless."}, kim, sam)
    for replica in (sam, kim):
        governing = replica.do("decision context", entity="Auth")["decisions"]
        assert [each["title"] for each in governing] == ["JWT"]
    written = Counter(entry.path for entry in team.writes() if "superseded" in str(entry.body))
    assert written == {f"pages/{page(rule)}": 1, f"pages/{page(cookies['id'])}": 1}
    facts = [notion.cells(fact) for fact in notion.rows(team.db("facts"))]
    assert sorted(fact["Statement"] for fact in facts) == [
        '"JWT" supersedes "Cookies"',
        'Auth is governed by "Cookies"',
        'Auth is governed by "JWT"',
    ]
    assert sum(entry.path == "pages" for entry in team.writes()) == 2
    assert notion.cells(page(jwt))["Verdicts"].endswith('Approved by Ada. It replaces "Cookies".')

    lead.edit(page(good), {"Status": "deprecated"})
    day({"JWT": "Stateless."})
    for row_id in (page(rule), page(junk), page(cookies["id"]), page(bad, kim), page(jwt)):
        assert notion.body(row_id).count("**Reviewer:** Ada") == 1
        assert notion.cells(row_id)["Verdicts"].count("by Ada") == 1
    assert sam.conflicts() == kim.conflicts() == []
    assert sam.notices() == kim.notices() == ""
    if layout == "classic":
        assert_classic_can_read(team, page(jwt), page(cookies["id"]))


def assert_classic_can_read(team, new, old):
    """It finds databases by title and columns by name, and a decision's successor by a fact."""
    notion = team.notion
    classic = json.loads(shared("vault/classic-schema.json").read_text(encoding="utf-8"))
    assert sum(b["type"] == "child_database" for b in notion.blocks(team.page)) == len(classic)
    for title, spec in classic.items():
        wanted = {n: c["type"] for n, c in spec["properties"].items() if not c.get("legacy")}
        assert wanted.items() <= notion.columns(notion.databases(team.page)[title]).items()
    facts = [notion.cells(fact) for fact in notion.rows(team.db("facts"))]
    triples = [(fact["Subject"], fact["Predicate"], fact["Object"]) for fact in facts]
    assert (new, "supersedes_decision", old) in triples
