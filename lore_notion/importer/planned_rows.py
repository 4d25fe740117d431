"""The vault's rows as they would be after the steps planned so far."""

from collections import defaultdict
from collections.abc import Iterable

from lore_notion.cache.file import Cache
from lore_notion.model.derived import natural_key
from lore_notion.model.plan import Step
from lore_notion.model.row import Row
from lore_notion.model.values import Values


class PlannedRows:
    def __init__(self, cache: Cache, steps: Iterable[Step]) -> None:
        self._rows = cache.rows
        self._planned: dict[str, Row] = {}
        self._ids_by_key: defaultdict[str | None, set[str]] = defaultdict(set)
        for step in steps:
            self.apply(step)

    def get(self, row_id: str) -> Row | None:
        return self._planned.get(row_id) or self._rows.get(row_id)

    def current(self, row: Row) -> Row:
        return self._planned.get(row.id, row)

    def apply(self, step: Step) -> None:
        before = self.get(step.row_id) or Row(step.row_id, step.collection, {})
        self._planned[before.id] = after = before.patched(step.after)
        self._ids_by_key[natural_key(before)].discard(before.id)
        self._ids_by_key[natural_key(after)].add(before.id)

    def changes_key(self, row: Row) -> bool:
        return natural_key(self.current(row)) != natural_key(row)

    def would_duplicate_key(self, row: Row, changes: Values) -> bool:
        """Whether `changes` would give the row a natural key that another has."""
        key = natural_key(row.patched(changes))
        if key is None or key == natural_key(row):
            return False
        stored = self._rows.with_natural_key(key)
        return bool(self._ids_by_key[key]) or any(other.id not in self._planned for other in stored)
