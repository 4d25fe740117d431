"""Queries and search: lag, the cap, cursors, and what they cost."""

from urllib.parse import quote, unquote

import pytest

from lore_notion.sandbox.model import Page
from lore_notion.sandbox.times import exact
from tests.sandbox.client import Api, Refusal, text, titles

OLDEST_FIRST = [{"timestamp": "created_time", "direction": "ascending"}]


def since(stamp, moment):
    return {"timestamp": stamp, stamp: {"on_or_after": exact(moment)}}


def fill(ada, clock, db, count):
    """A row a minute, the last of them a day ago."""
    start = clock.now() - 86_400 - count * 60
    return [ada.add_row(db, {"Name": str(n)}, at=start + n * 60) for n in range(count)]


def test_a_query_sees_each_write_only_after_the_lag(notion, api, ada, clock, db):
    notion.behaviour.query_lag_s = 2
    row = ada.add_row(db, {"Name": "Old"})
    seen = []
    for step in (lambda: api.set(row, Name={"title": text("New")}), lambda: ada.trash(row)):
        seen.append(titles(api.query(db)))
        clock.advance(2)
        step()
    assert api.get(f"pages/{row}")["in_trash"]
    seen.append(titles(api.query(db)))
    clock.advance(2)
    assert [*seen, titles(api.query(db))] == [[], ["Old"], ["New"], []]


def test_back_links_lag_too(notion, api, ada, clock, db, row):
    notion.behaviour.query_lag_s = 2
    other = ada.add_row(db, {})
    blocked = {"property": "Blocked by", "relation": {"contains": other}}
    seen = []
    for blocks in ([row], []):
        clock.advance(2)
        ada.edit(other, {"Blocks": blocks})
        seen.append(titles(api.query(db, filter=blocked)))
        clock.advance(2)
        seen.append(titles(api.query(db, filter=blocked)))
    assert seen == [[], ["First"], ["First"], []]


def test_a_mark_within_a_minute_misses_edits_made_after_it(api, ada, clock, db, row):
    clock.advance(60 + 45)
    ada.edit(row, {"Size": 1})
    assert titles(api.query(db, filter=since("last_edited_time", clock.now() - 45))) == ["First"]
    assert titles(api.query(db, filter=since("last_edited_time", clock.now() - 15))) == []


@pytest.mark.parametrize(("rows", "capped"), [(250, False), (251, True)])
def test_results_stop_at_the_cap(notion, api, ada, clock, db, rows, capped):
    notion.behaviour.result_cap = 250
    fill(ada, clock, db, rows)
    answers = api.pages_of(db, sorts=OLDEST_FIRST)
    assert [name for answer in answers for name in titles(answer)] == list(map(str, range(250)))
    status = {"type": "incomplete", "incomplete_reason": "query_result_limit_reached"}
    assert [a.get("request_status") for a in answers] == [None, None, status if capped else None]


def test_fewer_results_may_come_than_were_asked_for(notion, api, ada, clock, db):
    notion.behaviour.max_page_size = 2
    fill(ada, clock, db, 3)
    assert list(map(titles, api.pages_of(db, page_size=100))) == [["2", "1"], ["0"]]
    with pytest.raises(Refusal, match="page_size"):
        api.query(db, page_size=101)


def test_a_cursor_can_be_used_again_until_it_expires(notion, api, ada, clock, db):
    fill(ada, clock, db, 2)
    cursor = api.query(db, page_size=1)["next_cursor"]
    assert [titles(api.query(db, start_cursor=cursor)) for _ in range(2)] == [["0"], ["0"]]
    with pytest.raises(Refusal, match=r"400 validation_error.*start_cursor"):
        api.query(db, start_cursor=cursor, sorts=OLDEST_FIRST)
    clock.advance(notion.behaviour.cursor_lifetime_s)
    with pytest.raises(Refusal, match=r"400 validation_error.*start_cursor"):
        api.query(db, start_cursor=cursor)


def test_paging_by_edit_time_has_gaps_and_repeats(api, ada, clock, db):
    rows = fill(ada, clock, db, 4)
    by_edit = [{"timestamp": "last_edited_time", "direction": "ascending"}]
    cursor = api.query(db, sorts=by_edit, page_size=2)["next_cursor"]
    for row in (rows[2], rows[0]):
        clock.advance(60)
        ada.edit(row, {"Size": 1})
    assert titles(api.query(db, sorts=by_edit, start_cursor=cursor)) == ["2", "0"]


