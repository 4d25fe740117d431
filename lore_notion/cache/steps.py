"""A plan's step as it is stored, in a run or in a Dream note."""

from dataclasses import fields
from typing import Any

from lore_notion.model.plan import Step

# Fields whose stored keys differ from their names. Existing caches hold these keys, so they stay.
_STORED_KEYS = {"trash_guard": "caution", "merged_into": "heir"}
_NAMES = [field.name for field in fields(Step)]
_FIELD_NAMES = {key: name for name, key in _STORED_KEYS.items()}


def step_to_json(step: Step) -> dict[str, Any]:
    return {_STORED_KEYS.get(name, name): getattr(step, name) for name in _NAMES}


def step_from_json(stored: dict[str, Any]) -> Step:
    return Step(**{_FIELD_NAMES.get(key, key): value for key, value in stored.items()})
