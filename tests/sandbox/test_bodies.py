"""Reading and editing a page's body, as Markdown and as blocks."""

import pytest

from tests.sandbox.client import Api, Refusal, text

IMAGE = "![Chart](https://files.example/chart.png?X-Amz-Signature=abc)"


@pytest.fixture
def page(ada, db):
    return ada.add_row(db, {"Name": "Page"}, body="One\n\nTwo\n\n- Three\n  - Four")


def read(api, page):
    return api.get(f"pages/{page}/markdown")


def update(api, page, *pairs, **options):
    updates = [{"old_str": old, "new_str": new, **options} for old, new in pairs]
    return api.markdown(page, "update_content", content_updates=updates)


def paragraph(content, children=()):
    return {"paragraph": {"rich_text": text(content), "children": list(children)}}


def test_a_leading_h1_is_dropped_on_create_even_with_a_title(notion, api, db):
    titled = api.create(db, {"Name": {"title": text("Mine")}}, markdown="# Head\n\nText")["id"]
    untitled = api.create(db, markdown="# Head\n\nText")["id"]
    assert (notion.cells(titled), notion.body(titled)) == ({"Name": "Mine"}, "Text")
    assert (notion.cells(untitled), notion.body(untitled)) == ({"Name": "Head"}, "Text")
    assert api.markdown(titled, "replace_content", new_str="# Head")["markdown"] == "# Head"


def test_an_update_keeps_the_blocks_that_it_does_not_touch(notion, api, page):
    one, two, three, four = notion.block_ids(page)
    assert update(api, page, ("Two", "2\n\n2b"))["markdown"] == "One\n2\n2b\n- Three\n\t- Four"
    first, second, _, third, fourth = notion.block_ids(page)
    assert (first, second, third, fourth) == (one, two, three, four)


def test_replacing_the_content_keeps_the_ids_of_unchanged_and_reworded_blocks(notion, api, page):
    one, two, three, four = notion.block_ids(page)
    api.markdown(page, "replace_content", new_str="## New\nOne\nDeux\n- Four")
    assert notion.block_ids(page)[1:] == [one, two, four]
    assert notion.in_trash(three)


def test_an_update_matches_the_returned_form_not_what_was_sent(api, page):
    with pytest.raises(Refusal, match="400 validation_error: No matches"):
        update(api, page, ("One\n\nTwo", "x"))


def test_a_batch_runs_in_order_and_skips_what_does_not_match(api, page):
    answer = update(api, page, ("One", "Uno"), ("Absent", "x"), ("Uno", "Eins"))
    assert answer["markdown"].startswith("Eins\nTwo")
    assert [warning["code"] for warning in answer["warnings"]] == ["no_match"]


def test_several_matches_need_saying_so(notion, api, page):
    with pytest.raises(Refusal, match="Multiple matches"):
        update(api, page, ("One", "1"), ("T", "t"))
    assert notion.body(page).startswith("One\nTwo")
    assert "two\n- three" in update(api, page, ("T", "t"), replace_all_matches=True)["markdown"]


@pytest.mark.parametrize(
    ("place", "line"), [({}, 4), ({"position": {"type": "start"}}, 0), ({"after": "On...Tw"}, 2)]
)
def test_an_insert_goes_where_it_is_told(notion, api, page, place, line):
    before = notion.block_ids(page)
    answer = api.markdown(page, "insert_content", content="New", **place)
    assert answer["markdown"].split("\n").index("New") == line
    assert set(before) < set(notion.block_ids(page))


def test_a_range_is_replaced_if_it_is_found(api, page):
    answer = api.markdown(page, "replace_content_range", content="X", content_range="One...Two")
    assert answer["markdown"] == "X\n- Three\n\t- Four"
    with pytest.raises(Refusal, match="not found"):
        api.markdown(page, "replace_content_range", content="X", content_range="X...Two")


def test_a_sub_page_is_not_deleted_without_leave(notion, api, ada, page):
    child = ada.create_page("Child", parent=page)
    tag = read(api, page)["markdown"].split("\n")[-1]
    assert api.markdown(page, "replace_content", new_str=tag)["markdown"] == tag
    with pytest.raises(Refusal, match="would delete 1 child"):
        api.markdown(page, "replace_content", new_str="Gone")
    assert not notion.in_trash(child)
    api.markdown(page, "replace_content", new_str="Gone", allow_deleting_content=True)
    assert notion.in_trash(child)


def test_a_database_has_no_markdown(api, db):
    with pytest.raises(Refusal, match="400 validation_error"):
        api.markdown(db, "insert_content", content="x")


