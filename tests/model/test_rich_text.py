import random

import pytest

from lore_notion.model import cells, rich_text
from lore_notion.model.alignment import shared_stretches

LINK = {"link": "https://example.com"}
BOLD = {"bold": True}
ADA = {"text": "@Ada Byron", "mention": {"user": {"id": "1"}}}


def spans(*parts):
    pairs = ((part, {}) if isinstance(part, str) else part for part in parts)
    return [pair if isinstance(pair, dict) else {"text": pair[0], **pair[1]} for pair in pairs]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (spans(("R&amp;D", BOLD), " by ", ADA), spans(("R&D", BOLD), " by ", ADA)),
        (spans("See ", ("the docs", LINK)), spans("See ", ("the new docs", LINK), " first")),
        (spans("See ", ("the docs", LINK)), spans("See other things")),
        (spans("Ask ", ADA), spans("Ask @Ada")),
        (spans("Ask ", ADA), spans("Ask @Ada L. Byron")),
        (spans(ADA, ADA, " x"), spans(ADA, ADA, " y")),
        (spans(("a", LINK), ", b, c, d"), spans("b, c, d, ", ("a", LINK))),
        (spans(("cat", LINK), " food"), spans("category food")),
        (spans("部署", ("文档", LINK), "在此"), spans("新部署", ("文档", LINK), "在此处")),
    ],
)
def test_an_edit_keeps_the_spans_that_it_leaves_alone(old, new):
    assert rich_text.with_text(old, rich_text.text_of(new)) == new


def test_formatting_merges_mark_by_mark_and_two_links_clash():
    ours, theirs = spans(("a b", BOLD)), spans("a ", ("b", LINK))
    assert rich_text.merged([], ours, theirs, "a b") == spans(("a ", BOLD), ("b", BOLD | LINK))
    assert rich_text.merged([], spans(("a b", {"link": "/other"})), theirs, "a b") is None


@pytest.mark.parametrize("vocabulary", [3, 5_000])
def test_scattered_edits_to_a_long_text_leave_most_of_it_matched(vocabulary):
    rng = random.Random(vocabulary)
    words = [f"w{rng.randrange(vocabulary)}" for _ in range(20_000)]
    old, new = " ".join(words), " ".join("x" if rng.random() < 0.02 else word for word in words)
    found = shared_stretches(old, new)
    assert all(old[i : i + n] == new[j : j + n] for i, j, n in found)
    assert sum(n for *_, n in found) > 0.8 * len(old)


@pytest.mark.parametrize(
    ("start", "end", "new", "new_end"),
    [
        ("2031-01-05", "2031-01-20", "2031-01-20", "2031-01-20"),
        ("2031-01-05", "2031-01-20", "2031-02-01", "2031-02-16"),
        ("2031-01-05T09:00Z", "2031-01-05T10:30Z", "2031-01-05T11:00Z", "2031-01-05T12:30"),
        ("2031-01-05T09:00Z", "2031-01-06T10:30Z", "2031-01-09", "2031-01-10T10:30"),
    ],
)
def test_a_range_keeps_its_end_or_else_its_length(start, end, new, new_end):
    assert cells.fitted({"start": start, "end": end}, new)["end"][:16] == new_end
