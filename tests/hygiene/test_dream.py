"""What Dream does with no model, and the review of it."""

import json

import pytest

from lore_notion.hygiene.dream import reports
from lore_notion.model.errors import InvalidInput
from lore_notion.store.plans import apply_plan, require_run
from lore_notion.store.undo import plan_undo

WORDS = "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november"
MANY = [f"{one}{other}" for one in WORDS.split() for other in ("", "ware", "land")]


def kinds(diary, part="changes"):
    return [note["kind"] for note in diary[part]]


def reasons(diary):
    return " ".join(note["why"] for note in diary["skipped"])


def test_a_merge_keeps_links_tags_and_counts_and_rolls_back_whole(team, here, add, dream):
    topic = team.add("topics", "Limits")
    kept = add("Back off on a 429", "Wait, then retry.", Tags=["api"], Seen_Count=2)
    gone = add(
        "back off on a 429.", "Wait then retry", Tags=["bug"], Topic=[topic], Keywords="slow"
    )
    fact = team.add("facts", "Billing", Predicate="uses", Object="backoff", Source=[gone])
    before = [team.notion.cells(page) for page in (kept, gone, fact)]
    diary = dream()
    cells = team.notion.cells(kept)
    assert (cells["Tags"], cells["Seen Count"], cells["Topic"]) == (["api", "bug"], 3, [topic])
    assert team.notion.in_trash(gone) and team.notion.cells(fact)["Source"] == [kept]
    assert "no logged queries" in diary["replay"]["summary"]
    (page,) = [row.id for row in here.cache.rows.each() if row.title == "Upkeep diary"]
    assert f"merge of {kept}, {gone}" in team.notion.body(page)

    assert here.do("dream dismiss", run=diary["runId"])["changes"][0]["state"] == "applied"
    here.do("dream rollback", run=diary["runId"])
    assert here.sync().ok and not team.notion.in_trash(gone)
    assert [team.notion.cells(page) for page in (kept, gone, fact)] == before
    assert here.do("dream show")["changes"][0]["state"] == "rolled back"
    assert dream()["changes"] == []


def test_only_the_same_words_or_a_verdict_merge(team, here, add, dream):
    add("Timeout", "It is 30 seconds."), add("Timeout", "It is 60 seconds.")
    add("Staging database", "Rotate monthly."), add("Production database", "Rotate monthly.")
    add("Scoped", Scope_Kind="role", Scope_Key="a"), add("Scoped", Scope_Kind="role", Scope_Key="b")
    pairs = {
        "compatible": [
            add("Drain before a restart", "Or jobs are lost."),
            add("Drain first", "Queues empty."),
        ],
        "scoped": [add("Use the mirror"), add("Use the mirror")],
    }
    here.sync()
    for verdict, (one, other) in pairs.items():
        here.do("memory compare", memoryIdA=one, memoryIdB=other, verdict=verdict, reason="Read")
    (change,) = dream()["changes"]
    assert change["rowIds"] == pairs["compatible"]
    assert team.notion.body(change["rowIds"][0]).endswith("Drain first\nQueues empty.")


def test_a_verdict_does_not_outlive_the_text_that_it_judged(team, here, add, dream):
    one, other = add("Pool size", "Ten."), add("The pool's size", "It is ten.")
    here.sync()
    here.do("memory compare", memoryIdA=one, memoryIdB=other, verdict="compatible", reason="Read")
    team.wait(120)
    team.ada.edit(other, body="It is fifty.")
    assert "rewritten after the verdict" in reasons(dream()) and not team.notion.in_trash(other)


def test_what_is_locked_pending_or_out_of_scope_is_left_alone(team, here, add):
    ours, theirs = (team.add("projects", name) for name in ("Ours", "Theirs"))
    add("Pin", Pinned=True, Mutability="read-only"), add("Pin")
    pending, clashing = add("Pending"), add("Clashing")
    add("Pending"), add("Clashing"), add("Cited")
    team.add("facts", "A", Predicate="uses", Object="B", Source=[add("Cited")], Project=[theirs])
    add("Elsewhere", Project=[theirs]), add("Elsewhere", Project=[theirs])
    free = [add("Free", Project=[ours]), add("Free", Project=[ours])]
    here.sync()
    here.update(clashing, Synopsis="Ours")
    team.ada.edit(clashing, {"Synopsis": "Theirs"})
    here.sync()
    here.update(pending, Synopsis="Not pushed")
    diary = here.do("dream run", projectName="Ours")
    assert [change["rowIds"] for change in diary["changes"]] == [free]
    for why in ("read-only pin", "pending change", "has a conflict", "outside the scope"):
        assert why in reasons(diary)


def test_a_run_keeps_to_its_caps_and_a_dry_run_leaves_no_trace(team, here, add, dream):
    for number in range(3):
        add(f"Twin {number}"), add(f"Twin {number}")
    for number in range(13):
        add(f"Bloated {number}", Keywords=" ".join(MANY))
    assert len(dream(allowUnscoped=True, dryRun=True)["changes"]) == 14
    assert (team.writes(), here.do("dream log")["runs"], here.cache.runs.all()) == ([], [], [])
    assert kinds(dream()) == ["merge"] * 2 + ["trim"] * 12
    assert kinds(dream()) == ["merge", "trim"]
    assert kinds(dream()) == []


