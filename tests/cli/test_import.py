"""`lore import`, `export`, `runs` and `undo`."""

import json
import os
import re

import pytest

from lore_notion.model.resources import resource_path

LINES = [
    {"collection": "tasks", "fields": {"Title": "Café"}},
    {"collection": "memories", "title": "Second", "body": "Text"},
]
CLEAN = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in LINES)


@pytest.fixture
def local(shell):
    shell.run("init")
    return shell


def without_ids(lines):
    names = {
        line["id"]: str(line["fields"].get("Title") or line["fields"].get("Name")) for line in lines
    }
    kept = [
        [line["collection"], line["fields"] | {"DedupKey": 0, "SubjectKey": 0}, line["body"]]
        for line in lines
    ]
    texts = (json.dumps(each, sort_keys=True) for each in kept)
    return sorted(
        re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", lambda found: names[found[0]], text) for text in texts
    )


@pytest.mark.parametrize("layout", ["split", "classic"])
def test_export_then_import_gives_the_same_vault_and_a_second_import_nothing(
    notion, lore, make_shell, layout
):
    lore.run("import", str(resource_path("fixtures/demo/vault.jsonl")), "--yes")
    lore.run("sync")
    exported = lore.run("export").stdout
    other, third, page = make_shell(), make_shell(), notion.ada.create_page("Another")
    other.run("init", page, "--layout", layout)
    assert other.json("import", "-", "--yes", input=exported)["changed"] == 151
    other.run("sync")
    third.run("init", page)
    third.run("sync")
    assert without_ids(third.export()) == without_ids(lore.export())
    for shell in (lore, other, third):
        assert shell.json("import", "-", input=exported)["changes"] == []


def test_it_only_plans_until_yes_and_can_be_undone(local):
    assert '+ task "Café"' in local.run("import", "-", input=CLEAN).stdout
    assert local.export() == []
    local.run("import", "-", "--yes", input=CLEAN)
    (run,) = local.json("runs")["runs"]
    assert (run["kind"], run["changes"]) == ("import", 2)
    assert "moved to the trash" in local.run("undo", run["id"]).stdout
    undo = local.json("undo", run["id"], "--yes")["runId"]
    assert local.export() == []
    local.run("undo", undo, "--yes")
    assert len(local.export()) == 2
    assert f"Did you mean {run['id']}" in local.run("undo", run["id"][:-1], code=1).stderr


def test_an_import_that_was_undone_can_be_made_again(local):
    local.run("undo", local.json("import", "-", "--yes", input=CLEAN)["runId"], "--yes")
    local.run("import", "-", "--yes", input=CLEAN)
    assert len(local.export()) == 2


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.rstrip().encode(),
        json.dumps(LINES, indent=2).encode(),
        CLEAN.replace('"Title"', '"TITLE"').replace("tasks", "Task").encode(),
    ],
)
def test_a_file_as_people_save_it(local, data):
    (local.project / "in.jsonl").write_bytes(data)
    local.run("import", "in.jsonl", "--yes")
    assert [line["fields"]["Title"] for line in local.export()] == ["Café", "Second"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"collection": "tasks", ', "not JSON"),
        ('{"collection": "recipes", "title": "x"}', "one of projects"),
        ('{"collection": "tasks", "fields": {}}', "needs a Title"),
        ('{"collection": "tasks", "title": "x", "createdAt": 5}', "createdAt"),
        ('{"a":' * 100_000, "nested"),
        ("7", "not an object"),
        ('{"collection": "tasks", "title": "x", "id": "\\ud800"}', "`id`"),
        ('{"collection": "tasks", "title": "x", "archived": "no"}', "`archived`"),
    ],
    ids=range(8),
)
def test_one_bad_line_is_named_and_nothing_is_imported(local, line, said):
    refusal = local.run("import", "-", "--yes", input=CLEAN + line, code=1).stderr
    assert ("Line 3" in refusal, said in refusal, local.export()) == (True, True, [])


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("Tags", ["a, b"], '"a, b"'),
        ("Project", "Billing", '"Billing"'),
        ("Review Buy", 1, "Review By"),
    ],
)
def test_a_cell_that_its_field_refuses_is_kept_in_the_text(local, name, value, said):
    line = json.dumps({"collection": "tasks", "fields": {"Title": "x", name: value}})
    assert said in local.run("import", "-", "--yes", input=line).stderr
    assert local.export()[0]["body"].startswith(f"- {name}: ")


def test_project_is_for_rows_that_name_none_and_must_exist(local):
    assert "no project" in local.run("import", "-", "-p", "Billing", input=CLEAN, code=1).stderr
    project = local.json("project", "save", "Billing")["id"]
    local.run("import", "-", "-p", "billing", "--yes", input=CLEAN)
    assert [line["fields"].get("Project") for line in local.export()] == [
        None,
        [project],
        [project],
    ]


def test_links_by_short_ids_are_kept_even_in_a_ring_and_one_to_nowhere_is_reported(local):
    lines = [
        {"collection": "memories", "id": "a", "fields": {"Title": "A", "Affects": ["b", "gone"]}},
        {"collection": "memories", "id": "b", "fields": {"Title": "B", "Affects": ["a"]}},
    ]
    assert (
        "link to gone is left out"
        in local.run("import", "-", "--yes", input=json.dumps(lines)).stdout
    )
    one, other = local.export()
    assert (one["fields"]["Affects"], other["fields"]["Affects"]) == ([other["id"]], [one["id"]])


def test_an_export_warns_when_the_mirror_is_incomplete(notion, shell):
    shell.run("init", notion.page)
    assert "lore sync" in shell.run("export").stderr
    shell.run("sync")
    assert shell.run("export").stderr == ""


def test_a_failed_import_still_gives_its_warnings(lore):
    folder = lore.project / "notes"
    folder.mkdir()
    (folder / "tasks.csv").write_text("Task,Status\nShip,Shelved\n")
    (folder / "keys.md").write_text(f"# Keys\n\nntn_{'a1B2c3D4e5' * 5}\n")
    assert "--map Shelved=" in lore.run("import", "notes", code=1).stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a closed pipe")
def test_a_partial_export_says_so_when_its_reader_stops_early(notion, lore, make_shell):
    lore.run("memory", "save", "Limits", "--content", "Text")
    other = make_shell()
    (other.project / ".lore.yaml").write_text((lore.project / ".lore.yaml").read_text())
    assert "yet to be read" in other.run("export", "--format", "csv").stderr
    reading, writing = os.pipe()
    os.close(reading)
    process = other.spawn("export", "--format", "csv", stdout=writing)
    os.close(writing)
    assert "yet to be read" in process.communicate()[1]
