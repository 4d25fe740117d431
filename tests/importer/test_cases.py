"""Small inputs that are shaped like public files, each with its right result."""

import pytest

from lore_notion.model.errors import InvalidInput
from tests.reference import shared

CASES = shared("cases/import")


def test_decision_records(imports):
    rows = imports(CASES / "adr")
    assert {int(title.split(".")[0]): row["Status"] for title, row in rows.items()} == {
        **dict.fromkeys((1, 6), "proposed"),
        **dict.fromkeys((2, 4, 5, 10, 11), "rejected"),
        **dict.fromkeys((3, 9), "deprecated"),
        **dict.fromkeys((7, 8), "accepted"),
    }
    assert "0009-reverted.md is deprecated" in imports.said
    assert not any("Supersedes" in row for row in rows.values())


@pytest.mark.parametrize(
    ("case", "cells"),
    [("adr-rst", ["rejected", "2026-05-04"]), ("adr-asciidoc", ["proposed", "2026-06-15"])],
)
def test_decision_records_in_other_markup(imports, case, cells):
    (row,) = imports(CASES / case).values()
    assert [row["collection"], row["Status"], row["Decided At"]] == ["decisions", *cells]


@pytest.mark.parametrize(
    ("case", "texts", "named"),
    [
        (
            "notion-date-titles",
            {"March 3, 2026": "late.\n\n- Room: Attic", "March 4, 2026": "Cellar"},
            "",
        ),
        ("notion-short-ids", {"Drain the lock": "sluice", "Reset the foghorn": "lever"}, ""),
        ("notion-attachments.zip", {"Fuel supplier": "Thursdays"}, "pump-kit.zip"),
        ("unflagged-names.zip", {"Café rota": "urn", "潮汐表": "door"}, ""),
        (
            "front-matter-colon",
            {"Keys: who may lock up": "last", "Bins go out on Sunday": "green"},
            "",
        ),
        (
            "cursor-rules",
            {
                "How the shop writes dates": "*.tsx",
                "How the shop handles money": "src/till/**/*.py",
            },
            "",
        ),
        (
            "sheets/id-and-collection.csv",
            {"Saffron bun": "BUN-41", "Cardamom knot": "Winter menu"},
            "",
        ),
        ("sheets/gbk.csv", {"烤箱温度偏高": "校准", "面粉周一送到": "侧门"}, "GB18030"),
        (
            "sheets/cp1251.csv",
            {"Печь перегревается": "утро", "Муку привозят в понедельник": "дверь"},
            "1251",
        ),
        (
            "sheets/bad-date.csv",
            {"Descale the boiler": "", "Replace the awning": "after Easter", "Count the trays": ""},
            'line 3, Due "after Easter"',
        ),
        (
            "sheets/bad-number.csv",
            {
                "The oven runs hot": "",
                "Rye needs a longer proof": "fairly sure",
                "Salt goes in last": "",
            },
            '"fairly sure"',
        ),
        (
            "sheets/total-row.csv",
            {"Clean the flue": "3", "Total refit of the pantry": "20", "Oil the hinges": "1"},
            "Total, 24",
        ),
    ],
)
def test_the_rows_and_what_their_text_has(imports, case, texts, named):
    rows = imports(CASES / case)
    assert rows.keys() == texts.keys() and named in imports.said
    assert [title for title, text in texts.items() if text not in rows[title]["body"]] == []


def test_a_linked_view_adds_no_rows(imports):
    rows = imports(CASES / "notion-linked-view")
    assert sorted(row["collection"] for row in rows.values()) == ["memories", *["tasks"] * 3]


def test_a_projects_page_is_its_description(imports):
    assert "tide tables" in imports(CASES / "notion-project-text")["Lighthouse"]["Description"]


@pytest.mark.parametrize(
    ("case", "links"),
    [
        ("notion-links", [("Crew handbook", "Mooring rules"), ("Mooring rules", "Crew handbook")]),
        ("notion-html", [("Winter plan", "Crane booking")]),
        ("obsidian", [("Sourdough", "Starter"), ("Sourdough", "Ovens")]),
    ],
)
def test_links_between_pages_lead_to_their_rows_in_notion(team, here, imports, case, links):
    imports(CASES / case)
    team.wait(5), here.sync(), team.wait(200), here.sync()
    rows = imports(CASES / case, update=True)
    assert imports.done["changes"] == []
    for source, target in links:
        text = team.notion.body(rows[source]["id"])
        assert rows[target]["id"].replace("-", "") in text.replace("-", "") and ".md" not in text


def test_obsidians_code_is_untouched_and_a_missing_note_is_named(imports):
    assert "`[[ -f loaf ]]`" in imports(CASES / "obsidian")["Sourdough"]["body"]
    assert "Rye trials" in imports.said


def test_auto_memory(imports):
    assert {title: row["Synopsis"] for title, row in imports(CASES / "auto-memory").items()} == {
        "Small changes": "The team wants one topic to a pull request",
        "Slow label printer": "The printer's test waits because the device warms up",
    }


def test_invalid_rows_are_all_listed_or_skipped(imports):
    with pytest.raises(InvalidInput) as refused:
        imports(CASES / "sheets/invalid-rows.csv")
    assert all(f"line {n}" in str(refused.value) for n in (4, 6, 7)) and imports.rows() == {}
    assert len(imports(CASES / "sheets/invalid-rows.csv", skipInvalid=True)) == 3
    assert sorted(each["source"][-1] for each in imports.done["skipped"]) == ["4", "6", "7"]
    assert "madeup" not in f"{refused.value} {imports.said}"


def test_a_range_keeps_both_ends(imports):
    (row,) = imports(CASES / "sheets/date-range.csv").values()
    assert row["details"]["Review By"] == {"start": "2027-03-01", "end": "2027-03-12"}


def test_unknown_states_are_named_and_mapping_them_later_doubles_nothing(imports):
    sheet = CASES / "sheets/task-states.csv"
    imports(sheet)
    assert "--map Shelved=" in imports.said and "--map 'Signed off=" in imports.said
    rows = imports(sheet, mappings=["shelved=Cancelled", "Signed off=done"], update=True)
    assert [row["Task State"] for row in rows.values()] == ["done", "cancelled", "done"]