def test_trimming_keeps_identifiers_and_what_people_search_for(team, here, add, dream):
    identifiers = [
        "v2.4.1",
        "db.internal:5432",
        "src/auth.py",
        "ECONNRESET",
        "ticket-42",
        "9fceb02",
    ]
    page = add("Bloat", Keywords=" ".join(["the", *MANY, "Alphas", *identifiers]))
    here.sync()
    here.do("query search", query=MANY[-1])
    assert "1 logged query" in dream()["changes"][0]["evidence"][-1]
    kept = team.notion.cells(page)["Keywords"].split()
    assert len(kept) == 30 and {*identifiers, MANY[-1]} <= set(kept)
    assert not {"the", "Alphas"} & set(kept)


def test_replay_drops_a_change_that_would_lose_a_real_query(team, here, add, dream):
    add("Deploys", Entity="pipeline")
    gone = add("Deploys", Entity="zeppelin")
    here.configure({"dream.excludeSessionPatterns": ["^bot:"]})
    here.sync()
    here.acting_as(SESSION_ID="ci").do("query search", query="bot: hello")
    here.do("query search", query="pipeline")
    here.acting_as(SESSION_ID="me").do("query search", query="zeppelin")
    diary = dream()
    assert f'"zeppelin" would no longer find {gone}' in reasons(diary)
    assert (diary["changes"], diary["replay"]["loggedQueries"]) == ([], 1)
    assert len(here.cache.usage.queries(100)) == 3
    assert not [*(here.vault.folder / "backups").iterdir()]


def test_topics_fold_and_the_rest_is_reported(team, add, dream):
    project = team.add("projects", "Ours")
    old = team.add("topics", "Deploy")
    team.wait(60)
    new = team.add("topics", "deploys")
    page = add("Filed", Topic=[new], Topic_Key="runbook/deploy-2026-03-01")
    for number in range(8):
        add(f"Note {number}", Keywords="backend", Project=[project] * bool(number))
    diary = dream()
    assert team.notion.cells(page)["Topic"] == [old] and team.notion.in_trash(new)
    assert [note["title"] for note in diary["reports"]] == [
        '8 rows with the keyword "backend"',
        "1 row with a date in the topic key",
        "1 row outside every active project",
    ]


def test_a_change_to_what_a_person_typed_waits_for_approval(team, here, add, dream):
    here.configure({"dream.autoApproveChanges": True})
    pages = [add(title, Source=None) for title in ("One", "One", "Two", "Two")]
    first, second = dream()["changes"]
    assert (first["state"], first["mark"]) == ("proposed", "pending")
    assert not any(map(team.notion.in_trash, pages)) and dream()["changes"] == []
    team.ada.edit(pages[3], body="Now it says more.")
    here.sync()
    with pytest.raises(InvalidInput, match="changed since it was proposed"):
        here.do("dream approve", run=second["id"])
    here.do("dream approve", run=first["id"])
    here.sync()
    assert [*map(team.notion.in_trash, pages)] == [False, True, False, False]
    here.do("dream rollback", run=first["id"])
    assert here.sync().ok and not team.notion.in_trash(pages[1])


def test_one_change_rolls_back_alone_and_later_edits_stay(team, here, add, dream):
    pages = [add(title, Tags=[tag]) for title in ("One", "Two") for tag in ("api", "bug")]
    diary = dream()
    dream()
    team.ada.edit(pages[0], {"Title": "Edited", "Tags": ["api", "bug", "ops"]})
    here.sync()
    undo = here.do("dream rollback", run=diary["changes"][0]["id"])
    here.sync()
    cells = team.notion.cells(pages[0])
    assert (cells["Title"], cells["Tags"]) == ("Edited", ["api", "ops"])
    assert [*map(team.notion.in_trash, pages)] == [False, False, False, True]

    def states_after_undoing(run_id):
        apply_plan(here.store, plan_undo(here.store, require_run(here.store, run_id)), "test")
        return [change["state"] for change in here.do("dream show", run=diary["runId"])["changes"]]

    assert states_after_undoing(undo["runId"]) == ["applied"] * 2
    assert states_after_undoing(diary["runId"]) == ["rolled back"] * 2


def test_a_row_that_changes_during_the_run_is_left_for_the_next(here, add, dream, monkeypatch):
    add("Twin")
    gone = add("Twin")
    with monkeypatch.context() as patch:
        patch.setattr(reports, "report", lambda context: here.update(gone, Tags=["api"]))
        assert "changed while Dream ran" in reasons(dream())
    assert kinds(dream()) == ["merge"]


def test_a_row_that_was_taken_out_of_the_trash_is_not_merged_again(team, add, dream):
    add("Twin")
    gone = add("Twin")
    other = team.replica()
    other.sync()
    dream()
    other.sync(full=True)
    team.ada.restore(gone)
    team.ada.trash(*(row.id for row in other.cache.rows.each() if row.title.startswith("Dream ")))
    other.sync(full=True)
    assert "somebody wants it" in reasons(other.do("dream run", allowUnscoped=True))


def test_a_purge_reaches_diaries_and_backups(team, here, add, dream):
    page = add("Leak", Keywords=" ".join([*MANY, "hunter"]))
    assert "hunter" in json.dumps(dream())
    here.cache.copy_to(here.vault.folder / "backups" / "cache-1.db")
    here.do("purge", id=page, yes=True)
    assert not [
        p for p in here.vault.folder.rglob("*") if p.is_file() and b"hunter" in p.read_bytes()
    ]


def test_it_needs_a_scope_and_takes_the_declared_one(team, here, shell):
    shell.run("init")
    assert "--allow-unscoped" in shell.run("dream", "run", code=1).stderr
    assert "no Dream" in shell.run("dream", "show", "20270101-aaaaaa", code=1).stderr
    for name in ("One", "Two"):
        team.add("projects", name)
    here.sync()
    here.configure({"sweeps.projects": ["one", "Two"]})
    assert here.do("dream run")["scope"] == "One, Two"
