"""Fixed seeds, the proof that they can fail, and the scripts that once did."""

import json
from collections import Counter
from pathlib import Path

import pytest

from lore_notion.cache.conflicts import Conflicts
from lore_notion.document import compare
from lore_notion.model import cells, rich_text
from lore_notion.notion import pages
from lore_notion.notion.scan import Scanner
from lore_notion.sync.pull_merge import PullMerger
from lore_notion.sync.send import Sender
from tests.simulation import shortcuts
from tests.simulation.attempts import attempt

FAULTS = {
    *(
        "offline",
        "429",
        "409",
        "502",
        "timeout",
        "garbage",
        "lost_reply",
        "late_commit",
        "saved_503",
    ),
    *("query lag", "capped query", "skewed clock", "crash with a write open"),
    *("trash", "restore", "duplicated page", "renamed column"),
    *("Markdown v2", "synced reference", "kept ours", "kept theirs"),
}
SHRUNK = json.loads(Path(__file__).with_name("shrunk.json").read_text())


def test_ten_seeds_come_to_rest_whole_and_meet_every_fault():
    happened = Counter()
    for seed in range(10):
        failure, events, _ = attempt(seed)
        assert failure is None, f"python -m tests.simulation {seed} 1"
        happened += events
    assert FAULTS - happened.keys() == set()


@pytest.mark.parametrize("name", SHRUNK)
def test_a_script_that_once_failed(name):
    seed, script = SHRUNK[name]
    steps = [(move, int(number)) for move, number in map(str.split, script.split(", "))]
    assert attempt(seed, steps)[0] is None


def _no_paging(page, source):
    yield from ()


def _trusts_a_capped_listing(scanner, *, stuck):
    scanner._replace_window()


def _words_alone(text):
    return "".join(span.text for span in text)


GUARDS = {
    "settling": (PullMerger, "read_after_edit_minute", lambda *_: True),
    "the send record": (Sender, "leave_open", lambda sender, send, _: sender.close(send)),
    "relation paging": (pages, "complete", _no_paging),
    "the complete-listing check": (Scanner, "_restart", _trusts_a_capped_listing),
    "a title's formatting": (rich_text, "with_text", lambda spans, text: [{"text": text}]),
    "a range's end": (cells, "_starting", lambda detail, start: {"start": start}),
    "exact comparison": (compare, "_rendered_text", _words_alone),
    "keeping a passage": (Conflicts, "add_passages", lambda *_: None),
    "the stale-result check": (PullMerger, "lag_of", lambda *_: -1),
}
FIRST_SEED = {"exact comparison": 1, "the stale-result check": 3}  # earlier ones do not need it


@pytest.mark.parametrize("guard", GUARDS)
def test_it_fails_without(guard, monkeypatch):
    monkeypatch.setattr(*GUARDS[guard])
    shortcuts.patch(monkeypatch.setattr)
    seeds = range(FIRST_SEED.get(guard, 0), 50)
    failure = next(filter(None, (attempt(seed)[0] for seed in seeds)), None)
    assert failure and failure[1].startswith("AssertionError")
