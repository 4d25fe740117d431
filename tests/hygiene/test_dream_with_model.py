"""What Dream does with a model, and what it refuses to take from one."""

import pytest

from lore_notion.document.display import displayed
from lore_notion.model.unsupported_claims import may_disagree, unsupported_claims
from tests.support.rich_page import TABLE, TOGGLE

CODE = "```bash\nmake drain\n```"
LONG = "\n".join([*(f"On day {n} the queue in Redis backed up again." for n in range(110)), CODE])
STATE = "The queue in Redis backs up, again and again, on each day."
NO_SPLIT = {"moved": []}


@pytest.mark.parametrize(
    ("rewrite", "new"),
    [
        ("Currently the billing API allows 1000 requests.\n1. Retry `send_invoice`.", []),
        ("It allows 100 requests.", ["100"]),
        ("Stripe allows them, twice.", ["Stripe", "twice"]),
        (
            "Ask kafka, or call sendInvoice in src/bill.py on v2.1.",
            ["kafka", "sendInvoice", "src/bill.py", "v2.1"],
        ),
        ("上限は500です", ["500"]),
    ],
)
def test_numbers_names_and_identifiers_must_come_from_the_source(rewrite, new):
    source = "Billing API: 1,000 requests a minute; retry send\\_invoice."
    assert unsupported_claims(rewrite, source, {"kafka"}) == new


def test_look_alikes_may_disagree():
    assert may_disagree("Renew the ledger certificate", "Renew the mailer certificate")
    assert may_disagree("Deploy on Tuesday.", "Deploy on Thursday.")
    assert may_disagree("Retry a failed charge.", "Never retry a failed charge.")
    assert not may_disagree("Retry a failed charge.", "A failed charge is retried.")


def test_near_duplicates_merge_unless_a_number_differs_whatever_the_model_says(
    team, add, dream, script
):
    add("Drain the queue before restart", "Or jobs are lost.")
    gone = add("Drain the queue before a restart", "Otherwise jobs get lost.")
    pair = [
        add("The gateway timeout", "It is 30 seconds."),
        add("The gateway's timeout", "It is 60 seconds."),
    ]
    asked = script(Judgement={"verdict": "same", "reason": "Same claim"})
    diary = dream()
    assert team.notion.in_trash(gone) and not any(map(team.notion.in_trash, pair))
    assert sorted(diary["reports"][0]["rowIds"]) == sorted(pair)
    asked.clear()
    dream()
    assert asked == []


@pytest.mark.parametrize(
    ("current", "why"),
    [
        (f"{STATE}\n{CODE}", None),
        (f"{STATE} Kafka is next.\n{CODE}", "brings in Kafka"),
        (STATE, "changes code"),
        ("Fine.", "too short"),
        (f"{STATE}\x1b[2J\n{CODE}", "not plain text"),
    ],
)
def test_a_long_body_is_condensed_only_faithfully(team, add, dream, script, current, why):
    page = add("The queue", LONG, Synopsis="It backs up.")
    before = team.notion.body(page)
    script(Split=NO_SPLIT, Condensed={"current": current, "history": "On day 3 it backed up."})
    diary = dream()
    if why:
        assert why in diary["skipped"][0]["why"] and team.notion.body(page) == before
    else:
        assert (
            team.notion.body(page)
            == f"## Current state\n{current}\n## History\nOn day 3 it backed up."
        )


@pytest.fixture
def split(here, add, dream, script):
    body = "Refunds replay.\n- Twice\n\t- By id\nPayments are signed."
    pages = [
        add(f"Refunds and payments in {name}", body, Tags=["api"])
        for name in ("shop", "application")
    ]
    script(
        Split={"moved": [3], "kept_title": "Refunds", "moved_title": "Payments"},
        Judgement={"verdict": "different"},
    )
    (change,) = dream()["changes"]
    assert change["rowIds"][0] == pages[0]
    return change | {"rowIds": [here.row(each).id for each in change["rowIds"]]}


