"""Session memory, in a file of its own, so that no sync, backup or snapshot can carry it off."""

import hashlib
from collections.abc import Iterable
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

from lore_notion.cache.database import Database
from lore_notion.cache.format import migrate_format
from lore_notion.cache.term_matches import match_any
from lore_notion.model.errors import CacheDamaged
from lore_notion.model.transcript import Chat, Distillation, Turn
from lore_notion.model.words import searchable

SESSIONS_FILE = "sessions.db"

_FORMAT_1 = """
CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL DEFAULT '',
    project TEXT NOT NULL DEFAULT '',
    last_at REAL NOT NULL DEFAULT 0,
    read_to INTEGER NOT NULL DEFAULT 0,
    head TEXT NOT NULL DEFAULT '',
    prompts INTEGER NOT NULL DEFAULT 0,
    saved_prompts INTEGER NOT NULL DEFAULT 0,
    saved_turn INTEGER NOT NULL DEFAULT 0,
    saving_turn INTEGER NOT NULL DEFAULT 0,
    synopsis_id TEXT NOT NULL DEFAULT '',
    woken INTEGER NOT NULL DEFAULT -1
);
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat TEXT NOT NULL, role TEXT NOT NULL, text TEXT NOT NULL, at REAL NOT NULL,
    digest BLOB NOT NULL, UNIQUE (chat, digest)
);
CREATE INDEX turns_by_time ON turns (at);
CREATE TABLE distillations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat TEXT NOT NULL, text TEXT NOT NULL, first_turn INTEGER NOT NULL, last_turn INTEGER NOT NULL,
    at REAL NOT NULL, generation INTEGER NOT NULL, folded INTEGER NOT NULL
);
CREATE INDEX distillations_by_chat ON distillations (chat);
CREATE TABLE shown (chat TEXT NOT NULL, row_key INTEGER NOT NULL, UNIQUE (chat, row_key));
CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2')
"""
MIGRATIONS = (_FORMAT_1,)
_COLUMNS = [field.name for field in fields(Chat)]


class _SessionsFile(Database):
    def damaged(self, detail: str) -> CacheDamaged:
        return CacheDamaged(
            f"The session store {self.path} is damaged ({detail}).",
            hint="Delete that file: it holds only this machine's transcripts.",
        )


