"""Pins: memories that every session is shown."""

from dataclasses import dataclass
from typing import Literal

from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.model.values import Values
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, MemoryIdInput, ProjectInput, Writes, passed_values
from lore_notion.ops.json_types import BriefJson, MemoryJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault import pins
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.session import Session


@dataclass(frozen=True, kw_only=True)
class UnpinInput(MemoryIdInput, Writes):
    reason: str | None = p.text("Why. It is noted at the end of the memory's body.", longest=500)


@dataclass(frozen=True, kw_only=True)
class PinInput(UnpinInput):
    priority: int | Literal[""] | None = p.integer(
        "Higher is shown first.", between=(-1e6, 1e6), clears=True
    )
    audience: str | None = p.text(
        "Users, agents or roles, separated by commas.", longest=2_000, clears=True
    )
    mutability: str | None = p.text(
        "Default: mutable.", choices=("mutable", "read-only"), clears=True
    )


class PinResult(Result, BriefJson):
    memory: MemoryJson


def _pin_values(given: PinInput) -> Values:
    audience = given.audience and ",".join(filter(None, map(str.strip, given.audience.split(","))))
    return passed_values(
        {
            Field.PINNED_PRIORITY: given.priority,
            Field.AUDIENCE: audience,
            Field.MUTABILITY: given.mutability,
        }
    )


@operation("pinned pin", writes=True, example={"memoryId": AN_ID, "priority": 10})
def pin(session: Session, given: PinInput) -> Answer[PinResult]:
    """Show a memory to every session. This also marks it as verified."""
    with session.writing():
        row = pins.pin(session, _require_memory(session, given), _pin_values(given), given.reason)
    return _answer(session, "Pinned", row)


@operation("pinned unpin", writes=True, example={"memoryId": AN_ID})
def unpin(session: Session, given: UnpinInput) -> Answer[PinResult]:
    """Unpin a memory, unless it is read-only."""
    with session.writing():
        row = pins.unpin(session, _require_memory(session, given), given.reason)
    return _answer(session, "Unpinned", row)


@dataclass(frozen=True, kw_only=True)
class UpdatePinInput(PinInput):
    force: bool = p.flag("Needed for a read-only pin.")


@operation("pinned update", writes=True, example={"memoryId": AN_ID, "audience": "reviewer"})
def update(session: Session, given: UpdatePinInput) -> Answer[PinResult]:
    """Change a pin's priority, audience or mutability."""
    if not (patch := _pin_values(given)):
        raise inputs.nothing_to_change()
    with session.writing():
        row = _require_memory(session, given)
        row = pins.update_pin(session, row, patch, given.reason, force=given.force)
    return _answer(session, "Updated pin", row)


@dataclass(frozen=True, kw_only=True)
class ListPinsInput(ProjectInput):
    audience: str | None = p.text("List the pins that this user, agent or role sees.")
    include_all_audiences: bool = p.flag("List every audience's pins.", cli="--all-audiences")
    limit: int = inputs.limit(10)


class ListPinsResult(Result):
    total: int
    pins: list[MemoryJson]


@operation("pinned list", example={})
def list_pins(session: Session, given: ListPinsInput) -> Answer[ListPinsResult]:
    """List the pins that you see, highest priority first."""
    project = project_in_view(session, given.project_name)
    rows = pins.pins_for(session, project, given.audience, everyone=given.include_all_audiences)
    shown = rows[: given.limit]
    data: ListPinsResult = {
        "total": len(rows),
        "pins": [render_json.memory_json(session, row) for row in shown],
    }
    text = "\n".join(render_text.memory_line(session, row) for row in shown)
    return Answer(f"{len(shown)} of {count_of(len(rows), 'pin')}.", data, text)


def _require_memory(session: Session, given: MemoryIdInput) -> Row:
    return session.require(given.memory_id, "memories", "decisions")


def _answer(session: Session, done: str, row: Row) -> Answer[PinResult]:
    memory = render_json.memory_json(session, row)
    if row.get(Field.STATUS) == "proposed":
        done = f"{done}, once it is approved"
    data: PinResult = {"id": row.id, "title": row.title, "memory": memory}
    return Answer(f"{done}: {render_text.title_and_id(row)}", data)
