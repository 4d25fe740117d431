"""Sources in awkward states: failing, nested, too large, hand-written, or holding a vault."""

from itertools import pairwise

import pytest

from lore_notion.ops.calling import call_operation
from lore_notion.ops.table import all_operations
from lore_notion.runtime.vault import OpenVault
from lore_notion.sandbox import Fault
from tests.support.sources import found, page, synced, with_sources


def requests_a_minute(team, replica, minutes):
    team.notion.log.clear()
    replica.run_for(60 * minutes)
    return len(team.notion.log) / minutes


def run_until_asked(team, replica, path, most_s):
    log = team.notion.log
    log.clear()
    replica.run_for(most_s, until=lambda: any(entry.path == path for entry in log[-3:]))
    replica.run_for(1)


def second_checkout(team, replica, **sources):
    other = team.replica("other")
    other.env["LORE_HOME"] = replica.env["LORE_HOME"]
    with_sources(other, **sources).do("sources list")
    return other


def upstream_vault(team, parent=None):
    ours, team.page = team.page, team.ada.create_page("Platform vault", parent)
    team.create_databases()
    team.add("memories", "Walrus quota", "Ten a day.")
    team.add("memories", "Walrus proposal", Status="proposed")
    team.add("memories", "Walrus diary", Scope_Kind="user", Scope_Key="somebody else")
    theirs, team.page = team.page, ours
    team.wait(300)
    return theirs


def with_cell(name, cell, only=None):
    """For `Fault.rewrite`: gives the rows of a query, or a row itself, one more cell."""

    def rewrite(answer):
        for row in answer.get("results", [answer]):
            if row.get("object") == "page" and only in (None, row["id"]):
                row["properties"][name] = {"id": "odd", **cell}

    return rewrite


def citation_states(replica, memory):
    return [each["state"] for each in replica.do("memory get", memoryId=memory)["citations"]]


def test_the_daemon_rereads_a_database_once_and_then_goes_on_to_other_pages(team, reader, book):
    reader.run_for(900)
    team.ada.edit(book.leave, body="A walrus", bump=False)
    team.wait(3_600)
    run_until_asked(team, reader, f"pages/{book.leave}/markdown", 1_200)
    assert found(reader, "walrus") == ["Leave"]


def test_a_source_that_is_too_large_and_has_an_archived_page_comes_to_rest(team, here):
    top = page(team.ada, "Wiki", body="<details>\n<summary>Pages</summary>\n</details>")
    (toggle,) = team.notion.block_ids(top)
    pages = [page(team.ada, f"Page {number}", toggle) for number in range(8)]
    team.ada.set_archived(pages[0], True)
    team.wait(300)
    here.configure({"sync.maxSourcePages": 5})
    with_sources(here, Wiki=top).run_for(120)
    assert requests_a_minute(team, here, 2) <= 28


def test_idle_requests_do_not_grow_with_the_archived_pages_that_a_parent_names(team, here):
    top = page(team.ada, "Meetings")
    page(team.ada, "This week", top)
    for number in range(80):
        team.ada.set_archived(page(team.ada, f"Notes {number}", top), True)
    team.wait(300)
    with_sources(here, Meetings=top).run_for(200)
    assert requests_a_minute(team, here, 12) <= 28


def test_idle_requests_do_not_grow_with_the_sub_pages_past_a_long_pages_cut(make_team):
    team = make_team(markdown_block_cap=10)
    top = page(team.ada, "Log")
    for number in range(100):
        page(team.ada, f"Day {number}", top)
    team.wait(300)
    here = with_sources(team.replica(), Log=top)
    here.run_for(300)
    assert here.do("sources list")["sources"][0]["pages"] == 101
    assert requests_a_minute(team, here, 12) <= 28


def test_half_an_emoji_in_a_formula_does_not_stop_sync(team, here, book):
    cell = {"type": "formula", "formula": {"type": "string", "string": "Cut short \ud83d"}}
    path = f"{team.notion.data_source(book.incidents)}/query"
    team.notion.inject(Fault.rewrite(with_cell("Teaser", cell), path=path, times=None))
    synced(with_sources(here, Handbook=book.top))
    assert found(here, "cron") == ["Checkout outage"]


def test_one_row_with_a_cell_of_unknown_shape_does_not_keep_out_the_others(team, here, book):
    team.notion.behaviour.search_miss_rate = 1
    odd = team.ada.add_row(book.incidents, {"Name": "Odd"})
    team.wait(300)
    rewrite = with_cell("Total", {"type": "formula", "formula": {"type": "unsupported"}}, odd)
    path = f"{team.notion.data_source(book.incidents)}/query|pages/{odd}$"
    team.notion.inject(Fault.rewrite(rewrite, path=path, times=None))
    synced(with_sources(here, Handbook=book.top))
    assert found(here, "cron") == ["Checkout outage"]