def test_one_memory_is_split_word_for_word(team, here, split):
    old, new = split["rowIds"]
    assert team.notion.body(old) == "Refunds replay.\n- Twice\n\t- By id"
    assert (team.notion.body(new), team.notion.cells(new)["Tags"]) == (
        "Payments are signed.",
        ["api"],
    )
    here.do("dream rollback", run=split["id"])
    here.sync()
    assert team.notion.in_trash(new) and team.notion.body(old).endswith("signed.")


def test_rolling_back_a_split_keeps_text_that_cannot_go_back(team, here, split):
    old, new = split["rowIds"]
    team.ada.trash(old)
    here.sync(full=True)
    assert "cannot go back" in here.do("dream rollback", run=split["id"])["skipped"][-1]["reason"]
    assert here.row(new).live


def test_descriptions_and_synopses_are_filled_after_reading_the_diaries(
    team, here, add, dream, script
):
    topic = team.add("topics", "Queues", Description="tbd")
    page = add("Draining", "Drain the workers before a restart. " * 6, Topic=[topic])
    add("Sizing", "Small.", Topic=[topic])
    here.sync()
    here.do("memory save", title="Private", content="Only here. " * 20, scope="host")
    asked = script(
        Sentence=lambda given: {
            "text": "Draining and sizing." if "topic" in given else "Drain workers first."
        }
    )
    run_id = dream()["runId"]
    assert team.notion.cells(topic)["Description"] == "Draining and sizing."
    assert team.notion.cells(page)["Synopsis"] == "Drain workers first."
    here.do("dream dismiss", run=f"{run_id}.2")
    add("More", "Drain the workers at night. " * 6)
    dream()
    assert asked[-1][1]["diaries"][0][1] == 'synopsis "Draining": applied, dismissed'
    assert "Only here" not in str(asked)


@pytest.mark.parametrize(
    ("keyword", "added"), [("throttling", "throttling"), ("quota", None), (None, None)]
)
def test_a_keyword_is_added_only_from_a_query_that_missed(
    team, here, add, dream, script, keyword, added
):
    page = add("Rate limits", "Back off.")
    here.sync()
    for query in ("throttling errors", "rate limits"):
        here.do("query search", query=query)
    script(Pick={"keyword": keyword})
    dream()
    assert team.notion.cells(page).get("Keywords") == added


def test_a_model_that_fails_changes_nothing_and_the_mechanical_work_goes_on(
    here, add, dream, script
):
    add("Twin"), add("Twin")
    for name in ("Alpha", "Bravo", "Charlie", "Delta"):
        add(name, LONG)
    asked = script()
    diary = dream()
    assert ([change["kind"] for change in diary["changes"]], len(asked)) == (["merge"], 3)
    assert "did not answer as asked" in diary["skipped"][0]["why"]
    here.acting_as(LLM_URL=None, LLM_COMMAND="no-such-program")
    assert "No language model is used" in dream()["warnings"][0]


def test_condensing_keeps_containers_as_they_are(team, add, dream, script):
    page = add("The queue", f"{TABLE}\n{LONG}\n{TOGGLE}", Synopsis="It backs up.")
    head, _, tail = team.notion.body(page).partition(LONG.removesuffix(CODE))
    current = "\n\n".join([STATE, displayed(TABLE), CODE, displayed(TOGGLE)])
    script(Split=NO_SPLIT, Condensed={"current": current})
    dream()
    assert team.notion.body(page) == f"## Current state\n{STATE}\n{head}{tail}"


def test_a_split_moves_a_container_whole(team, here, add, dream, script):
    page = add("Hosts and rollback", f"{TABLE}\n{TOGGLE}")
    before = team.notion.body(page)
    script(Split={"moved": [2], "kept_title": "Hosts", "moved_title": "Rollback"})
    dream()
    ((key, _),) = here.cache.keywords.best("quartermaster", 5)
    moved = here.cache.rows.at(key)
    assert moved.title == "Rollback"
    assert f"{team.notion.body(page)}\n{team.notion.body(moved.id)}" == before
