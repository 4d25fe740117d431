"""What people do in Notion's interface, and how it shows through the API."""

import pytest

from tests.sandbox.client import titles


def test_plain_values_go_in_and_come_out_with_no_limits_and_no_log(notion, ada, db, row):
    cells = {
        "Name": "x" * 5_000,
        "Size": 1.5,
        "Due": "2026-09-01",
        "Done": True,
        "Owners": [ada.id],
        "Kind": "New",
        "Tags": ["a", "b"],
        "Blocks": [row],
    }
    page = ada.add_row(db, {**cells, "Notes": "", "Link": None})
    assert (notion.cells(page), notion.log) == (cells, [])


@pytest.mark.parametrize("cells", [{"Nothing": 1}, {"Size": "1"}, {"Due": "soon"}])
def test_a_mistaken_row_raises_and_is_not_added(notion, ada, db, cells):
    with pytest.raises((LookupError, TypeError, ValueError)):
        ada.add_row(db, cells)
    assert notion.rows(db) == []


def test_a_back_dated_row_takes_its_place_and_shows_at_once(notion, api, ada, clock, db, row):
    notion.behaviour.query_lag_s = 2
    old = ada.add_row(db, {"Name": "Old"}, at=clock.now() - 3_600)
    assert (notion.rows(db), titles(api.query(db))) == ([old, row], ["Old"])
    assert api.stamp(old) == "2026-09-01T11:00:00.000Z"


@pytest.mark.parametrize(
    ("inside", "holder"), [("toggle", "toggle"), ("column", "column_list"), ("page", "child_page")]
)
def test_a_database_can_be_nested(notion, api, ada, home, inside, holder):
    db = ada.create_database(home, "Deep", {"Name": "title"}, inside=inside)
    (block,) = api.get(f"blocks/{home}/children")["results"]
    assert (block["type"], block["has_children"]) == (holder, True)
    assert notion.databases(block["id"] if inside == "page" else home) == {"Deep": db}


def test_some_changes_leave_a_row_unstamped(notion, api, ada, clock, db, row):
    ada.edit(row, {"Kind": "Bug", "Size": 3, "Notes": "x"})
    stamp, kind_id = api.stamp(row), api.schema(db)["Kind"]["id"]
    clock.advance(120)
    ada.edit(row, {"Name": "Quiet"}, body="Quiet", bump=False)
    ada.rename_option(db, "Kind", "Bug", "Defect")
    ada.rename_column(db, "Kind", "Type")
    ada.retype_column(db, "Size", "rich_text")
    ada.delete_column(db, "Notes")
    ada.rename_database(db, "Work")
    assert notion.cells(row) == {"Name": "Quiet", "Type": "Defect", "Size": "3"}
    assert (api.stamp(row), api.schema(db)["Type"]["id"]) == (stamp, kind_id)
    source = api.get(f"data_sources/{notion.data_source(db)}")
    assert (source["title"][0]["plain_text"], source["last_edited_time"] > stamp) == ("Work", True)


def test_a_select_keeps_its_values_as_a_status(notion, api, ada, clock, db, row):
    ada.edit(row, {"Kind": "Idea"})
    notion.behaviour.query_lag_s = 2
    clock.advance(2)
    ada.edit(row, {"Size": 1})
    ada.retype_column(db, "Kind", "status")
    assert api.query(db)["results"][0]["properties"]["Kind"]["status"]["name"] == "Idea"
    assert notion.columns(db)["Kind"] == "status"


def test_a_moved_row_vanishes_unstamped_and_can_come_back(notion, api, ada, clock, home, db, row):
    other = ada.create_database(home, "Other", {"Name": "title", "Kind": "select"})
    ada.edit(row, {"Kind": "Bug", "Size": 1})
    stamp = api.stamp(row)
    clock.advance(120)
    ada.move(row, other)
    assert (titles(api.query(db)), titles(api.query(other))) == ([], ["First"])
    assert (notion.cells(row), api.stamp(row)) == ({"Name": "First", "Kind": "Bug"}, stamp)
    ada.move(row, home)
    assert api.get(f"pages/{row}")["parent"] == {"type": "page_id", "page_id": home}
    ada.move(row, db)
    assert titles(api.query(db)) == ["First"]


def test_a_duplicate_has_the_same_cells_and_body(notion, ada, db, row):
    original = ada.add_row(db, {"Name": "Twin", "Tags": ["a"], "Blocks": [row]}, body="One")
    ada.append(original, "- Two")
    copy = ada.duplicate(original)
    assert (notion.cells(copy), notion.body(copy)) == (notion.cells(original), "One\n- Two")
    assert notion.cells(row)["Blocked by"] == [original, copy]


def test_the_truth_lists_the_trash_on_request(notion, ada, db, row):
    ada.trash(row)
    assert (notion.rows(db), notion.rows(db, include_trashed=True)) == ([], [row])
    assert notion.url(row) == f"https://app.notion.com/p/First-{row.replace('-', '')}"