@pytest.mark.parametrize("by", ["sync", "daemon"])
def test_a_source_that_is_unshared_together_with_the_vault_leaves_search(team, reader, book, by):
    team.ada.move(team.page, book.top)
    synced(reader)
    if by == "daemon":
        reader.run_for(100)
        run_until_asked(team, reader, f"pages/{book.top}", 100)
    team.ada.unshare(book.top)
    if by == "daemon":
        reader.engine.begin_pass()
        reader.run_for(300)
    else:
        assert "vault page" in reader.ask("sync").failure
    assert found(reader, "holiday") == []


def test_a_source_whose_top_page_keeps_failing_does_not_hold_up_checks_of_others(team, here, book):
    huge = page(team.ada, "Huge")
    team.notion.inject(Fault.error(504, path=f"{huge}/markdown", times=None))
    with_sources(here, Huge=huge, Handbook=book.top).run_for(900)
    checks = [entry.at for entry in team.notion.log if entry.path == f"pages/{book.top}"]
    assert max(after - before for before, after in pairwise([*checks, team.time.now()])) <= 120


def test_a_page_that_fails_early_does_not_end_the_reading_of_the_rest(team, here):
    top = page(team.ada, "Wiki")
    pages = [page(team.ada, f"Page {number}", top) for number in range(90)]
    team.wait(300)
    team.notion.inject(Fault.timeout(path=f"{pages[0]}/markdown", times=None))
    with_sources(here, Wiki=top).ask("sync")
    assert here.do("sources list")["sources"][0]["toRead"] <= 1


def test_a_source_that_holds_an_upstream_vault_shows_only_what_is_for_every_reader(
    team, here, book
):
    upstream = [{"name": "Platform", "pageId": upstream_vault(team, book.top)}]
    here.configure({"upstreamVaults": upstream})
    for _ in range(2):
        synced(with_sources(here, Handbook=book.top))
    assert found(here, "walrus") == ["Walrus quota"]


def test_a_source_that_is_rewritten_as_an_upstream_vault_is_searched_as_one(team, here):
    theirs = upstream_vault(team)
    synced(with_sources(here, Platform=theirs))
    here.configure({"sources": None, "upstreamVaults": [{"name": "Platform", "pageId": theirs}]})
    for _ in range(2):
        synced(here)
    assert found(here, "walrus") == ["Walrus quota"]


def test_an_upstream_vault_that_is_rewritten_as_a_source_is_read(team, here):
    theirs = upstream_vault(team)
    here.configure({"upstreamVaults": [{"name": "Platform", "pageId": theirs}]})
    synced(here)
    page(team.ada, "Runbook", theirs, "A narwhal")
    here.configure({"upstreamVaults": None})
    synced(with_sources(here, Platform=theirs), full=True)
    assert found(here, "narwhal") == ["Runbook"]


def test_a_row_that_is_another_checkouts_source_stays_in_ours(team, reader, book):
    second_checkout(team, reader, Outage=book.outage)
    for _ in range(2):
        synced(reader)
    assert found(reader, "cron") == ["Checkout outage"]


def test_a_row_that_was_a_source_of_its_own_stays_in_the_source_that_holds_it(team, reader, book):
    for _ in range(2):
        synced(with_sources(reader, Handbook=book.top, Outage=book.outage))
    assert not reader.do("sources remove", source="Outage")["erased"]
    assert found(reader, "cron") == ["Checkout outage"]


@pytest.mark.parametrize("collection", ["memories", "projects"])
def test_a_rows_sub_page_that_is_another_checkouts_source_stays_in_ours(team, here, collection):
    appendix = page(team.ada, "Appendix", team.add(collection, "Migration"), "A walrus")
    synced(here)
    assert found(here, "walrus") == ["Appendix"]
    second_checkout(team, here, Appendix=appendix)
    synced(here)
    assert found(here, "walrus") == ["Appendix"]


def test_a_process_with_older_settings_does_not_stop_a_new_source_being_read(team, here, book):
    with OpenVault(here.vault.settings, clock=here.clock, transport=here.transport) as older:
        here.do("sources add", link=book.top, wait=False)
        here.run_for(30)
        call_operation(older, all_operations()["query search"], {"query": "anything"})
    team.ada.edit(book.leave, body="A walrus")
    here.run_for(120)
    assert found(here, "walrus") == ["Leave"]


def test_the_page_of_a_project_that_was_made_here_is_searched(team, here):
    here.run_for(10)
    team.notion.inject(Fault.error(429, retry_after=1, writes=True, times=4))
    project = here.create("projects", "Billing")
    here.run_for(180)
    team.ada.append(here.row(project).id, "We invoice in arrears.")
    here.run_for(300)
    assert found(here, "arrears") == ["Billing"]


