"""A source stays true, by `lore sync` and by the daemon alike."""

import random
from contextlib import suppress

import pytest

from lore_notion.model.time import DAY_S
from lore_notion.sandbox import Fault
from lore_notion.sandbox.model import Database, Page
from tests.support.sources import (
    documents,
    found,
    handbook,
    in_notion,
    mirrored,
    page,
    synced,
    with_sources,
)


@pytest.fixture(params=["sync", "daemon"])
def catch_up(request, team, reader):
    """Takes the seconds that the daemon is allowed."""
    if request.param == "sync":
        return lambda seconds: synced(reader)
    reader.run_for(200)
    return reader.run_for


def test_a_source_is_read_whole_with_about_one_request_a_page(team, here, book):
    synced(here)
    idle = synced(here)["requests"]
    report = synced(with_sources(here, Handbook=book.top))
    assert mirrored(here) == in_notion(team, book.top)
    # Six texts; the top's own object; the database, its data source and its rows; a search.
    assert (report["documents"], report["requests"] - idle) == (6, 11)
    assert all(each.stamp for each in here.cache.documents.each() if each.spec.searched)
    assert synced(here)["documents"] == 0 and team.writes() == []


def test_edits_to_text_titles_and_cells_arrive_within_two_minutes(team, reader, book, catch_up):
    team.ada.edit(book.leave, {"title": "Time off"}, "Everybody has forty days of sabbatical.")
    team.ada.edit(book.outage, {"Cause": "A leap second"})
    catch_up(120)
    assert found(reader, "sabbatical") == ["Time off"] and found(reader, "holiday") == []
    assert found(reader, "leap second") == ["Checkout outage"] and not found(reader, "certificate")


def test_a_second_edit_in_the_same_minute_arrives(team, reader, book, catch_up):
    team.wait(60 - team.time.now() % 60)
    team.ada.edit(book.leave, body="First draft")
    team.ada.edit(book.outage, {"Cause": "First guess"})
    catch_up(48)
    team.ada.edit(book.leave, {"title": "Renamed"}, "Second thoughts")
    team.ada.edit(book.outage, {"Cause": "Second thoughts"})
    catch_up(120)
    assert sorted(found(reader, "thoughts")) == ["Checkout outage", "Renamed"]


def test_new_pages_rows_databases_and_data_sources_arrive(team, reader, book, catch_up):
    ada = team.ada
    page(ada, "Parental leave", book.leave, "A walrus")
    ada.add_row(book.incidents, {"Name": "Slow search", "Cause": "A walrus"})
    page(ada, "Timeline", book.outage, "A walrus")
    ada.add_row(ada.create_database(book.rota, "Shifts", {}, inside="toggle"), {"Name": "Walrus"})
    ada.add_row(ada.add_data_source(book.incidents, "Drills", {}), {"Name": "Walrus drill"})
    catch_up(120)
    assert mirrored(reader) == in_notion(team, book.top) and len(found(reader, "walrus")) == 5


def test_a_move_inside_a_source_changes_the_path_and_reads_nothing_below(
    team, reader, book, catch_up
):
    team.ada.move(book.policies, book.rota)
    team.notion.log.clear()
    catch_up(400)
    assert documents(reader, "holiday")[0]["path"] == ["Handbook", "On call", "Policies", "Leave"]
    assert not [entry for entry in team.notion.log if book.leave in entry.path]


def test_a_parent_and_its_child_can_change_places(team, reader, book, catch_up):
    team.ada.move(book.leave, book.top)
    team.ada.move(book.policies, book.leave)
    catch_up(400)
    assert mirrored(reader) == in_notion(team, book.top)


def test_what_is_moved_out_leaves_and_what_is_moved_in_comes(team, reader, book, catch_up):
    elsewhere = page(team.ada, "Private")
    secret = page(team.ada, "Salaries", elsewhere, "A walrus")
    catch_up(400)
    assert found(reader, "walrus") == []
    team.ada.move(book.policies, elsewhere)
    team.ada.move(secret, book.rota)
    catch_up(400)
    assert (found(reader, "walrus"), found(reader, "holiday")) == (["Salaries"], [])


@pytest.mark.parametrize("what", ["policies", "incidents", "outage"])
@pytest.mark.parametrize(("go", "come"), [("trash", "restore"), ("unshare", "share")])
def test_what_is_trashed_or_unshared_leaves_and_comes_back(
    team, reader, book, catch_up, what, go, come
):
    for act in (go, come):
        getattr(team.ada, act)(getattr(book, what))
        catch_up(600)
        assert mirrored(reader) == in_notion(team, book.top)
        assert bool(found(reader, "holiday" if what == "policies" else "cron")) == (act == come)


