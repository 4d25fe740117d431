"""The journal's table, and the names of the Notion users that it mentions."""

from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from lore_notion.cache.database import Database, Parameters, dumps
from lore_notion.cache.reuse import Reuse
from lore_notion.model.change import Action, Cause, Change, Origin
from lore_notion.model.values import Values

_READ = "id, row_key, action, origin, at, actor, reason, run_id, before, after"
_BATCH = 1_000
_FIRST_ACTIONS = (Action.CREATE, Action.PURGE)


@dataclass(slots=True)
class Replay:
    """What a row's entries add up to."""

    values: Values  # the latest of each field that they mention
    whole: bool  # the row's first entry has not aged out


class Journal:
    def __init__(self, db: Database, reuse: Reuse) -> None:
        self._db = db
        self._reuse = reuse

    def append(
        self, row_key: int, action: Action, cause: Cause, before: Values, after: Values, now: float
    ) -> None:
        who = (cause.origin, cause.at, now, cause.actor, cause.reason, cause.run_id)
        self._db.run(
            "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [row_key, action, *who, dumps(before) if before else "{}", dumps(after)],
        )
        if cause.origin is Origin.NOTION and action is Action.UPDATE and cause.actor:
            self._db.run("INSERT OR IGNORE INTO people VALUES (?, NULL)", [cause.actor])

    def of_row(self, row_key: int) -> list[Change]:
        """Oldest first."""
        return self._select("row_key = ?", [row_key])

    def of_run(self, run_id: str) -> list[Change]:
        return self._select("run_id = ?", [run_id])

    def rows_of_run(self, run_id: str) -> set[int]:
        """The keys of the rows that a run changed."""
        return set(self._db.column("SELECT row_key FROM journal WHERE run_id = ?", [run_id]))

    def keys_of_run(self, run_id: str) -> Sequence[int]:
        """The same, in the order in which it first changed them."""
        sql = "SELECT row_key FROM journal WHERE run_id = ? ORDER BY id"
        return self._reuse(
            ("run", run_id), lambda: array("q", dict.fromkeys(self._db.column(sql, [run_id])))
        )

    def has_purge_after(self, change_id: int) -> bool:
        sql = "SELECT 1 FROM journal WHERE id > ? AND action = ? LIMIT 1"
        return bool(self._db.value(sql, [change_id, Action.PURGE]))

    def replays(self, row_keys: Collection[int]) -> dict[int, Replay]:
        """By row key. Long histories are read a part at a time."""
        replays = {key: Replay({}, False) for key in row_keys}
        sql = """SELECT row_key, id, action, before, after FROM journal
                 WHERE row_key IN (SELECT value FROM json_each(?1) WHERE value >= ?2)
                   AND (row_key > ?2 OR id > ?3) ORDER BY row_key, id LIMIT ?4"""
        chosen, last = dumps([*row_keys]), (0, 0)
        while True:
            found = self._db.all(sql, [chosen, *last, _BATCH])
            for key, _, action, before, after in found:
                if before != "{}":
                    self._db.loads(before)  # only so that damage to it is found
                replays[key].values |= self._db.loads(after)
                replays[key].whole |= action in _FIRST_ACTIONS
            if len(found) < _BATCH:
                return replays
            last = found[-1][:2]

    def since(self, moment: float) -> list[Change]:
        """What was done at or after `moment`, to rows that were there already."""
        return self._select("at >= ? AND action IN (?, ?)", [moment, Action.UPDATE, Action.HIDE])

    def last_id(self) -> int:
        """It only grows, and does so with every change to any row."""
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'journal'") or 0)

    def rows_changed_after(self, change_id: int) -> list[int]:
        return self._db.column("SELECT DISTINCT +row_key FROM journal WHERE id > ?", [change_id])

    def hidden_links(self, target_id: str) -> list[tuple[int, str]]:
        """Row key and field of each link that Notion hid when its target was trashed or lost."""
        found = []
        # A link can vanish in a pulled edit, or in the answer to our own write that added it.
        for change in self._select("origin != ? AND instr(before, ?)", [Origin.LOCAL, target_id]):
            later = [c for c in self.of_row(change.row_key) if c.id >= change.id]
            found += [
                (change.row_key, name)
                for name, was in change.before.items()
                if isinstance(was, list) and target_id in was
                if not any(target_id in (c.after.get(name) or ()) for c in later)
            ]
        return list(dict.fromkeys(found))

    def pulled_edits(self, recorded_since: float) -> tuple[int, float]:
        """How many rows pulls have changed or removed lately, and when the first edit was made."""
        sql = """SELECT count(DISTINCT row_key), coalesce(min(at), 0) FROM journal
                 WHERE recorded_at >= ? AND origin = ? AND action IN (?, ?)"""
        found = self._db.one(sql, [recorded_since, Origin.NOTION, Action.UPDATE, Action.HIDE])
        return found[0], found[1]

    def erase(self, row_key: int) -> None:
        self._db.run("DELETE FROM journal WHERE row_key = ?", [row_key])

    def rewrite(self, change_id: int, before: Values, after: Values) -> None:
        """Only for a purge."""
        sql = "UPDATE journal SET before = ?, after = ? WHERE id = ?"
        self._db.run(sql, [dumps(before), dumps(after), change_id])

    def prune(self, recorded_before: float) -> None:
        """Drops the oldest entries, but none of a row with work pending or of an unfinished run."""
        sql = """DELETE FROM journal WHERE recorded_at < ?1
                 AND id < coalesce((SELECT min(id) FROM journal WHERE recorded_at >= ?1), 1e18)
                 AND row_key NOT IN (SELECT row_key FROM outbox UNION SELECT row_key FROM conflicts
                     UNION SELECT row_key FROM journal
                         WHERE run_id IN (SELECT run_id FROM steps))"""
        self._db.run(sql, [recorded_before])

    def names(self) -> dict[str, str]:
        return dict(self._db.all("SELECT id, name FROM people WHERE name != ''"))

    def next_unnamed(self) -> str | None:
        user_id: str | None = self._db.value("SELECT id FROM people WHERE name IS NULL LIMIT 1")
        return user_id

    def set_name(self, user_id: str, name: str) -> None:
        self._db.run("INSERT OR REPLACE INTO people VALUES (?, ?)", [user_id, name])

    def note_person(self, user_id: str, name: str) -> None:
        """Somebody that a page names. With no name, sync looks it up."""
        sql = """INSERT INTO people VALUES (?1, nullif(?2, ''))
                 ON CONFLICT DO UPDATE SET name = ?2 WHERE ?2 != '' AND name IS NOT ?2"""
        self._db.run(sql, [user_id, name])

    def _select(self, clause: str, parameters: Parameters) -> list[Change]:
        found = self._db.all(f"SELECT {_READ} FROM journal WHERE {clause} ORDER BY id", parameters)
        return [self._change(*columns) for columns in found]

    def _change(self, change_id: int, row_key: int, action: str, origin: str, *rest: Any) -> Change:
        at, actor, reason, run_id, before, after = rest
        cause = Cause(Origin(origin), at, actor, reason, run_id)
        loads = self._db.loads
        return Change(change_id, row_key, Action(action), cause, loads(before), loads(after))
