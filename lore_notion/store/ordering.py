"""Helps a planner that creates rows: stable ids, and an order in which every reference resolves."""

import uuid
from collections.abc import Mapping
from dataclasses import replace

from lore_notion.model.fields import Field
from lore_notion.model.plan import Step
from lore_notion.model.registry import ARCHIVED, COLLECTIONS
from lore_notion.model.values import Patch, Value, Values
from lore_notion.store.pending import ID_IN_TEXT, ids_in

_NAMESPACE = uuid.UUID("6c6f7265-2d6e-4f74-a96f-6e2d726f7773")


def derived_id(*parts: str) -> str:
    """A provisional id that is the same each time, so that repeating a plan makes no new row."""
    return str(uuid.uuid5(_NAMESPACE, "\x1f".join(parts)))


def is_derived(row_id: str) -> bool:
    return uuid.UUID(row_id).version == 5


def renamed(values: Patch, new_ids: Mapping[str, str]) -> Values:
    """`values` with ids replaced, in links and inside text. What has none is not copied."""

    def rewritten(value: Value) -> Value:
        if isinstance(value, list):
            members = [rewritten(member) for member in value]
            members = [m for i, m in enumerate(members) if m not in members[:i]]
            return value if members == value else members
        if isinstance(value, str) and "-" in value:
            return ID_IN_TEXT.sub(lambda match: new_ids.get(match[0], match[0]), value)
        return value

    if not new_ids:
        return dict(values)
    return {
        name: value if name == Field.LORE_ID else rewritten(value) for name, value in values.items()
    }


def in_order(steps: list[Step]) -> list[Step]:
    """Creates first, each after the rows that it refers to. A cycle is closed by a later step."""
    creates = {step.row_id: step for step in steps if step.before is None}
    placed: dict[str, Step] = {}
    closing: list[Step] = []
    entered: set[str] = set()
    stack = list(reversed(creates))
    while stack:
        row_id = stack[-1]
        step = creates[row_id]
        if row_id not in entered:
            entered.add(row_id)
            stack += [t for t in ids_in(step.after) if t in creates and t not in entered]
            continue
        stack.pop()
        if row_id in placed:
            continue
        if not_created := {t for t in ids_in(step.after) if t in creates and t not in placed}:
            step, later = _split(step, not_created)
            closing += later
        placed[row_id] = step
    return [*placed.values(), *closing, *(step for step in steps if step.before is not None)]


def _split(step: Step, not_created: set[str]) -> tuple[Step, list[Step]]:
    """The create without the fields that refer to these rows, and any step that adds them."""
    late = {n: v for n, v in step.after.items() if not_created & set(ids_in({n: v}))}
    title = COLLECTIONS[step.collection].record.title
    # An archived row takes no edits, so it is archived by the step that completes it.
    late |= {ARCHIVED: True} if step.after.get(ARCHIVED) else {}
    late.pop(title, None)
    early = {name: value for name, value in step.after.items() if name not in late}
    closing = [replace(step, after=late, before=dict.fromkeys(late))] if late else []
    return replace(step, after=early), closing
