"""Properties of the three-way merge and of body edits, over generated texts."""

from hypothesis import given, settings
from hypothesis import strategies as st
from lore_notion.model.body_edit import next_edit

from lore_notion.model.markdown import same_blocks
from lore_notion.model.merge import merge, merge_text
from lore_notion.model.registry import RECORDS

MEMORY = RECORDS["memory"]
seeded = settings(derandomize=True, max_examples=300, deadline=None)
texts = st.lists(
    st.sampled_from(["a", "b", "c", "- d", "## e", "```\nf\n```", "a b"]), max_size=7
).map("\n".join)
rows = st.fixed_dictionaries(
    {},
    optional={
        "Title": st.sampled_from("abc"),
        "Tags": st.lists(st.sampled_from("xyz"), unique=True, min_size=1),
        "Review By": st.sampled_from(["2027-01-01", "2027-02-02"]),
    },
)


@seeded
@given(rows, rows)
def test_a_side_that_did_not_move_takes_the_other(base, moved):
    for local, remote in ((base, moved), (moved, base), (moved, moved)):
        merged = merge(MEMORY, base, local, remote, MEMORY.fields)
        assert ({k: sorted(v) for k, v in merged.local.items()}, merged.clashes) == (
            {k: sorted(v) for k, v in moved.items()},
            [],
        )


@seeded
@given(rows, rows, rows)
def test_what_we_changed_is_in_the_result_or_in_a_clash(base, local, remote):
    merged = merge(MEMORY, base, local, remote, MEMORY.fields)
    lost = {clash.field: clash.ours for clash in merged.clashes}
    for name in ("Title", "Review By"):
        if local.get(name) != base.get(name):
            assert lost.get(name, merged.local.get(name)) == local.get(name)
    was, ours, theirs = (set(side.get("Tags", ())) for side in (base, local, remote))
    assert set(merged.local.get("Tags", ())) == (ours & theirs) | (ours - was) | (theirs - was)


@seeded
@given(texts, texts, texts)
def test_a_line_that_either_side_added_is_never_dropped(base, local, remote):
    ours, theirs = f"{local}\nours", f"theirs\n{remote}"
    merged = merge_text(base, ours, theirs)
    assert merged is None or {"ours", "theirs"} <= set(merged.split("\n"))
    assert merged is None or same_blocks(merge_text(base, base, theirs), theirs)


@seeded
@given(texts, texts)
def test_edits_lead_from_any_body_to_any_other_and_each_anchor_is_unique(base, wanted):
    for _ in range(20):
        if (edit := next_edit(base, wanted)) is None:
            break
        if edit.where == "anchor":
            assert base.count(edit.old) == 1
            assert same_blocks(base.replace(edit.old, edit.new), edit.expected)
        base = edit.expected
    assert same_blocks(base, wanted)
