"""Whatever is wrong with a request, the answer is one of Notion's and never a crash."""

import copy

import pytest

from tests.sandbox.client import text

WRONG = [None, True, -1, 1.5, "", "x", [], [None], {}, {"type": []}]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def with_value(body, path, value):
    holder = [copy.deepcopy(body)]
    inner, path = holder, (0, *path)
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    return holder[0]


@pytest.fixture
def requests(notion, ada, home, db, row):
    source = notion.data_source(db)
    mention = {"mention": {"type": "page", "page": {"id": row}}, "annotations": {"bold": True}}
    values = {
        "Name": {"title": [{"text": {"content": "a", "link": {"url": "/a"}}}, mention]},
        "Due": {"date": {"start": "2026-01-01T10:00", "end": None, "time_zone": "UTC"}},
        "Kind": {"select": {"name": "Bug", "color": "red"}},
        "Owners": {"people": [{"id": ada.id}]},
        "Blocks": {"relation": [{"id": row}]},
    }
    columns = {
        "Name": {"title": {}},
        "Stage": {"name": "Stage", "status": {"options": [{"name": "a"}]}},
        "Sum": {"rollup": {"function": "count", "relation_property_name": "To"}},
        "To": {"relation": {"data_source_id": source, "dual_property": {}}},
    }
    conditions = [
        {"property": "Kind", "select": {"equals": "Bug"}},
        {"timestamp": "created_time", "created_time": {"after": "2020-01-01"}},
    ]
    code = {"code": {"rich_text": text("a"), "language": "c"}}
    updates = {"content_updates": [{"old_str": "a", "new_str": "a", "replace_all_matches": True}]}
    insert = {"content": "a", "position": {"type": "end"}}
    by_size = [{"property": "Size", "direction": "ascending"}]
    return [
        ("POST", "pages", {"parent": {"data_source_id": source}, "properties": values}),
        ("PATCH", f"pages/{ada.add_row(db, {})}", {"icon": {"emoji": "📌"}, "in_trash": False}),
        ("POST", f"data_sources/{source}/query", {"filter": {"or": conditions}, "sorts": by_size}),
        ("POST", "search", {"query": "a", "filter": {"in_trash": False}, "page_size": 1}),
        (
            "POST",
            "databases",
            {"parent": {"page_id": home}, "initial_data_source": {"properties": columns}},
        ),
        ("PATCH", f"blocks/{row}/children", {"children": [code], "position": {"type": "end"}}),
        ("PATCH", f"pages/{row}/markdown", {"type": "insert_content", "insert_content": insert}),
        ("PATCH", f"pages/{row}/markdown", {"type": "update_content", "update_content": updates}),
        ("PATCH", f"data_sources/{source}", {"properties": columns, "title": text("a")}),
    ]


def test_any_part_of_a_body_may_be_wrong(api, requests):
    for method, path, body in requests:
        assert api.http.request(method, path, json=body).status_code == 200
        for place in places(body):
            for value in WRONG:
                answer = api.http.request(method, path, json=with_value(body, place, value))
                assert answer.status_code in (200, 400), (path, place, value)
