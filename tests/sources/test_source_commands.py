"""Adding a source, and what its reading costs."""

import pytest

from lore_notion.admin import snapshots
from lore_notion.model.errors import InvalidInput
from lore_notion.runtime.locks import as_daemon, syncer_lock
from lore_notion.sandbox import Fault
from lore_notion.sync import invariants
from tests.support.sources import found, handbook, in_notion, mirrored, page, synced, with_sources


def wiki(team, branches, leaves):
    top = page(team.ada, "Wiki")
    for branch in range(branches):
        parent = page(team.ada, f"Part {branch}", top)
        for leaf in range(leaves):
            page(team.ada, f"Page {branch} {leaf}", parent, f"Text {leaf}")
    team.wait(300)
    return top


def test_add_list_read_and_remove_at_the_command_line(notion, shell):
    notion.wait = lambda seconds: None
    book = handbook(notion)
    shell.run("init", notion.page)
    config = shell.project / ".lore.yaml"
    before = config.read_text() + "# Our notes\n"
    config.write_text(before)
    assert shell.json("sources", "add", notion.url(book.top), "--dry-run")["estimatedPages"] == 6
    said = shell.run("sources", "add", notion.url(book.top)).stdout
    assert said.index("about 6 pages. Reading them takes about") < said.index('Added "Handbook"')
    assert "Handbook  every    6 pages" in shell.run("sources", "list").stdout
    shell.env["LORE_OFFLINE"] = "1"
    (hit,) = shell.json("search", "hotel cap")["documents"]
    assert "180 euros" in shell.run("sources", "read", hit["id"][-8:], "--section", "travel").stdout
    assert "Handbook (6 pages)" in shell.run("status").stdout
    assert "Did you mean Handbook?" in shell.run("sources", "remove", "Handbok", code=1).stderr
    shell.run("sources", "remove", "handbook")
    assert config.read_text() == before and shell.json("search", "hotel cap")["documents"] == []
    assert b"Amsterdam" not in b"".join(f.read_bytes() for f in shell.project.parent.rglob("*.db"))


@pytest.mark.parametrize(("what", "pages"), [("top", 6), ("incidents", 1), ("outage", 1)])
@pytest.mark.parametrize("misses", [0, 1])
def test_the_estimate_holds_with_or_without_search(team, here, book, what, pages, misses):
    team.notion.behaviour.search_miss_rate = misses
    added = here.do("sources add", link=getattr(book, what))
    assert (added["estimatedPages"], added["source"]["pages"]) == (pages, pages)


def test_an_estimate_takes_few_requests_and_says_when_it_is_only_a_lower_bound(team, here):
    top = wiki(team, 40, 5)
    assert "about 241 pages" in here.ask("sources add", link=top, dryRun=True).text
    assert len(team.notion.log) <= 6
    team.notion.behaviour.search_miss_rate = 1
    assert "at least" in here.ask("sources add", link=top, dryRun=True).text
    assert not here.vault.settings.sources


def test_what_cannot_be_a_source_is_refused_with_the_next_step(team, reader, book):
    hidden, trashed, twin = (page(team.ada, title) for title in ("A", "B", "handbook"))
    team.ada.unshare(hidden), team.ada.trash(trashed)
    refusals = {
        hidden: "Connections",
        trashed: "Restore it",
        twin: "--name",
        book.top: "already",
        team.db("memories"): "part of the vault",
        "the handbook": "Copy link",
    }
    for link, advice in refusals.items():
        with pytest.raises(InvalidInput, match=advice):
            reader.do("sources add", link=link)
    with pytest.raises(InvalidInput, match="no project"):
        reader.do("sources add", link=book.leave, projectName="Nope")
    assert len(reader.vault.settings.sources) == 1


@pytest.mark.parametrize("kind", ["pages", "rows"])
def test_past_the_limit_it_is_refused_or_else_read_in_part_and_named(team, here, kind):
    top = wiki(team, 3, 10)
    if kind == "rows":
        top = team.ada.create_database(team.page, "Tickets", {})
        for number in range(34):
            team.ada.add_row(top, {"Name": f"Ticket {number}"})
        team.wait(300)
    here.configure({"sync.maxSourcePages": 20})
    with pytest.raises(InvalidInput, match=r"more than 20 pages.*each as a source of its own"):
        here.do("sources add", link=top)
    synced(with_sources(here, Wiki=top))
    (state,) = here.do("sources list")["sources"]
    assert (state["state"], state["pages"]) == ("too large", 20) and "not read" in here.notices()
    here.configure({"sync.maxSourcePages": 50})
    synced(here)
    assert mirrored(here) == in_notion(team, top) and here.notices() == ""


def test_a_long_read_resumes_and_keeps_the_vault_in_step_meanwhile(team, here):
    top = wiki(team, 10, 30)
    stopped = with_sources(here, Wiki=top).ask("sync", timeout=30)
    assert "did not finish" in stopped.failure
    assert here.do("sources list")["sources"][0]["state"] == "reading"
    added = []

    def edit_the_vault(entry):
        if not added and here.cache.document_queue.unread() < 140:
            added.append(team.add("memories", "Typed meanwhile"))

    team.notion.after_request = edit_the_vault
    here.crash()
    synced(here)
    assert mirrored(here) == in_notion(team, top) and here.row(added[0])
    assert sum("markdown" in entry.path for entry in team.notion.log) <= 311 + 20


