"""A run saved to a file, so that a machine which did not make it can undo it."""

import json
from dataclasses import asdict

from pydantic import TypeAdapter, ValidationError

from lore_notion.model import cells
from lore_notion.model.errors import InvalidInput
from lore_notion.model.ids import as_id
from lore_notion.model.plan import SavedRun

FORMAT = 2  # format 1 cannot hold the details of cells
LONGEST_BYTES = 500_000_000


def encoded_run(run: SavedRun) -> bytes:
    """In the oldest format that holds it, so that as many machines as possible can undo it."""
    detailed = any(cells.fields_with_detail(effect.before, effect.after) for effect in run.effects)
    return (
        json.dumps({"format": FORMAT if detailed else 1, **asdict(run)}, indent=1).encode() + b"\n"
    )


def read_run(text: str, source: str) -> SavedRun:
    try:
        data = json.loads(text)
        if data["format"] > FORMAT:
            raise InvalidInput(f"{source} is from a newer Lore.", hint="Upgrade lore-notion.")
        run = TypeAdapter(SavedRun).validate_python(data)
        if not all(as_id(effect.row_id) == effect.row_id for effect in run.effects):
            raise ValueError("an id is damaged")
        return run
    except (ValidationError, ValueError, KeyError, TypeError, RecursionError):
        raise InvalidInput(
            f"{source} is not a saved run.", hint="Give the file that --run-file wrote, unedited."
        ) from None