def test_an_archived_page_leaves_though_its_parent_still_names_it(team, reader, book, catch_up):
    team.ada.set_archived(book.leave, True)
    for _ in range(2):
        catch_up(400)
        assert found(reader, "holiday") == []


@pytest.mark.parametrize(("go", "come"), [("unshare", "share"), ("trash", "restore")])
def test_a_lost_source_leaves_search_and_the_vault_goes_on(team, reader, book, catch_up, go, come):
    getattr(team.ada, go)(book.top)
    memory = team.add("memories", "Still syncing")
    catch_up(65)
    status = reader.ask("context status")
    assert found(reader, "holiday") == [] and reader.row(memory)
    assert status.data["sources"][0]["state"] == "unreachable"
    assert '"Handbook" is left out of search' in status.warnings[0]
    with pytest.raises(Exception, match="No source has"):
        reader.do("query read", id=book.leave)
    getattr(team.ada, come)(book.top)
    team.ada.edit(book.leave, body="A walrus")
    catch_up(120)
    assert found(reader, "walrus") == ["Leave"] and reader.notices() == ""


def test_the_text_of_a_source_that_stays_lost_is_erased(team, reader, book):
    team.ada.unshare(book.top)
    synced(reader)
    team.wait(8 * DAY_S)
    synced(reader)
    assert not reader.cache.passages.best("holiday", 1)
    assert reader.cache.documents.get(book.leave) is None and "Handbook" in reader.notices()


def test_a_source_that_is_shared_only_later_is_read_then(team, here, book):
    team.ada.unshare(book.leave)
    synced(with_sources(here, Leave=book.leave))
    assert "Leave" in here.notices() and found(here, "leave") == []
    team.ada.share(book.leave)
    synced(here)
    assert found(here, "holiday") == ["Leave"]


def test_links_and_synced_copies_of_other_pages_are_not_followed(team, reader, book):
    outside = page(team.ada, "Board papers", body="A walrus")
    url = team.notion.url(outside)
    team.ada.append(outside, "<synced_block>\n\tShared notice\n</synced_block>")
    block = team.notion.block_ids(outside)[1]
    with team.notion.turn() as space:
        space.add_page(space.nodes[block], space.person_named("Ada")).cells["title"] = "Walrus plan"
    reference = (
        f'<synced_block_reference url="{url}#{block.replace("-", "")}">\n</synced_block_reference>'
    )
    team.ada.append(book.rota, f'[Papers]({url}) <mention-page url="{url}"/>\n{reference}')
    synced(reader, full=True)
    assert mirrored(reader).keys() == in_notion(team, book.top).keys()
    assert found(reader, "shared notice") == ["On call"]


def test_a_linked_view_of_a_database_elsewhere_is_not_read(team, reader, book):
    outside = team.ada.create_database(page(team.ada, "Private"), "Salaries", {})
    team.ada.add_row(outside, {"Name": "A walrus"})
    view = team.ada.create_database(book.rota, "View of Salaries", {})
    with team.notion.turn() as space:
        space.nodes[view].children[:] = [space.source(outside)]
    for _ in range(2):
        assert synced(reader, full=True)["requests"] < 60
    assert found(reader, "walrus") == []


def test_a_source_that_holds_the_vault_does_not_index_its_rows_again(team, reader, book):
    team.ada.move(team.page, book.top)
    memory = team.add("memories", "Walrus feeding", "At noon.")
    synced(reader)
    answer = reader.do("query search", query="walrus")
    assert (len(answer["results"]), answer["documents"]) == (1, [])
    team.ada.move(memory, book.policies)
    team.ada.move(book.leave, team.db("memories"))
    synced(reader, full=True)
    assert (found(reader, "walrus"), found(reader, "holiday")) == (["Walrus feeding"], [])
    assert reader.titles("memories") == ["Leave"]


def test_a_page_that_search_never_shows_is_kept_true_by_a_full_sync_and_by_rotation(make_team):
    team = make_team(search_miss_rate=1)
    book = handbook(team)
    one, other = (with_sources(team.replica(), Handbook=book.top) for _ in range(2))
    synced(one), synced(other)
    assert all(each["lastEditedAt"] for each in documents(one, "holiday pager euros"))
    team.ada.edit(book.leave, body="A walrus")
    synced(one, full=True)
    assert found(one, "walrus") == ["Leave"]
    team.wait(3_600)
    other.run_for(600)
    assert found(other, "walrus") == ["Leave"]


def test_more_edits_than_a_poll_reads_are_found_by_reconciling(make_team):
    team = make_team(max_page_size=2)
    book = handbook(team)
    synced(here := with_sources(team.replica(), Handbook=book.top))
    team.ada.edit(book.leave, body="A walrus")
    team.wait(200)
    for number in range(30):
        page(team.ada, f"Unrelated {number}")
    synced(here)
    assert found(here, "walrus") == ["Leave"]