def test_paging_goes_on_when_the_next_row_has_gone(api, ada, clock, db):
    rows = fill(ada, clock, db, 3)
    sorts = [OLDEST_FIRST, [{"property": "Name", "direction": "ascending"}]]
    cursors = [api.query(db, sorts=sort, page_size=1)["next_cursor"] for sort in sorts]
    ada.trash(rows[1])
    for sort, cursor in zip(sorts, cursors, strict=True):
        assert titles(api.query(db, sorts=sort, start_cursor=cursor)) == ["2"]


def test_filter_properties_takes_names_and_ids_encoded_once(api, db, row):
    name, column = next((n, c) for n, c in api.schema(db).items() if "%" in c["id"])
    once = quote(unquote(column["id"]), safe="")
    answer = api.query(db, f"?filter_properties={once}&filter_properties=Name")
    assert answer["results"][0]["properties"].keys() == {name, "Name"}
    for key in (quote(once), "Nothing"):
        with pytest.raises(Refusal, match="Could not find property"):
            api.query(db, f"?filter_properties={key}")


def test_the_latest_version_lists_only_titles_and_matches_no_status_group(notion, api, ada, db):
    latest = Api(notion, version="2026-12-01")
    ada.add_column(db, "Stage", "status")
    ada.add_row(db, {"Name": "Shipped", "Stage": "Done"})
    assert latest.query(db)["results"][0]["properties"].keys() == {"Name"}
    complete = {"property": "Stage", "status": {"equals": "Complete"}}
    assert titles(api.query(db, filter=complete)) == ["Shipped"]
    with pytest.raises(Refusal, match="not found"):
        latest.query(db, filter=complete)


@pytest.mark.parametrize(
    "wanted",
    [
        None,
        {"and": [{"or": [{"and": []}]}]},
        {"property": "Size", "select": {"equals": "Bug"}},
        {"property": "Size", "number": {"contains": 1}},
        {"property": "Kind", "select": {"equals": "Unheard of"}},
        {"property": "Nothing", "number": {"equals": 1}},
        {"timestamp": "created_time", "created_time": {"after": "last Tuesday"}},
    ],
)
def test_a_bad_filter_is_refused(api, db, wanted):
    with pytest.raises(Refusal, match="400 validation_error"):
        api.query(db, filter=wanted)


def test_a_page_of_results_and_an_idle_poll_look_at_few_rows(api, ada, clock, db, monkeypatch):
    rows = fill(ada, clock, db, 3_000)
    ada.edit(rows[7], {"Size": 1})
    looks, seen = [], Page.seen
    monkeypatch.setattr(Page, "seen", lambda page, moment: looks.append(page) or seen(page, moment))
    later = since("created_time", clock.now() - 86_400 - 1_000 * 60)
    assert len(api.pages_of(db, sorts=OLDEST_FIRST, filter={"and": [later]})) == 10
    assert len(looks) <= 10 * 101
    looks.clear()
    recent = since("last_edited_time", clock.now() - 300)
    assert titles(api.query(db, sorts=OLDEST_FIRST, filter=recent)) == ["7"]
    assert len(looks) == 1


def found(api, **body):
    return [result["id"] for result in api.post("search", **body)["results"]]


def test_search_matches_any_word_of_a_title_and_lags(notion, api, ada, clock, db):
    notion.behaviour.query_lag_s = 2
    row = ada.add_row(db, {"Name": "Blue whale", "Notes": "krill"}, body="krill")
    assert found(api, query="whale") == []
    clock.advance(2)
    assert (found(api, query="grey WHALE"), found(api, query="krill")) == ([row], [])
    sources = {"property": "object", "value": "data_source"}
    assert found(api, filter=sources) == [notion.data_source(db)]


def test_search_lists_the_trash_apart(api, ada, row):
    ada.trash(row)
    assert (found(api, filter={"in_trash": True}), found(api, query="First")) == ([row], [])
    ada.restore(row)
    assert found(api, filter={"in_trash": True}) == []


def test_search_may_miss_all_but_what_is_shared_directly(notion, api, home, row):
    notion.behaviour.search_miss_rate = 1
    assert found(api) == [home]
