"""`lore sync`, `status`, `check`, and settling conflicts and parked rows."""

import json
import sqlite3
from contextlib import closing

import pytest

from lore_notion.sandbox import Fault
from tests.reference import shared

OFFLINE = {"LORE_OFFLINE": "1"}


def test_a_write_with_no_daemon_pushes_itself_and_answers_with_the_page_id(notion, lore):
    saved = lore.json("memory", "save", "Title", "--content", "Text")
    assert (notion.rows(notion.db["Memories"]), saved["pending"]) == ([saved["id"]], 0)
    assert saved["url"].endswith(saved["id"].replace("-", ""))


def test_offline_writes_wait_and_make_no_request(notion, lore):
    notion.log.clear()
    assert "pending" in lore.run("memory", "save", "Title", "--content", "Text", env=OFFLINE).stderr
    assert "LORE_OFFLINE" in lore.run("sync", env=OFFLINE, code=1).stderr
    assert (notion.log, lore.json("status")["pending"], lore.export()[0]["synced"]) == (
        [],
        1,
        False,
    )
    report = lore.json("sync")
    assert (report["pushed"], report["pending"], report["requests"]) == (1, 0, len(notion.log))


def test_a_revoked_token_is_one_line_and_the_cache_loses_nothing(notion, lore):
    lore.run("memory", "save", "Kept", "--content", "Text")
    notion.revoke(lore.env["NOTION_API_TOKEN"])
    lore.run("memory", "save", "Pending", "--content", "Other")
    (line,) = lore.run("sync", code=1).stderr.splitlines()
    assert ("lore auth login" in line, len(lore.export())) == (True, 2)


@pytest.mark.parametrize("keep", ["ours", "theirs"])
def test_a_conflict_is_shown_as_a_diff_and_settled(notion, lore, keep):
    page = lore.json("memory", "save", "Title", "--content", "Same\n\nOld")["id"]
    lore.run("memory", "update", page, "--content", "Same\n\nours", env=OFFLINE)
    notion.ada.edit(page, body="Same\n\ntheirs")
    assert lore.json("sync")["conflicts"] == lore.json("status")["conflicts"] == 1
    assert "- theirs\n      + ours" in lore.run("sync", "conflicts").stdout
    (conflict,) = lore.json("sync", "conflicts")["conflicts"]
    assert (conflict["rowId"], conflict["field"]) == (page, "body")
    lore.run("sync", "resolve", conflict["id"], "--keep", keep)
    assert (notion.body(page), lore.json("status")["conflicts"]) == (f"Same\n{keep}", 0)
    assert (
        "no conflict" in lore.run("sync", "resolve", conflict["id"], "--keep", keep, code=1).stderr
    )


def test_conflicts_are_settled_several_at_once_or_not_at_all(notion, lore):
    pages = [lore.json("tasks", "create", f"Task {n}")["id"] for n in range(3)]
    for page in pages:
        lore.run("tasks", "update", page, "--synopsis", "ours", env=OFFLINE)
        notion.ada.edit(page, {"Synopsis": "theirs"})
    assert lore.json("sync")["conflicts"] == 3
    for wrong in ([], [pages[0], "--all"], [pages[0], "99"]):
        lore.run("sync", "resolve", *wrong, "--keep", "ours", code=1)
    assert "2 conflicts" in lore.run("sync", "resolve", *pages[:2] * 2, "--keep", "ours").stdout
    assert "1 conflict," in lore.run("sync", "resolve", "--all", "--keep", "theirs").stdout
    assert [notion.cells(page)["Synopsis"] for page in pages] == ["ours", "ours", "theirs"]


def test_ours_cannot_be_kept_on_a_page_that_is_gone_for_good(notion, lore):
    page = lore.json("tasks", "create", "Task")["id"]
    lore.run("tasks", "update", page, "--synopsis", "ours", env=OFFLINE)
    notion.ada.edit(page, {"Synopsis": "theirs"})
    lore.run("sync")
    notion.ada.trash(page)
    notion.ada.delete_forever(page)
    lore.run("sync", "--full")
    said = lore.run("sync", "resolve", "--all", "--keep", "ours", code=1).stderr
    assert f"lore sync resolve {page} --keep theirs" in said