class Transcripts:
    """In `words`, a turn has its id and a distillation the negative of its own."""

    def __init__(self, folder: Path) -> None:
        self._db = _SessionsFile(folder / SESSIONS_FILE)
        self.transaction = self._db.transaction
        self.if_unlocked = self._db.if_unlocked
        try:
            migrate_format(self._db, MIGRATIONS)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def chat(self, chat_id: str) -> Chat:
        found = self._db.one("SELECT * FROM chats WHERE id = ?", [chat_id])
        return Chat(*found) if found else Chat(chat_id)

    def update(self, chat_id: str, **values: object) -> None:
        """Sets only these columns, since a hook and a worker may update one session at once."""
        assert values.keys() <= set(_COLUMNS)
        self._db.run("INSERT OR IGNORE INTO chats (id) VALUES (?)", [chat_id])
        sql = f"UPDATE chats SET {', '.join(f'{name} = ?' for name in values)} WHERE id = ?"
        self._db.run(sql, [*values.values(), chat_id])

    def chats(self) -> list[tuple[Chat, int, int]]:
        """Those with text, newest first, each with its counts of turns and distillations."""
        sql = """SELECT *, (SELECT count(*) FROM turns WHERE chat = chats.id) AS turns,
                 (SELECT count(*) FROM distillations WHERE chat = chats.id AND NOT folded)
                 FROM chats WHERE turns ORDER BY last_at DESC, rowid DESC"""
        return [(Chat(*found[:-2]), found[-2], found[-1]) for found in self._db.all(sql)]

    def add_turn(self, chat_id: str, turn: Turn, identity: str) -> bool:
        """False if the session has a turn of this identity already."""
        digest = hashlib.blake2b(identity.encode(), digest_size=12).digest()
        sql = "INSERT OR IGNORE INTO turns VALUES (NULL, ?, ?, ?, ?, ?)"
        cursor = self._db.run(sql, [chat_id, turn.role, turn.text, turn.at, digest])
        if added := bool(cursor.rowcount):
            self._index(cursor.lastrowid or 0, turn.text)
        return added

    def turns(self, chat_id: str, after: int = 0) -> list[Turn]:
        sql = "SELECT role, text, at, id FROM turns WHERE chat = ? AND id > ? ORDER BY id"
        return [Turn(*found) for found in self._db.all(sql, [chat_id, after])]

    def own_turns(self, chat_id: str, after: int) -> list[Turn]:
        """Without those that a forked session has copied from its parent."""
        sql = """SELECT role, text, at, id FROM turns t WHERE chat = ? AND id > ? AND NOT EXISTS (
                     SELECT 1 FROM turns WHERE at = t.at AND id < t.id AND chat != t.chat
                                           AND text = t.text) ORDER BY id"""
        return [Turn(*found) for found in self._db.all(sql, [chat_id, after])]

    def distillations(self, chat_id: str) -> list[Distillation]:
        """Those that have not been folded into a later one, oldest first."""
        sql = """SELECT text, first_turn, last_turn, at, generation, id FROM distillations
                 WHERE chat = ? AND NOT folded ORDER BY first_turn"""
        return [Distillation(*found) for found in self._db.all(sql, [chat_id])]

    def add_distillation(
        self, chat_id: str, made: Distillation, folding: Iterable[Distillation] = ()
    ) -> None:
        with self.transaction():
            sql = "SELECT 1 FROM turns WHERE chat = ? AND id >= ?"
            if not self._db.value(sql, [chat_id, made.last_turn]):
                return  # the session was cleared while a model worked on it
            sql = "INSERT INTO distillations VALUES (NULL, ?, ?, ?, ?, ?, ?, 0)"
            self._index(
                -(self._db.run(sql, [chat_id, *astuple(made)[:-1]]).lastrowid or 0), made.text
            )
            sql = "UPDATE distillations SET folded = 1 WHERE id = ?"
            self._db.run_many(sql, [(old.id,) for old in folding])

    def search(self, query: str, chat_id: str | None, limit: int) -> list[tuple[Any, ...]]:
        """Session, role, text and time, best first."""
        sql = """SELECT coalesce(t.chat, d.chat) AS owner, coalesce(role, 'distilled'),
                        coalesce(t.text, d.text), coalesce(t.at, d.at)
                 FROM words LEFT JOIN turns t ON t.id = words.rowid
                            LEFT JOIN distillations d ON d.id = -words.rowid
                 WHERE words MATCH ? AND owner = coalesce(?, owner) ORDER BY bm25(words) LIMIT ?"""
        return self._db.all(sql, [match, chat_id, limit]) if (match := match_any(query)) else []

    def shown(self, chat_id: str) -> set[int]:
        return set(self._db.column("SELECT row_key FROM shown WHERE chat = ?", [chat_id]))

    def show(self, chat_id: str, row_keys: Iterable[int]) -> None:
        sql = "INSERT OR IGNORE INTO shown VALUES (?, ?)"
        self._db.run_many(sql, [(chat_id, key) for key in row_keys])

    def forget_shown(self, chat_id: str) -> None:
        self._db.run("DELETE FROM shown WHERE chat = ?", [chat_id])

    def erase(self, chat_id: str | None = None, before: float = float("inf")) -> int:
        """Returns how many turns went. How far each file was read is kept, so none comes back."""
        which, given = "chat = coalesce(?1, chat) AND at < ?2", [chat_id, before]
        with self.transaction():
            sql = f"""DELETE FROM words WHERE rowid IN (SELECT id FROM turns WHERE {which}
                      UNION ALL SELECT -id FROM distillations WHERE {which})"""
            self._db.run(sql, given)
            self._db.run(f"DELETE FROM distillations WHERE {which}", given)
            if count := self._db.run(f"DELETE FROM turns WHERE {which}", given).rowcount:
                self._db.run("INSERT INTO words (words) VALUES ('optimize')")
        if count:
            self._db.all("PRAGMA wal_checkpoint(TRUNCATE)")
        return count

    def prune(self, before: float) -> None:
        self.erase(before=before)
        with self.transaction():
            self._db.run("DELETE FROM chats WHERE last_at < ?", [before])
            self._db.run("DELETE FROM shown WHERE chat NOT IN (SELECT id FROM chats)")

    def _index(self, rowid: int, text: str) -> None:
        self._db.run("INSERT INTO words (rowid, text) VALUES (?, ?)", [rowid, searchable(text)])
