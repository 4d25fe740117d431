"""Reviewing, rolling back and purging a Dream from machines that did not run it."""

import json
import re

import pytest

from lore_notion.hygiene.dream import records
from lore_notion.model.time import DAY_S
from lore_notion.sandbox import Fault
from tests.hygiene.test_dream import MANY, kinds, reasons
from tests.hygiene.test_dream_merges import settle
from tests.hygiene.test_no_disk import all_text, dream_records, fresh, titles
from tests.hygiene.test_sweeps import sweep
from tests.support.model import scripted


@pytest.fixture
def merged(team, add, dream):
    """A merge of two memories, each with something of its own. `before()` reads them and a fact."""
    text = 'Zoë said 「`wait`」\u00a0& retry.\n```json\n{"a": "\\\\n```"}\n```'
    kept, gone = (
        add("Back off", text, Tags=["api"]),
        add("back off.", text, Tags=["bug"], Author="Bo"),
    )
    fact = team.add("facts", "Billing", Predicate="uses", Object="backoff", Source=[gone])

    def read(copy=gone):
        held = [team.notion.cells(kept), team.notion.cells(copy) | {"Lore ID": None}]
        return held, team.notion.body(copy), team.notion.cells(fact)["Source"] == [copy]

    before = read()
    return dream()["runId"], gone, lambda *copy: read(*copy) == before


def test_any_machine_lists_shows_and_rolls_back_another_machines_dream(team, here, merged):
    run, gone, is_as_before = merged
    assert fresh(team).do("dream show")["changes"] == here.do("dream show")["changes"]
    other = fresh(team, **{"notion.apiVersion": "2026-12-01"})
    assert "Rolled back 3 rows." in other.ask("dream rollback", run=run).headline
    assert other.sync().ok and is_as_before() and not team.notion.in_trash(gone)
    team.wait(120)
    again = here.do("dream rollback", run=run)
    assert (again["changes"], again["skipped"][0]["reason"]) == ([], "it is rolled back already")
    assert fresh(team).do("dream log")["runs"][0]["changes"][0]["state"] == "rolled back"


@pytest.mark.parametrize("how", ["here", "undo", "elsewhere", "offline first"])
def test_a_copy_that_was_deleted_for_good_is_made_again(team, here, merged, how):
    run, gone, is_as_before = merged
    team.ada.delete_forever(gone)
    machine = fresh(team) if how == "elsewhere" else here
    if how == "offline first":
        assert (
            "could not be asked"
            in here.acting_as(OFFLINE="1").do("dream rollback", run=run)["warnings"][0]
        )
        here.acting_as(OFFLINE=None).sync()
    done = machine.do("memory undo" if how == "undo" else "dream rollback", run=run, yes=True)
    # What was done offline to the page that is gone stays parked, until somebody discards it.
    assert done["skipped"] == [] and machine.sync().pending == (how == "offline first")
    (copy,) = (
        p
        for p in team.notion.rows(team.db("memories"))
        if team.notion.cells(p)["Title"] == "back off."
    )
    assert is_as_before(copy)
    assert sweep(fresh(team))["dream"].summary.startswith("0 changes")


def test_a_rollback_that_can_take_nothing_back_says_so(team, here, add, dream):
    page = add("Bloat", Keywords=" ".join(MANY))
    run = dream()["runId"]
    team.ada.delete_forever(page)
    answer = fresh(team).ask("dream rollback", run=run)
    assert answer.headline == "Rolled back 0 rows, and left 1." and page in answer.vault_text
    assert here.do("dream show")["changes"][0]["state"] == "applied"


def test_a_proposal_is_approved_on_one_machine_and_rolled_back_on_another(team, here, add):
    page = add("Refunds and payments", "Refunds replay.\nPayments are signed.", Source=None)
    with scripted(Split={"moved": [2], "kept_title": "Refunds", "moved_title": "Payments"}) as (
        url,
        _,
    ):
        assert sweep(fresh(team).acting_as(LLM_URL=url))["dream"].summary.startswith("1 change")
    change = fresh(team).do("dream show")["changes"][0]
    reviewer = fresh(team)
    reviewer.do("dream approve", run=change["id"])
    assert reviewer.sync().ok and team.notion.body(page) == "Refunds replay."
    last = fresh(team)
    assert last.do("dream rollback", run=change["id"])["skipped"] == []
    assert last.sync().ok and team.notion.body(page) == "Refunds replay.\nPayments are signed."
    assert "Payments" not in last.titles("memories")


def test_a_record_expires_with_the_journal_and_what_was_turned_down_stays_so(team, merged):
    run, gone, _ = merged
    (record,), other = dream_records(team), fresh(team)
    other.do("dream rollback", run=run)
    other.sync()
    for days in (91, 91, 1):
        team.wait(days * DAY_S)
        sweep(fresh(team))
    assert not team.notion.in_trash(gone) and len(dream_records(team)) == 1
    assert team.notion.in_trash(record) and team.notion.body(record) == ""


@pytest.mark.parametrize("knows_records", [True, False], ids=["this release", "an older one"])
def test_a_purge_erases_the_notes_on_the_row_everywhere_and_keeps_the_rest(
    team, here, add, dream, knows_records
):
    leak = add("Leak", Keywords=" ".join([*MANY, "hunter"]))
    add("Twin"), add("Twin")
    run, other = dream()["runId"], fresh(team)
    other.sync()
    assert "hunter" in team.notion.body(*dream_records(team))
    if knows_records:
        other.do("purge", id=leak, yes=True)
        other.sync()
    else:
        other.purge(leak)
        sweep(fresh(team))
    team.wait(120)
    here.sync()
    pages = team.notion.rows(team.db("memories"))
    assert "hunter" not in "".join(map(team.notion.body, pages))
    assert not any(b"hunter" in p.read_bytes() for p in here.vault.folder.rglob("*") if p.is_file())
    assert kinds(fresh(team).do("dream show", run=run)) == ["merge"]