def test_the_rows_of_a_database_are_not_listed_again_after_a_restart(make_team):
    team = make_team(max_page_size=5)
    database = team.ada.create_database(team.page, "Tickets", {})
    for number in range(50):
        team.ada.add_row(database, {"Name": f"Ticket {number}"})
    team.wait(300)
    here = with_sources(team.replica(), Tickets=database)

    def queries():
        return sum(f"{team.notion.data_source(database)}/query" in e.path for e in team.notion.log)

    here.run_for(100, until=lambda: queries() == 6)
    here.crash()
    here.run_for(100)
    assert mirrored(here) == in_notion(team, database) and queries() <= 11


def test_during_a_first_read_the_daemon_pulls_pushes_and_sees_edits_to_what_it_has(
    team, reader, book
):
    with_sources(reader, Handbook=book.top, Wiki=wiki(team, 10, 40)).run_for(10)
    typed, saved = team.add("memories", "Typed"), reader.create("memories", "Saved")
    team.ada.edit(book.leave, body="A walrus")
    reader.run_for(3)
    assert reader.row(saved).base is not None
    reader.run_for(27)
    assert reader.row(typed)
    reader.run_for(30)
    assert found(reader, "walrus") == ["Leave"] and reader.cache.document_queue.unread() > 100


def test_idle_requests_do_not_grow_with_the_number_of_sources(team, here):
    sources = {f"S{n}": page(team.ada, f"Source {n}") for n in range(12)}
    team.wait(300)
    with_sources(here, **sources).run_for(120)
    team.notion.log.clear()
    here.run_for(600)
    assert len(team.notion.log) / 10 <= 28


def test_other_commands_that_sync_do_not_wait_for_sources(team, here, book):
    assert with_sources(here, Handbook=book.top).sync().ok
    assert not [entry for entry in team.notion.log if book.top in entry.path]


def test_an_outage_or_a_page_that_keeps_failing_ends_the_wait(team, here):
    top = wiki(team, 4, 30)
    last = [*in_notion(team, top)][-1]
    team.notion.inject(Fault.error(500, path=f"{last}/markdown", times=None))
    assert not with_sources(here, Wiki=top).ask("sync").failure
    assert "answered 500" in here.ask("sources list").warnings[0] and not here.ask("sync").failure
    team.notion.clear_faults()
    here.run_for(100)
    assert mirrored(here) == in_notion(team, top) and not here.ask("sources list").warnings
    team.notion.inject(Fault.offline(skip=90, times=None))
    assert "Cannot reach Notion" in here.ask("sync", bodies=True).failure


def test_a_wait_for_a_syncer_that_makes_no_progress_ends(team, here):
    with_sources(here, Wiki=wiki(team, 4, 30))

    with as_daemon(here.vault.folder, None, 0, syncs=True) as announce:
        announce("http://127.0.0.1:0")
        assert "has stalled" in here.ask("sync").failure


def test_add_can_leave_the_reading_to_the_syncer(team, here, book):
    with syncer_lock(here.vault.folder).if_free():
        assert here.do("sources add", link=book.top, wait=False)["source"]["state"] == "unread"
    here.run_for(30)
    assert found(here, "holiday") == ["Leave"]


def test_checkouts_share_one_mirror_and_each_sees_its_own_sources(team, reader, book):
    other = team.replica("other")
    other.env["LORE_HOME"] = reader.env["LORE_HOME"]
    private = page(team.ada, "Private", body="A walrus")
    with_sources(other, Private=private, Leave=book.leave).do("sources list")
    reader.run_for(30)
    assert (found(other, "walrus"), found(other, "pager")) == (["Private"], [])
    assert (found(reader, "walrus"), found(reader, "holiday")) == ([], ["Leave"])
    with pytest.raises(InvalidInput, match="No source has"):
        reader.do("query read", id=private)


def test_no_snapshot_export_or_plan_holds_a_document(team, reader, book, tmp_path):
    reader.do("memory save", title="Holidays", content="See the handbook.")
    synced(reader), team.wait(120), synced(reader)
    snapshots.share(reader.vault, tmp_path / "seed.db")
    snapshots.back_up(reader.vault, tmp_path / "backup.db")
    (tmp_path / "export.jsonl").write_text(reader.do("export")["content"])
    for name in ("seed.db", "backup.db", "export.jsonl"):
        held = (tmp_path / name).read_bytes().lower()
        assert b"see the handbook" in held and b"amsterdam" not in held
    reader.do("migrate", set=["Synopsis=Seen"], allowUnscoped=True, yes=True)
    reader.do("dream run", allowUnscoped=True)
    assert book.leave not in str(reader.do("debt scan"))
    reader.close()
    snapshots.restore_backup(reader._settings, tmp_path / "backup.db", force=True)
    reader.crash()
    synced(reader)
    assert mirrored(reader) == in_notion(team, book.top)


@pytest.mark.parametrize(
    ("damage", "invariant"),
    [
        ("UPDATE documents SET parent = 'other' WHERE id = ?", "documents-have-a-root"),
        ("UPDATE documents SET body = 'Other' WHERE id = ?", "documents-are-indexed"),
        ("UPDATE documents SET read_at = stamp WHERE id = ?", "documents-are-read-after-edits"),
    ],
)
def test_each_invariant_of_documents_can_break_and_be_repaired(
    team, reader, book, damage, invariant
):
    reader.cache.db.run(damage, [book.leave])
    broken = invariants.violations(reader.cache)
    assert [(each.invariant, each.row_id) for each in broken] == [(invariant, book.leave)]
    invariants.repair(reader.store, broken)
    synced(reader)
    assert mirrored(reader) == in_notion(team, book.top)
