"""Decisions, facts, entities, tasks and procedures."""

import pytest

from lore_notion.model.errors import InvalidInput
from lore_notion.model.keys import dedup_key
from lore_notion.model.time import DAY_S


@pytest.fixture
def decide(here):
    return lambda title, **more: here.do(
        "decision create", decision=title, rationale="Why", **more
    )["id"]


@pytest.fixture
def fact(here, save):
    def add(subject, predicate="uses", object="JWT", **more):
        given = {"sourceMemoryId": save("Source")} | more
        return here.do("fact create", subject=subject, predicate=predicate, object=object, **given)

    return add


def governing(here, entity):
    return sorted(each["title"] for each in here.do("decision context", entity=entity)["decisions"])


@pytest.mark.parametrize("layout", ["split", "classic"])
def test_a_decision_made_and_superseded_offline_ends_with_page_ids(make_team, layout):
    team = make_team(layout)
    here = team.replica()  # which has not even seen the vault's databases
    old = here.do("decision create", decision="Cookies", rationale="Why", affects=["Auth"])["id"]
    new = here.do("decision create", decision="JWT", rationale="Why", supersedesIds=[old])["id"]
    assert here.sync().ok
    old, new = here.row(old).id, here.row(new).id
    facts = [team.notion.cells(page) for page in team.notion.rows(team.db("facts"))]
    assert sorted(
        (f["Subject"], f["Predicate"], f["Object"], "Valid Until" in f) for f in facts
    ) == sorted(
        [
            ("Auth", "decided_by", old, True),
            ("Auth", "decided_by", new, False),
            (new, "supersedes_decision", old, False),
        ]
    )
    assert all(f["DedupKey"] == dedup_key(f["Subject"], f["Predicate"], f["Object"]) for f in facts)
    assert (team.notion.cells(new)["Supersedes"], team.notion.cells(old)["Status"]) == (
        [old],
        "superseded",
    )


def test_a_fork_gives_both_successors_and_a_repeat_changes_nothing(here, decide):
    old = decide("Old", affects=["Auth"])
    left = decide("Left", supersedesIds=[old])
    right = decide("Right", supersedesIds=[old])
    decide("After left", supersedesIds=[left])
    assert governing(here, "auth") == ["After left", "Right"]
    before = here.cache.journal.last_id()
    here.do("decision supersede", newDecisionId=right, oldDecisionId=old)
    assert here.cache.journal.last_id() == before


def test_a_supersession_that_fails_halfway_writes_nothing(here, decide):
    plain, pinned = decide("Plain", affects=["Auth"]), decide("Pinned")
    here.do("pinned pin", memoryId=pinned, mutability="read-only")
    before = here.cache.journal.last_id()
    with pytest.raises(InvalidInput, match="read-only"):
        decide("New", supersedesIds=[plain, pinned])
    assert here.cache.journal.last_id() == before


def test_successors_are_found_through_classics_facts_alone_by_id_or_by_title(team, here):
    first, second, third = (
        team.add("decisions", title, Status="accepted") for title in ("A", "B", "C")
    )
    team.add("facts", "Auth", Predicate="decided_by", Object=first)
    team.add("facts", second, Predicate="supersedes_decision", Object=first)
    team.add("facts", "C", Predicate="supersedes_decision", Object="B", Source_Decision=[third])
    here.sync()
    assert governing(here, "Auth") == ["C"]


def test_a_cycle_typed_in_notion_is_reported(team, here):
    one = team.add("decisions", "One")
    two = team.add("decisions", "Two", Supersedes=[one])
    team.ada.edit(one, {"Supersedes": [two]})
    team.add("facts", "Auth", Predicate="decided_by", Object=one)
    here.sync()
    assert here.do("decision get", decisionId=one)["cycle"] == [one, two]
    assert "cycle" in here.do("decision context", entity="Auth")["warnings"][0]


def test_a_review_is_due_in_ninety_days_and_the_audit_lists_what_is_overdue(
    team, here, decide, fact
):
    decision = decide("Reviewed")
    assert here.do("decision review", decisionId=decision)["reviewBy"] == "2026-11-30"
    here.do("fact extend", factId=fact("Auth")["id"], reviewBy="2026-11-30")
    here.do("task create", subject="Late", dueDate="2026-11-30")
    counts = []
    for days in (89, 1):
        team.wait(days * DAY_S)
        counts.append(list(here.do("query audit")["counts"].values()))
    assert counts == [[0, 0, 0], [1, 1, 1]]


def test_an_equal_fact_is_absorbed(here, fact):
    first = fact("AuthService", reviewBy="2027-06-01")
    again = fact(" authservice. ", object="jwt!", reviewBy="2027-01-01")
    assert (again["id"], again["merged"], again["fact"]["reviewBy"]) == (
        first["id"],
        True,
        "2027-06-01",
    )
    assert not fact("AuthService", scope="role:qa")["merged"]


