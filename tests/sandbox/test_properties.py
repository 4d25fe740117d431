"""Cells and columns through the API."""

import pytest

from tests.sandbox.client import Refusal, text


def links(pages):
    return {"relation": [{"id": page} for page in pages]}


def options(*names):
    return [{"name": name} for name in names]


def test_two_edits_in_a_minute_have_one_stamp(api, clock, row):
    clock.advance(61)
    api.set(row, Size={"number": 1})
    first = api.stamp(row)
    clock.advance(58)
    api.set(row, Size={"number": 2})
    assert first == api.stamp(row) == "2026-09-01T12:01:00.000Z"


def test_a_write_replaces_what_it_names_and_leaves_the_rest(notion, api, ada, row):
    ada.edit(row, {"Tags": ["a", "b"], "Size": 3, "Link": "https://example.com"})
    api.set(row, Tags={"multi_select": options("c")}, Size={"number": 0}, Link={"url": None})
    assert notion.cells(row) == {"Name": "First", "Tags": ["c"], "Size": 0}


def test_text_is_measured_in_utf16_units(api, row):
    assert api.set(row, Notes={"rich_text": text("😀" * 1000)})
    with pytest.raises(Refusal, match="length should be ≤ `2000`, instead was `2001`"):
        api.set(row, Notes={"rich_text": text("😀" * 1000 + "x")})


def test_what_is_read_may_be_too_long_to_write_back(api, row):
    read = api.set(row, Notes={"rich_text": text("x" * 2000) + text("y")})["Notes"]["rich_text"]
    assert [len(item["plain_text"]) for item in read] == [2001]
    with pytest.raises(Refusal, match="2001"):
        api.set(row, Notes={"rich_text": read})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Notes", {"rich_text": text("x") * 101}),
        ("Notes", {"rich_text": [{"equation": {"expression": "x" * 1001}}]}),
        ("Notes", {"rich_text": text("界" * 2000) * 100}),
        ("Notes", {"rich_text": None}),
        ("Notes", {"number": 1}),
        ("Link", {"url": "x" * 2001}),
        ("Link", {"url": ""}),
        ("Mail", {"email": "x" * 201}),
        ("Size", {"number": "1"}),
        ("Done", {"checkbox": None}),
        ("Due", {"date": {"start": "2026-02-30"}}),
        ("Due", {"date": {"start": "2026-02-03T10:00", "time_zone": "Nowhere/Land"}}),
        ("Kind", {"select": {"name": "a, b"}}),
        ("Kind", {"select": {"name": "x" * 101}}),
        ("Kind", {"status": {"name": "Bug"}}),
        ("Tags", {"multi_select": options(*map(str, range(101)))}),
        ("Nothing", {"number": 1}),
    ],
)
def test_a_bad_value_is_refused_and_nothing_beside_it_is_saved(notion, api, db, row, name, value):
    with pytest.raises(Refusal, match="400 validation_error"):
        api.set(
            row,
            **{
                "Name": {"title": text("Changed")},
                "Kind": {"select": {"name": "New"}},
                name: value,
            },
        )
    assert notion.cells(row) == {"Name": "First"}
    assert len(api.schema(db)["Kind"]["select"]["options"]) == 2


def test_a_time_loses_its_seconds_and_its_zone(api, row):
    due = {"start": "2026-01-05T10:20:30", "end": "2026-07-05T10:20:30", "time_zone": "CET"}
    assert api.set(row, Due={"date": due})["Due"]["date"] == {
        "start": "2026-01-05T10:20:00.000+01:00",
        "end": "2026-07-05T10:20:00.000+02:00",
        "time_zone": None,
    }


def test_an_unknown_option_is_made_and_a_known_one_keeps_its_case(notion, api, row):
    api.set(row, Kind={"select": {"name": "BUG"}}, Tags={"multi_select": options("New", "new")})
    assert notion.cells(row) == {"Name": "First", "Kind": "Bug", "Tags": ["New"]}


def test_a_schema_write_deletes_the_options_left_out(notion, api, ada, db, row):
    ada.edit(row, {"Kind": "Bug"})
    api.alter(db, Kind={"select": {"options": options("Idea")}})
    assert notion.cells(row) == {"Name": "First"}
    with pytest.raises(Refusal, match="≤ `100`"):
        api.alter(db, Kind={"select": {"options": options(*map(str, range(101)))}})


def test_an_oversized_schema_refuses_writes(api, ada, row):
    ada.edit(row, {"Tags": [f"tag {number}" for number in range(600)]})
    with pytest.raises(Refusal, match="maximum size"):
        api.set(row, Size={"number": 1})


