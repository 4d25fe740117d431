"""The vault's rows as they would be after the steps planned so far."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from lore_notion.cache.file import Cache
from lore_notion.model.derived import natural_key
from lore_notion.model.plan import Step
from lore_notion.model.row import Row
from lore_notion.model.values import Values


class PlannedRows:
    """It holds only the steps, and makes a row when it is asked for one."""

    def __init__(self, cache: Cache, steps: Iterable[Step]) -> None:
        self._rows = cache.rows
        self._planned: dict[str, Step] = {}  # by row id, all of a row's steps as one
        self._key_counts: Counter[str | None] = Counter()  # of the rows that have steps
        for step in steps:
            self.apply(step)

    def get(self, row_id: str) -> Row | None:
        row, step = self._rows.get(row_id), self._planned.get(row_id)
        return (row or Row(row_id, step.collection, {})).patched(step.after) if step else row

    def current(self, row: Row) -> Row:
        step = self._planned.get(row.id)
        return row.patched(step.after) if step else row

    def apply(self, step: Step) -> None:
        before = self.get(step.row_id) or Row(step.row_id, step.collection, {})
        self._key_counts[natural_key(before.patched(step.after))] += 1
        if earlier := self._planned.get(before.id):
            self._key_counts[natural_key(before)] -= 1
            step = replace(earlier, after=earlier.after | step.after)
        self._planned[before.id] = step

    def changes_key(self, row_id: str) -> bool:
        row = self._rows.get(row_id) if row_id in self._planned else None
        return row is not None and natural_key(self.current(row)) != natural_key(row)

    def would_duplicate_key(self, row: Row, changes: Values) -> bool:
        """Whether `changes` would give the row a natural key that another has."""
        key = natural_key(row.patched(changes))
        if key is None or key == natural_key(row):
            return False
        stored = self._rows.with_natural_key(key)
        return self._key_counts[key] > 0 or any(other.id not in self._planned for other in stored)
