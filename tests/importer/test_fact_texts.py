"""What fits none of a fact's fields is kept in a memory, which is the fact's source."""

import json

import pytest

from lore_notion.model.errors import InvalidInput
from tests.hosts.test_install import write
from tests.importer.helpers import rows, run

HEADER = "Subject,Predicate,Object,Valid From,Mood\n"
ROW = "Billing,depends on,Redis,2027-01-05 09:00,calm\n"
KEY = "AKIA" + "QWERTYUIOPASDFGH"


def sources(replica):
    """The texts of each fact's sources, by the fact's object."""
    texts = {row["id"]: row["body"] for row in rows(replica)}
    facts = rows(replica, "facts")
    assert {i for fact in facts for i in fact.get("Source", ())} == texts.keys()
    return {fact["Object"]: [texts[i] for i in fact.get("Source", ())] for fact in facts}


def plan(replica, **how):
    return replica.do("import", path=str(replica.project / "in"), **how)


def test_extra_cells_and_a_time_of_day_are_kept(here):
    said = run(here, "in", {"facts.csv": HEADER + ROW + "Search,uses,SQLite,2027-01-06,\n"})
    text = "- Mood: calm\n- Valid From: 2027-01-05 09:00"
    assert sources(here) == {"Redis": [text], "SQLite": []}
    assert [row["Title"] for row in rows(here)] == ["Billing depends on Redis"]
    assert "Mood" in said and "memory that is its Source" in said


@pytest.mark.parametrize(
    ("column", "cell"),
    [("Valid Until", "soon"), ("Confidence", "so-so"), ("Source", "the wiki"), ("Notes", "Ask")],
)
def test_a_cell_that_cannot_be_read_is_kept(here, column, cell):
    run(here, "in", {"facts.csv": f"Subject,Predicate,Object,{column}\nA,uses,B,{cell}\n"})
    assert sources(here) == {"B": [f"- {column}: {cell}"]}


def test_a_note_s_text_is_kept(here):
    note = "---\npredicate: uses\nobject: B\n---\n# A\n\nSince the move.\n"
    run(here, "in", {"a.md": note}, collection="facts")
    assert sources(here) == {"B": ["Since the move."]}


@pytest.mark.parametrize("collection", ["facts", "projects", "topics", "entities"])
def test_an_export_line_s_body_is_kept_whatever_its_collection(here, collection):
    fields = {"title": "A"} | (
        {"Predicate": "uses", "Object": "B"} if collection == "facts" else {}
    )
    line = {"collection": collection, "fields": fields, "body": "Since the move."}
    write(here.project, {"rows.jsonl": json.dumps(line)})
    run(here, "rows.jsonl")
    assert "Since the move." in here.do("export")["content"]


def test_a_project_keeps_the_time_at_which_it_was_created(here):
    run(here, "in", {"projects.csv": "Name,Created\nShop,2026-01-05 09:00\n"})
    assert rows(here, "projects")[0]["Description"] == "- Created: 2026-01-05 09:00"


def test_a_source_that_the_file_gives_stays_first(here):
    run(here, "notes", {"why.md": "# Why\n\nIt is fast.\n"})
    table = f"Subject,Predicate,Object,Source,Mood\nA,uses,B,{rows(here)[0]['id']},calm\n"
    run(here, "in", {"facts.csv": table})
    assert sources(here) == {"B": ["It is fast.", "- Mood: calm"]}


def test_the_memory_has_the_fact_s_project_and_scope(here):
    table = (
        "Subject,Predicate,Object,Project,Scope Kind,Scope Key,Mood\nA,uses,B,Shop,user,ada,calm\n"
    )
    run(here, "in", {"facts.csv": table})
    (fact,), (memory,) = rows(here, "facts"), rows(here)
    assert all(memory[name] == fact[name] for name in ("Project", "Scope Kind", "Scope Key"))


def test_lines_that_differ_only_in_such_a_cell_keep_both(here):
    table = "Subject,Predicate,Object,Mood\nA,uses,B,calm\nA,uses,B,wary\nA,uses,B,calm\n"
    run(here, "in", {"facts.csv": table})
    assert sources(here) == {"B": ["- Mood: calm\n- Mood: wary"]}


def test_a_secret_in_such_a_cell_stops_the_import(here):
    with pytest.raises(InvalidInput, match="line 2"):
        run(here, "in", {"facts.csv": HEADER + ROW.replace("calm", KEY)})
    assert rows(here) == rows(here, "facts") == []


@pytest.mark.parametrize("header", [HEADER, HEADER.replace("From", "Until"), f"ID,{HEADER}"])
def test_another_machine_updates_the_same_memory(team, here, header):
    row = f"1,{ROW}" if header.startswith("ID") else ROW
    run(here, "in", {"facts.csv": header + row})
    assert here.sync().ok and plan(here)["changes"] == []
    there = team.replica("there")
    assert there.sync().ok
    write(there.project / "in", {"facts.csv": header + row.replace("calm", "wary")})
    assert "--update" in str(plan(there)["skipped"]) and plan(there)["changes"] == []
    run(there, "in", update=True)
    ((text,),) = sources(there).values()
    assert "wary" in text and "calm" not in text and len(rows(there, "facts")) == 1


def test_a_new_column_reaches_a_fact_only_with_update(here):
    run(here, "in", {"facts.csv": "Subject,Predicate,Object\nA,uses,B\n"})
    said = run(here, "in", {"facts.csv": "Subject,Predicate,Object,Mood\nA,uses,B,calm\n"})
    assert sources(here) == {"B": []} and "--update" in said
    run(here, "in", update=True)
    assert sources(here) == {"B": ["- Mood: calm"]}


def test_an_undo_takes_both_back_and_an_import_restores_both(here):
    write(here.project / "in", {"facts.csv": HEADER + ROW})
    here.do("memory undo", run=plan(here, yes=True)["runId"], yes=True)
    assert rows(here) == rows(here, "facts") == []
    run(here, "in")
    assert "calm" in sources(here)["Redis"][0]


@pytest.mark.parametrize(
    ("name", "header", "kept", "gone"),
    [
        ("facts", "Subject,Predicate,Object,Mood", "A,uses,B,calm", "Old,uses,C,wary"),
        ("entities", "Name,Mood", "A,calm", "Old,wary"),
        ("projects", "Name,Mood", "A,calm", "Old,wary"),
        ("topics", "Name,Mood", "A,calm", "Old,wary"),
    ],
)
def test_a_row_of_any_kind_is_listed_when_its_line_is_gone(here, name, header, kept, gone):
    run(here, "in", {f"{name}.csv": f"{header}\n{kept}\n{gone}\n"})
    assert "is gone" not in str(plan(here)["skipped"])
    write(here.project / "in", {f"{name}.csv": f"{header}\n{kept}\n"})
    listed = [skip["title"] for skip in plan(here)["skipped"] if "is gone" in skip["reason"]]
    assert "Old" in listed and all(title.startswith("Old") for title in listed)


def test_a_predicate_that_loses_its_symbols_is_kept_as_it_was_written(here):
    said = run(here, "in", {"facts.csv": "Subject,Predicate,Object\nA,costs >,B\nA,Runs-on,C\n"})
    assert sources(here) == {"B": ["- Predicate: costs >"], "C": []} and "Predicate" in said
