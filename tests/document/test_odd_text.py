"""Text that nobody would write on purpose: pieces of every syntax, in any order."""

import os
import random
import re

import pytest

from lore_notion.document.compare import is_rendering
from lore_notion.document.edit import edit_for, first_change
from lore_notion.document.fixed import with_fixed
from lore_notion.document.read import parse
from lore_notion.document.stored import as_typed, from_typed, merge_texts
from lore_notion.document.tree import Version
from lore_notion.document.write import write

SEEDS = range(int(os.environ.get("LORE_TEST_EXAMPLES", 400)))
PIECES = [
    *("\n", "\n", "\n", "\n\n", "\n\t", "\n  ", " ", " ", "- ", "1. ", "> ", "# ", "- [ ] ", "---"),
    *("*", "**", "_", "~~", "`", "\n```\n", "\n~~~ x ", "\n$$\n", "$", "\\", "|", "\n| --- |\n"),
    *("[", "]", "](https://a.example)", "!", "<", ">", "<br>", "<b>", "</b>", "<code>", "</code>"),
    *("\n<details>\n", "\n</details>\n", "\n<summary>", "</summary>\n", "\n<callout>\n"),
    *("\n</callout>\n", "\n<table>\n", "\n</table>\n", "\n<tr>\n", "\n</tr>\n", "<td>", "</td>"),
    *('<span color="red">', "</span>", ' {color="red"}', "<empty-block/>", "&amp;", "\u00a0"),
]


def odd(rng, name="w"):
    pieces = (f"{name}{n}x," if rng.random() < 0.3 else rng.choice(PIECES) for n in range(30))
    return "".join(pieces)


def names_in(text):
    return set(re.findall(r"[a-z]\d+x", text))


def test_typed_text_keeps_every_word_and_is_stored_in_a_form_that_stays():
    for seed in SEEDS:
        text = odd(random.Random(seed))
        stored = from_typed(text)
        assert names_in(stored) == names_in(text), seed
        assert parse(write(parse(stored))) == parse(stored), seed


@pytest.mark.parametrize("version", Version)
def test_any_text_is_read_and_keeps_every_word(version):
    for seed in SEEDS:
        text = odd(random.Random(seed))
        assert names_in(write(parse(text, version))) == names_in(text), seed


def test_a_merge_drops_nothing_that_a_side_added():
    for seed in SEEDS:
        rng = random.Random(seed)
        base, ours, theirs = (from_typed(odd(rng, name)) for name in "abc")
        text, conflicts = merge_texts(base, ours, theirs)
        kept = text + "".join(write(passage.ours) for passage in conflicts)
        assert names_in(ours) | names_in(theirs) <= names_in(kept), seed
        for passage in conflicts:  # each stands where it says
            assert passage.replaced(parse(text), passage.theirs) == parse(text), seed


@pytest.mark.parametrize("version", Version)
def test_edits_lead_from_any_body_to_any_other(version):
    for seed in SEEDS:
        rng = random.Random(seed)
        held, wanted = (parse(from_typed(odd(rng, name))) for name in "ab")
        text, wanted = write(held, version), with_fixed(held, wanted)
        for _ in range(40):
            if not (change := first_change(parse(text, version), wanted)):
                break
            edit = edit_for(text, version, change)
            assert edit, seed
            text = write(edit.expected, version)
        assert is_rendering(wanted, parse(text, version)), seed


LONG = "Ask the billing team before you change the limit, as they"


@pytest.mark.parametrize(
    "stored",
    [
        "## Ticket #",
        "## #",
        "## Ticket ##",
        "(a) First\n---",
        "a) First\n---",
        "> Either a\\|b\n---",
        f"> {LONG}\n> own it",
    ],
)
def test_an_exported_body_that_commonmark_would_misread_comes_back_whole(stored):
    assert parse(from_typed(as_typed(stored))) == parse(stored)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("## Ticket ##", "## Ticket"),
        ("1) First\n---", "1. First\n---"),
        ("Text\n2024) foo\n---", "Text\n2024) foo\n---"),
        ("1) One\n2) Two\n---", "1. One\n2. Two\n---"),
        ("+\tfoo\n---", "- foo\n---"),
        (
            "| a |\n:--\n| b |",
            '<table header-row="true">\n<tr>\n<td>a</td>\n</tr>\n<tr>\n<td>b</td>\n</tr>\n</table>',
        ),
        (f"- a\n\n- b\n> {LONG}\n> own it", f"- a\n- b\n> {LONG} own it"),
        ("1234) First\n---", "1. First\n---"),
        (f"Note\n\n> {LONG}\n> own it", f"Note\n> {LONG} own it"),
        (f"> {LONG}\n> own it\n>\n> Ada", f"> {LONG} own it\n> Ada"),
    ],
)
def test_commonmark_that_looks_like_such_a_body_is_read_as_meant(typed, stored):
    assert parse(from_typed(typed)) == parse(stored)
