"""The cache's tables, and the migrations that bring an older file forward.

Format N is what `MIGRATIONS[:N]` build. A released migration is never edited: add another.

Some stored names differ from the code's:
- `home` is a row's database, and `rows.receipt` is its Lore ID.
- `doubts` is the queue of pages to refetch, and `raised` counts how often each was queued.
- `outbox.caution` is its trash guard, and `outbox.heir_key` is the row that it is merged into.
- `pass_requests.wish` has the options of the requested pass.
- `outside` lists the targets of links that are not rows of the vault.
- `tried` has the changes that Dream must not try again yet.
- `row_key` in `passage_vectors` and `unembedded_passages` is a passage's id.
"""

import sqlite3
import time
from collections.abc import Sequence

from lore_notion.cache.database import Database
from lore_notion.model.errors import CacheError

APPLICATION_ID = 0x4C4F5245  # "LORE"

_FORMAT_1 = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE rows (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    home TEXT NOT NULL,
    collection TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('live', 'archived', 'hidden')),
    title TEXT NOT NULL,
    natural_key TEXT,
    receipt TEXT,
    created_at TEXT NOT NULL,
    edited_at TEXT NOT NULL,
    created_by TEXT NOT NULL,
    edited_by TEXT NOT NULL,
    derived TEXT,
    fields TEXT NOT NULL,  -- local, less the body
    base TEXT,             -- the patch from local to base, or NULL while there is no page
    body TEXT NOT NULL
);
CREATE INDEX rows_by_collection ON rows (collection, state, edited_at);
CREATE INDEX rows_by_natural_key ON rows (natural_key) WHERE natural_key IS NOT NULL;
CREATE INDEX rows_by_receipt ON rows (receipt) WHERE receipt IS NOT NULL;
CREATE INDEX rows_unconfirmed ON rows (home) WHERE base IS NOT '{}';
CREATE INDEX rows_edited ON rows (home) WHERE base != '{}';

CREATE TABLE aliases (id TEXT PRIMARY KEY, row_key INTEGER NOT NULL);
CREATE INDEX aliases_by_row ON aliases (row_key);
CREATE TABLE links (
    row_key INTEGER NOT NULL, field TEXT NOT NULL, target TEXT NOT NULL,
    PRIMARY KEY (row_key, field, target)
) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (target, field);
CREATE TABLE outside (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE labels (
    label TEXT NOT NULL, row_key INTEGER NOT NULL, PRIMARY KEY (label, row_key)
) WITHOUT ROWID;
CREATE INDEX labels_by_row ON labels (row_key);
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    row_key INTEGER NOT NULL,
    position INTEGER NOT NULL,
    digest BLOB NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX vectors_by_row ON vectors (row_key);
CREATE TABLE unembedded (ticket INTEGER PRIMARY KEY AUTOINCREMENT, row_key INTEGER NOT NULL UNIQUE);
CREATE TABLE usage (row_key INTEGER PRIMARY KEY, reads INTEGER NOT NULL, last_read TEXT NOT NULL);
CREATE TABLE queries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    query TEXT NOT NULL,
    session TEXT NOT NULL,
    project TEXT NOT NULL,
    row_keys TEXT NOT NULL
);
CREATE INDEX queries_by_time ON queries (at);

CREATE TABLE pages (
    row_key INTEGER PRIMARY KEY,
    stamp REAL NOT NULL,
    listing INTEGER NOT NULL,
    fetched_at REAL NOT NULL,
    body_due INTEGER NOT NULL,
    body_read_at REAL NOT NULL,
    truncated INTEGER NOT NULL,
    unrendered INTEGER NOT NULL,
    version INTEGER NOT NULL
);
CREATE INDEX pages_by_body_due ON pages (body_due, stamp) WHERE body_due > 0;
CREATE INDEX pages_by_body_age ON pages (body_read_at) WHERE body_read_at > 0;
CREATE TABLE doubts (id TEXT PRIMARY KEY, home TEXT NOT NULL, raised INTEGER NOT NULL);

CREATE TABLE journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    row_key INTEGER NOT NULL,
    action TEXT NOT NULL,
    origin TEXT NOT NULL,
    at REAL NOT NULL,
    recorded_at REAL NOT NULL,
    actor TEXT NOT NULL,
    reason TEXT NOT NULL,
    run_id TEXT,
    before TEXT NOT NULL,
    after TEXT NOT NULL
);
CREATE INDEX journal_by_row ON journal (row_key);
CREATE INDEX journal_by_run ON journal (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX journal_by_time ON journal (recorded_at);
CREATE TABLE people (id TEXT PRIMARY KEY, name TEXT);

CREATE TABLE outbox (
    row_key INTEGER PRIMARY KEY,
    ticket INTEGER NOT NULL,
    bulk INTEGER NOT NULL,
    ready INTEGER NOT NULL,
    queued_at REAL NOT NULL,
    due_at REAL NOT NULL,
    parked TEXT,
    caution INTEGER NOT NULL,
    heir_key INTEGER NOT NULL
);
CREATE INDEX outbox_in_order ON outbox (bulk, ticket) WHERE ready AND parked IS NULL;
CREATE TABLE waits (
    row_key INTEGER NOT NULL, target_key INTEGER NOT NULL, PRIMARY KEY (row_key, target_key)
) WITHOUT ROWID;
CREATE INDEX waits_by_target ON waits (target_key);
CREATE TABLE sends (
    row_key INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    sent TEXT NOT NULL,
    payload TEXT NOT NULL,
    sent_at REAL NOT NULL,
    sender TEXT NOT NULL,
    committed_id TEXT
);
CREATE TABLE conflicts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    row_key INTEGER NOT NULL,
    field TEXT NOT NULL,
    ours TEXT NOT NULL,
    theirs TEXT NOT NULL,
    reason TEXT NOT NULL,
    at REAL NOT NULL
);
CREATE INDEX conflicts_by_row ON conflicts (row_key);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    summary TEXT NOT NULL,
    actor TEXT NOT NULL,
    started_at REAL NOT NULL,
    undoes TEXT,
    options TEXT NOT NULL
);
CREATE TABLE steps (
    id INTEGER PRIMARY KEY, run_id TEXT NOT NULL, row_id TEXT NOT NULL, step TEXT NOT NULL
);
CREATE INDEX steps_by_run ON steps (run_id);