def test_provenance_by_agent_and_session_works_across_processes_and_machines(team, here, save):
    source = save("Learnt", agent="Codex", session="s1")
    here.sync()
    there = team.replica()
    there.sync()
    made = there.do(
        "fact create", subject="A", predicate="uses", object="B", agent="Codex", session="s1"
    )
    assert made["fact"]["sourceMemoryId"] == here.row(source).id


def test_each_failure_of_provenance_has_its_code(here, save):
    for name in ("Web", "Billing"):
        here.do("project save", name=name)
    source = save("In Web", projectName="Web", agent="Codex", session="s1")
    failures = {
        "provenance-missing": {},
        "provenance-source-unresolved": {"sourceMemoryId": "0" * 32},
        "provenance-source-cross-project": {"sourceMemoryId": source},
        "provenance-unresolved": {"agent": "Codex", "session": "s2"},
        "provenance-cross-project": {"agent": "Codex", "session": "s1"},
    }
    for code, given in failures.items():
        with pytest.raises(InvalidInput, match=f"^{code}:"):
            here.do(
                "fact create",
                subject="A",
                predicate="uses",
                object="B",
                projectName="Billing",
                **given,
            )


@pytest.mark.parametrize(
    ("predicate", "said"),
    [("depend_on", "mean depends_on"), ("mentions", "itself"), ("blocked_by", "task")],
)
def test_a_predicate_must_be_one_that_can_be_written(fact, predicate, said):
    with pytest.raises(InvalidInput, match=said):
        fact("A", predicate)


def test_ask_knows_what_held_on_any_day(team, here, fact):
    old = fact("Auth", object="Cookies")["id"]
    team.wait(10 * DAY_S)
    assert here.do("fact invalidate", factId=old)["fact"]["confidenceScore"] == 0.45
    fact("Auth", object="JWT")

    def objects(**when):
        return [
            each["object"]
            for each in here.do("query ask", entity="auth", **when)["facts"]["structure"]
        ]

    assert [objects(asOf=day) for day in ("2026-08-31", "2026-09-10", "2026-09-11")] == [
        [],
        ["Cookies"],
        ["JWT"],
    ]
    assert (objects(), objects(includeHistory=True)) == (["JWT"], ["JWT", "Cookies"])


def test_ask_follows_aliases_and_merges_and_creates_nothing(team, here, fact):
    fact("AuthService")
    fact("auth-svc", object="Redis")
    here.do("entities alias", entity="AuthService", aliases=["login"])
    here.do("task create", subject="Harden login before launch")
    here.ask("entities merge", loser="auth-svc", winner="login", yes=True)
    assert here.sync().ok
    known = here.do("query ask", entity="AUTH-SVC")
    assert (
        known["resolvedEntity"]["aliases"],
        known["counts"]["structure"],
        len(known["tasks"]),
    ) == (["login", "auth-svc"], 2, 1)
    assert (here.do("query ask", entity="Unheard of")["resolvedEntity"], here.pending) == (None, 0)


def test_ask_does_not_let_out_a_proposed_or_archived_memory(here, save):
    save("TokenStore is to be replaced", status="proposed")
    here.do("memory archive", memoryId=save("TokenStore was wrong"))
    save("TokenStore is fine")
    assert [
        f["subject"] for f in here.do("query ask", entity="TokenStore")["facts"]["structure"]
    ] == ["TokenStore is fine"]


def test_an_active_task_is_reused_and_takes_only_a_later_due_date(here):
    first = here.do("task create", subject="Rotate keys", dueDate="2027-01-01")
    again = here.do("task create", subject="rotate  KEYS", dueDate="2027-02-01", description="New")
    assert (again["id"], again["reviewBy"], again["ignoredOnReuse"]) == (
        first["id"],
        "2027-02-01",
        ["description"],
    )
    here.do("task close", taskId=first["id"])
    assert not here.do("task create", subject="Rotate keys")["reused"]


@pytest.mark.parametrize(
    "given",
    [
        {"subject": "PR #12"},
        {"subject": "https://x.test/1"},
        {"subject": "Do it", "state": "blocked"},
    ],
)
def test_a_task_must_say_what_is_to_be_done_and_what_blocks_it(here, given):
    with pytest.raises(InvalidInput, match=r"only points|blocker"):
        here.do("task create", **given)


def test_closing_adds_one_note_and_reopening_keeps_the_date(here):
    task = here.do("task create", subject="Ship it")["id"]
    for reason in (None, "Shipped", "Shipped again"):
        here.do("task close", taskId=task, reason=reason)
    here.do("task update", taskId=task, state="open")
    assert (here.row(task).body, here.row(task).get("Done At")) == (
        "## Closed (2026-09-01) - done\n\nShipped",
        "2026-09-01",
    )


def test_close_many_reports_each_id(here, save):
    one, two = (here.do("task create", subject=s)["id"] for s in ("One", "Two"))
    here.do("task close", taskId=two)
    answer = here.ask("task close-many", ids=[one, " ", one, two, save("No task")])
    assert ([r["status"] for r in answer.data["results"]], bool(answer.failure)) == (
        ["closed", "already-closed", "failed"],
        True,
    )