def test_a_status_is_its_own_type_and_takes_only_its_options(notion, api, ada, db, row):
    ada.add_column(db, "Stage", "status")
    assert notion.cells(api.create(db)["id"]) == {"Stage": "Not started"}
    for value in ({"select": {"name": "Done"}}, {"status": {"name": "Stuck"}}):
        with pytest.raises(Refusal, match="400 validation_error"):
            api.set(row, Stage=value)
    api.alter(db, Stage={"status": {"options": options("Not started", "Stuck", "Done")}})
    assert api.set(row, Stage={"status": {"name": "Stuck"}})["Stage"]["status"]["name"] == "Stuck"


@pytest.mark.parametrize("kind", ["formula", "rollup", "created_time", "last_edited_by"])
def test_computed_properties_are_read_only(api, ada, db, row, kind):
    ada.add_column(db, "Derived", kind)
    with pytest.raises(Refusal, match="cannot be written"):
        api.set(row, Derived=api.get(f"pages/{row}")["properties"]["Derived"])


def test_a_long_relation_is_cut_and_can_be_paged(api, ada, db, row):
    others = [ada.add_row(db, {}) for _ in range(130)]
    with pytest.raises(Refusal, match="≤ `100`"):
        api.set(row, Blocks=links(others))
    ada.edit(row, {"Blocks": others})
    cell = api.get(f"pages/{row}")["properties"]["Blocks"]
    assert (cell["relation"], cell["has_more"]) == (links(others[:25])["relation"], True)
    path = f"pages/{row}/properties/{cell['id']}"
    first = api.get(path)
    rest = api.get(f"{path}?start_cursor={first['next_cursor']}")
    assert [item["relation"]["id"] for item in first["results"] + rest["results"]] == others


def test_people_are_cut_with_no_flag(notion, api, ada, row):
    ada.edit(row, {"Owners": [notion.person(f"Person {n}").id for n in range(30)]})
    cell = api.get(f"pages/{row}")["properties"]["Owners"]
    assert (len(cell["people"]), "has_more" in cell) == (25, False)
    assert len(api.get(f"pages/{row}/properties/{cell['id']}")["results"]) == 30


def test_back_links_follow_from_either_side_and_stamp_nothing(notion, api, ada, clock, db, row):
    other, stamp = ada.add_row(db, {}), api.stamp(row)
    clock.advance(120)
    api.set(other, Blocks=links([row]))
    assert (notion.cells(row)["Blocked by"], api.stamp(row)) == ([other], stamp)
    api.set(row, **{"Blocked by": links([])})
    assert notion.cells(other) == {}


def test_a_relation_hides_a_page_while_it_is_in_the_trash(notion, ada, db, row):
    other = ada.add_row(db, {"Blocks": [row]})
    ada.trash(row)
    assert notion.cells(other) == {}
    ada.restore(row)
    assert notion.cells(other) == {"Blocks": [row]}


def test_a_relation_takes_only_pages_of_its_database(api, ada, home, db, row):
    with pytest.raises(Refusal, match="400 validation_error"):
        api.set(row, Blocks=links([home]))
    ada.delete_forever(gone := ada.add_row(db, {}))
    with pytest.raises(Refusal, match="404"):
        api.set(row, Blocks=links([gone]))


def test_a_relation_to_an_unshared_database_is_left_out(api, ada, home, db, row):
    private = ada.create_database(home, "Private", {"Name": "title"})
    ada.add_column(db, "Secret", ("relation", private))
    assert "Secret" in api.schema(db)
    ada.unshare(private)
    assert "Secret" not in api.schema(db) | api.get(f"pages/{row}")["properties"]


@pytest.mark.parametrize(
    "change",
    [{"Name": None}, {"Name": {"number": {}}}, {"Two": {"title": {}}}],
)
def test_a_schema_keeps_one_title(notion, api, db, change):
    before = notion.columns(db)
    with pytest.raises(Refusal, match="400 validation_error"):
        api.alter(db, Extra={"number": {}}, **change)
    assert notion.columns(db) == before


def test_renaming_a_column_to_a_name_in_use_adds_a_number(notion, api, db):
    api.alter(db, Size={"name": "Due"})
    assert (notion.columns(db)["Due"], notion.columns(db)["Due 1"]) == ("date", "number")


def test_own_statuses_are_to_do_unless_they_name_a_group(api, db, row):
    options = [{"name": "New"}, {"name": "Open"}, {"name": "Shut", "group": "Complete"}]
    status = api.alter(db, State={"status": {"options": options}})["State"]["status"]
    assert [len(group["option_ids"]) for group in status["groups"]] == [2, 0, 1]
    assert api.set(row, State={"status": None})["State"]["status"]["name"] == "New"


def test_archived_rows_are_listed_only_when_asked_for(api, ada, db, row):
    ada.set_archived(row, True)
    found = [api.query(db, archive_status=each) for each in ("active", "archived", "all")]
    assert [len(answer["results"]) for answer in found] == [0, 1, 1]
