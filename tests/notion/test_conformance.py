"""Notion's rarer documented behaviours, and what the mirror does about each."""

import json

import httpx
import pytest

from lore_notion.model.binding import Binding
from lore_notion.runtime.connect import connect
from lore_notion.sandbox import Fault
from lore_notion.sync import setup, upgrade
from lore_notion.sync.discovery import discover


def api(team):
    headers = {"Authorization": f"Bearer {team.notion.token}", "Notion-Version": "2026-03-11"}
    transport = team.notion.transport()
    return httpx.Client(transport=transport, headers=headers, base_url="http://127.0.0.1:0/v1")


def test_an_upgrade_leaves_alone_a_relation_to_an_unshared_database(make_team):
    team = make_team(None)
    theirs = team.ada.create_database(team.ada.create_page("Company"), "Roadmap", {"Name": "title"})
    apollo = team.ada.add_row(theirs, {"Name": "Apollo"})
    columns = {"Name": "title", "Project": ("relation", theirs)}
    tasks = team.ada.create_database(team.page, "Tasks", columns)
    task = team.ada.add_row(tasks, {"Name": "Ship", "Project": [apollo]})
    team.ada.unshare(theirs)
    here = team.replica()
    runner = connect(here.vault.settings, clock=here.clock, transport=here.transport)
    found = runner.run(discover(team.page, Binding(), {}, thorough=True))
    additions = setup.plan_additions(found, None, {})
    binding = runner.run(setup.add(team.page, found.binding, additions, {}))
    plan = upgrade.plan_upgrade(binding, {}, vocabulary={}, entities_only=False)
    runner.run(upgrade.apply(team.page, binding, plan, {}))
    team.ada.share(theirs)
    assert team.notion.cells(task).get("Project") == [apollo]
    here.sync()
    assert [c.name for c in here.cache.state.binding().sources["tasks"].by_field["Project"]] == [
        "Project (Lore)"
    ]


def test_pages_that_may_not_be_edited_hold_up_no_other(team, here):
    *locked, other = (team.old_memory(f"Row {number}") for number in range(4))
    here.sync()
    for page in locked:
        refusal = Fault.error(403, "restricted_resource", method="PATCH", path=page, times=None)
        team.notion.inject(refusal)
    for page in (*locked, other):
        here.update(page, Synopsis="New")
    here.run_for(3600, until=lambda: here.pending < 4)
    here.sync()
    assert team.notion.cells(other).get("Synopsis") == "New"
    here.run_for(1200, until=lambda: here.cache.outbox.counts()[1] == 3)
    assert here.cache.outbox.counts() == (3, 3)


def test_a_write_that_the_edge_proxy_always_refuses_is_parked(team, here):
    page = team.old_memory("Blocked")
    here.sync()
    team.notion.inject(Fault.error(403, html=True, method="PATCH", path=page, times=None))
    here.update(page, Synopsis="New")
    here.run_for(1800, until=lambda: here.cache.outbox.counts()[1])
    assert "firewall" in here.cache.outbox.parked()[0].parked


def test_the_next_command_waits_out_retry_after(team, here):
    team.notion.inject(Fault.error(429, "rate_limited", retry_after=90, duration_s=90))
    here.deliver(here.create("memories", "One"))
    team.notion.log.clear()
    here.deliver(here.create("memories", "Two"))
    assert len(team.notion.log) == 0


def test_a_purge_empties_a_truncated_page_with_a_sub_page(team, here):
    page = team.old_memory("hunter2", "hunter2\nTwo\nThree")
    team.ada.create_page("Notes", page)
    team.notion.behaviour.markdown_block_cap = 2
    here.sync()
    here.purge(page)
    assert "hunter2" not in team.notion.body(page) + team.notion.cells(page)["Title"]


def test_a_purge_empties_a_page_with_an_unshared_sub_page(team, here):
    page = team.old_memory("hunter2", "hunter2")
    team.ada.unshare(team.ada.create_page("Private notes", page))
    here.sync()
    here.purge(page)
    assert "hunter2" not in team.notion.body(page) + team.notion.cells(page)["Title"]


def test_a_second_data_source_is_mentioned(team, here):
    client = api(team)
    source = {"parent": {"database_id": team.db("memories")}, "properties": {"T": {"title": {}}}}
    second = client.post("data_sources", json=source).raise_for_status().json()["id"]
    title = {"T": {"title": [{"text": {"content": "Elsewhere"}}]}}
    row = {"parent": {"data_source_id": second}, "properties": title}
    client.post("pages", json=row).raise_for_status()
    newcomer = team.replica()
    assert newcomer.sync().ok
    assert "several data sources" in newcomer.notices()


def test_rewriting_a_body_full_of_quotes_stays_within_one_request(team, here):
    def dump(word):
        line = json.dumps([word] * 60)
        return "\n".join(f"```json\n[{n}, {line}]\n```" for n in range(640))

    page = team.old_memory("Dump", dump("a"))
    here.sync()
    here.update(page, body=dump("b"))
    here.sync()
    assert team.notion.body(page).count('"a"') == 0


def test_a_listing_keeps_the_smaller_page_size_after_a_503(team, here):
    for number in range(300):
        team.old_memory(f"Row {number}")
    source = team.notion.data_source(team.db("memories"))
    team.notion.inject(Fault.error(503, path=f"{source}/query"))
    here.sync()
    sizes = [e.body["page_size"] for e in team.notion.log if f"{source}/query" in e.path]
    assert max(sizes[1:]) < 100, sizes


@pytest.mark.parametrize("body", ["  # Head\nText", "#\tHead\nText"])
def test_a_leading_heading_survives_a_create(team, here, body):
    made = here.create("memories", "Title", body)
    here.sync()
    assert "Head" in team.notion.body(here.row(made).id)
