"""An import gives a row no key that another has, and hands over those that it frees."""

import pytest

from tests.importer.test_reimports import import_files, page_of

RUNBOOK = "---\nKind: runbook\nTopic Key: runbook/{}\n---\n# {}\n\nText"
STANDING = "---\nKind: runbook\nTopic Key: runbook/deploy\nStatus: {}\n---\n# {}\n\nText"


def live(lore):
    rows = (x for x in lore.export() if x["collection"] == "memories")
    return sorted((x["fields"]["Title"], x["body"]) for x in rows)


def test_an_update_does_not_take_another_rows_key(notion, lore):
    import_files(
        lore, {"a.md": RUNBOOK.format("a", "A"), "b.md": RUNBOOK.format("b", "B")}, path="notes"
    )
    done = import_files(lore, {"b.md": RUNBOOK.format("a", "B")}, "--update", path="notes")
    assert any("another row has that key" in skip["reason"] for skip in done["skipped"])
    assert notion.cells(page_of(lore, "B"))["Topic Key"] == "runbook/b"


@pytest.mark.parametrize("rival", ["A", "New"])
def test_one_import_gives_a_free_key_to_one_row(notion, lore, rival):
    import_files(
        lore, {"A.md": RUNBOOK.format("a", "A"), "B.md": RUNBOOK.format("b", "B")}, path="notes"
    )
    files = {f"{title}.md": RUNBOOK.format("c", title) for title in (rival, "B")}
    done = import_files(lore, files, "--update", path="notes")
    assert any("another row has that key" in skip["reason"] for skip in done["skipped"])
    keys = [notion.cells(page_of(lore, title))["Topic Key"] for title in (rival, "B")]
    assert keys == ["runbook/c", "runbook/b"]


def test_rows_that_would_swap_keys_are_both_named_and_left(lore):
    import_files(lore, {t + ".md": RUNBOOK.format(t.lower(), t) for t in "AB"}, path="notes")
    swapped = {"A.md": RUNBOOK.format("b", "A"), "B.md": RUNBOOK.format("a", "B")}
    done = import_files(lore, swapped, "--update", path="notes")
    assert done["changes"] == []
    assert ["has that key" in skip["reason"] for skip in done["skipped"]] == [True, True]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            {"a.md": STANDING.format("accepted", "A"), "b.md": STANDING.format("proposed", "B")},
            {"a.md": STANDING.format("deprecated", "A"), "b.md": STANDING.format("accepted", "B")},
        ),
        (
            {"a.md": RUNBOOK.format("a", "A"), "b.md": RUNBOOK.format("b", "B")},
            {"a.md": RUNBOOK.format("c", "A"), "b.md": RUNBOOK.format("a", "B")},
        ),
        (
            {"a.md": RUNBOOK.format("a", "A")},
            {"a.md": RUNBOOK.format("c", "A"), "b.md": RUNBOOK.format("a", "B")},
        ),
        (
            {"a.md": RUNBOOK.format("a", "A"), "b.md": RUNBOOK.format("b", "B")},
            {"a.md": RUNBOOK.format("b", "A"), "b.md": RUNBOOK.format("c", "B")},
        ),
    ],
    ids=["by status", "by key", "to a new note", "from a later note"],
)
def test_a_key_that_the_import_frees_is_handed_over_in_one_run(lore, first, second):
    import_files(lore, first, path="notes")
    assert import_files(lore, second, "--update", path="notes")["changed"] == 2


def test_new_rows_that_share_a_key_are_all_imported(lore):
    import_files(lore, {f"{t}.md": RUNBOOK.format("c", t) + f" of {t}" for t in "AB"}, path="notes")
    lore.run("sync")
    assert live(lore) == [("A", "Text of A"), ("B", "Text of B")]


def test_joining_a_project_does_not_take_another_rows_key(lore):
    import_files(lore, {"a.md": RUNBOOK.format("a", "A")}, path="notes")
    lore.run("project", "save", "Web")
    import_files(lore, {"b.md": RUNBOOK.format("a", "B") + " of B"}, "-p", "Web", path="web")
    before = live(lore)
    done = lore.json("import", "notes", "--yes", "--update", "-p", "Web")
    lore.run("sync")
    lore.run("sync")
    assert (live(lore), done["changes"]) == (before, [])


def test_a_row_that_comes_back_does_not_take_another_rows_key(lore):
    run = import_files(lore, {"a.md": RUNBOOK.format("a", "A")}, path="notes")["runId"]
    lore.run("undo", run, "--yes")
    import_files(lore, {"b.md": RUNBOOK.format("a", "B") + " of B"}, path="other")
    before = live(lore)
    done = lore.json("import", "notes", "--yes", "--update")
    lore.run("sync")
    lore.run("sync")
    assert (live(lore), done["changes"]) == (before, [])


@pytest.mark.parametrize("project", [(), ("-p", "Web")], ids=["comes back", "joins a project"])
def test_a_note_that_is_given_a_free_key_is_imported(notion, lore, project):
    run = import_files(lore, {"a.md": RUNBOOK.format("a", "A")}, path="notes")["runId"]
    lore.run(*(("project", "save", "Web") if project else ("undo", run, "--yes")))
    import_files(lore, {"b.md": RUNBOOK.format("a", "B") + " of B"}, *project, path="other")
    import_files(lore, {"a.md": RUNBOOK.format("z", "A")}, "--update", *project, path="notes")
    assert live(lore) == [("A", "Text"), ("B", "Text of B")]
    assert notion.cells(page_of(lore, "A"))["Topic Key"] == "runbook/z"


def test_a_key_is_not_handed_over_if_its_holder_has_to_stay(lore):
    import_files(lore, {f"{t}.md": RUNBOOK.format(t.lower(), t) for t in "AB"}, path="notes")
    keys = {"A": "b", "B": "c", "M": "a", "N": "b"}
    files = {f"{t}.md": RUNBOOK.format(key, t) for t, key in keys.items()}
    import_files(lore, files, "--update", path="notes")
    held = {x["fields"]["Title"]: x["fields"]["Topic Key"] for x in lore.export()}
    assert held == {"A": "runbook/a", "B": "runbook/c", "N": "runbook/b"}
