"""The three-way merge: a pure function of `base`, `local` and `remote`.

Where the two sides cannot both be kept, Notion's value wins and ours is returned as a conflict, so
nothing that anybody wrote is dropped.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from lore_notion.document.merge import merge_lines
from lore_notion.document.passage import Passage
from lore_notion.document.stored import merge_texts
from lore_notion.model import cells
from lore_notion.model.fields import Field
from lore_notion.model.keys import fold
from lore_notion.model.registry import (
    ARCHIVED,
    BODY,
    DETAIL,
    FORMER,
    Direction,
    FieldSpec,
    Kind,
    Record,
    Rule,
)
from lore_notion.model.values import Patch, Value, Values, difference, patched, same

# These say who made a row and when, so the older row's values win without a conflict.
_PROVENANCE = frozenset(
    {Field.AUTHOR, Field.AGENT, Field.SESSION, Field.VALID_FROM, Field.OBSERVED_AT}
)
# If our value of the key's field loses a conflict, our value of the other field loses with it.
_GOES_WITH: dict[str, str] = {Field.TASK_STATE: Field.DONE_AT}


@dataclass(frozen=True, slots=True)
class FieldConflict:
    field: str
    base: Value
    ours: Value  # the cell's detail, if it has or had one: that holds its plain value too
    theirs: Value


@dataclass(frozen=True, slots=True)
class Merged:
    local: Values
    conflicts: list[FieldConflict]
    passages: Sequence[Passage] = ()  # the body's conflicts, positioned in the merged text


def merge(
    record: Record, base: Patch, local: Patch, remote: Patch, pushable: Collection[str]
) -> Merged:
    """`pushable` names the fields where a change of ours is on its way to Notion.

    Any other local value stays until Notion changes that field, and then gives way silently.
    """
    trashed_there = ARCHIVED in remote and ARCHIVED not in base
    base, local = cells.relabelled(base, remote), cells.relabelled(local, remote)
    result: Values = {}
    conflicts = []
    passages: list[Passage] = []
    for name in cells.field_names({**difference(base, remote), **difference(base, local)}):
        was, theirs = base.get(name), remote.get(name)
        if name.startswith(FORMER):
            continue
        field = record.field(name)
        if name == BODY:
            bodies = (side.get(BODY, "") for side in (base, local, remote))
            text, passages = merge_texts(*bodies, ours_win=trashed_there)
        cell = {BODY: text or None} if name == BODY else merge_cell(field, base, local, remote)
        their_cell = {name: theirs, DETAIL + name: remote.get(DETAIL + name)}
        if cell is None or (trashed_there and name in pushable and difference(their_cell, cell)):
            if name in pushable and not field.bookkeeping and not field.derived:
                conflicts.append(
                    FieldConflict(name, was, _value_or_detail(name, cell or local, base), theirs)
                )
            cell = their_cell
        result |= cell
    for name in filter(None, (_GOES_WITH.get(conflict.field) for conflict in conflicts[:])):
        if name in pushable and not same(result.get(name, remote.get(name)), remote.get(name)):
            conflicts.append(
                FieldConflict(
                    name, base.get(name), _value_or_detail(name, local, base), remote.get(name)
                )
            )
            result |= {key: remote.get(key) for key in (name, DETAIL + name)}
    return Merged(patched(local, result), conflicts, passages if BODY in pushable else ())


def merge_cell(field: FieldSpec, base: Patch, local: Patch, remote: Patch) -> Values | None:
    """A field's plain value and its detail, which merge as one. None if either conflicts."""
    name, key = field.name, DETAIL + field.name
    value = merge_value(field, base.get(name), local.get(name), remote.get(name))
    if isinstance(value, FieldConflict):
        return None
    value = remote.get(name) if same(value, remote.get(name)) else value
    detail, agreed = cells.merged(base.get(key), local.get(key), remote.get(key), value)
    return {name: value, key: detail} if agreed else None


def _value_or_detail(name: str, values: Patch, base: Patch) -> Value:
    plain, detail, was = values.get(name), values.get(DETAIL + name), base.get(DETAIL + name)
    return detail or (cells.plain_detail(plain, was) if plain and was else plain)


def merge_value(
    field: FieldSpec, base: Value, local: Value, remote: Value
) -> Value | FieldConflict:
    if same(local, base):
        return remote
    if same(remote, base):
        return local
    if field.merge is Rule.COUNTER:
        start: Value = field.default or 0
        ours, theirs, was = (start if value is None else value for value in (local, remote, base))
        return theirs + ours - was
    if same(local, remote):
        return remote
    if field.merge is Rule.SET:
        return _merge_set(field, base, local, remote)
    if field.merge is Rule.LATEST:
        return max(value for value in (local, remote) if value is not None)
    if field.kind is Kind.BODY:
        body, passages = merge_texts(base or "", local or "", remote or "")
        if not passages:
            return body or None
    elif field.merge is Rule.LINES:
        text = merge_lines(base or "", local or "", remote or "")
        if text is not None:
            return text or None
    return FieldConflict(field.name, base, local, remote)


def alike(sent: Value, held: Value) -> bool:
    """Whether `held` is `sent`, allowing for Notion's changes to case and outer spaces."""

    def plain(value: Value) -> Value:
        if isinstance(value, list):
            return [plain(member) for member in value]
        return value.strip().lower() if isinstance(value, str) else value

    return same(plain(sent), plain(held))


def merge_duplicate(record: Record, survivor: Patch, duplicate: Patch) -> Merged:
    """Merges two rows for one thing. The survivor's values win; the duplicate fills its gaps."""
    result = dict(survivor)
    conflicts = []
    duplicate = cells.relabelled(duplicate, survivor)
    for name in cells.field_names(duplicate):
        field, ours, theirs = record.field(name), duplicate.get(name), survivor.get(name)
        if name == Field.LORE_ID or field.direction is Direction.PULL_ONLY:
            continue
        # Adding counts would not be idempotent, and several machines may merge the same pair.
        rule = Rule.LATEST if field.merge is Rule.COUNTER else field.merge
        if cell := merge_cell(replace(field, merge=rule), {}, duplicate, survivor):
            result = patched(result, cell)
            continue
        respelt = ours != theirs and fold(str(ours)) == fold(str(theirs))
        if not (name in _PROVENANCE or field.derived or respelt):
            conflicts.append(
                FieldConflict(name, None, _value_or_detail(name, duplicate, {}), theirs)
            )
    return Merged(result, conflicts)


def members(field: FieldSpec, value: Value) -> list[str]:
    """The members of a set, whether it is stored as a list or as separated text."""
    if field.kind is not Kind.TEXT:
        return list(value or ())
    parts = (value or "").split(field.separator.strip() or None)
    return [part.strip() for part in parts if part.strip()]


def from_members(field: FieldSpec, found: list[str]) -> Value:
    unique = list(dict.fromkeys(found))
    return (field.separator.join(unique) if field.kind is Kind.TEXT else unique) or None


def _merge_set(field: FieldSpec, base: Value, local: Value, remote: Value) -> Value:
    was, ours, theirs = (members(field, value) for value in (base, local, remote))
    removed, known = set(was) - set(ours), set(was)
    kept = [member for member in theirs if member not in removed]
    return from_members(field, kept + [member for member in ours if member not in known])
