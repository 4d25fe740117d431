"""The search for pairs: its measure of likeness, and what it reads."""

from itertools import product

import pytest

from lore_notion.hygiene import pairs, trigram_table
from lore_notion.hygiene.trigram_table import TrigramTable
from lore_notion.model.similarity import jaccard, trigrams

TEXTS = ["", " ", "a", "aaaa aaaa", "R&amp;D  budget", "r&d BUDGET", "İstanbul", "e\u0301té", "été"]
TEXTS += ["請求書の再送", "請求書の丸め", "🙂 ok \ud800", "Retry twice", "Retry twice, then stop"]


@pytest.mark.parametrize("room", [1, 10**6])
def test_the_table_gives_exactly_what_sets_of_trigrams_give(monkeypatch, room):
    for name in ("_TEXTS_AT_ONCE", "_MOST_MARKS"):
        monkeypatch.setattr(trigram_table, name, room)
    places = [*product(range(len(TEXTS)), repeat=2)] * 3
    assert TrigramTable(TEXTS).similarities(*zip(*places, strict=True)) == [
        jaccard(trigrams(TEXTS[one]), trigrams(TEXTS[other])) for one, other in places
    ]
    assert TrigramTable(["", ""]).similarities([0], [1]) == [0]


def test_a_pair_is_found_among_many_without_comparing_them_all(here, monkeypatch):
    with here.vault.writing("test") as writer:
        for n in range(600):
            writer.create("memories", {"Title": f"Service {n} restarts nightly", "Tags": ["ci"]})
    ids = {
        here.create("memories", title)
        for title in ("Archive the ledger exports", "Ledger exports: archive them")
    }
    compared, real = [], TrigramTable.similarities
    monkeypatch.setattr(
        TrigramTable, "similarities", lambda *given: compared.extend(given[1]) or real(*given)
    )
    found = [
        {pair.one.id, pair.other.id} for pair in pairs.candidate_pairs(here.vault.session(), None)
    ]
    assert ids in found and len(compared) < 602 * 2 * pairs.NEIGHBOURS


@pytest.fixture
def parsed(here, monkeypatch):
    """The cells that the cache has decoded."""
    texts, db = [], here.cache.listings._db
    real = db.loads
    monkeypatch.setattr(db, "loads", lambda text: texts.append(text) or real(text))
    return texts


def test_rows_are_read_only_for_the_pairs_that_pass(here, parsed):
    for title in ("Retry twice", "Retry twice!", "Retry the upload", "Zebras"):
        here.create("memories", title, Tags=["ci"])
    session = here.vault.session()
    assert len([*pairs.candidate_pairs(session, None)]) == 6
    parsed.clear()
    (pair,) = pairs.candidate_pairs(session, None, least_similarity=0.6)
    assert {pair.one.title, pair.other.title} == {"Retry twice", "Retry twice!"}
    assert (pair.shared_tags, sum("Title" in text for text in parsed)) == (1, 2)


def test_a_projects_scan_never_looks_into_other_projects_rows(here):
    web, api = (here.create("projects", name) for name in ("Web", "API"))
    ids = {here.create("memories", "Apples", Project=[web]), here.create("memories", "Bricks")}
    other = here.row(here.create("memories", "Zebras", Project=[api]))
    # SQLite and Python would both fail on these cells.
    here.cache.listings._db.run("UPDATE rows SET fields = '{' WHERE key = ?", [other.key])
    here.check = lambda: None
    assert {item["entityId"] for item in here.do("debt scan", projectName="Web")["items"]} == ids
