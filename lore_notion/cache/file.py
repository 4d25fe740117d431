"""A cache file, opened and brought up to date. Any number of processes may hold one at once."""

import shutil
from contextlib import closing
from pathlib import Path

from lore_notion.cache.bodies import Bodies
from lore_notion.cache.conflicts import Conflicts
from lore_notion.cache.database import Database
from lore_notion.cache.document_queue import DocumentQueue
from lore_notion.cache.documents import Documents
from lore_notion.cache.dreams import Dreams
from lore_notion.cache.exported import Exported
from lore_notion.cache.fact_words import FactWords
from lore_notion.cache.format import migrate_format
from lore_notion.cache.journal import Journal
from lore_notion.cache.keywords import Keywords
from lore_notion.cache.listings import Listings
from lore_notion.cache.outbox import Outbox
from lore_notion.cache.pages import Pages
from lore_notion.cache.passages import Passages
from lore_notion.cache.requests import PassRequests
from lore_notion.cache.reuse import Reuse
from lore_notion.cache.rows import Rows
from lore_notion.cache.runs import Runs
from lore_notion.cache.state import State
from lore_notion.cache.usage import Usage
from lore_notion.cache.vectors import Vectors
from lore_notion.cache.views import refresh_views

CACHE_FILE = "cache.db"
BACKUPS_FOLDER = "backups"  # beside the cache, for every copy that Lore makes by itself


class Cache:
    def __init__(self, path: Path) -> None:
        self.db = db = Database(path)
        self.reuse = Reuse(db)
        self.vectors = Vectors(db)
        self.keywords = Keywords(db, self.vectors)
        self.fact_words = FactWords(db)
        self.rows = Rows(db, self.keywords, self.fact_words, self.vectors)
        self.listings = Listings(db, self.rows)
        self.passages = Passages(db)
        self.documents = Documents(db, self.passages)
        self.document_queue = DocumentQueue(db)
        self.usage = Usage(db)
        self.pages = Pages(db)
        self.bodies = Bodies(db)
        self.journal = Journal(db, self.reuse)
        self.outbox = Outbox(db)
        self.conflicts = Conflicts(db)
        self.runs = Runs(db, self.reuse)
        self.dreams = Dreams(db)
        self.exported = Exported(db)
        self.state = State(db)
        self.pass_requests = PassRequests(db)
        self.transaction = db.transaction
        self.snapshot = db.snapshot
        self.large_page_cache = db.large_page_cache
        try:
            migrate_format(db)
            refresh_views(db)
            if not (self.keywords.is_current() and self.fact_words.is_current()):
                self.rows.rebuild_indexes()
            if not self.passages.is_current():
                self.documents.reindex()
        except BaseException:
            db.close()
            raise

    def close(self) -> None:
        self.db.close()

    def rebuild_indexes(self) -> None:
        self.rows.rebuild_indexes()
        self.documents.reindex()

    def unembedded(self) -> int:
        """The rows, and the passages of documents, that wait for their vectors."""
        return self.vectors.backlog() + self.passages.vectors.backlog()

    def queue_missing_vectors(self) -> None:
        self.vectors.queue_missing()
        self.passages.queue_missing()

    def data_version(self) -> int:
        """A number that changes when another connection commits."""
        return int(self.db.value("PRAGMA data_version"))

    def scrub(self) -> bool:
        """Rid the files of erased text. False if a reader kept the write-ahead log in use."""
        shutil.rmtree(self.db.path.with_name(BACKUPS_FOLDER), ignore_errors=True)
        self.keywords.compact()
        self.fact_words.compact()
        self.passages.compact()
        return not self.db.value("PRAGMA wal_checkpoint(TRUNCATE)")

    def optimize(self) -> None:
        self.keywords.compact()
        self.fact_words.compact()
        self.passages.compact()
        self.db.all("PRAGMA wal_checkpoint(PASSIVE)")

    def copy_to(self, path: Path) -> None:
        """Replaces the file at `path` with a consistent copy, even while others are writing."""
        remove_file(path)
        with closing(Database(path)) as copy:
            self.db.copy_into(copy)

    def check_file(self) -> None:
        """Reads every page of the file, and raises `CacheDamaged` if one is bad."""
        verdict = self.db.value("PRAGMA integrity_check(1)")
        # The keyword index has an invariant of its own, and is rebuilt in place.
        if verdict != "ok" and "FTS5" not in verdict:
            raise self.db.damaged(" ".join(verdict.split())[:80])


def remove_file(path: Path) -> None:
    """With its write-ahead log, which would otherwise be taken for the next file's."""
    for ending in ("-wal", "-shm", "-journal", ""):
        path.with_name(path.name + ending).unlink(missing_ok=True)
