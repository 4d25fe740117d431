"""An edited copy of a body changes only what was edited, however CommonMark would read the rest."""

from dataclasses import replace

import pytest

from lore_notion.document.read import parse
from lore_notion.document.stored import from_typed
from lore_notion.store.conflicts import resolve
from tests.support.team import Team
from tests.sync.test_bodies import change, person_changes, table

LONG = "The staging cluster is rebuilt every night from the main branch"
PREVIEW = 'See <unknown_mention url="https://x.test/a" alt="link_preview"/>'


@pytest.fixture
def here(team):
    return team.replica("here")


def page_of(team, here, body):
    page = team.old_memory("Page", body)
    assert here.sync(full=True).ok
    return page


def keep_ours(here):
    resolve(here.store, here.cache.conflicts.all(), here.vault.cause("test"), keep_ours=True)
    here.sync()


def test_a_paragraph_added_after_a_blank_line_leaves_the_others_apart(team, here):
    body = f"Intro.\n{LONG}\n`make deploy` does it.\nAsk Ada."
    page = page_of(team, here, body)
    here.update(page, body=f"{here.row(page).body}\n\nNew note.")
    here.sync()
    assert team.notion.body(page) == f"{body}\nNew note."


@pytest.mark.parametrize(
    "body",
    [
        f"> {LONG}\n> and old",
        "first old  \nsecond",
        "- 1\\. old\n- b",
        "1\\) old\nx",
        "## Issue old \\#",
        "- a\n\t```python\n\t\tif old:\n\t\t\tgo\n\t```",
    ],
    ids=["quotes", "spaces", "numbered bullet", "parenthesis", "hash", "indented code"],
)
def test_changing_one_word_changes_only_that_word(team, here, body):
    page = page_of(team, here, body)
    wanted = team.notion.body(page).replace("old", "new")
    change(here, page, "old", "new")
    here.sync()
    assert team.notion.body(page) == wanted


@pytest.mark.parametrize(
    "held", ["**Note: **old", "**Note:**old", "これは**「重要」**です old", "**a****b** old"]
)
def test_changing_one_word_keeps_the_bold_of_its_line(held):
    edited = held.replace("old", "new")
    assert parse(from_typed(edited, held)) == parse(edited)


def test_keeping_our_row_keeps_a_column_and_a_row_added_since(team, here):
    page = page_of(team, here, table("a b", "c d"))
    change(here, page, ">c<", ">ours<")
    person_changes(team, page, ">c<", ">theirs<")
    here.sync()
    team.ada.edit(page, body=table("a b new", "theirs d data", "e f more"))
    team.wait(70)
    here.sync()
    keep_ours(here)
    assert team.notion.body(page) == table("a b new", "ours d data", "e f more")


def test_keeping_our_line_of_code_keeps_a_line_added_since(team, here):
    page = page_of(team, here, "```python\nx = 0\nb\nc\n```")
    change(here, page, "x = 0", "x = 1")
    person_changes(team, page, "x = 0", "x = 2")
    here.sync()
    team.ada.edit(page, body="```python\nx = 3\nb\nc\nlater\n```")
    team.wait(70)
    here.sync()
    keep_ours(here)
    assert team.notion.body(page) == "```python\nx = 1\nb\nc\nlater\n```"


def test_a_note_on_a_truncated_page_is_no_conflict(tmp_path):
    team = Team(tmp_path, markdown_block_cap=5)
    try:
        here = team.replica("here")
        page = page_of(team, here, "\n".join(f"Line {n}" for n in range(8)))
        here.append(page, "Note")
        here.sync()
        assert (team.notion.body(page).count("Note"), here.conflicts()) == (1, [])
    finally:
        team.close()


def test_removing_a_block_that_a_person_moved_lands(team, here):
    page = page_of(team, here, "Wrong\nB\nC\nD")
    change(here, page, "Wrong\n", "")
    team.ada.edit(page, body="B\nC\nD\nWrong")
    here.sync()
    assert team.notion.body(page) == "B\nC\nD"


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        (f"{PREVIEW} old", "old", "new"),
        (f"Same\nA\n{PREVIEW}\nSame\nB", "/>\nSame", "/>\nOther"),
        (f"A\n{PREVIEW}\nB", "\nB", "\nAdded\nB"),
    ],
    ids=["on its line", "beside a repeated line", "beside an insertion"],
)
def test_a_link_preview_outlives_an_edit_of_other_text(team, here, body, old, new):
    page = page_of(team, here, body)
    change(here, page, old, new)
    here.sync()
    assert PREVIEW in team.notion.body(page)
    assert new in team.notion.body(page) or [new in c[1] for c in here.conflicts()] == [True]


def test_a_column_that_loses_its_last_block_keeps_an_empty_one(team, here):
    columns = "<columns>\n\t<column>\n\t\tLeft\n\t</column>\n\t<column>\n\t\tRight\n\t</column>"
    page = page_of(team, here, f"{columns}\n</columns>")
    change(here, page, "\t\tRight\n", "")
    assert here.sync().ok
    assert "<column>\n\t\t<empty-block/>\n" in team.notion.body(page)


def test_sending_the_first_text_again_changes_nothing(team, here):
    text = "Both _id_ and \\_id\\_ occur."
    row = here.create("memories", "Page", text)
    here.sync()
    before = team.notion.body(here.row(row).id)
    here.update(row, body=text)
    here.sync()
    assert team.notion.body(here.row(row).id) == before


def as_format_1_left_it(here, page, base, local):
    row = here.row(page)
    with here.cache.transaction():
        old = replace(row, base={**row.base, "body": base}, local={**row.local, "body": local})
        here.store.save(old, row, here.vault.cause("test"))
        here.cache.db.run("INSERT INTO typed_bodies VALUES (?)", [row.key])


def test_a_pending_edit_to_a_body_stored_in_v2_lands(team):
    here = team.replica("here", settings={"notion.markdownVersion": "v2"})
    page = page_of(team, here, "Sum $`x+y`$ old\nEnd")
    as_format_1_left_it(here, page, "Sum $x+y$ old\n\nEnd", "Sum $x+y$ new\n\nEnd")
    here.sync()
    assert (team.notion.body(page), here.conflicts()) == ("Sum $`x+y`$ new\nEnd", [])


def test_a_pending_typed_body_is_read_as_typed_before_a_pull_merges_it(team, here):
    page = page_of(team, here, "One\nTwo")
    as_format_1_left_it(here, page, "One\nTwo", "One\nTwo\n\n+ item _it_\n\n1) first")
    person_changes(team, page, "One", "Uno")
    team.wait(300)
    here.sync()
    assert team.notion.body(page) == "Uno\nTwo\n- item *it*\n1. first"
