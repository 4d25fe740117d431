"""What holds for any page, in either version of Notion's Markdown."""

import os
import random

import pytest

from lore_notion.document.compare import is_changed, is_rendering
from lore_notion.document.edit import edit_for, first_change
from lore_notion.document.merge import merge_blocks
from lore_notion.document.read import parse
from lore_notion.document.stored import from_typed
from lore_notion.document.tree import Version, children_at, walk
from lore_notion.document.write import write
from tests.support.documents import Pages, block_at, editable

SEEDS = range(int(os.environ.get("LORE_TEST_EXAMPLES", 200)))
versions = pytest.mark.parametrize("version", Version)


def pages():
    for seed in SEEDS:
        maker = Pages(random.Random(seed))
        yield seed, maker, maker.page()


@versions
def test_writing_and_reading_give_each_other_back(version):
    for seed, _, page in pages():
        text = write(page, version)
        assert parse(text, version) == page, seed
        assert write(parse(text, version), version) == text, seed


@versions
def test_any_change_to_a_tree_is_seen(version):
    for seed, maker, page in pages():
        before, after = (
            parse(write(side, version), version) for side in (page, maker.edited(page))
        )
        assert is_changed(write(before), write(after)), seed
        assert not is_rendering(after, before), seed


def test_a_new_signature_is_no_change():
    for seed, _, page in pages():
        assert not is_changed(write(page), write(page).replace("Signature=1", "Signature=2")), seed


def test_a_stored_body_that_an_agent_edits_changes_only_there():
    for seed, maker, page in pages():
        edited = maker.edited(page)
        assert parse(from_typed(write(edited), write(page))) == edited, seed


def test_a_stored_body_can_be_typed_into_another_row():
    for seed, _, page in pages():
        assert parse(from_typed(write(page))) == page, seed


def apart(maker, page):
    """Two paths, of which neither leads through the other, the later one first."""
    paths = editable(page)
    pairs = [(a, b) for a in paths for b in paths if a > b and a[: len(b)] != b]
    return maker.rng.choice(pairs) if pairs else None


def replayed(maker, seed, page, path, how):
    maker.rng.seed(seed)
    words = iter(range(10**6))
    maker.word = lambda: f"n{seed}n{next(words)}"
    return maker.edited(page, path, how)


def test_edits_to_different_blocks_both_survive_and_either_can_be_undone():
    for seed, maker, page in pages():
        if not (paths := apart(maker, page)):
            continue
        hows = maker.rng.choices(("change", "insert", "remove"), k=2)
        if hows == ["remove", "remove"] and len(block_at(page, paths[0][:-1]).children) == 2:
            hows[0] = "change"
        first, second = (replayed(maker, n, page, paths[n], hows[n]) for n in (0, 1))
        both = replayed(maker, 1, first, paths[1], hows[1])
        for ours, theirs in ((first, second), (second, first)):
            merged = merge_blocks(page, ours, theirs)
            assert (merged.blocks, merged.conflicts) == (both, []), seed
            undone = merge_blocks(ours, page, both, ours_first=True)
            assert not undone.conflicts, seed
            assert {b.head for b in walk(undone.blocks)} == {b.head for b in walk(theirs)}, seed


def test_a_conflict_is_the_one_block_and_keeping_ours_replaces_only_that():
    for seed, maker, page in pages():
        if not (paths := apart(maker, page)):
            continue
        ours, theirs = (replayed(maker, n, page, paths[0], "change") for n in (0, 1))
        mine = replayed(maker, 2, ours, paths[1], "change")
        merged = merge_blocks(page, mine, theirs)
        if merged.conflicts:
            (passage,) = merged.conflicts
            assert (*passage.path, passage.start) == paths[0], seed
            assert merged.blocks == replayed(maker, 2, theirs, paths[1], "change"), seed
            assert passage.replaced(merged.blocks, passage.ours) == mine, seed


def applied(text, version, edit):
    if edit.where == "anchor":
        assert text.count(edit.old) == 1
        for never_sent in ("X-Amz", "<unknown", "block_reference", "block-reference"):
            assert never_sent not in edit.old + edit.new
    return write(edit.expected, version)


@versions
def test_edits_lead_to_the_wanted_page_and_send_no_fixed_block(version):
    for seed, maker, page in pages():
        wanted = maker.edited(maker.edited(maker.edited(page)))
        text, requests = write(page, version), 0
        while change := first_change(parse(text, version), wanted):
            edit = edit_for(text, version, change)
            if edit is None:  # there is no text to quote between two fixed blocks
                around = children_at(parse(text, version), change.path)[change.start - 1 :]
                assert all(
                    block.holds_fixed
                    for block in around[: len(change.theirs) + 2 : len(change.theirs) + 1]
                ), seed
                break
            text, requests = applied(text, version, edit), requests + 1
            assert requests <= 6, seed
        else:
            assert parse(text, version) == wanted, seed


def test_a_toggle_that_one_side_emptied_is_still_the_toggle_that_the_other_edited():
    def toggle(inside):
        return f"<details>\n<summary>Deploy notes</summary>\n{inside}</details>"

    base = parse("Deploy notes follow\n" + toggle("\tone two three four five six seven\n"))
    ours = parse("Deploy notes follow\n" + toggle("\tone two three four five six eight\n"))
    merged = merge_blocks(base, ours, parse("Intro\nMore\n" + toggle("")))
    assert [(passage.path, write(passage.ours)) for passage in merged.conflicts] == [
        ((2,), "one two three four five six eight")
    ]


WEEK = "- This week\n\t- fix billing\n\t- ship search"
ROLLED = "- This week\n\t- offsite\n- Last week\n\t- fix billing\n\t- ship search"
NEXT = "- This week\n\t- offsite\n- Next week\n\t- fix billing\n\t- ship search"
MOVED_UP = f"{WEEK}\n- Next week\n\t- holiday"


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "wanted"),
    [
        (WEEK, "- This week\n\t- fix billing", ROLLED, ROLLED.removesuffix("\n\t- ship search")),
        (WEEK, f"{WEEK}\n\t- call", f"{ROLLED}\n\t- call", f"{ROLLED}\n\t- call"),
        (WEEK, WEEK.replace("fix", "test"), ROLLED, ROLLED.replace("fix", "test")),
        (NEXT, f"{NEXT}\n\t- call", MOVED_UP, MOVED_UP.replace("search", "search\n\t- call")),
    ],
)
def test_an_edit_follows_the_contents_when_their_title_is_used_again(base, ours, theirs, wanted):
    merged = merge_blocks(*map(parse, (base, ours, theirs)))
    assert (merged.blocks, merged.conflicts) == (parse(wanted), [])
