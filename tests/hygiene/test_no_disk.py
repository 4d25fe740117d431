"""Sweeps, reviews and rollbacks on machines that have never seen the vault."""

import json
import re
from datetime import UTC, datetime

import pytest

from lore_notion.hygiene import timetable
from lore_notion.hygiene.dream import records
from lore_notion.model.time import DAY_S
from lore_notion.sandbox import Fault
from tests.hygiene.test_dream import MANY, kinds, reasons
from tests.hygiene.test_sweeps import RUNNER, sweep
from tests.support.model import scripted

HOUR_S = 3_600
ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{8}-[0-9a-f]{6}")


def fresh(team, **settings):
    team.wait(120)
    return team.replica(settings=RUNNER | settings)


def dream_records(team):
    pages = team.notion.rows(team.db("memories"))
    return [page for page in pages if team.notion.cells(page).get("Session") == "dreams"]


def seven_nights(team, machine_for):
    """Returns what ran each night, and the vault without its ids, times of day and machines."""
    now = datetime.fromtimestamp(team.time.now(), UTC)
    team.wait((7 - now.weekday()) * DAY_S - team.time.now() % DAY_S)  # until Monday begins
    monday, ran = team.time.now(), []
    project = team.add("projects", "Billing")

    def add(title, **cells):
        team.wait(60)
        cells = {"Source": "conversation", "Agent": "Codex", "Project": [project]} | cells
        return team.add("memories", title, "Text", **cells)

    pairs = [[add(f"Twin {number}"), add(f"Twin {number}")] for number in range(5)]
    add("Typed", Source=None), add("Typed", Source=None), add("Bloat", Keywords=" ".join(MANY))
    orphan = team.add("facts", "Orphan", Predicate="uses", Object="Redis")
    team.add("tasks", "Late", Review_By="2020-01-01", Task_State="open", Author="Ada")
    machine_for(team)
    for night in range(7):
        team.wait(monday + night * DAY_S + 7 * HOUR_S - team.time.now())
        results = sweep(machine_for(team))
        assert {result.outcome for result in results.values()} == {"done"}, results
        ran.append([name for name in results if night or name != "check"])
        if night == 1:  # somebody takes one merge back by command, and one in Notion
            reviewer = fresh(team)
            first = reviewer.do("dream log")["runs"][-1]["changes"][0]["id"]
            reviewer.do("dream rollback", run=first)
            reviewer.sync()
            team.ada.restore(pairs[1][1])
        if night == 3:
            team.ada.edit(orphan, {"Source": [pairs[0][0]]})
    assert [team.notion.in_trash(copy) for _, copy in pairs] == [False, False, True, True, True]

    def content(page):
        cells = {n: v for n, v in team.notion.cells(page).items() if not n.startswith("Related")}
        text = team.notion.body(page)
        if cells.get("Agent") == "lore sweeps":  # it names machines, minutes and hashes of ids
            cells["Keywords"] = re.sub(r"(?<=-\d\d):\w+", "", cells.get("Keywords", ""))
            cells["Keywords"] = sorted(set(cells["Keywords"].split()))
            text = re.sub(r'"at": [\d.]+|:\d\dZ|"[0-9a-f]{32}"(,[\d.]+)?', "", text)
        return re.sub(
            r"lore-debt-id-\S+", "", ID.sub("ID", json.dumps([cells, text], sort_keys=True))
        )

    databases = team.notion.databases(team.page).values()
    return ran, sorted(content(page) for db in databases for page in team.notion.rows(db))


def test_seven_nights_on_empty_disks_leave_the_vault_that_one_daemon_does(make_team):
    settings = {"sweeps.debt.createTasks": True, "sweeps.taskExpiry.enabled": True}

    def the_daemon(team):
        if not team.replicas:
            team.replica(settings=RUNNER | settings)
        daemon = team.replicas[0]
        timetable.due(daemon.cache, daemon.vault.settings, team.time.now())
        daemon.sync()
        return daemon

    ran, vault = seven_nights(make_team(), lambda team: team.replica(settings=RUNNER | settings))
    assert (ran, vault) == seven_nights(make_team(), the_daemon)
    assert ["digest" in night for night in ran] == [True] + [False] * 6


def test_a_sweep_that_has_run_is_not_due_on_another_disk_until_its_time(team):
    assert [*sweep(fresh(team))] == ["upkeep", "dream", "debt", "check", "digest"]
    assert sweep(fresh(team)) == {}
    assert "dream" in sweep(fresh(team, **{"sweeps.projects": ["Another scope"]}))
    twice_a_day = {"dream.cron": "0 */12 * * *"}
    for _ in range(2):
        team.wait(12 * HOUR_S)
        assert sweep(fresh(team, **twice_a_day))["dream"].summary.startswith("0 changes")


def test_a_runner_that_cannot_do_its_work_says_so_and_fails(team):
    answer = team.replica().ask("sweeps run", due=True)
    assert "sweeps.runner is not set" in answer.warnings[0] and not answer.failure
    team.notion.inject(Fault.error(503, times=None))
    assert "dream" in fresh(team).ask("sweeps run", due=True).failure
    team.notion.clear_faults()
    twins = [team.add("memories", "Twin", "Text", Source="file") for _ in range(2)]
    for page in twins:
        team.notion.inject(Fault.error(400, method="PATCH", path=page, times=None))
    assert "Notion does not have" in sweep(fresh(team))["dream"].summary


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


def test_dream_takes_rows_that_were_edited_in_its_own_minute(team):
    for _ in range(2):
        team.add("memories", "Twin", "Text", Source="file")
    team.wait(team.notion.behaviour.query_lag_s)
    assert sweep(team.replica(settings=RUNNER))["dream"].summary.startswith("1 change")
