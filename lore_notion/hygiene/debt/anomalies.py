"""Rows that have expired, soon will, or are meant for other readers. Each kind is one item."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator

from lore_notion.hygiene.debt.causes import SCOPE_ANOMALY
from lore_notion.hygiene.debt.item import Advice, Item
from lore_notion.hygiene.debt.rows import in_days
from lore_notion.model.fields import Field
from lore_notion.model.filter import SEEN_BY_ALL
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import is_for_reader

EXPIRED, OUT_OF_CONTEXT, EXPIRING_SOON = "expired", "out_of_context", "expiring_soon"
_SOON_DAYS = 7
_EXAMPLES = 3


class Anomalies:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._soon = in_days(session, _SOON_DAYS)
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[Row]] = defaultdict(list)
        self._shared: set[str] = set()  # those with a row that is not private
        self.for_anyone: set[str] = set()  # those that this reader's scan or another's would find

    def note(self, row: Row) -> str | None:
        """Counts the row under its anomaly, if it has one, and returns that."""
        until, scope = row.local.get(Field.EXPIRES_AT, "")[:10], row.local.get(Field.SCOPE_KIND)
        if not (until or scope):
            return None
        names = [EXPIRED] if "" < until < self._session.local_day else self._unexpired(row, until)
        if not is_host(row.local):
            self.for_anyone.update(names)
        if OUT_OF_CONTEXT in names and is_for_reader(self._session, row):
            names.remove(OUT_OF_CONTEXT)
        if names:
            self._count(names[0], row)
        return names[0] if names else None

    def _unexpired(self, row: Row, until: str) -> list[str]:
        applies = {
            OUT_OF_CONTEXT: row.text(Field.SCOPE_KIND) not in ("", *SEEN_BY_ALL),
            EXPIRING_SOON: "" < until <= self._soon,
        }
        return [name for name in applies if applies[name]]

    def _count(self, name: str, row: Row) -> None:
        self._counts[name] += 1
        if not is_host(row.local):
            self._shared.add(name)
        rows = [*self._examples[name], row]
        rows.sort(key=lambda each: (each.edited_at, each.key), reverse=True)
        self._examples[name] = rows[:_EXAMPLES]

    def items(self, scope: list[str]) -> Iterator[Item]:
        """`scope` is the flags that give a migration the scan's scope."""
        for name, count in self._counts.items():
            examples = self._examples[name]
            points, state, action, command = _described(name, examples[0], scope)
            yield Item(
                SCOPE_ANOMALY,
                "vault",
                name,
                f"{count_of(count, 'row')} {state}",
                25 + points + min(20, count),
                f"Such as {', '.join(row.id for row in examples)}.",
                Advice(action, shlex.join(["lore", *command])),
                is_private=name not in self._shared,
            )


def _described(name: str, example: Row, scope: list[str]) -> tuple[int, str, str, list[str]]:
    if name == EXPIRED:
        command = ["migrate", "--archive-expired", *scope]
        return 15, "expired", "Plan to archive them, then add --yes.", command
    if name == OUT_OF_CONTEXT:
        parts = filter(None, map(example.text, (Field.SCOPE_KIND, Field.SCOPE_KEY)))
        command = ["recall", "--scope", ":".join(parts)]
        return 10, "scoped to other readers", "Check their scopes.", command
    return 0, "about to expire", "Extend any that should last.", ["history", example.id]
