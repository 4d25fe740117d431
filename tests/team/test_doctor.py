"""`lore doctor`, and its live check against a sandbox that behaves and ones that do not."""

from contextlib import closing

import pytest

from lore_notion.app.connect import connect
from lore_notion.sandbox import Fault
from lore_notion.sync.assumptions import check_assumptions


def test_each_next_action_leads_to_the_next(notion, shell):
    def doctor(code, **env):
        return shell.json("doctor", env=env, code=code)

    assert "lore init" in doctor(1)["nextAction"]
    shell.run("init", notion.page)
    assert "lore auth login" in doctor(1, NOTION_API_TOKEN=None)["nextAction"]
    assert "lore auth login" in doctor(1, NOTION_API_TOKEN="ntn_" + "a" * 46)["nextAction"]
    shell.run("sync")
    notion.ada.delete_column(notion.databases(notion.page)["Memories"], "Synopsis")
    writes = sum(entry.is_write for entry in notion.log)
    assert "lore migrate" in doctor(0)["nextAction"]
    assert sum(entry.is_write for entry in notion.log) == writes
    shell.run("migrate")
    found = doctor(0, LORE_LLM_URL="http://me:secret@127.0.0.1:1/v1")
    assert "lore daemon install" in found["nextAction"]
    places = [place.partition(": ")[0] for place in found["destinations"]]
    assert places == [notion.base_url.removeprefix("http://"), "127.0.0.1:1", "127.0.0.1:0"]
    (shell.vault_folder / "cache.db").write_bytes(b"damaged" * 999)
    assert [c["area"] for c in doctor(1)["checks"] if c["state"] == "fail"] == ["cache"]
    assert shell.run("doctor", code=1).stdout.splitlines()[-1].startswith("Next action: ")


def broken_by(team, fault=None):
    machine = team.replica()
    if fault:
        team.notion.inject(fault)
    runner = connect(machine.vault.settings, clock=machine.clock, transport=machine.transport)
    with closing(runner.gateway):
        verdicts = list(check_assumptions(runner, team.page))
    scratch = team.writes()[-1].path.rpartition("/")[2]
    assert team.notion.in_trash(scratch) and not team.notion.in_trash(team.page)
    return [f"{v.assumption}: {v.detail}" for v in verdicts if not v.holds]


def test_the_sandbox_meets_every_assumption(make_team):
    assert broken_by(make_team(None, requests_per_minute=180)) == []


def stuck_in_time(answer):
    answer["last_edited_time"] = answer.get("created_time")


@pytest.mark.parametrize(
    ("behaviour", "fault", "said"),
    [
        ({"query_lag_s": 300}, None, "A poll shows a new row"),
        ({"search_miss_rate": 1}, None, "Search lists the trash"),
        ({}, Fault.rewrite(lambda a: a.update(markdown="x"), path="markdown", times=None), "words"),
        ({}, Fault.rewrite(stuck_in_time, path="pages", times=None), "moves the page's edit time"),
        ({}, Fault.error(403, method="POST", path="databases", times=None), "can be made"),
    ],
)
def test_a_notion_that_misbehaves_is_found_out(make_team, behaviour, fault, said):
    assert any(said in line for line in broken_by(make_team(None, **behaviour), fault))


def test_the_live_check_prints_its_table_and_fails(notion, shell):
    notion.inject(Fault.error(403, method="POST", path="databases", times=None))
    said = shell.run("doctor", "--live", notion.page, code=1).stdout
    assert "FAILS" in said and "in the trash" in said
