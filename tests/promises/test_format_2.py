"""Files of format 2 open whole: a passage's conflict, a cell's details, and a body read in v2."""

import json
import shutil

import pytest

from lore_notion.migrations.run_file import read_run
from lore_notion.settings.load import load_settings
from lore_notion.sync.comments import posted_on
from tests.promises.test_promises import within
from tests.reference import ROOT

FORMAT_2 = ROOT / "fixtures/format-2"
SHOWN = json.loads((FORMAT_2 / "shown.json").read_text(encoding="utf-8"))


@pytest.fixture
def old(shell):
    settings = f"vault: {{pageId: {SHOWN['page']}}}\nnotion: {{apiVersion: 2026-12-01}}\n"
    (shell.project / ".lore.yaml").write_text(settings)
    shell.env["LORE_OFFLINE"] = "1"
    folder = load_settings(shell.project, shell.env).vault_folder
    shutil.copytree(FORMAT_2, folder, ignore=shutil.ignore_patterns("*.json"))
    return shell


def test_a_cache_of_format_2_opens_whole(old):
    old.run("check")
    assert within(SHOWN["export"], old.export("--include-archived")) == SHOWN["export"]
    for command, shown in SHOWN["commands"].items():
        assert within(shown, old.json(*command.split())) == shown, command


def test_a_run_file_of_format_2_is_read():
    (effect,) = read_run((FORMAT_2 / "run.json").read_text(encoding="utf-8"), "run.json").effects
    assert effect.before["detail:Title"]["spans"][0] == {"text": "R&amp;D "}


def test_its_passage_can_be_settled_and_its_run_undone(old):
    old.run("sync", "resolve", "1", "--text", "| Sunday |")
    old.run("undo", SHOWN["run"], "--yes")
    (line,) = (line for line in old.export() if line["id"] == SHOWN["row"])
    assert "<td>Sunday</td>" in line["body"] and line["fields"]["Title"] == "R&amp;D rota"
    assert line["details"]["Title"]["spans"][1]["link"] == "https://example.com/rota"
    old.run("check")


def test_a_merged_text_is_for_one_conflict_and_one_way_must_be_chosen(old):
    old.run("sync", "resolve", "1", code=2)
    old.run("sync", "resolve", "1", "--keep", "ours", "--text", "x", code=2)
    assert (
        "rows of 1 cell" in old.run("sync", "resolve", "1", "--file", "-", input="x", code=1).output
    )
    assert len(old.json("sync", "conflicts")["conflicts"]) == 1


def test_the_records_that_format_2_keeps_in_the_vault_are_read(make_team):
    team = make_team(seed=1)  # so that it has none of the records' ids
    here = team.replica(settings={"sweeps.runner": True, "sweeps.allowUnscoped": True})
    project, *rows = json.loads((FORMAT_2 / "records.json").read_text(encoding="utf-8"))
    billing = team.add("projects", project["fields"]["Name"])
    for row in rows:
        cells = row["fields"] | {"Project": [billing] * ("Project" in row["fields"])}
        team.ada.add_row(team.db("memories"), cells, row["body"])
    (folder := here.project / ".lore/migrations").mkdir(parents=True)
    (folder / "0001-tag.yaml").write_text("steps: [{add: {Tags: db}}]\n")
    team.wait(3_600)
    here.sync()
    (file,) = here.do("migrate", status=True)["migrations"]
    assert file["appliedAt"] and not file["edited"]
    assert here.do("sweeps run", due=True)["sweeps"] == []
    here.do("dream rollback", run=here.do("dream show")["runId"])
    (copy,) = (row for row in here.cache.rows.each() if row.title == "back off.")
    assert (copy.body, copy.get("Author")) == ("Wait", "Bo")


def test_the_follow_ups_and_comments_that_format_2_notes_are_read(team, here):
    saved = json.loads((FORMAT_2 / "state.json").read_text(encoding="utf-8"))
    page = team.add("memories", "Accepted in Notion", Status="accepted")
    here.sync()
    here.cache.state.set("follow-ups", {here.row(page).key: saved["follow-ups"]})
    here.cache.state.set("comments", saved["comments"])
    here.sync()
    assert team.notion.cells(page)["Verdicts"] == "2026-09-01: Approved by somebody in Notion."
    assert posted_on(here.cache, "a-page") == ["a-comment"]


def test_its_documents_are_searched_and_a_citation_of_one_still_holds(old):
    with (old.project / ".lore.yaml").open("a") as settings:
        settings.write(f"sources: [{{name: Handbook, notion: {SHOWN['source']}}}]\n")
    (hit,) = old.json("search", "nightly cap")["documents"]
    assert (hit["path"], hit["heading"]) == (
        ["Handbook", "Policies", "Expenses"],
        "Travel › Hotels",
    )
    old.run("memory", "update", SHOWN["row"], "--cites", hit["id"])
    (line,) = (line for line in old.export() if line["id"] == SHOWN["row"])
    assert line["fields"]["Citations"] == SHOWN["citations"]