def test_a_record_holds_no_query_and_no_private_row(team, here, add, dream):
    add("Deploys", Entity="pipeline"), add("Deploys", Entity="zeppelin"), add("Twin")
    cited = add("Twin")
    here.sync()
    here.do("query search", query="zeppelin quokka")
    here.create("facts", "Wombat", Object="x", Source=[cited], Scope_Kind="host")
    diary = dream()
    assert "quokka" in reasons(diary) and "Wombat" in json.dumps(diary)
    assert not re.search("quokka|Wombat", team.notion.body(*dream_records(team)))


def test_a_large_change_is_recorded_whole_or_not_made(team, add, dream):
    for title, count in (("One", 600), ("Two", 600), ("Huge", 1_000)):
        text = "\n".join(f"Line {n} {'語' * 50}" for n in range(count))
        add(title, text), add(title, text)
    team.replicas[0].configure({"dream.maxContentChanges": 3})
    assert "too large to keep" in reasons(dream())
    other = fresh(team)
    other.do("dream log")
    (record,) = records.read_all(other.vault.session())
    assert [len(step.after["body"].splitlines()) for step in record.kept.values()] == [600, 600]


def test_a_record_that_somebody_edited_is_reported_and_stops_nothing(team, merged):
    team.ada.append(*dream_records(team), "```\nnot JSON\n```")
    result = sweep(fresh(team))["dream"]
    assert result.outcome == "done" and "cannot be read" in result.warnings[0]


def test_a_purge_from_a_mirror_that_is_a_night_old_reaches_the_record(team, here, add):
    leak = add("Leak", Keywords=" ".join([*MANY, "hunter"]))
    team.wait(120)
    here.sync()
    sweep(fresh(team))
    team.wait(3_600)
    here.do("purge", id=leak, yes=True)
    settle(team, here)
    assert "hunter" not in all_text(team)


def test_a_purge_of_a_remade_copy_reaches_the_record(team, add, dream):
    add("Twin")
    gone = add("Twin", Keywords="hunter")
    run = dream()["runId"]
    team.ada.delete_forever(gone)
    other = fresh(team)
    other.do("dream rollback", run=run)
    other.sync()
    last = fresh(team)
    last.sync()
    (copy,) = (r.id for r in last.cache.rows.each("memories") if r.get("Keywords") == "hunter")
    answer = last.do("purge", id=copy, yes=True)
    last.sync()
    team.wait(DAY_S)
    sweep(fresh(team))
    assert "hunter" not in all_text(team), answer


def test_two_rollbacks_within_the_query_lag_count_once(team, here, add, dream):
    kept, _ = add("Twin", Seen_Count=5), add("Twin", Seen_Count=3)
    run, other = dream()["runId"], fresh(team)
    other.sync()
    team.notion.behaviour.query_lag_s = 60
    for machine in (here, other):
        machine.do("dream rollback", run=run)
        machine.sync(lag=False)
    settle(team, here, other)
    assert team.notion.cells(kept)["Seen Count"] == 5


def test_a_rollback_that_cannot_ask_notion_makes_no_copy(team, merged):
    run, gone, _ = merged
    other = fresh(team)
    other.do("dream log")
    team.notion.inject(Fault.error(503, method="GET", path=gone, times=None))
    answer = other.ask("dream rollback", run=run)
    team.notion.clear_faults()
    other.sync()
    other.do("dream rollback", run=run)  # as the warning says
    other.sync()
    assert not team.notion.in_trash(gone) and titles(team).count("back off.") == 1, answer.text


def test_topics_are_rolled_back_elsewhere(team, add, dream):
    one = team.add("topics", "Deploy")
    team.wait(60)
    two = team.add("topics", "Deploys")
    page = add("Row", Topic=[two])
    run, other = dream()["runId"], fresh(team)
    other.do("dream rollback", run=run)
    other.sync()
    assert team.notion.cells(page)["Topic"] == [two] and not team.notion.in_trash(one)


def test_what_was_rolled_back_in_a_local_vault_stays_so_after_the_upload(notion, shell):
    shell.run("init")
    shell.run("memory", "save", "Bloat", "--content", "Text", "--keywords", " ".join(MANY))
    shell.run("dream", "rollback", shell.json("dream", "run", "--allow-unscoped")["runId"])
    assert shell.json("dream", "run", "--allow-unscoped")["changes"] == []
    shell.run("init", notion.page)
    shell.run("sync")
    assert shell.json("dream", "run", "--allow-unscoped")["changes"] == []


def test_a_rollback_that_left_a_row_can_be_finished_later(team, merged):
    run, _, is_as_before = merged
    other = fresh(team)
    other.sync()
    (kept,) = (row.id for row in other.cache.rows.each("memories") if row.title == "Back off")
    team.ada.trash(kept)
    team.wait(120)
    other.sync(full=True)
    assert other.do("dream rollback", run=run)["skipped"]
    other.sync()
    team.ada.restore(kept)
    team.wait(120)
    again = other.ask("dream rollback", run=run)
    other.sync()
    assert is_as_before(), again.text
