"""A fact's text stays with its fact, whatever has happened to either since the last import."""

from tests.hosts.test_install import write
from tests.importer.helpers import A, B, C, rows, run, titled, titles
from tests.importer.test_fact_texts import plan, sources
from tests.importer.test_last_release import (
    import_with_the_last_release,
    last_release,  # noqa: F401
)

PLAIN = "Subject,Predicate,Object\nA,uses,B\n"
MOOD = "Subject,Predicate,Object,Mood\nA,uses,B,calm\n"
NOTE = "---\npredicate: uses\nobject: B\n---\n# A\n\nSince the move.\n"


def gone(done):
    return [skip["title"] for skip in done["skipped"] if "is gone" in skip["reason"]]


def unlinked(replica):
    linked = {i for fact in rows(replica, "facts") for i in fact.get("Source", ())}
    return [row["Title"] for row in rows(replica) if row["id"] not in linked]


def by_hand(replica):
    source = replica.do("memory save", title="Why", content="It is fast.")["id"]
    replica.do("fact create", subject="A", predicate="uses", object="B", sourceMemoryId=source)


def test_the_text_of_a_private_fact_stays_on_this_machine(team, here):
    source = here.do("memory save", title="Why", content="It is fast.")["id"]
    table = f"Subject,Predicate,Object,Source\nA,uses,B,{source}\n"
    run(here, "in", {"facts.csv": table})
    here.do("memory update", memoryId=source, scope="host")
    assert here.sync().ok and team.writes() == []
    table = f"Subject,Predicate,Object,Source,Mood\nA,uses,B,{source},calm\n"
    run(here, "in", {"facts.csv": table}, update=True)
    assert here.sync().ok
    assert team.writes() == []


def test_the_memory_has_the_project_that_its_fact_has_in_the_vault(here):
    run(here, "first", {"facts.csv": "Subject,Predicate,Object,Project\nA,uses,B,Shop\n"})
    run(here, "in", {"facts.csv": MOOD}, update=True)
    (fact,), (memory,) = rows(here, "facts"), rows(here)
    assert memory.get("Project") == fact["Project"]


def test_an_undone_update_leaves_no_memory_without_its_fact(here):
    run(here, "in", {"facts.csv": PLAIN})
    write(here.project / "in", {"facts.csv": MOOD})
    here.do("memory undo", run=plan(here, update=True, yes=True)["runId"], yes=True)
    run(here, "in")
    assert unlinked(here) == []


def test_a_fact_made_by_hand_after_an_undo_leaves_no_memory_without_its_fact(here):
    write(here.project / "in", {"facts.csv": MOOD})
    here.do("memory undo", run=plan(here, yes=True)["runId"], yes=True)
    by_hand(here)
    run(here, "in")
    assert unlinked(here) == []


def test_a_fact_whose_update_is_refused_keeps_its_text(here):
    header = "ID,Subject,Predicate,Object,Mood\n"
    run(here, "in", {"facts.csv": header + "1,A,uses,B,calm\n"})
    run(here, "other", {"more.csv": "Subject,Predicate,Object\nA,uses,C\n"})
    said = run(here, "in", {"facts.csv": header + "1,A,uses,C,wary\n"}, update=True)
    assert "another row has that key" in said
    assert titles(here) == ["A uses B"] and "calm" in sources(here)["B"][0]


def test_another_table_of_that_name_and_project_lists_nothing_as_gone(here):
    header = "Subject,Predicate,Object,Project\n"
    write(here.project, {"a/facts.csv": header + "A,uses,B,Shop\n"})
    write(here.project, {"b/facts.csv": header + "C,uses,D,Shop\n"})
    run(here, "a/facts.csv")
    assert gone(here.do("import", path=str(here.project / "b/facts.csv"))) == []


def test_a_topic_that_only_a_cell_named_is_not_listed_as_gone(here):
    run(here, "p", {"projects.csv": "Name\nShop\n"})
    run(here, "in", {"notes.csv": "Title,Topic\nA,Old\nB,Kept\n"}, projectName="Shop")
    write(here.project / "in", {"notes.csv": "Title,Topic\nA,Kept\nB,Kept\n"})
    assert gone(plan(here, projectName="Shop")) == []


def test_a_vault_restored_from_an_export_gets_no_second_memory(here, make_team):
    run(here, "in", {"facts.csv": MOOD})
    new = make_team().replica("new")
    assert new.sync().ok
    write(new.project, {"rows.jsonl": here.do("export")["content"]})
    run(new, "rows.jsonl")
    run(new, "in", {"facts.csv": MOOD}, update=True)
    assert sources(new) == {"B": ["- Mood: calm"]}


def test_an_entity_of_the_last_release_stays_merged(shell, last_release):  # noqa: F811
    table = "Name,Created\nLogin,2026-01-05 09:00\nAuth,2026-01-06 09:00\n"
    write(shell.project, {"entities.csv": table})
    import_with_the_last_release(shell, last_release, "entities.csv")
    shell.run("entities", "merge", "Auth", "Login", "--yes")
    assert len(shell.export("--collection", "entities")) == 1
    shell.run("import", "entities.csv", "--yes")
    assert len(shell.export("--collection", "entities")) == 1


def test_the_text_of_an_unchanged_note_is_not_listed_as_gone(here):
    run(here, "in", {"a.md": NOTE}, collection="facts")
    assert gone(plan(here, collection="facts")) == []


def test_a_new_time_of_creation_leaves_a_project_s_description(here):
    run(here, "first", {"projects.csv": "Name,Description\nShop,Sells things\n"})
    run(here, "in", {"projects.csv": "Name,Created\nShop,2026-01-05 09:00\n"}, update=True)
    assert "Sells things" in rows(here, "projects")[0]["Description"]


def test_a_changed_cell_replaces_only_its_own_line_of_a_description(here):
    run(here, "first", {"projects.csv": "Name,Description\nShop,Sells things\n"})
    for mood in ("calm", "wary"):
        run(here, "in", {"projects.csv": f"Name,Mood\nShop,{mood}\n"}, update=True)
    assert rows(here, "projects")[0]["Description"] == "Sells things\n- Mood: wary"


def test_the_memory_goes_with_its_fact_into_a_project(here):
    run(here, "p", {"projects.csv": "Name\nShop\n"})
    run(here, "in", {"facts.csv": MOOD})
    run(here, "in", projectName="Shop", update=True)
    (fact,), (memory,) = rows(here, "facts"), rows(here)
    assert memory["Project"] == fact["Project"]


def test_a_fact_that_somebody_archived_gets_no_memory(team, here):
    run(here, "in", {"facts.csv": PLAIN})
    assert here.sync().ok
    team.wait(120)
    team.ada.trash(*team.notion.rows(team.db("facts")))
    assert here.sync(full=True).ok
    assert "archived" in run(here, "in", {"facts.csv": MOOD}, update=True)
    assert rows(here) == []


def test_a_fact_of_notion_s_export_keeps_its_page_and_its_links(here):
    files = {
        f"Facts {A}.csv": MOOD,
        f"Facts {A}/A {B}.md": f"# A\n\nSee [Why](../Why%20{C}.md).\n",
        f"Why {C}.md": "# Why\n\nIt is fast.\n",
    }
    run(here, "in", files)
    text = titled(here, "A uses B")["body"]
    assert titled(here, "Why")["id"] in text and "- Mood: calm" in text
    assert unlinked(here) == ["Why"]
    assert here.sync().ok and plan(here, update=True)["changes"] == []
