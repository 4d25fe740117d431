"""Migration files: YAML in `.lore/migrations`, which says what the flags of `lore migrate` can.

`python -m lore_notion.migrations.files` prints their JSON Schema.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema
from pydantic.json_schema import GenerateJsonSchema

from lore_notion.migrations.draft import Request
from lore_notion.migrations.registry import migrations
from lore_notion.model.errors import InvalidInput, nearest
from lore_notion.settings.document import Document, KeyPath, dotted, parse, read_source
from lore_notion.settings.section import Name, Section

FOLDER = Path(".lore", "migrations")

_SUFFIXES = (".yaml", ".yml")
_SCALARS = ["string", "number", "boolean"]
_REPAIRS = [name for name, each in migrations().items() if not each.takes]


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _one_or_more(item: dict[str, Any], *others: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [item, {"type": "array", "items": item}, *others]})


Texts = Annotated[list[Name], BeforeValidator(_listed), _one_or_more({"type": "string"})]
Repairs = Annotated[list[Name], BeforeValidator(_listed), _one_or_more({"enum": _REPAIRS})]
Cell = Annotated[
    list[str],
    BeforeValidator(lambda value: [] if value is None else _listed(value)),
    _one_or_more({"type": _SCALARS}, {"type": "null"}),
]


class FileStep(Section):
    """Changes to the rows that one filter picks."""

    model_config = ConfigDict(extra="forbid", populate_by_name=False)

    where: Texts = Field(default=[], description="Conditions that must all hold, as for --where.")
    repair: Repairs = Field(default=[], description="Built-in migrations, less their dashes.")
    set: dict[str, Cell] = Field(default={}, description="Cells to set. null clears one.")
    add: dict[str, Cell] = Field(default={}, description="What to add to lists.")
    remove: dict[str, Cell] = Field(default={}, description="What to take from lists.")
    rename_tag: dict[str, Name] = Field(default={}, description="Old tags, and their new names.")
    move_to: Name | None = Field(default=None, description="The project that the rows move to.")
    merge_into: Name | None = Field(default=None, description="The project that takes them all.")


class FileContent(Section):
    """A migration for Lore for Notion, in .lore/migrations."""

    model_config = ConfigDict(extra="forbid", populate_by_name=False, title="Migration")

    description: str | None = Field(default=None, description="What it is for.")
    projects: Texts = Field(default=[], min_length=1, description="It is for these projects alone.")
    steps: list[FileStep] = Field(min_length=1, description="Each sees what those before it did.")


@dataclass(frozen=True, slots=True)
class MigrationFile:
    name: str
    digest: str  # of its text, whatever its line ends, trailing spaces and encoding
    description: str
    projects: Sequence[str]  # the only ones that it is for, if it names any
    requests: Sequence[Request]


def read_folder(folder: Path) -> tuple[list[MigrationFile], list[Path]]:
    """The files in name order, and whatever else is there that may be meant as one."""
    paths = sorted(path for path in folder.glob("*") if not path.name.startswith("."))
    found: dict[str, MigrationFile] = {}
    for path in (path for path in paths if path.suffix.lower() in _SUFFIXES):
        if path.stem in found:
            raise InvalidInput(f"{folder} has two files called {path.stem}.", hint="Rename one.")
        found[path.stem] = read_file(path)
    others = [path for path in paths if path.suffix.lower() not in (*_SUFFIXES, ".md")]
    return [found[name] for name in sorted(found)], others


def read_file(path: Path) -> MigrationFile:
    text = read_source(path)
    document = parse(text, path)
    try:
        content = FileContent.model_validate(document.data)
    except ValidationError as failure:
        # A misspelt key also makes the right one missing, and is the more useful to report.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise _explained(document, error["loc"], error["type"], error["input"] is None) from None
    requests = [
        _request(step, document.place(("steps", number)))
        for number, step in enumerate(content.steps)
    ]
    lines = map(str.rstrip, text.strip().splitlines())
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]
    return MigrationFile(path.stem, digest, content.description or "", content.projects, requests)


def _request(step: FileStep, place: str) -> Request:
    if stray := next((name for name in step.repair if name not in _REPAIRS), None):
        likely = nearest(stray, _REPAIRS) or _REPAIRS
        raise InvalidInput(
            f'{place}: there is no repair "{stray}".', hint=f"Try {', '.join(likely)}."
        )
    given: dict[str, Sequence[str]] = {
        name: [f"{column}={value}" for column, values in cells.items() for value in values or [""]]
        for name, cells in (("set", step.set), ("add", step.add), ("remove", step.remove))
    }
    given["rename-tag"] = [f"{old}={new}" for old, new in step.rename_tag.items()]
    given["move-to"] = [step.move_to] if step.move_to else []
    given["merge-into"] = [step.merge_into] if step.merge_into else []
    arguments = dict.fromkeys(step.repair, ()) | {name: v for name, v in given.items() if v}
    if not arguments:
        raise InvalidInput(
            f"{place}: this step changes nothing.",
            hint="Give it set, add, remove, renameTag, moveTo, mergeInto or repair, with no dash "
            "before it.",
        )
    return Request(arguments, step.where, place)


def _explained(document: Document, key: KeyPath, kind: str, is_null: bool) -> InvalidInput:
    subject = f"{document.place(key)}: {dotted(key)}"
    if kind == "extra_forbidden":
        model = FileStep if len(key) > 1 else FileContent
        known = [field.alias or name for name, field in model.model_fields.items()]
        likely = "".join(f"Did you mean {other}? " for other in nearest(str(key[-1]), known, 1))
        return InvalidInput(
            f"{subject} is not a key of a migration.", hint=f"{likely}Known: {', '.join(known)}."
        )
    problem = (
        "is missing or empty"
        if kind in ("missing", "too_short") or is_null
        else "has the wrong form"
    )
    return InvalidInput(
        f"{subject} {problem}.",
        hint="Write `steps:`, and under it entries such as "
        "`- {where: [Tags=legacy], set: {Status: deprecated}}`.",
    )


def json_schema() -> dict[str, Any]:
    return {"$schema": GenerateJsonSchema.schema_dialect, **FileContent.model_json_schema()}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
