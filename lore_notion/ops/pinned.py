"""Pins."""

from dataclasses import dataclass
from typing import Any, Literal

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.model.values import Values
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, InProject, Writes, cells
from lore_notion.ops.operation import Answer, operation
from lore_notion.vault import pins
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.session import Session


@dataclass(frozen=True, kw_only=True)
class Unpin(Writes):
    memory_id: str = inputs.row_id("The memory's id or link.")
    reason: str | None = p.text("Added to its audit line.", longest=500)


@dataclass(frozen=True, kw_only=True)
class Pin(Unpin):
    priority: int | Literal[""] | None = p.integer(
        "Higher is first.", between=(-1e6, 1e6), clears=True
    )
    audience: str | None = p.text(
        "Users, agents or roles, with commas.", longest=2_000, clears=True
    )
    mutability: str | None = p.text(
        "Default: mutable.", choices=("mutable", "read-only"), clears=True
    )


def _settings(given: Pin) -> Values:
    audience = given.audience and ",".join(filter(None, map(str.strip, given.audience.split(","))))
    return cells(Pinned_Priority=given.priority, Audience=audience, Mutability=given.mutability)


@operation("pinned pin", writes=True, example={"memoryId": AN_ID, "priority": 10})
def pin(session: Session, given: Pin) -> Answer[Any]:
    """Keep a memory in front of every session. Pinning verifies it."""
    with session.writing():
        row = pins.pin(session, _row(session, given), _settings(given), given.reason)
    return _answer(session, Field.PINNED, row)


@operation("pinned unpin", writes=True, example={"memoryId": AN_ID})
def unpin(session: Session, given: Unpin) -> Answer[Any]:
    """Unpin a memory, unless it is read-only."""
    with session.writing():
        row = pins.unpin(session, _row(session, given), given.reason)
    return _answer(session, "Unpinned", row)


@dataclass(frozen=True, kw_only=True)
class Update(Pin):
    force: bool = p.flag("Needed for a read-only pin.")


@operation("pinned update", writes=True, example={"memoryId": AN_ID, "audience": "reviewer"})
def update(session: Session, given: Update) -> Answer[Any]:
    """Change a pin's priority, audience or mutability."""
    if not (patch := _settings(given)):
        raise InvalidInput("There is nothing to change.", hint="Pass at least one field.")
    with session.writing():
        row = pins.update_pin(session, _row(session, given), patch, given.reason, force=given.force)
    return _answer(session, "Updated pin", row)


@dataclass(frozen=True, kw_only=True)
class Listing(InProject):
    audience: str | None = p.text("As this audience would see them.")
    include_all_audiences: bool = p.flag("Whatever their audience.", cli="--all-audiences")
    limit: int = inputs.limit(10)


@operation("pinned list", example={})
def list_pins(session: Session, given: Listing) -> Answer[Any]:
    """List the pins that this reader sees, highest priority first."""
    project = project_in_view(session, given.project_name)
    rows = pins.pins_for(session, project, given.audience, everyone=given.include_all_audiences)
    shown = rows[: given.limit]
    data = {"total": len(rows), "pins": [render_json.memory_json(session, row) for row in shown]}
    text = "\n".join(render_text.memory_line(session, row) for row in shown)
    return Answer(f"{len(shown)} of {count_of(len(rows), 'pin')}.", data, text)


def _row(session: Session, given: Unpin) -> Row:
    return session.require(given.memory_id, "memories", "decisions")


def _answer(session: Session, said: str, row: Row) -> Answer[Any]:
    data = render_json.brief_json(row) | {"memory": render_json.memory_json(session, row)}
    return Answer(f"{said}: {render_text.named(row)}", data)
