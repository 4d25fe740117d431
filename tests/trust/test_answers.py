"""Search says when it has nothing, what it left out, and what is disputed."""

import pytest

from lore_notion.model.time import DAY_S
from lore_notion.ops.prompt_context import context_for_prompt
from lore_notion.runtime.session import VaultSession
from tests.recall.conftest import model  # noqa: F401

FIVE = {
    "Billing allows 100 requests a minute": "Back off when it answers 429.",
    "Staging mail goes to one inbox": "Nothing reaches customers from staging.",
    "Money is stored in minor units": "Never use floats for amounts.",
    "Roll back a bad release": "Run the previous deploy again.",
    "The logo uses a serif font": "Design chose it in March.",
}


def save(here, title, content="Text", **more):
    return here.do("memory save", title=title, content=content, **more)["id"]


def search(here, query, **how):
    return here.do("query search", query=query, **how)


def fact(here, source, *triple, **more):
    given = dict(zip(("subject", "predicate", "object"), triple, strict=True))
    return here.do("fact create", **given, sourceMemoryId=source, **more)["id"]


@pytest.fixture(params=["keywords", "model"])
def five(request, here):
    if request.param == "model":
        here.configure({"recall.model": str(request.getfixturevalue("model"))})
        here.acting_as(EMBEDDINGS="on")
    for title, content in FIVE.items():
        save(here, title, content)
    return here


def test_a_vault_of_five_rows_knows_what_it_does_not_answer(five):
    for query in ("how do I roll back a release?", "429", "what is the billing request limit"):
        assert search(five, query)["confident"], query
    for query in ("what is our parental leave policy?", "when does the Android app get released"):
        answer = five.ask("query search", query=query)
        assert not answer.data["confident"] and answer.text.startswith("Nothing in the vault seems")
        assert answer.text.count("\n- ") <= 3
        assert five.do("context wake-up", userQuery=query)["sections"]["task"] == []
    matched = five.do("context wake-up", userQuery="roll back the release")["sections"]["task"]
    assert [each["title"] for each in matched] == ["Roll back a bad release"]


def test_a_long_prompt_gets_the_memory_that_it_names_and_no_other(five):
    prompt = (
        "Since Tuesday finance reports rounding errors on quarterly statements, so check whether"
    )
    prompt += " money is stored in minor units everywhere, then write up findings for the auditors."
    text = context_for_prompt(VaultSession(five.vault), None, {"prompt": prompt})
    task = text.partition("## For Your Current Task")[2].partition("##")[0]
    assert "Money is stored" in task and task.count("- ") == 1


def test_nearest_needs_more_than_one_word_in_common(five):
    assert five.do("memory save", title="Billing address", content="Ask Mia.")["nearest"] == []
    save(five, "Meeting notes", "Lunch was late.")
    assert five.do("memory save", title="Deploy notes", content="It went well.")["nearest"] == []
    (near,) = five.do("memory save", title="Roll back a release", content="Revert it.")["nearest"]
    assert near["title"] == "Roll back a bad release"


def test_one_search_has_facts_and_tasks_and_says_what_it_left_out(team, five):
    team.add("projects", "Billing"), team.add("projects", "Mobile")
    five.sync()
    old = five.do("decision create", decision="A walrus cache in Redis", rationale="Fast")["id"]
    five.do("decision create", decision="Keep it in memory", rationale="Less", supersedesIds=[old])
    source = save(five, "A walrus needs a cache")
    fact(five, source, "Walrus cache", "owned_by", "Platform")
    five.do("task create", subject="Resize the walrus cache")
    save(five, "Walrus cache, perhaps", status="proposed")
    save(five, "Walrus cache on phones", projectName="Mobile")
    save(five, "Walrus cache last year", expiresAt="2020-01-01")
    save(five, "Walrus cache, my notes", scope="user:somebody-else")
    answer = five.ask("query search", query="walrus cache", projectName="Billing")
    data = answer.data
    assert [each["object"] for each in data["facts"]] == ["Platform"]
    assert [each["title"] for each in data["tasks"]] == ["Resize the walrus cache"]
    assert data["hidden"] == {"proposed": 1, "otherProjects": 1, "superseded": 1, "expired": 1}
    assert data["superseded"][0]["replacedBy"][0]["title"] == "Keep it in memory"
    assert "1 in other projects (--all-projects)" in answer.text and "is replaced by" in answer.text
    everywhere = search(five, "walrus cache", allProjects=True)
    assert "otherProjects" not in everywhere["hidden"]
    assert "Walrus cache on phones" in [hit["title"] for hit in everywhere["results"]]
    filtered = search(five, "walrus cache", kind="runbook", projectName="Billing")
    assert (filtered["facts"], filtered["tasks"], filtered["hidden"]) == ([], [], {})