def test_a_rename_that_search_misses_arrives_when_the_page_is_reread(make_team):
    team = make_team(search_miss_rate=1)
    top = page(team.ada, "Handbook")
    leave = page(team.ada, "Leave", top, "Thirty days.")
    team.wait(300)
    synced(here := with_sources(team.replica(), Handbook=top))
    team.ada.edit(leave, {"title": "Time off"}, "A walrus")
    team.wait(3_600)
    here.run_for(600)
    assert found(here, "walrus") == ["Time off"]


def test_an_archived_page_that_search_misses_leaves_when_it_is_reread(make_team):
    team = make_team(search_miss_rate=1)
    top = page(team.ada, "Handbook")
    leave = page(team.ada, "Leave", top, "A walrus")
    team.wait(300)
    synced(here := with_sources(team.replica(), Handbook=top))
    team.ada.set_archived(leave, True)
    team.wait(3_600)
    here.run_for(600)
    assert found(here, "walrus") == []


def test_a_database_that_is_moved_out_of_a_source_with_many_parts_leaves(team, here):
    top, private = page(team.ada, "Wiki"), page(team.ada, "Private")
    parts = [page(team.ada, f"Part {number}", top) for number in range(30)]
    for part in parts[:-1]:
        page(team.ada, "Page", part)
    salaries = team.ada.create_database(parts[-1], "Salaries", {})
    team.ada.add_row(salaries, {"Name": "A walrus"})
    team.wait(300)
    with_sources(here, Wiki=top).run_for(60)
    team.ada.move(salaries, private)
    here.run_for(720)
    assert found(here, "walrus") == []


def test_a_database_that_is_removed_in_mid_read_and_added_again_is_read_from_its_start(make_team):
    team = make_team(max_page_size=5, search_miss_rate=1)
    database = team.ada.create_database(team.page, "Tickets", {})
    for number in range(30):
        team.ada.add_row(database, {"Name": f"Ticket {number}"})
    team.wait(300)
    here = with_sources(team.replica(), Tickets=database)
    here.run_for(100, until=lambda: here.cache.documents.page_count(database) >= 10)
    here.do("sources remove", source="Tickets")
    here.run_for(10)
    here.do("sources add", link=database, wait=False)
    here.run_for(100)
    assert here.do("sources list")["sources"][0]["pages"] == 30


def test_a_cited_page_that_this_machine_could_not_read_has_not_changed(team, reader, book):
    memory = reader.do("memory save", title="Leave", content="30", cites=[book.leave])["id"]
    synced(reader)
    team.notion.inject(Fault.error(403, path=f"{book.leave}/markdown", times=None))
    synced(other := with_sources(team.replica(), Handbook=book.top))
    assert citation_states(other, reader.row(memory).id) == ["unknown"]


def test_a_cited_page_that_was_restored_is_not_gone_once_its_source_is_removed(team, reader, book):
    memory = reader.do("memory save", title="Leave", content="30", cites=[book.leave])["id"]
    for act in (team.ada.trash, team.ada.restore):
        act(book.leave)
        synced(reader)
    assert citation_states(reader, memory) == ["unchanged"]
    reader.do("sources remove", source="Handbook")
    assert citation_states(reader, memory) == ["unknown"]


def test_a_purge_erases_the_title_of_a_memory_that_has_sub_pages(team, here):
    memory = team.add("memories", "The password is zanzibar")
    page(team.ada, "Appendix", memory, "A walrus")
    synced(here)
    here.do("purge", id=memory, yes=True)
    assert b"zanzibar" not in b"".join(f.read_bytes() for f in here.vault.folder.glob("*.db*"))


@pytest.mark.parametrize("act", ["add", "remove"])
def test_adding_or_removing_a_source_keeps_the_comments_on_the_others(team, here, book, act):
    config = here.project / ".lore.yaml"
    kept = (
        "  # Legal asked for this one.\n"
        f'  - {{name: Policies, notion: "{book.policies}"}}  # until March\n'
    )
    rota = f'  - {{name: Rota, notion: "{book.rota}"}}\n'
    config.write_text(f"{config.read_text()}sources:\n{rota}{kept}")
    here.configure({})
    if act == "add":
        here.do("sources add", link=book.incidents, wait=False)
    else:
        here.do("sources remove", source="Rota")
    assert kept in config.read_text()


def test_adding_a_source_does_not_silently_hide_those_of_the_user_level_file(team, here, book):
    user_file = here.project / "home" / "config.yaml"
    user_file.write_text(f'sources:\n  - {{name: Policies, notion: "{book.policies}"}}\n')
    here.configure({})
    synced(here)
    added = here.ask("sources add", link=book.rota)
    assert found(here, "holiday") == ["Leave"] or "Policies" in " ".join(added.warnings)


def test_a_hand_written_source_that_is_a_row_of_the_vault_is_not_left_waiting(team, here):
    synced(with_sources(here, Plan=team.add("memories", "Plan")))
    listed = here.ask("sources list")
    assert listed.data["sources"][0]["state"] != "unread" or listed.warnings
