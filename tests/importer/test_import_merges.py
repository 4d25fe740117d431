"""An update takes what the file has changed since its last import, and nothing else."""

import pytest

from tests.importer.test_reimports import import_files, page_of

SHEET = 'ID,Task,Status,Due,Tags,Notes\n1,{title},{state},{due},"{tags}","{notes}"\n'
FIRST = {"title": "Ship", "state": "open", "due": "2027-01-05", "tags": "a", "notes": "One\n\nTwo"}


def sheet(**cells):
    return {"tasks.csv": SHEET.format(**FIRST | cells)}


def titles(lore):
    return sorted(line["fields"]["Title"] for line in lore.export())


@pytest.fixture
def teammate(notion, make_shell):
    def join():
        (other := make_shell()).run("init", notion.page)
        other.run("sync")
        return other

    return join


def test_an_id_identifies_a_row_whose_title_changed(lore, teammate):
    import_files(lore, sheet(title="Shpi"))
    assert "a different Title" in import_files(lore, sheet())["skipped"][0]["reason"]
    import_files(lore, {}, "--update")
    other = teammate()
    assert import_files(other, sheet(), "--update")["changes"] == []
    import_files(other, sheet(title="Ship it"), "--update")
    assert titles(other) == ["Ship it"]


def test_a_sheet_is_known_under_another_name_by_its_rows(lore):
    import_files(lore, {"a.csv": "ID,Task\n1,Plan\n2,Shpi\n"}, path="first")
    import_files(
        lore, {"a (1).csv": "ID,Task\n1,Plan\n2,Ship\n3,Rest\n"}, "--update", path="second"
    )
    assert titles(lore) == ["Plan", "Rest", "Ship"]


@pytest.mark.parametrize(("name", "flags"), [("b.csv", ["--update"]), ("a.csv", [])])
def test_another_sheet_with_the_same_ids_has_rows_of_its_own(lore, name, flags):
    import_files(lore, {"a.csv": "ID,Task\n1,A\n2,B\n"}, path="first")
    import_files(lore, {name: "ID,Task\n1,C\n2,D\n"}, *flags, path="second")
    assert titles(lore) == ["A", "B", "C", "D"]


def test_rows_that_share_an_id_are_both_imported(lore):
    import_files(lore, {"a.csv": "ID,Task\n1,A\n"})
    import_files(lore, {"a.csv": "ID,Task\n1,B\n1,A\n"}, "--update")
    assert titles(lore) == ["A", "B"]


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_closure_note_stays(notion, lore, teammate, elsewhere):
    import_files(lore, sheet())
    lore.run("tasks", "close", page := page_of(lore, "Ship"), "--reason", "Went out on Monday")
    closed = notion.body(page)
    import_files(teammate() if elsewhere else lore, sheet(state="blocked"), "--update")
    assert (notion.cells(page)["Task State"], notion.body(page)) == ("blocked", closed)


def test_each_side_keeps_its_own_edits_over_several_updates(notion, lore):
    import_files(lore, sheet(notes="One <b>1</b> deploy.sh\n\nTwo"))
    lore.run("tasks", "close", page := page_of(lore, "Ship"), "--reason", "Went out on Monday")
    notion.ada.edit(page, {"Tags": ["a", "hers"], "Title": "Ada's title"})
    lore.run("sync")
    for notes in ("Uno <b>1</b> deploy.sh\n\nTwo", "Eins\n\nTwo\n\nThree", "Eins"):
        import_files(lore, sheet(due="2027-02-06", tags="b", notes=notes), "--update")
    held, text = notion.cells(page), notion.body(page)
    assert (held["Title"], held["Task State"], held["Tags"]) == (
        "Ada's title",
        "done",
        ["hers", "b"],
    )
    assert lore.json("tasks", "get", page)["reviewBy"] == "2027-02-06"
    assert text.startswith("Eins") and text.count("Monday") == 1
    assert "Two" not in text and "Three" not in text


def test_a_passage_that_both_changed_is_left_and_named(notion, lore):
    import_files(lore, sheet())
    lore.run("tasks", "update", page := page_of(lore, "Ship"), "--description", "Ours\n\nTwo")
    done = import_files(lore, sheet(state="blocked", notes="Theirs\n\nTwo"), "--update")
    assert "same passage" in done["skipped"][0]["reason"]
    assert (notion.cells(page)["Task State"], notion.body(page)[:4]) == ("blocked", "Ours")
