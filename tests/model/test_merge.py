"""Properties of the three-way merge of cells, over generated rows."""

from hypothesis import given, settings
from hypothesis import strategies as st

from lore_notion.model.merge import merge
from lore_notion.model.registry import RECORDS

MEMORY = RECORDS["memory"]
seeded = settings(derandomize=True, max_examples=300, deadline=None)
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
        assert ({k: sorted(v) for k, v in merged.local.items()}, merged.conflicts) == (
            {k: sorted(v) for k, v in moved.items()},
            [],
        )


@seeded
@given(rows, rows, rows)
def test_what_we_changed_is_in_the_result_or_in_a_clash(base, local, remote):
    merged = merge(MEMORY, base, local, remote, MEMORY.fields)
    lost = {conflict.field: conflict.ours for conflict in merged.conflicts}
    for name in ("Title", "Review By"):
        if local.get(name) != base.get(name):
            assert lost.get(name, merged.local.get(name)) == local.get(name)
    was, ours, theirs = (set(side.get("Tags", ())) for side in (base, local, remote))
    assert set(merged.local.get("Tags", ())) == (ours & theirs) | (ours - was) | (theirs - was)
