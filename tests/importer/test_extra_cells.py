"""Cells that fit no field are lines of a row's text, and an update touches only those lines."""

import csv
import io

import pytest

from lore_notion.importer.extra_cells import merged_into
from tests.importer.test_reimports import import_files, page_of


@pytest.fixture
def text_after(notion, lore):
    def update(*cells):
        sheet = io.StringIO()
        csv.writer(sheet).writerows(zip(("ID", 1), ("Task", "Ship"), *cells, strict=True))
        import_files(lore, {"tasks.csv": sheet.getvalue()}, "--update")
        text = notion.body(page_of(lore, "Ship"))
        assert text.count("- ID: 1\n") == 1
        return text.replace("- ID: 1\n", "")

    return update


def test_a_cell_is_updated_and_what_a_person_wrote_stays(notion, lore, text_after):
    assert (text_after(("Effort", 3)), text_after(("Effort", 5))) == ("- Effort: 3", "- Effort: 5")
    own = ["- Ada: mind the freeze", "Effort: more", "```yaml", "- Risk: kept", "```"]
    notion.ada.append(page_of(lore, "Ship"), "\n".join(own))
    lore.run("sync")
    assert import_files(lore, {}, "--update")["changes"] == []
    lines = text_after(("Effort", 8), ("Risk", "high")).splitlines()
    assert [*filter(None, lines)] == ["- Effort: 8", "- Risk: high", *own]


def test_a_line_of_the_notes_is_not_taken_for_the_cell_below_it(text_after):
    text_after(("Notes", "Plan\n- Risk: drops the audit table"), ("Risk", "high"))
    text = text_after(("Risk", "low"))
    assert "audit table" in text and text.endswith("- Risk: low") and "high" not in text


@pytest.mark.parametrize(
    "names", [("Effort", "Risk"), ("Custom: Effort", "Custom: Risk"), ("Cost ($)", "Cost (€)")]
)
def test_an_emptied_cell_keeps_its_line(text_after, names):
    text_after(*zip(names, ("three", "high"), strict=True))
    text = text_after(*zip(names, ("", "low"), strict=True))
    assert [line.split()[-1] for line in text.splitlines()] == ["three", "low"]


def test_columns_of_one_name_keep_a_line_each(text_after):
    text_after(("Remark", "a"), ("Remark", "b"))
    text = text_after(("Remark", "a"), ("Remark", "c"), ("Remark", "d"))
    assert sorted(text.splitlines()) == ["- Remark: a", "- Remark: c", "- Remark: d"]


@pytest.mark.parametrize(
    ("old", "new"), [("Ask Ada", "Ask Bob"), ("2 * 3", "2 / 3"), ("Ask\r\n\r\nAda", "Ask")]
)
def test_a_cell_of_several_lines_is_replaced_whole(text_after, old, new):
    text_after(("Steps", f"Drain\n{old}\nVerify"))
    assert text_after(("Steps", f"Drain\n{new}\nVerify")) == f"- Steps: Drain<br>{new}<br>Verify"


@pytest.mark.parametrize(
    "cell",
    [
        ("Story\nPoints", 3),
        ("_Size_ <S/M/L> & www.example.com", 3),
        ("Checks", "All\n* staging: green\n- prod: \n"),
        ("Risk", "_very_ high\nask _Ada_"),
        ("Run", "```yaml\n- name: x\n```"),
    ],
)
def test_a_cell_that_notion_reformats_is_not_an_edit(notion, lore, make_shell, text_after, cell):
    text_after(cell)
    sheet = {"tasks.csv": (lore.project / "adr/tasks.csv").read_text()}
    (other := make_shell()).run("init", notion.page)
    other.run("sync")
    assert [import_files(shell, sheet, "--update")["changes"] for shell in (lore, other)] == [
        [],
        [],
    ]


@pytest.mark.parametrize("text", ["", "Own", "```\nnever closed"])
def test_a_cell_is_added_once(text):
    once = merged_into(text, "- Effort: 3")
    assert once.count("Effort") == 1 and merged_into(once, "- Effort: 3") == once


def test_a_backslash_at_a_lines_end_leaves_the_break_a_break(text_after):
    assert "\\<br" not in text_after(("Folder", "C:\\logs\\\nand below")).replace("\\\\", "")


def test_cells_of_one_name_that_say_the_same_keep_their_places():
    text = "- Mark: a?\n- Other: b\n- Mark: a!"
    assert merged_into(text, "- Mark: a!\n- Mark: a?") == text
