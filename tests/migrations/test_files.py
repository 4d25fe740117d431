"""Migration files, their record in the vault, and plans that a program builds."""

import json

import jsonschema
import pytest
from ruamel.yaml import YAML

from lore_notion import InvalidInput, Lore, LoreError
from lore_notion.migrations.files import json_schema, read_file
from lore_notion.sandbox import Fault
from tests.reference import ROOT

SWAP = "description: Swap\nsteps:\n  - renameTag: {api: db, db: api}\n"
EVERYTHING = """
description: All of it
projects: Billing
steps:
  - where: [Tags=api, Review By<2027-01-01]
    set: {Review By: 2028-01-01, Author: null, Pinned: true, Seen Count: 3, Tags: [db, ci]}
  - {where: Tags=ci, add: {Keywords: 007}, remove: {Tags: db}, repair: [fix-memory-encoding]}
  - moveTo: Web
"""


def put(machine, name, text):
    (folder := machine.project / ".lore/migrations").mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.fixture
def tagged(team, here, projects):
    """What the one tag is of a row in Billing, in Web, in both, and in neither."""
    put(here, "0001-swap", SWAP)
    homes = [[projects["Billing"]], [projects["Web"]], [*projects.values()], []]
    pages = [team.add("memories", "Row", Project=home, Tags=["api"]) for home in homes]
    return lambda: " ".join(team.notion.cells(page)["Tags"][0] for page in pages)


def standing(machine, **scope):
    machine.team.wait(120)
    listed = machine.do("migrate", status=True, **scope)["migrations"]
    return {each["project"]: bool(each["appliedAt"]) for each in listed}


def test_each_row_has_a_file_once_whichever_machine_and_scope(team, here, migrate, tagged):
    other = team.replica()
    put(other, "0001-swap", SWAP.replace("\n", "\r\n").encode("utf-16"))
    assert migrate(pending=True)["files"][0]["name"] == "0001-swap" and team.writes() == []
    migrate(pending=True, yes=True)
    assert (tagged(), standing(other)) == ("db api db api", {"Billing": True, "Web": False})
    again = migrate(other, pending=True, yes=True)
    assert (again["runId"], again["warnings"]) == (None, [])
    migrate(other, pending=True, includeUnscoped=True, yes=True)
    assert tagged() == "db api db db"
    migrate(pending=True, allowUnscoped=True, yes=True)
    assert (tagged(), standing(other)) == ("db db db db", {None: True})
    assert standing(other, projectName="Web") == {"Web": True}
    assert migrate(allowUnscoped=True, set=["Author=Bo"])["counts"]["unscoped"] == 1


def test_undoing_the_run_on_any_machine_makes_it_pending(team, here, migrate, tagged, tmp_path):
    migrate(pending=True, yes=True, runFile=str(tmp_path / "run.json"))
    team.wait(120)
    team.replica().do("memory undo", run=str(tmp_path / "run.json"), yes=True)
    assert (tagged(), standing(here)["Billing"]) == ("api api api api", False)
    run = migrate(pending=True, yes=True)["runId"]
    here.do("memory undo", run=run, yes=True)
    assert here.sync().ok and not standing(here)["Billing"]


def test_no_record_is_written_until_notion_has_the_rows(team, here, migrate, tagged):
    team.notion.inject(Fault.error(400, method="PATCH", path="pages/", times=None))
    with pytest.raises(LoreError, match="does not have 2 rows"):
        migrate(pending=True, yes=True)
    assert not standing(here)["Billing"]
    team.notion.clear_faults()
    here.do("sync retry")
    here.sync()
    run = migrate(pending=True, yes=True)["runId"]
    assert (tagged(), standing(here)["Billing"]) == ("db api db api", True)
    here.do("memory undo", run=run, yes=True)
    assert here.sync().ok and tagged() == "api api api api"


def test_an_edited_or_renamed_file_is_reported(here, migrate, tagged):
    migrate(pending=True, yes=True)
    put(here, "0001-swap", f"{SWAP}  - add: {{Tags: ci}}\n")
    again = migrate(pending=True, yes=True)
    assert "0001-swap was edited after it ran" in again["warnings"][0] and not again["changes"]
    assert migrate(status=True)["migrations"][0]["edited"]
    path = here.project / ".lore/migrations/0001-swap.yaml"
    path.rename(path.with_suffix(".yaml.txt"))
    status = migrate(status=True)
    assert status["migrations"][0]["missing"] and "is not run" in status["warnings"][0]


