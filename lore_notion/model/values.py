"""A row's content as plain data.

`Values` maps field names, `body`, `archived` and `extra:<property id>` to JSON values. An empty
cell has no key, and one that is more than plain has a second, `detail:<field>`.
A `Patch` has the same keys, and there `None` means "now empty".
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

Value: TypeAlias = Any  # str, int, float, True or list[str]; any JSON for unknown columns
Values: TypeAlias = dict[str, Value]
Patch: TypeAlias = Mapping[str, Value]


def is_empty(value: Value) -> bool:
    return value is None or value is False or value == "" or value == []


def same(one: Value, other: Value) -> bool:
    """Equality, where the order of tags and links does not count."""
    if one == other:
        return True
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return sorted(map(str, one)) == sorted(map(str, other))
    return False


def patched(values: Patch, patch: Patch) -> Values:
    merged = {**values, **patch}
    return {name: value for name, value in merged.items() if value or not is_empty(value)}


def difference(before: Patch, after: Patch) -> Values:
    """The patch that turns `before` into `after`."""
    if not before:
        return {name: value for name, value in after.items() if value is not None}
    names = [*after, *(name for name in before if name not in after)]
    return {name: after.get(name) for name in names if not same(before.get(name), after.get(name))}


def picked(values: Patch, names: Patch) -> Values:
    """What `values` holds for each key of `names`, with `None` for an empty cell."""
    return {name: values.get(name) for name in names}
