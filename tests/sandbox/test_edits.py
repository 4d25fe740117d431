"""What an edit of a body leaves alone, and what it damages."""

import pytest

from tests.sandbox.client import Api, Refusal

UPLOAD = "https://files.example/a.png"
SIGNED = f"{UPLOAD}?X-Amz-Signature=abc"
FRAGILE = "\\_\\_x\\_\\_ a.sh\n\n````txt\na\n```\nb\n````\n\n| \\_y\\_ |\n|-|\n| cell |\n\nEnd"
BOTH = pytest.mark.parametrize("version", ["v1", "v2"])


@pytest.fixture
def fragile(ada, row):
    ada.append(row, FRAGILE, version="v2", autolink=False)
    return row


@pytest.fixture
def synced(notion, ada, db):
    """The page of an original, the original's id, and a page with a reference to it."""
    source = ada.add_row(db, {}, "<synced_block>\n\t\\_\\_Shared\\_\\_\n</synced_block>")
    (original,) = notion.blocks(source)
    reference = f'<synced_block_reference url="{original["details"]["url"]}"/>'
    return source, original["id"], ada.add_row(db, {}, f"Before\n{reference}")


@BOTH
def test_an_update_leaves_what_it_does_not_overlap(notion, api, fragile, version):
    *others, table, _ = notion.blocks(fragile)
    api.update(fragile, "End", "Fin", version)
    api.update(fragile, "cell", "new", version)
    *after, edited, last = notion.blocks(fragile)
    assert (after, edited["children"][0], last["text"]) == (others, table["children"][0], "Fin")
    assert edited["children"][1]["details"]["cells"] == ["new"]


@BOTH
def test_an_update_reads_again_what_it_overlaps_in_part(notion, api, fragile, version):
    ids = notion.block_ids(fragile)
    api.update(fragile, "sh", "sh", version)
    assert notion.body(fragile).startswith("**x** [a.sh](http://a.sh)\n")
    assert notion.block_ids(fragile) == ids


def test_an_update_that_joins_two_lines_reads_both_again(notion, api, ada, row):
    ada.edit(row, body="a\nb")
    assert api.update(row, "\n", " ")["markdown"] == "a b"


def test_an_insert_goes_after_the_children_of_the_matched_block(api, ada, row):
    ada.edit(row, body="- a\n\t- b\nc")
    answer = api.markdown(row, "insert_content", content="new", after="- a")
    assert answer["markdown"] == "- a\n\t- b\nnew\nc"


@BOTH
def test_a_person_leaves_the_blocks_that_they_do_not_change(notion, ada, fragile, version):
    before = notion.blocks(fragile)
    ada.edit(fragile, body=notion.body(fragile, version).replace("End", "b.sh"), version=version)
    assert notion.blocks(fragile)[:-1] == before[:-1]
    assert notion.body(fragile).endswith("[b.sh](http://b.sh)")


def test_what_a_person_types_is_linked_only_where_it_is_new(notion, ada, row):
    ada.append(row, "a.sh", autolink=False)
    ada.edit(row, body="a.sh b.sh")
    assert notion.body(row) == "a.sh [b.sh](http://b.sh)"


@BOTH
def test_the_text_of_a_page_tag_becomes_its_title(notion, api, ada, row, version):
    child = ada.create_page("__init__", parent=row)
    ada.edit(row, body=f"Text\n{notion.body(row)}")
    api.update(row, "Text", "More", version)
    assert notion.cells(child) == {"title": "__init__"}
    api.replace(row, notion.body(row, version), version)
    assert notion.cells(child) == {"title": "init"}


@BOTH
def test_tags_move_their_pages_and_databases(notion, api, ada, home, db, version):
    child = ada.create_page("Child", parent=home)
    gap = "\n" if version == "v1" else "\n\n"
    api.replace(home, gap.join(reversed(notion.body(home, version).split(gap))), version)
    assert notion.block_ids(home) == [child, db]


def test_only_v2_makes_a_page_from_a_tag_with_no_url(notion, api, row):
    with pytest.raises(Refusal, match="400"):
        api.replace(row, "<page>New</page>")
    api.replace(row, "<page>\nNew\n</page>", "v2")
    assert [notion.cells(id) for id in notion.block_ids(row)] == [{"title": "New"}]


@BOTH
def test_writing_a_synced_reference_rewrites_the_original(notion, api, synced, version):
    source, original, page = synced
    api.update(page, "Before", "Around", version)
    assert (notion.synced_rewrites, "__Shared__" in notion.body(source)) == ([], True)
    api.replace(page, notion.body(page, version), version)
    assert (notion.synced_rewrites, "**Shared**" in notion.body(source)) == ([original], True)
    api.update(page, "Shared", "Mine", version)
    assert (len(notion.synced_rewrites), "**Mine**" in notion.body(source)) == (2, True)


def test_a_person_edits_an_original_through_its_reference(notion, api, ada, synced):
    source, original, page = synced
    ada.edit(page, body=notion.body(page).replace("__Shared__", "Ours"))
    assert (notion.synced_rewrites, "Ours" in notion.body(source)) == ([], True)
    reference = api.get(f"blocks/{notion.block_ids(page)[1]}")
    assert reference["synced_block"]["synced_from"]["block_id"] == original


def test_a_page_cannot_be_created_with_a_synced_reference(notion, api, db, synced):
    with pytest.raises(Refusal, match="Block not found in record map"):
        api.create(db, markdown=notion.body(synced[2]))


@pytest.mark.parametrize(
    "block",
    [
        f"![Old]({SIGNED})",
        f'<pdf src="{SIGNED}">Old</pdf>',
        f'<callout icon="{SIGNED}">\n\tOld\n</callout>',
    ],
)
def test_an_upload_is_signed_anew_until_its_line_is_changed(notion, api, ada, row, block):
    ada.append(row, block)
    api.replace(row, api.read(row))
    assert (api.read(row) != api.read(row), notion.damaged_uploads) == (True, [])
    api.update(row, "Old", "New")
    assert (api.read(row) == api.read(row), notion.damaged_uploads) == (True, [UPLOAD])


def test_an_upload_sent_to_another_page_is_a_stale_link(notion, api, ada, db, row):
    ada.append(row, f"![]({SIGNED})")
    sent = api.read(row)
    assert api.read(api.create(db, markdown=sent)["id"]) == sent
    assert notion.damaged_uploads == [UPLOAD]


def test_a_link_mention_that_is_sent_back_becomes_a_link(notion, api, ada, row):
    ada.append(row, line := '<unknown_mention url="https://a.example" alt="link_mention"/>')
    assert notion.body(row) == line
    assert api.replace(row, line)["markdown"] == "[https://a.example](https://a.example)"


def test_a_transcript_is_read_only(api, ada, row):
    ada.append(row, "<meeting-notes>\n<transcript>\nSaid\n</transcript>\n</meeting-notes>")
    assert "Said" in api.update(row, "Said", "Unsaid")["markdown"]


def test_the_latest_version_gives_no_name_for_a_person(notion, api, ada):
    assert Api(notion, version="2026-12-01").get(f"users/{ada.id}")["name"] is None
    assert api.get(f"users/{ada.id}")["name"] == "Ada"
