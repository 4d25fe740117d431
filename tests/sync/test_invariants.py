"""The invariants are checked for many rows at once, and each violation names the right row."""

import pytest

from lore_notion.cache import journal
from lore_notion.model.errors import CacheDamaged
from lore_notion.sync import invariants

INDEXES, JOURNAL = "indexes-match-rows", "journal-explains-local"
PENDING = "pending-matches-difference"
SEND = "INSERT INTO sends VALUES (?1, 'update', '{}', '{}', 0, '', NULL)"
# Whether the rows are synced, the damage to one of them, and what must then be said of it.
BREAKS = [
    (False, "DELETE FROM labels WHERE row_key = ?", INDEXES, "Its label index"),
    (False, "INSERT INTO labels VALUES ('other', ?)", INDEXES, "Its label index"),
    (False, "DELETE FROM unembedded WHERE row_key = ?", INDEXES, "Its vector index"),
    (False, "UPDATE rows SET title = 'Other' WHERE key = ?", INDEXES, "Its key index"),
    (False, "DELETE FROM links WHERE row_key = ?", INDEXES, "Its link index"),
    (False, "UPDATE keywords SET body = 'Other' WHERE rowid = ?", INDEXES, "Its keyword index"),
    (False, "DELETE FROM outbox WHERE row_key = ?", PENDING, "nothing is queued"),
    (False, "UPDATE outbox SET ready = NOT ready WHERE row_key = ?", PENDING, "must wait"),
    (True, SEND, PENDING, "unconfirmed write"),
    (True, "DELETE FROM pages WHERE row_key = ?", "one-row-per-page", "both"),
    (
        False,
        "DELETE FROM journal WHERE id = (SELECT max(id) FROM journal WHERE row_key = ?)",
        JOURNAL,
        "its Keywords",
    ),
    (
        False,
        "UPDATE journal SET after = json_remove(after, '$.body') WHERE row_key = ?",
        JOURNAL,
        "its body",
    ),
]


@pytest.fixture
def rows(here, monkeypatch):
    """Several batches of them, with histories that are read in several parts."""
    monkeypatch.setattr(invariants, "_BATCH", 3)
    monkeypatch.setattr(journal, "_BATCH", 2)
    project = here.create("projects", "Billing")
    ids = [here.create("memories", f"Row {n}", "Text", Project=[project]) for n in range(6)]
    for keywords in ("one", "two"):
        for row_id in ids:
            here.update(row_id, Keywords=keywords)
    return ids


@pytest.mark.parametrize("synced", [False, True])
def test_only_the_damaged_row_is_reported(here, rows, synced):
    if synced:
        here.sync()
    db = here.cache.db
    for _, damage, invariant, words in (each for each in BREAKS if each[0] == synced):
        for row in map(here.row, rows):
            db.run("BEGIN")
            db.run(damage, [row.key])
            found = invariants.violations(here.cache)
            db.run("ROLLBACK")
            assert [(v.invariant, v.row_id) for v in found] == [(invariant, row.id)], damage
            assert words in found[0].message


def test_a_history_whose_start_has_aged_out_explains_only_what_changed_since(here, rows):
    here.cache.db.run("DELETE FROM journal WHERE action = 'create'")
    assert invariants.violations(here.cache) == []
    here.cache.db.run("UPDATE journal SET after = replace(after, 'two', 'three')")
    assert [(v.invariant, v.row_id) for v in invariants.violations(here.cache)] == [
        (JOURNAL, row_id) for row_id in rows
    ]


def test_a_journal_entry_that_cannot_be_undone_is_damage(here, rows):
    here.cache.db.run("UPDATE journal SET before = '{' WHERE id = (SELECT max(id) FROM journal)")
    with pytest.raises(CacheDamaged):
        invariants.violations(here.cache)


def test_a_repeated_passage_is_found_in_live_rows_only(here):
    twice = "A sentence of some length.\n\n" * 2
    here.create("memories", "Once", "A sentence of some length.")
    here.update(here.create("memories", "Archived", twice), archived=True)
    here.create("memories", "Twice", twice)
    assert [row.title for row, _ in invariants.repeated_blocks(here.cache)] == ["Twice"]
