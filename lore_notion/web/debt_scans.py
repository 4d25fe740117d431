"""The dashboard's latest debt scan, which it pages through.

A large vault's scan takes many seconds and much memory, so another process makes it. Either way the
result is a SQLite database that has no name on disk, so none of its text outlasts the daemon.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lore_notion.client.detach import PYTHON
from lore_notion.model.errors import LoreError, NotFound
from lore_notion.model.text import one_line
from lore_notion.runtime.frontend import Frontend
from lore_notion.runtime.session import VaultSession
from lore_notion.web.common import Given, Shown, call
from lore_notion.web.lists import Page, empty_page

NO_NAME = "NAME"  # in a command, for whoever runs it

SCANNED_HERE_UP_TO = 3_000  # rows
_RESCAN_AFTER_S = 300.0
_TABLES = """
CREATE TABLE about (facts TEXT);
CREATE TABLE shared (number INTEGER PRIMARY KEY, facts TEXT);
CREATE TABLE entries (
    place INTEGER PRIMARY KEY, parent INTEGER, score INTEGER, id TEXT, title TEXT, category TEXT,
    priority TEXT,
    shares TEXT,  -- how many of its items each project has
    size INTEGER, shared INTEGER
);
CREATE INDEX entries_in_order ON entries (parent, score DESC)
"""
_SHARE = "(SELECT value FROM json_each(shares) WHERE key = ?)"
_ROW_ID = "\x01"  # in a shared command, for the item's own row
_SHARED = ("reasons", "suggestedActions", "command", "examples", "count", "mends")


class _Lazy(Frontend):
    only_prints = True


def _state_of(session: VaultSession) -> list[Any]:
    cache = session.cache
    stuck = [cache.conflicts.count(), cache.outbox.count_parked()]
    return [cache.journal.last_id(), session.local_day, *stuck]


def _scanned(session: VaultSession) -> sqlite3.Connection:
    own = VaultSession(session.vault, _Lazy())
    own.caller = replace(own.caller, user=NO_NAME)
    state, answer = _state_of(own), call(own, "debt scan")
    groups = {group["id"]: number for number, group in enumerate(answer.data["groups"], 1)}
    shared: dict[str, int] = {}

    group_shares: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def entries() -> Iterator[list[Any]]:
        for place, item in enumerate((each() for each in answer.data["items"]), len(groups) + 1):
            shares = Counter({*item.get("projects", ())})
            group_shares[item.get("groupId", "")].update(shares)
            yield columns(place, item, shares)
        for group in answer.data["groups"]:
            yield columns(groups[group["id"]], group, group_shares[group["id"]])

    def columns(place: int, entry: Shown, shares: Counter[str]) -> list[Any]:
        common = json.dumps({key: entry[key] for key in _SHARED if key in entry})
        if row_id := entry.get("entityId"):
            common = common.replace(row_id, json.dumps(_ROW_ID)[1:-1])
        return [
            *(place, groups.get(entry.get("groupId"), 0), entry["score"], entry["id"]),
            *(one_line(entry["title"], 200), entry["category"], entry["priority"]),
            *(json.dumps(shares), entry.get("count", 1), shared.setdefault(common, len(shared))),
        ]

    with sqlite3.connect(":memory:", check_same_thread=False) as db:
        db.executescript(_TABLES)
        db.executemany("INSERT INTO entries VALUES (?,?,?,?,?,?,?,?,?,?)", entries())
        db.executemany("INSERT INTO shared VALUES (?, ?)", ((n, t) for t, n in shared.items()))
        about = {"at": own.now, "state": state, "groups": groups, "warnings": answer.warnings}
        db.execute("INSERT INTO about VALUES (?)", [json.dumps(about)])
    return db


class Scan:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._lock = db, threading.Lock()
        about = json.loads(self._all("SELECT facts FROM about")[0][0])
        self.at, self.warnings = about["at"], about["warnings"]
        self._state, self._groups = about["state"], about["groups"]

    def is_current(self, session: VaultSession) -> bool:
        return bool(self._state == _state_of(session))

    def has_purged_text(self, session: VaultSession) -> bool:
        return session.cache.journal.has_purge_after(self._state[0])

    def page(self, given: Given, project: str | None, size: int) -> Page[Shown]:
        """`project` is a project's very title, or None for the whole vault."""
        clause, values = self._where(given, project, ("category", "priority"))
        ((total,),) = self._all(f"SELECT count(*) FROM entries WHERE {clause}", *values)
        page: Page[Shown] = empty_page(total, given, size)
        clause += " ORDER BY score DESC, place LIMIT ? OFFSET ?"
        return replace(page, items=self._entries(clause, *values, size, page.first))

    def counts(self, given: Given, project: str | None) -> Counter[str]:
        """Of items, by category."""
        clause, values = self._where({**given, "group": ""}, project, ("priority",))
        sql = f"""SELECT category, sum(coalesce({_SHARE}, size))
                  FROM entries WHERE {clause} GROUP BY 1"""
        return Counter(dict(self._all(sql, project, *values)))

    def entry(self, entry_id: str) -> Shown:
        top = "parent = 0 AND " if entry_id in self._groups else ""
        if not (found := self._entries(f"{top}id = ? LIMIT 1", entry_id)):
            raise NotFound("The latest scan has no such debt.", hint="It may have been fixed.")
        return found[0]

    def _where(
        self, given: Given, project: str | None, keys: tuple[str, ...]
    ) -> tuple[str, list[Any]]:
        parts = {"parent = ?": self._groups.get(given["group"], -1) if given.get("group") else 0}
        parts |= {f"{key} = ?": given[key] for key in keys if given.get(key)}
        if project is not None:
            parts[_SHARE] = project
        return " AND ".join(parts), [*parts.values()]

    def _entries(self, clause: str, *values: object) -> list[Shown]:
        names = ("id", "title", "priority", "score")
        sql = f"""SELECT {", ".join(names)}, facts
                  FROM entries CROSS JOIN shared ON number = entries.shared WHERE {clause}"""
        found = []
        for *own, common in self._all(sql, *values):
            row_id = own[0].split("::")[1]
            common = common.replace(json.dumps(_ROW_ID)[1:-1], json.dumps(row_id)[1:-1])
            found.append(dict(zip(names, own, strict=True), entityId=row_id) | json.loads(common))
        return found

    def _all(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()


class DebtScans:
    def __init__(self) -> None:
        self.failure = ""
        self._scan: Scan | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at = float("-inf")
        self._lock = threading.Lock()

    @property
    def is_scanning(self) -> bool:
        return self._process is not None

    def latest(self, session: VaultSession, *, again: bool = False) -> Scan | None:
        """None until a large vault's first scan ends. After that, its last one is shown."""
        with self._lock:
            if self._scan and self._scan.is_current(session) and not again:
                return self._scan
            if self._scan and self._scan.has_purged_text(session):
                self._scan, again = None, True
            if session.cache.rows.last_key() <= SCANNED_HERE_UP_TO:
                self._scan = Scan(_scanned(session))
            elif not self._process and (again or session.now - self._started_at > _RESCAN_AFTER_S):
                self._start(session)
            return self._scan

    def close(self) -> None:
        if process := self._process:
            process.kill()

    def _start(self, session: VaultSession) -> None:
        self._started_at, self.failure = session.now, ""
        descriptor, name = tempfile.mkstemp(".db", "debt-", session.vault.folder)
        with open(descriptor, "wb") as file:  # noqa: PTH123
            address = f"{Path(name).as_uri()}?mode=ro"
            db = sqlite3.connect(address, uri=True, check_same_thread=False)
            with suppress(OSError):  # Windows refuses while it is open
                Path(name).unlink()
            self._process = subprocess.Popen(
                [*PYTHON, __name__],
                cwd=session.settings.cwd,
                env=session.settings.environ,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.PIPE,
            )
        threading.Thread(target=self._collect, args=[self._process, db, name], daemon=True).start()

    def _collect(self, process: subprocess.Popen[bytes], db: sqlite3.Connection, name: str) -> None:
        errors = process.communicate()[1]
        if process.returncode:
            reason = errors.decode(errors="replace").strip().rpartition("\n")[2]
            self.failure = f"The scan failed. {reason or 'It was stopped.'}"
            _discard(db, name)
        else:
            self._scan = Scan(db)
            weakref.finalize(self._scan, _discard, db, name)
        self._process = None


def _discard(db: sqlite3.Connection, name: str) -> None:
    db.close()
    Path(name).unlink(missing_ok=True)


def _scan_to_stdout() -> None:
    from lore_notion.runtime.vault import OpenVault
    from lore_notion.settings.load import load_settings

    try:
        with OpenVault(load_settings()) as vault:
            sys.stdout.buffer.write(_scanned(VaultSession(vault)).serialize())
    except LoreError as error:
        sys.exit(one_line(str(error)))


if __name__ == "__main__":
    _scan_to_stdout()