def test_a_task_listing_pages_through_both_sections_and_closes_nothing(here):
    for day in range(1, 6):
        here.do("task create", subject=f"Late {day}", dueDate=f"2026-08-0{day}")
    for day in range(1, 3):
        here.do("task create", subject=f"Soon {day}", dueDate=f"2026-10-0{day}")
    pages = [here.do("task list", limit=3)]
    pages.append(here.do("task list", limit=3, startCursor=pages[0]["nextCursor"]))
    assert [[t["overdueDays"] for t in page["overdue"]] for page in pages] == [
        [31, 30, 29],
        [28, 27],
    ]
    assert [(len(page["active"]), page["saturated"]) for page in pages] == [(2, True), (0, False)]


def test_reconcile_needs_a_newer_memory_that_says_it_is_finished(team, here, save):
    save("The webhook retries were fixed once before")
    team.wait(100)
    for subject in ("Fix the webhook retries", "Rotate the signing keys", "Upgrade Postgres"):
        here.do("task create", subject=subject)
    save("Signing keys rotated", "The rotation shipped today.")
    save("Postgres upgrade", "It is not done yet.")
    assert [each["title"] for each in here.do("task reconcile")["candidates"]] == [
        "Rotate the signing keys"
    ]


def test_a_procedure_goes_from_episodes_through_review_to_deprecation(
    here, billing, save, recalled
):
    runbook = save("CacheMiss.retry by hand", kind="runbook")
    task = here.do("task create", subject="Stop the misses", entity="CacheMiss.retry")["id"]
    here.do("task close", taskId=task)
    (found,) = here.do("procedure scan-candidates")["candidates"]
    assert (found["suggestedTopicKey"], found["score"]) == ("procedure/cachemiss-retry", 3.085)
    draft = {
        "title": "Misses",
        "entity": found["entity"],
        "steps": ["Look", "Fix"],
        "sourceMemoryIds": [runbook, task],
    }
    proposed = here.do("procedure propose", supersedesIds=[runbook], **draft)["id"]
    assert here.row(proposed).body == (
        f"## Activation Conditions\n- (none specified)\n\n## Steps\n1. Look\n2. Fix\n\n"
        f"## Sources\n- {runbook}\n- {task}"
    )
    assert here.do("procedure propose", **draft)["id"] == proposed
    with pytest.raises(InvalidInput, match="inbox reject"):
        here.do("procedure deprecate", memoryId=proposed)
    here.do("memory approve", memoryId=proposed)
    with pytest.raises(InvalidInput, match="belongs to"):
        here.do("procedure propose", **draft)
    for _ in range(2):
        here.do("procedure deprecate", memoryId=runbook, reason="Replaced")
    assert (recalled(), here.row(runbook).body.count("## Deprecated")) == (["Misses"], 1)


def test_facts_are_listed_without_mentions_or_history_unless_asked(here, save):
    source = save("AuthService keeps sessions")
    triple = {"subject": "Auth", "predicate": "uses", "sourceMemoryId": source}
    old, new = (here.do("fact create", object=name, **triple)["id"] for name in ("Redis", "JWT"))
    here.do("fact invalidate", factId=old)

    def listed(**given):
        return {fact["id"] for fact in here.do("fact list", **given)["facts"]}

    assert (listed(), listed(history=True)) == ({new}, {old, new})
    assert listed(predicate="mentions") - {old, new}


def test_a_decision_can_stand_again_once_its_successor_is_rejected(here):
    old = here.do("decision create", decision="Use JWT", rationale="Why")["id"]
    new = here.do("decision create", decision="Use cookies", rationale="Why", supersedesIds=[old])
    here.do("decision update", decisionId=new["id"], status="rejected")
    assert here.do("decision update", decisionId=old, status="accepted")["warnings"] == []
    assert here.row(old).get("Status") == "accepted"


def test_a_decision_is_corrected_and_no_other_row_is_taken_for_one(here, save):
    made = here.do("decision create", decision="Use JTW", rationale="Why", alternatives="None")
    here.do("decision update", decisionId=made["id"], decision="Use JWT", alternatives="")
    row = here.row(made["id"])
    assert (row.title, row.body, row.text("Alternatives")) == ("Use JWT", "Why", "")
    with pytest.raises(InvalidInput, match="nothing to change"):
        here.do("decision update", decisionId=row.id)
    here.do("decision create", decision="Use cookies", rationale="Why", supersedesIds=[row.id])
    with pytest.raises(InvalidInput, match="is superseded by"):
        here.do("decision update", decisionId=row.id, status="accepted")
    (warning,) = here.do("memory update", memoryId=row.id, status="accepted")["warnings"]
    assert "Use cookies" in warning and "still supersedes it" in warning
    with pytest.raises(InvalidInput, match="id of a decision"):
        here.do("decision update", decisionId=save("A note"), rationale="Why")
