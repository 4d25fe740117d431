"""The cache as a file: its permissions, its format, and what happens when it is damaged."""

import os
import sqlite3
import stat
from contextlib import closing

import pytest

from lore_notion.cache.database import Database
from lore_notion.cache.file import Cache
from lore_notion.cache.format import MIGRATIONS, migrate_format
from lore_notion.model.errors import CacheDamaged, CacheError
from lore_notion.sync import invariants


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_it_is_in_wal_mode_and_for_its_owner_alone(here):
    assert here.cache.db.value("PRAGMA journal_mode") == "wal"
    for path in (here.vault.folder, *here.vault.folder.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_an_older_format_is_migrated_and_a_newer_one_refused_untouched(here):
    here.create("memories", "Kept")
    path = here.cache.db.path
    here.close()
    with closing(Database(path)) as db:
        migrate_format(db, [*MIGRATIONS, "ALTER TABLE rows ADD COLUMN later TEXT"])
        assert db.all("SELECT title, later FROM rows") == [("Kept", None)]
    before = path.read_bytes()
    with pytest.raises(CacheError, match="Upgrade lore-notion"):
        Cache(path)
    assert path.read_bytes() == before


def test_a_migration_that_fails_changes_nothing(here):
    with pytest.raises(sqlite3.Error):
        migrate_format(here.cache.db, [*MIGRATIONS, "CREATE TABLE half (a); NOT SQL"])
    assert here.cache.db.value("PRAGMA user_version") == len(MIGRATIONS)
    assert not here.cache.db.value("SELECT count(*) FROM sqlite_master WHERE name = 'half'")


def test_another_programs_database_is_not_taken_over(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE theirs (a)")
    with pytest.raises(CacheDamaged, match="other program"):
        Cache(tmp_path / "other.db")


def test_a_full_disk_refuses_the_write_and_loses_nothing(here):
    here.create("memories", "Before")
    db = here.cache.db
    db.run(f"PRAGMA max_page_count = {db.value('PRAGMA page_count')}")
    with pytest.raises(CacheError, match="disk is full"):
        here.create("memories", "Too much", "word\n" * 100_000)
    here.crash()
    assert (here.sync().pushed, here.titles("memories")) == (1, ["Before"])


BREAKS = {
    "registered-collection": "UPDATE rows SET home = 'recipes'",
    "one-row-per-page": "DELETE FROM pages",
    "details-match-cells": """UPDATE rows SET fields = json_set(fields, '$."detail:Title"',
        json('{"spans": [{"text": "Other", "bold": true}]}'))""",
    "pull-only-never-pending": """UPDATE rows SET base = '{"extra:abc": "x"}'""",
    "pending-matches-difference": """UPDATE rows SET base = '{"Title": "Older"}'""",
    "quiet-vault-sends-nothing": "INSERT INTO outbox SELECT key, 1,0,1,0,0,NULL,0,0 FROM rows",
    "marks-never-pass-unread-data": "UPDATE pages SET body_due = 0, body_read_at = 1",
    "indexes-match-rows": "DELETE FROM keywords",
    "journal-explains-local": """UPDATE journal SET after = '{"Title": "Other"}'""",
    "links-resolve": "INSERT INTO links SELECT key, 'Topic', 'nowhere' FROM rows",
    "no-strays": "INSERT INTO outbox VALUES (99, 1, 0, 1, 0, 0, NULL, 0, 0)",
}


# Those of documents need a source, so they are with its tests.
@pytest.mark.parametrize(
    "invariant",
    [
        n
        for n in (*invariants.ROW_CHECKS, *invariants.VAULT_CHECKS)
        if not n.startswith("documents-")
    ],
)
def test_each_invariant_can_be_broken_and_is_then_repaired(team, here, invariant):
    team.add("memories", "Row", "Text")
    here.sync()
    here.cache.db.run(BREAKS[invariant])
    found = invariants.violations(here.cache)
    assert invariant in {violation.invariant for violation in found}
    invariants.repair(here.store, found)
    # A row of a collection that this version does not know is left for one that does.
    left = {violation.invariant for violation in invariants.violations(here.cache)}
    assert left == {invariant} & {"registered-collection"}