CREATE TABLE dreams (id TEXT PRIMARY KEY, at REAL NOT NULL, facts TEXT NOT NULL);
CREATE TABLE dream_notes (
    dream_id TEXT NOT NULL, number INTEGER NOT NULL, row_keys TEXT NOT NULL, note TEXT NOT NULL,
    UNIQUE (dream_id, number)
);
CREATE TABLE exported (
    file TEXT NOT NULL, row_key INTEGER NOT NULL, marker TEXT NOT NULL, digests TEXT NOT NULL,
    UNIQUE (file, row_key)
);
CREATE TABLE tried (signature TEXT PRIMARY KEY, until REAL NOT NULL);

CREATE TABLE notices (subject TEXT PRIMARY KEY, message TEXT NOT NULL, at REAL NOT NULL);
CREATE TABLE pass_requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT, wish TEXT NOT NULL, result TEXT
)
"""

# Bodies are read as trees, and cells keep their rich text. The keyword index is dropped so that
# opening the file rebuilds it, and every database is listed again for its cells' formatting.
_FORMAT_2 = """
CREATE TABLE conflict_passages (
    id INTEGER PRIMARY KEY,  -- the conflict's
    base TEXT NOT NULL,
    place TEXT NOT NULL,
    body_id INTEGER NOT NULL
);
CREATE INDEX conflict_passages_by_body ON conflict_passages (body_id);
CREATE TABLE conflict_bodies (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE v2_bodies (row_key INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE typed_bodies (row_key INTEGER PRIMARY KEY);
CREATE INDEX outbox_parked ON outbox (ticket) WHERE parked IS NOT NULL;

CREATE TABLE document_roots (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    lost_at REAL NOT NULL,
    unused_at REAL NOT NULL
);
CREATE TABLE documents (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    root TEXT NOT NULL,
    parent TEXT NOT NULL,
    holder TEXT NOT NULL,
    stamp REAL NOT NULL,
    checked_at REAL NOT NULL,
    read_at REAL NOT NULL,
    listed_at REAL NOT NULL,
    need INTEGER NOT NULL,
    due INTEGER NOT NULL,
    asked INTEGER NOT NULL,
    truncated INTEGER NOT NULL,
    problem TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    title TEXT NOT NULL,
    cells TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX documents_by_root ON documents (root, kind);
CREATE INDEX documents_by_parent ON documents (parent);
CREATE INDEX documents_by_due ON documents (due) WHERE due > 0;
CREATE INDEX documents_by_age ON documents (read_at);
CREATE INDEX documents_undated ON documents (stamp) WHERE stamp = 0;
CREATE TABLE gone_documents (id TEXT PRIMARY KEY, declined_at REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document_key INTEGER NOT NULL,
    title TEXT NOT NULL,
    heading TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX passages_by_document ON passages (document_key);
CREATE TABLE passage_vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    row_key INTEGER NOT NULL,
    position INTEGER NOT NULL,
    digest BLOB NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX passage_vectors_by_row ON passage_vectors (row_key);
CREATE TABLE unembedded_passages (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT, row_key INTEGER NOT NULL UNIQUE
);

INSERT INTO typed_bodies SELECT key FROM rows WHERE body != ''
    AND (base IS NULL OR (json_valid(base) AND json_type(base, '$.body') IS NOT NULL));
UPDATE pages SET fetched_at = -1;
UPDATE meta SET value = json_set(value, '$.relist', json('true'))
    WHERE name LIKE 'marks %' AND json_valid(value);
DROP TABLE IF EXISTS keywords
"""

MIGRATIONS: Sequence[str] = (_FORMAT_1, _FORMAT_2)


def migrate_format(db: Database, migrations: Sequence[str] = MIGRATIONS) -> None:
    """Create or migrate the tables. A file that is newer, or is not ours, is left untouched."""
    found = _format_of(db, len(migrations))
    _use_wal(db)
    if found == len(migrations):
        return
    with db.transaction():
        # Another process may have done it while we waited for the lock.
        for script in migrations[_format_of(db, len(migrations)) :]:
            for statement in script.split(";"):
                db.run(statement)
        db.run(f"PRAGMA application_id = {APPLICATION_ID}")
        db.run(f"PRAGMA user_version = {len(migrations)}")


def _format_of(db: Database, newest: int) -> int:
    with db.snapshot():
        version: int = db.value("PRAGMA user_version")
        ours = db.value("PRAGMA application_id") == APPLICATION_ID
        used = db.value("SELECT count(*) FROM sqlite_master")
    if version > newest:
        raise CacheError(
            f"The cache {db.path} has format {version}, newer than this Lore's {newest}.",
            hint="Upgrade lore-notion; the file was not changed.",
        )
    if used and not (ours and version):
        raise db.damaged("it is some other program's database")
    return version


def _use_wal(db: Database) -> None:
    # This switch does not wait for a lock as other statements do, and processes may start together.
    for _ in range(200):
        try:
            db.connection.execute("PRAGMA journal_mode = WAL").fetchall()
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                break
            time.sleep(0.025)
        else:
            return
    db.all("PRAGMA journal_mode = WAL")