def test_one_write_takes_at_most_5000_blocks(api, db, page):
    with pytest.raises(Refusal, match="5000 blocks"):
        api.create(db, markdown="x\n" * 5001)
    with pytest.raises(Refusal, match="5000 blocks"):
        api.markdown(page, "insert_content", content="x\n" * 5001)


def test_a_long_body_is_truncated_and_the_rest_read_by_id(notion, api, page):
    notion.behaviour.markdown_block_cap = 2
    answer = read(api, page)
    assert answer["truncated"]
    assert answer["markdown"].startswith('One\nTwo\n<unknown url="')
    assert [read(api, id)["markdown"] for id in answer["unknown_block_ids"]] == [
        "- Three\n\t- Four"
    ]


def test_an_unshared_child_is_unknown_and_survives_an_edit(notion, api, ada, page):
    ada.unshare(child := ada.create_page("Private", parent=page))
    answer = update(api, page, ("One", "1"))
    assert (answer["truncated"], answer["unknown_block_ids"]) == (True, [child])
    assert "Private" not in answer["markdown"] and "Private" in notion.body(page)
    with pytest.raises(Refusal, match="404"):
        read(api, child)


@pytest.mark.parametrize(
    "line",
    [
        '<unknown url="https://example.com/board" alt="embed"/>',
        'Ask <mention-user url="user://1"/> first',
    ],
)
def test_a_raw_block_reads_as_it_is_and_outlives_edits(notion, api, ada, page, line):
    ada.append_raw_block(page, line)
    block = notion.block_ids(page)[-1]
    answer = update(api, page, ("One", "1"))
    assert (answer["markdown"].split("\n")[-1], answer["truncated"]) == (line, False)
    assert notion.block_ids(page)[-1] == block


def test_markdown_edits_stamp_the_page_and_block_edits_do_not(notion, api, clock, page):
    stamp = api.stamp(page)
    clock.advance(60)
    api.patch(f"blocks/{page}/children", children=[paragraph("a < b")])
    api.patch(f"blocks/{notion.block_ids(page)[0]}", paragraph={"rich_text": text("Uno")})
    assert notion.body(page) == "Uno\nTwo\n- Three\n\t- Four\na \\< b"
    assert api.stamp(page) == stamp
    update(api, page, ("Two", "2"))
    assert api.stamp(page) > stamp


@pytest.mark.parametrize(
    "children",
    [
        [paragraph("x")] * 101,
        [paragraph("x", [paragraph("y")] * 10)] * 100,
        [paragraph("0", [paragraph("1", [paragraph("2", [paragraph("3")])])])],
    ],
)
def test_an_append_of_blocks_has_limits(api, page, children):
    with pytest.raises(Refusal, match="400 validation_error"):
        api.patch(f"blocks/{page}/children", children=children)


def test_markdown_reads_as_blocks(api, ada, row):
    ada.edit(row, body=f"**a** b\n```js\nc\n```\n| d |\n|-|\n{IMAGE}\n---")
    blocks = api.get(f"blocks/{row}/children")["results"]
    assert [block["type"] for block in blocks] == ["paragraph", "code", "table", "image", "divider"]
    items = api.get(f"blocks/{blocks[0]['id']}")["paragraph"]["rich_text"]
    assert [(i["plain_text"], i["annotations"]["bold"]) for i in items] == [
        ("a", True),
        (" b", False),
    ]


def test_the_latest_version_speaks_only_v2(notion, api, page):
    latest = Api(notion, version="2026-12-01")
    asked_for = api.get(f"pages/{page}/markdown?markdown_version=v2")["markdown"]
    assert read(latest, page)["markdown"] == asked_for == "One\n\nTwo\n\n- Three\n  - Four"
    for refused in (
        lambda: latest.get(f"pages/{page}/markdown?markdown_version=v1"),
        lambda: latest.markdown(page, "replace_content_range", content="", content_range="One"),
        lambda: latest.markdown(page, "insert_content", content="x", after="wo"),
        lambda: latest.markdown(page, "insert_content", content='See <page url="x">y</page>'),
    ):
        with pytest.raises(Refusal, match="400 validation_error"):
            refused()
    place = {"type": "after_content", "anchor": "One"}
    answer = latest.markdown(page, "insert_content", content="<div>New</div>", position=place)
    assert answer["markdown"].startswith("One\n\nNew\n\nTwo") and answer["warnings"]


def test_in_v2_the_text_of_a_page_tag_renames_the_page(notion, ada, page):
    child = ada.create_page("Child", parent=page)
    update(Api(notion, version="2026-12-01"), page, ("Child", "Renamed"))
    assert notion.cells(child) == {"title": "Renamed"}