def test_a_page_that_notion_refuses_is_named_and_the_rest_are_read(team, here, book):
    team.notion.inject(Fault.error(403, path=f"{book.leave}/markdown", times=99))
    synced(with_sources(here, Handbook=book.top))
    listed = here.ask("sources list")
    assert listed.data["sources"][0]["incomplete"] == 1 and found(here, "pager") == ["On call"]
    assert book.leave.replace("-", "") in listed.warnings[0]
    team.notion.clear_faults()
    synced(here, full=True)
    assert found(here, "holiday") == ["Leave"] and not here.ask("sources list").warnings


def test_a_source_inside_another_is_held_once_and_outlives_either(team, reader, book):
    synced(with_sources(reader, Handbook=book.top, Incidents=book.incidents))
    assert [(d["source"], d["path"]) for d in documents(reader, "cron")] == [
        ("Incidents", ["Incidents", "Checkout outage"])
    ]
    assert not reader.do("sources remove", source="incidents")["erased"]
    synced(reader)
    assert documents(reader, "cron")[0]["path"] == ["Handbook", "Incidents", "Checkout outage"]
    synced(with_sources(reader, Handbook=book.top, Incidents=book.incidents))
    assert reader.do("sources remove", source="Handbook")["erased"]
    assert (found(reader, "cron"), found(reader, "holiday")) == (["Checkout outage"], [])
    assert not [entry for entry in team.notion.log if book.outage in entry.path]


def test_a_source_that_a_branch_drops_for_a_while_is_not_read_again(team, reader, book):
    synced(with_sources(reader))
    assert found(reader, "holiday") == []
    team.ada.edit(book.rota, body="A walrus")
    team.wait(600)
    synced(reader)
    assert synced(with_sources(reader, Handbook=book.top))["documents"] == 1
    assert mirrored(reader) == in_notion(team, book.top)
    synced(with_sources(reader))
    team.wait(8 * DAY_S)
    synced(reader)
    assert not reader.cache.passages.any()


def _change_something(team, rng, homes):
    ada = team.ada
    with team.notion.turn() as space:
        ours = [n for n in space.nodes.values() if any(a.id in homes for a in n.lineage())]
        pages = [n.id for n in ours if isinstance(n, Page) and not n.in_trash]
        databases = [n.id for n in ours if isinstance(n, Database) and not n.in_trash]
        below = [n.id for n in ours if isinstance(n, Page | Database) and n.id not in homes]
        trashed = [n.id for n in ours if n.trashed and isinstance(n, Page | Database)]
        unshared = [n.id for n in ours if n.unshared]
    word = f"word{rng.randrange(10**6)}"
    acts = [
        *[lambda: page(ada, word, rng.choice(pages), word)] * 3,
        *[lambda: ada.append(rng.choice(pages), word)] * 2,
        *[lambda: ada.move(rng.choice(below), rng.choice(pages))] * 3,
        lambda: ada.move(rng.choice([p for p in pages if p not in homes]), rng.choice(databases)),
        lambda: ada.edit(rng.choice(pages), {"title": word}),
        lambda: ada.create_database(rng.choice(pages), word, {}, rng.choice([None, "toggle"])),
        lambda: ada.add_row(rng.choice(databases), {"Name": word}, word),
        lambda: ada.trash(rng.choice(below)),
        lambda: ada.restore(rng.choice(trashed)),
        lambda: ada.unshare(rng.choice(below)),
        lambda: ada.share(rng.choice(unshared)),
    ]
    with suppress(IndexError, ValueError):  # there is none of that kind, or it moves into itself
        rng.choice(acts)()


@pytest.mark.parametrize("seed", range(6))
def test_any_changes_while_the_daemon_runs_and_crashes_end_in_notions_tree(make_team, seed):
    rng = random.Random(seed)
    team = make_team(
        seed=seed, query_lag_s=rng.choice([0, 2, 40]), max_page_size=rng.choice([4, 100])
    )
    book = handbook(team)
    homes = {book.top, page(team.ada, "Elsewhere")}
    roots = {"Handbook": book.top} | ({"Policies": book.policies} if seed % 2 else {})
    here = with_sources(team.replica(), **roots)
    for _ in range(12):
        for _ in range(rng.randrange(8)):
            _change_something(team, rng, homes)
        here.run_for(rng.choice([1, 5, 50]))
        if rng.random() < 0.2:
            here.crash()
    here.crash()
    team.wait(120)
    synced(here, full=True)
    assert mirrored(here) == in_notion(team, *roots.values())
