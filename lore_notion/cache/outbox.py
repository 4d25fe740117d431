"""The rows that have changes to push: their order, what they wait for, and unconfirmed writes."""

from collections.abc import Collection
from operator import attrgetter
from typing import Any

from lore_notion.cache.database import Database, dumps
from lore_notion.model.outgoing import OutboxEntry, SendKind, SendRecord
from lore_notion.model.plan import TrashGuard

_COLUMNS = attrgetter(*OutboxEntry.__match_args__)
_MAX_DELAY_S = 3_600  # a later `due_at` was set before the clock was put back, and is ignored
_SENDABLE = "ready AND parked IS NULL AND row_key NOT IN (SELECT value FROM json_each(?))"


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, row_key: int) -> OutboxEntry | None:
        found = self._db.one("SELECT * FROM outbox WHERE row_key = ?", [row_key])
        return _entry(*found) if found else None

    def put(self, entry: OutboxEntry) -> None:
        self.drop(entry.row_key)
        self.add(entry)

    def add(self, entry: OutboxEntry) -> None:
        self._db.run("INSERT INTO outbox VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", _COLUMNS(entry))

    def drop(self, row_key: int) -> None:
        self._db.run("DELETE FROM outbox WHERE row_key = ?", [row_key])

    def row_keys(self) -> list[int]:
        return self._db.column("SELECT row_key FROM outbox ORDER BY ticket")

    def parked(self) -> list[OutboxEntry]:
        found = self._db.all("SELECT * FROM outbox WHERE parked IS NOT NULL ORDER BY ticket")
        return [_entry(*columns) for columns in found]

    def counts(self) -> tuple[int, int]:
        """All pending rows, and the parked ones among them."""
        return int(self._db.value("SELECT count(*) FROM outbox")), self.count_parked()

    def count_parked(self) -> int:
        return int(self._db.value("SELECT count(*) FROM outbox WHERE parked IS NOT NULL"))

    def any_ready(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM outbox WHERE ready AND parked IS NULL LIMIT 1"))

    def last_ticket(self) -> int:
        return int(self._db.value("SELECT value FROM meta WHERE name = 'ticket'") or 0)

    def new_ticket(self) -> int:
        known = self._db.remembered
        ticket: int = (known.get("last ticket") or self.last_ticket()) + 1
        known["last ticket"] = ticket
        self._db.run("INSERT OR REPLACE INTO meta VALUES ('ticket', ?)", [ticket])
        return ticket

    def next_due(
        self, now: float, *, bulk: bool, busy: Collection[int], among: Collection[int] | None
    ) -> OutboxEntry | None:
        sql = f"""SELECT * FROM outbox WHERE {_SENDABLE} AND bulk = ?
                  AND (due_at <= ? OR due_at > ?)
                  AND (? OR row_key IN (SELECT value FROM json_each(?))) ORDER BY ticket LIMIT 1"""
        times = [now, now + _MAX_DELAY_S]
        chosen = [among is None, dumps([*(among or ())])]
        found = self._db.one(sql, [dumps([*busy]), bulk, *times, *chosen])
        return _entry(*found) if found else None

    def postpone(self, row_key: int, until: float) -> None:
        self._db.run("UPDATE outbox SET due_at = ? WHERE row_key = ?", [until, row_key])

    def make_all_due(self) -> None:
        self._db.run("UPDATE outbox SET due_at = 0 WHERE due_at != 0")

    def waits(self, row_key: int) -> set[int]:
        """The provisional rows that this one links to or names."""
        return set(self._db.column("SELECT target_key FROM waits WHERE row_key = ?", [row_key]))

    def waiters(self, target_key: int) -> list[int]:
        return self._db.column("SELECT row_key FROM waits WHERE target_key = ?", [target_key])

    def set_waits(self, row_key: int, targets: set[int]) -> None:
        if targets != self.waits(row_key):
            self._db.run("DELETE FROM waits WHERE row_key = ?", [row_key])
            self._db.run_many("INSERT INTO waits VALUES (?, ?)", [(row_key, t) for t in targets])

    def with_prerequisites(self, row_keys: Collection[int]) -> list[int]:
        """The pending rows among these and all that they wait for, directly or not."""
        sql = """WITH RECURSIVE needed (key) AS (SELECT value FROM json_each(?)
                     UNION SELECT target_key FROM waits JOIN needed ON row_key = key)
                 SELECT key FROM needed JOIN outbox ON row_key = key"""
        return self._db.column(sql, [dumps([*row_keys])])

    def prioritise(self, row_keys: Collection[int]) -> None:
        """Moves these rows ahead of bulk work."""
        sql = "UPDATE outbox SET bulk = 0 WHERE row_key IN (SELECT value FROM json_each(?))"
        self._db.run(sql, [dumps([*row_keys])])

    def send_of(self, row_key: int) -> SendRecord | None:
        found = self._db.one("SELECT * FROM sends WHERE row_key = ?", [row_key])
        return self._send(*found) if found else None

    def sends(self) -> list[SendRecord]:
        return [self._send(*found) for found in self._db.all("SELECT * FROM sends")]

    def open_send(self, send: SendRecord) -> None:
        content = (dumps(send.sent), dumps(send.payload))
        self._db.run(
            "INSERT OR REPLACE INTO sends VALUES (?, ?, ?, ?, ?, ?, ?)",
            [send.row_key, send.kind, *content, send.sent_at, send.sender, send.committed_id],
        )

    def close_send(self, row_key: int) -> None:
        self._db.run("DELETE FROM sends WHERE row_key = ?", [row_key])

    def _send(self, row_key: int, kind: str, sent: str, payload: str, *rest: Any) -> SendRecord:
        return SendRecord(
            row_key, SendKind(kind), self._db.loads(sent), self._db.loads(payload), *rest
        )


def _entry(row_key: int, ticket: int, bulk: int, ready: int, *rest: Any) -> OutboxEntry:
    queued_at, due_at, parked, trash_guard, merged_into_key = rest
    state = (bool(bulk), bool(ready), queued_at, due_at, parked)
    return OutboxEntry(row_key, ticket, *state, TrashGuard(trash_guard), merged_into_key)
