"""`lore doctor`, and its live check against a sandbox that behaves and ones that do not."""

import json
from contextlib import closing

import pytest

from lore_notion.model.errors import SyncError
from lore_notion.runtime.connect import connect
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


def verdicts_of(team, *faults, **how):
    machine = team.replica(**how)
    for fault in filter(None, faults):
        team.notion.inject(fault)
    runner = connect(machine.vault.settings, clock=machine.clock, transport=machine.transport)
    with closing(runner.gateway):
        verdicts = list(check_assumptions(runner, team.page))
    scratch = team.writes()[-1].path.rpartition("/")[2]
    assert team.notion.in_trash(scratch) == verdicts[-1].holds
    assert not team.notion.in_trash(team.page)
    return verdicts


def broken_by(team, *faults):
    return [f"{v.assumption}: {v.detail}" for v in verdicts_of(team, *faults) if not v.holds]


@pytest.mark.parametrize(
    ("api", "versions"), [("2026-03-11", {"(v1)", "(v2)"}), ("2026-12-01", {"(v2)"})]
)
def test_the_sandbox_meets_every_assumption(make_team, api, versions):
    team = make_team(None, requests_per_minute=180)
    verdicts = verdicts_of(team, settings={"notion.apiVersion": api})
    assert [v for v in verdicts if not v.holds] == []
    assert {v.assumption[-4:] for v in verdicts if "underscores" in v.assumption} == versions


def test_a_personal_token_may_not_read_other_users(make_team):
    team = make_team(None)
    verdicts = verdicts_of(team, token=team.notion.add_token("Bob", personal=True))
    assert all(v.holds for v in verdicts)
    assert any("normal for a personal token" in v.detail for v in verdicts)


def replacing(path, *pairs):
    def edit(answer):
        text = json.dumps(answer)
        for old, new in pairs:
            text = text.replace(old, new)
        answer.update(json.loads(text))

    return Fault.rewrite(edit, path=path, times=None)


def test_each_change_to_a_body_fails_its_own_check_and_shows_what_came_back(make_team):
    fault = replacing(
        "markdown",
        ("[deploy.sh](http://deploy.sh)", "`deploy.sh`"),
        ("```typescript", "```javascript"),
        ("    before()", "before()"),
        ("````", "```"),
        ("__init__", "init"),
        ("<u>under</u>", "under"),
        ("yellow_bg", "red"),
        ("More.", "More"),
    )
    broken = {v.assumption: v for v in verdicts_of(make_team(None), fault) if not v.holds}
    for assumption, seen in {
        "becoming links (v1)": "Run `deploy.sh` before",
        "stays plain (v1)": "```javascript⏎let a = 1;",
        "its indentation (v1)": "if a:⏎before()",
        "hold a fence (v2)": "as: ```markdown",
        "stay literal (v2)": "Call … before",
        "escapes come back as sent (v2)": "</s> under <code>",
        "columns come back as sent (v2)": 'color="red"',
        "at the end (v1)": "One line.⏎More⏎",
    }.items():
        (verdict,) = (v for name, v in broken.items() if name.endswith(assumption))
        assert seen in verdict.detail
        assert verdict.is_vital != ("links" in assumption)
    assert not any(name.startswith("Plain paragraphs") for name in broken)


def test_lost_formatting_ranges_descriptions_columns_and_ids_are_found_out(make_team):
    team = make_team(None)

    def renumber(answer):
        for block in answer["results"]:
            if block["type"] == "paragraph":
                block["id"] = str(team.new_id())

    def replace_column(answer):
        if "Taken 1" in (columns := answer["properties"]):
            columns["Taken"] = columns.pop("Taken 1")
        columns.get("Described", {}).pop("description", None)

    broken = broken_by(
        team,
        replacing("pages/[^/]+$", ('"bold": true', '"bold": false'), ('"2027-01-18"', "null")),
        Fault.rewrite(renumber, path="children", times=None),
        Fault.rewrite(replace_column, method="GET", path="data_sources", times=None),
    )
    said = ["its formatting", "date range", "ids of", "ids of", "its description", "Name 1"]
    assert len(broken) == len(said)
    assert all(part in line for part, line in zip(said, broken, strict=True))


PRIVATE = (
    "Zoë Quist",
    "acme holdings",
    "山田",
    "zq@corp.example",
    "https://www.notion.so/the/page-1a2b3c4d5e6f40718293a4b5c6d7e8f9",
    "12345678-1234-4234-8234-123456789012",
    "/home/zq/data/page",
    "C:\\Users\\zq\\page",
    "10.20.30.40",
    "ntn_" + "b7" * 23,
)


def test_the_report_holds_nothing_private_that_notion_said(make_team):
    team, told = make_team(None), " and ".join(PRIVATE)
    verdicts = verdicts_of(
        team,
        Fault.rewrite(lambda a: a.update(markdown=told), path="markdown", times=3),
        Fault.error(400, "Quist", f"Could not find {told}", method="PATCH", times=None, skip=9),
    )
    details = {v.detail for v in verdicts if not v.holds}
    hidden = "… … and … … and … and … and … and … and … and … and … and …"
    assert f"it came back as: {hidden}" in details
    assert verdicts[-1].detail == f"Notion answered 400: Could not find {hidden}. (…)"
    assert not any(part in str(verdicts) for part in (*PRIVATE, team.page, "Ada"))


def test_nor_does_the_error_when_no_scratch_page_can_be_made(make_team):
    team = make_team(None)
    team.ada.unshare(team.page)
    with pytest.raises(SyncError, match=r"404.*object_not_found.*shared with this token") as raised:
        verdicts_of(team)
    assert team.page[:8] not in str(raised.value)


def stuck_in_time(answer):
    answer["last_edited_time"] = answer.get("created_time")


@pytest.mark.parametrize(
    ("behaviour", "fault", "said"),
    [
        ({"query_lag_s": 300}, None, "A poll shows a new row"),
        ({"search_miss_rate": 1}, None, "Search lists the trash"),
        ({}, Fault.rewrite(lambda a: a.update(markdown="x"), path="markdown", times=None), "Plain"),
        ({}, Fault.rewrite(stuck_in_time, path="pages", times=None), "moves the page's edit time"),
        ({}, Fault.error(403, method="POST", path="databases", times=None), "can be made"),
    ],
)
def test_a_notion_that_misbehaves_is_found_out(make_team, behaviour, fault, said):
    assert any(said in line for line in broken_by(make_team(None, **behaviour), fault))


def test_the_live_check_prints_its_table_and_fails(notion, shell):
    notion.inject(Fault.error(403, method="POST", path="databases", times=None))
    said = shell.run("doctor", "--live", notion.page, code=1).stdout
    assert "FAILS   unsafe" in said and "in the trash" in said