@pytest.fixture
def graph(here):
    source = save(here, "Architecture review")
    fact(here, source, "Billing Service", "owned_by", "Payments team")
    fact(here, source, "Billing Service", "depends_on", "Redis")
    fact(here, source, "Redis", "owned_by", "Platform team")
    fact(here, source, "Platform team", "has_a", "pager rota")
    return source


@pytest.mark.parametrize("alias", [[], ["billing"]])
def test_a_plain_question_is_answered_with_its_source(here, graph, alias):
    if alias:
        here.do("entities alias", entity="Billing Service", aliases=alias)
    answer = here.ask("query ask", entity="who owns billing?")
    assert [each["object"] for each in answer.data["answers"]] == ["Payments team"]
    assert (
        answer.data["names"] == ["Billing Service"] and 'from "Architecture review"' in answer.text
    )
    assert search(here, "who owns billing?")["confident"]
    assert here.do("query ask", entity="is Billing Service audited?")["answers"] == []
    assert "Nothing is known" in here.ask("query ask", entity="who owns the coffee machine?").text


def test_depth_follows_facts_from_either_end(here, graph):
    def reached(depth):
        steps = here.do("query ask", entity="What's the Payments team's job?", depth=depth)["steps"]
        assert all(step["source"]["id"] == graph for step in steps)
        return [(step["depth"], step["fact"]["object"]) for step in steps]

    assert reached(1) == [(1, "Payments team")]
    assert reached(4) == [
        (1, "Payments team"),
        (2, "Redis"),
        (3, "Platform team"),
        (4, "pager rota"),
    ]


def test_two_owners_are_disputed_and_are_debt_until_one_is_invalidated(team, here, graph):
    here.do("entities alias", entity="Redis", aliases=["the cache"])
    fact(here, graph, "Redis", "uses", "TLS"), fact(here, graph, "Redis", "uses", "AOF")
    second = fact(here, graph, "the cache", "owned_by", "Data team")
    facts = here.do("query ask", entity="Redis", limit=20)["facts"]["structure"]
    assert sorted(f["object"] for f in facts if f["disputedBy"]) == ["Data team", "Platform team"]
    for op, how in (("query search", {"query": "who owns redis"}), ("context wake-up", {})):
        assert here.ask(op, **how).text.count("disputed: ") == 2
    assert len(here.do("debt scan", category=["disputed_fact"])["items"]) == 2
    here.do("fact invalidate", factId=second)
    assert here.do("debt scan", category=["disputed_fact"])["items"] == []


def test_owners_in_different_projects_do_not_dispute(team, here):
    team.add("projects", "Billing"), team.add("projects", "Mobile")
    here.sync()
    source = save(here, "Review")
    for project in ("Billing", "Mobile"):
        fact(here, source, "The database", "owned_by", f"{project} team", projectName=project)
    assert here.do("debt scan", category=["disputed_fact"])["items"] == []


@pytest.mark.parametrize("ending", ["supersede", "verdict"])
def test_the_loser_of_a_verdict_ranks_below_the_winner_until_that_ends(here, ending):
    loser = save(here, "Webhook timeout", "The webhook timeout is 10 seconds.")
    winner = save(here, "Deliveries", "They get 30 seconds.")
    pair = {"memoryIdA": winner, "memoryIdB": loser, "reason": "Measured"}
    here.do("memory compare", **pair, verdict="conflicts_with", affectedMemoryId=loser)
    answer = here.ask("query search", query="webhook timeout")
    assert [hit["id"] for hit in answer.data["results"]] == [winner, loser]
    assert answer.text.count("is judged wrong") == 1
    assert len(here.do("fact list", predicate="conflicts_with")["facts"]) == 1
    here.do("memory update", memoryId=loser, title="The old timeout")
    if ending == "supersede":
        here.do("memory supersede", memoryId=loser, newMemoryId=winner)
    else:
        here.do("memory compare", **pair, verdict="scoped")
    assert here.do("fact list", predicate="conflicts_with")["facts"] == []


def test_a_small_budget_goes_to_the_task_before_anything_merely_recent(team, here):
    here.do("decision create", decision="No ORM", rationale="Plain SQL.", affects=["Ledger"])
    for number in range(3):
        save(here, f"Ledger export {number}", "The ledger export is slow. " * 4)
    team.wait(DAY_S)
    for number in range(10):
        save(here, f"Recent {number}"), here.do("task create", subject=f"Chore number {number}")
    sections = here.do("context wake-up", userQuery="speed up the Ledger export", tokenBudget=400)[
        "sections"
    ]
    assert [len(sections[name]) for name in ("governing", "task")] == [1, 3]
    assert len(sections["recent"]) < 3


def test_a_decision_that_bears_on_an_open_task_is_among_the_related(here):
    here.do("task create", subject="Move sessions out of AuthService")
    decision = here.do(
        "decision create", decision="Use JWT", rationale="Stateless", affects=["AuthService"]
    )
    assert [each["id"] for each in here.do("context wake-up")["sections"]["related"]] == [
        decision["id"]
    ]