def test_a_trashed_projects_record_does_not_count_for_the_vault(team, migrate, tagged, projects):
    migrate(pending=True, yes=True)
    team.ada.trash(projects["Billing"])
    assert migrate(pending=True, projectName="Web")["files"]


def test_steps_and_files_see_those_before_them_and_keep_to_their_projects(
    team, here, migrate, projects
):
    cells = {"Tags": ["api"], "Review_By": "2026-01-01", "Author": "Ada"}
    ours, theirs = (
        team.add("memories", "A &amp; B", Project=[p], **cells) for p in projects.values()
    )
    put(here, "0002-after", "steps: [{where: Keywords=007, set: {Synopsis: Moved}}]")
    put(here, "0001-all", EVERYTHING)
    assert [file["name"] for file in migrate(pending=True, projectName="Web")["files"]] == [
        "0002-after"
    ]
    done = migrate(pending=True, allowUnscoped=True, yes=True)
    assert team.notion.cells(ours) == {
        "Title": "A & B",
        "Project": [projects["Web"]],
        "Tags": ["ci"],
        "Review By": "2028-01-01",
        "Pinned": True,
        "Seen Count": 3,
        "Keywords": "007",
        "Synopsis": "Moved",
    }
    assert theirs not in json.dumps(done["changes"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "steps:\n  - were: [a=b]\n    set: {A: b}",
            r"line 2: steps\[0\].were .* Did you mean where",
        ),
        ("step: []", "Did you mean steps"),
        ("description: None yet", "steps is missing"),
        ("steps:\n  - where: a=b\n  - set: {A: b}", "line 2: this step changes nothing"),
        ("steps: [{set: [A=b]}]", "wrong form"),
        ("steps: [{repair: fix-memory-encodng}]", "fix-memory-encoding"),
        ("steps: !!python/object/apply:os.getcwd []", "steps is missing or empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, said):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(LoreError, match=said):
        read_file(tmp_path / "bad.yaml")


def test_a_bad_column_in_a_later_file_stops_them_all(team, here, migrate, tagged):
    put(here, "0002-bad", "steps:\n  - set: {Stauts: accepted}")
    with pytest.raises(InvalidInput, match=r"0002-bad.yaml, line 2: .* Did you mean Status"):
        migrate(pending=True, yes=True)
    assert team.writes() == []


def test_the_published_schema_is_current_and_agrees_with_the_reader():
    schema = json.loads((ROOT / "schemas/migration.schema.json").read_text(encoding="utf-8"))
    assert schema == json_schema(), "run `make docs`"
    as_json = json.dumps(YAML(typ="safe").load(EVERYTHING), default=str)
    jsonschema.validate(json.loads(as_json), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"steps": [{"were": "a=b"}]}, schema)


def test_a_program_builds_shows_and_applies_a_plan_inside_its_scope(shell):
    shell.run("init")
    shell.run("project", "save", "Billing")
    save = ("memory", "save", "--content", "Old text")
    ours, gone = (shell.json(*save, title, "-p", "Billing")["id"] for title in ("Ours", "Gone"))
    unscoped = shell.json(*save, "Everyone's")["id"]
    with Lore(shell.project, env=shell.env) as lore:
        with pytest.raises(InvalidInput, match="needs one scope"):
            lore.plan("Tidy")
        plan = lore.plan("Tidy", project="Billing")
        row, _ = plan.rows("memories")
        for row_id, cells, said in [
            (unscoped, {"Author": "Bo"}, "outside the plan's scope"),
            (ours, {"Status": "acepted"}, "Did you mean accepted"),
            (ours, {"Tags": "db"}, "Give a list"),
            (ours, {"Title": None}, "blank"),
        ]:
            with pytest.raises(InvalidInput, match=said):
                plan.change(row_id, cells)
        plan.change(row, {"tags": ["db"]}, body=row.body.replace("Old", "~~~\nNew"))
        plan.archive(gone)
        assert "Tags: +db" in plan.show() and lore.get(ours).tags == ()
        assert plan.apply()["changed"] == 2
        assert lore.get(ours).content == "```plain text\nNew text\n```"
        with pytest.raises(InvalidInput, match="has been applied"):
            plan.apply()
