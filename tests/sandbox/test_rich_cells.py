"""Descriptions, options, data sources, rich text and dates, as people set them."""

import pytest

from tests.sandbox.client import Api, Refusal


def test_resending_a_column_without_its_descriptions_erases_them(notion, api, ada, db):
    ada.describe_column(db, "Kind", "What it is")
    ada.describe_column(db, "Kind", "Broken", option="Bug")
    held = api.alter(db, Kind={"name": "Kind"})["Kind"]
    assert held["description"] == "What it is"
    assert held["select"]["options"][0]["description"] == "Broken"
    resent = {"description": held["description"], "select": held["select"]}
    assert api.alter(db, Kind=resent)["Kind"] == held == notion.column_json(db, "Kind")
    bare = api.alter(db, Kind={"select": {"options": [{"name": "Bug"}]}})["Kind"]
    assert (bare["description"], bare["select"]["options"][0]["description"]) == (None, None)


def test_a_deleted_option_leaves_its_cells_empty(notion, api, ada, db):
    row = ada.add_row(db, {"Kind": "Bug"})
    ada.delete_option(db, "Kind", "Bug")
    assert notion.cell_json(row, "Kind") is None
    assert [option["name"] for option in api.schema(db)["Kind"]["select"]["options"]] == ["Idea"]


@pytest.mark.parametrize("first", [True, False])
def test_a_second_data_source_is_listed_first_or_last(notion, api, ada, db, first):
    old = notion.data_source(db)
    new = ada.add_data_source(db, "More", {}, first=first)
    listed = [source["id"] for source in api.get(f"databases/{db}")["data_sources"]]
    assert (listed, notion.data_source(db)) == ([new, old] if first else [old, new], old)


def test_a_personal_token_sees_only_its_creator(notion, ada):
    api = Api(notion, notion.add_token("Ada", personal=True))
    assert api.get(f"users/{ada.id}")["name"] == "Ada"
    for path in ("users", f"users/{notion.person('Bo').id}"):
        with pytest.raises(Refusal, match="403 restricted_resource"):
            api.get(path)


def test_rich_text_that_was_read_can_be_written_back(notion, api, ada, home, row):
    items = [
        {"text": {"content": "a", "link": {"url": "https://a.example"}}},
        {"text": {"content": "b"}, "annotations": {"bold": True, "color": "red_background"}},
        {"mention": {"user": {"id": ada.id}}},
        {"mention": {"page": {"id": home}}},
        {"mention": {"date": {"start": "2026-01-02"}}},
        {"equation": {"expression": "x"}},
    ]
    ada.edit(row, {"Notes": items})
    read = notion.cell_json(row, "Notes")
    assert notion.cells(row)["Notes"] == "ab@AdaVault2026-01-02x"
    assert api.set(row, Notes={"rich_text": read})["Notes"]["rich_text"] == read


@pytest.mark.parametrize(("kind", "key"), [("link_mention", "href"), ("link_preview", "url")])
def test_link_mentions_are_read_only(api, ada, row, kind, key):
    ada.edit(row, {"Notes": [{"mention": {kind: {key: "https://a.example"}}}]})
    read = api.get(f"pages/{row}")["properties"]["Notes"]["rich_text"]
    assert read[0]["href"] == "https://a.example"
    with pytest.raises(Refusal, match="400 validation_error"):
        api.set(row, Notes={"rich_text": read})


def test_a_write_drops_the_zone_and_the_end_of_a_date(notion, api, ada, row):
    due = {"start": "2026-07-01T18:01:15", "end": "2026-07-02T09:00", "time_zone": "Europe/London"}
    ada.edit(row, {"Due": due})
    start, end = "2026-07-01T18:01:00.000+01:00", "2026-07-02T09:00:00.000+01:00"
    assert notion.cell_json(row, "Due") == {"start": start, "end": end, "time_zone": None}
    assert notion.time_zone(row, "Due") == "Europe/London"
    assert api.set(row, Due={"date": {"start": start}})["Due"]["date"]["end"] is None
    assert notion.time_zone(row, "Due") is None


@pytest.mark.parametrize("start", ["2026-07-01", "2026-07-01T18:00+01:00"])
def test_a_zone_needs_a_time_with_no_offset(api, row, start):
    with pytest.raises(Refusal, match="400 validation_error"):
        api.set(row, Due={"date": {"start": start, "time_zone": "Europe/London"}})