def test_keeping_ours_takes_a_row_out_of_the_trash(notion, lore):
    page = lore.json("memory", "save", "Title", "--content", "Text")["id"]
    notion.ada.trash(page)
    assert "conflict" in lore.run("memory", "update", page, "--title", "Ours").stderr
    lore.run("sync", "resolve", page, "--keep", "ours")
    assert (notion.in_trash(page), notion.cells(page)["Title"]) == (False, "Ours")


def test_parked_rows_are_listed_retried_and_discarded(notion, lore):
    old = lore.json("memory", "save", "Old", "--content", "Text")["id"]
    notion.inject(Fault.error(400, message="Not today", writes=True, times=None))
    assert "parked" in lore.run("memory", "update", old, "--title", "Refused").stderr
    new = lore.json("memory", "save", "New", "--content", "Other")["id"]
    assert lore.json("sync", code=1)["parked"] == lore.json("status")["parked"] == 2
    assert "Not today" in lore.json("sync", "parked")["parked"][0]["reason"]
    notion.clear_faults()
    lore.run("sync", "discard", old)
    lore.run("sync", "retry", new)
    assert [(line["fields"]["Title"], line["synced"]) for line in lore.export()] == [
        ("Old", True),
        ("New", True),
    ]
    assert "Refused" in lore.run("history", old).stdout
    assert "not parked" in lore.run("sync", "retry", old, code=1).stderr


def test_status_shows_counts_projects_and_topics(notion, lore):
    project = notion.ada.add_row(notion.db["Projects"], {"Name": "Billing"})
    notion.ada.add_row(notion.db["Projects"], {"Name": "Retired", "Status": "archived"})
    notion.ada.add_row(notion.db["Topics"], {"Name": "Retries", "Project": [project]})
    notion.ada.add_row(notion.db["Tasks"], {"Title": "Late", "Review By": "2020-01-01"})
    lore.run("sync")
    status = lore.json("status")
    assert (status["counts"]["projects"], status["tasks"]["overdue"]) == (2, 1)
    assert (status["daemon"]["running"], bool(status["lastSyncAt"])) == (False, True)
    assert [len(lore.json("status", "projects", *f)["projects"]) for f in ([], ["-a"])] == [1, 2]
    assert "Retries [Billing" in lore.run("status", "topics", "Billing").stdout


@pytest.fixture
def restored(notion, lore):
    """A page with a conflict that was deleted for good, and its restored copy."""
    page = lore.json("memory", "save", "Title", "--content", "One")["id"]
    lore.run("memory", "update", page, "--content", "Ours", env=OFFLINE)
    notion.ada.edit(page, body="Theirs")
    lore.run("sync", code=None)
    notion.ada.delete_forever(page)
    lore.run("sync", "--full", code=None)
    lore.run("restore", page, "--yes")
    (copy,) = notion.rows(notion.db["Memories"])
    return page, copy


def test_ours_goes_into_the_restored_copy_of_a_page_that_is_gone(notion, lore, restored):
    assert "changed since" not in lore.run("sync", "resolve", restored[0], "--keep", "ours").output
    assert [*map(notion.body, notion.rows(notion.db["Memories"]))] == ["Ours"]
    assert lore.json("status")["conflicts"] == 0


def test_keeping_ours_shows_what_goes_from_a_restored_copy(notion, lore, restored):
    page, copy = restored
    notion.ada.edit(copy, body="Later work")
    lore.run("sync", code=None)
    said = lore.run("sync", "resolve", page, "--keep", "ours").output
    assert f"lore history {copy}" in said and "Later work" in said


def test_a_purged_copy_names_its_original_and_takes_no_text_from_it(notion, lore, restored):
    page, copy = restored
    assert f"lore purge {page}" in lore.run("purge", copy, "--yes").stdout
    assert "was purged" in lore.run("sync", "resolve", page, "--keep", "ours", code=1).stderr
    lore.run("purge", page, "--yes")
    lore.run("sync", code=None)
    assert (notion.body(copy), lore.json("status")["conflicts"]) == ("", 0)


def test_a_purged_copy_that_is_gone_too_names_its_original(notion, lore, restored):
    page, copy = restored
    notion.ada.delete_forever(copy)
    lore.run("sync", "--full", code=None)
    assert f"lore purge {page}" in lore.run("purge", copy, "--yes").stdout


def test_a_deep_check_blames_no_recent_edit_for_a_fault_in_the_cache(shell):
    shell.run("init")
    shell.run("memory", "save", "Title", "--content", "Text")
    with closing(sqlite3.connect(shell.vault_folder / "cache.db")) as db, db:
        db.execute("DELETE FROM outbox")
    assert "Run it again with --repair." in shell.run("check", "--deep", code=1).stderr


def test_a_deep_check_finds_what_differs_and_repair_reads_it_again(notion, lore):
    page = lore.json("memory", "save", "Title", "--content", "Text")["id"]
    notion.ada.edit(page, {"Title": "Quietly"}, body="Changed", bump=False)
    missing = notion.ada.add_row(notion.db["Facts"], {"Subject": "Backdated"}, at=1_000_000)
    found = lore.json("check", "--deep", code=1)["violations"]
    assert sorted(v["rowId"] for v in found) == sorted([page, page, missing])
    assert "`lore sync`" in lore.run("check", "--deep", code=1).stderr
    assert lore.json("check", "--deep", "--repair")["violations"] == []


@pytest.mark.parametrize("damage", ["header", "middle", "cut short"])
def test_a_corrupt_cache_is_named_kept_and_rebuilt(notion, lore, damage):
    for n in range(60):
        notion.ada.add_row(notion.db["Memories"], {"Title": f"Row {n}"}, "Text " * 200)
    lore.run("sync")
    lore.run("memory", "save", "Pending", "--content", "Only here", env=OFFLINE)
    path = lore.vault_folder / "cache.db"
    with closing(sqlite3.connect(path)) as db:
        (root,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'pages'").fetchone()
    data = bytearray(path.read_bytes())
    start = {"header": 0, "middle": (root - 1) * 4096, "cut short": len(data) - 8_192}[damage]
    data[start : start + 8_192 if damage == "cut short" else start + 100] = (
        b"\xff" * 100 * (damage != "cut short")
    )
    path.write_bytes(data)
    (line,) = lore.run("check", code=1).stderr.splitlines()
    assert "lore check --repair" in line
    lore.run("check", "--repair")
    lore.run("sync")
    lore.run("check", "--deep")
    assert next(lore.vault_folder.glob("cache.db.damaged-*Z")).read_bytes() == data
    titles = {line["fields"]["Title"] for line in lore.export()}
    assert len(titles - {"Pending"}) == 60
    assert "Pending" in titles or damage == "cut short"


def test_a_passage_said_twice_running_is_flagged(notion, lore):
    notion.ada.add_row(
        notion.db["Memories"], {"Title": "Row"}, "A sentence of some length.\n\n" * 2
    )
    lore.run("sync")
    assert "twice running" in lore.run("check").stderr


def test_the_peps_mirror_with_their_links_and_resolve_to_their_successors(notion, lore):
    peps = [
        json.loads(line)
        for line in shared("data/peps.jsonl").read_text(encoding="utf-8").splitlines()
    ]
    links = {(p["number"], old) for p in peps for old in p["replaces"]}
    links |= {(new, p["number"]) for p in peps for new in p["superseded_by"]}
    linked = {number for link in links for number in link}
    pages = {
        p["number"]: notion.ada.add_row(
            notion.db["Decisions"], {"Title": f"PEP {p['number']}"}, p["abstract"]
        )
        for p in peps
        if p["number"] in linked
    }
    for new in {new for new, _ in links}:
        notion.ada.edit(pages[new], {"Supersedes": [pages[old] for n, old in links if n == new]})
    lore.run("sync")
    lore.run("check", "--deep")

    def ends(number):
        later = [new for new, old in links if old == number]
        return {end for new in later for end in ends(new) or {new}}

    for number, page in pages.items():
        assert {row["id"] for row in lore.json("decision", "get", page)["current"]} == {
            pages[n] for n in ends(number)
        }
    assert (len(links), max(len(ends(number)) for number in pages) > 1) == (47, True)


def test_a_blank_id_retries_no_parked_row(notion, lore):
    notion.inject(Fault.error(400, message="Not today", writes=True, times=None))
    lore.run("memory", "save", "Refused", "--content", "Text")
    notion.clear_faults()
    lore.run("sync", "retry", "", code=1)
    assert len(lore.json("sync", "parked")["parked"]) == 1
