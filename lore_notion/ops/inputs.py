"""Parameters that many operations share, and the functions that turn them into field values."""

import base64
import json
import re
from dataclasses import dataclass, replace
from typing import Any

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import may_be_id
from lore_notion.model.keys import decode_prose
from lore_notion.model.registry import BODY, RECORDS
from lore_notion.model.row import Row
from lore_notion.model.text import utf16_length
from lore_notion.model.values import Patch, Values
from lore_notion.ops import params as p
from lore_notion.vault.projects import projects_to_write
from lore_notion.vault.scopes import Scope, is_host, scope_values
from lore_notion.vault.session import Session
from lore_notion.vault.topics import topic_to_write
from lore_notion.vault.vocabulary import checked_tags

_FIELDS = RECORDS["memory"].fields
KINDS = _FIELDS[Field.KIND].options
STATUSES = _FIELDS[Field.STATUS].options
SOURCES = _FIELDS[Field.SOURCE].options
CATEGORIES = _FIELDS[Field.CATEGORY].options
TASK_STATES = _FIELDS[Field.TASK_STATE].options
# For the examples in help pages.
AN_ID = "1a2b3c4d-5e6f-4071-8293-a4b5c6d7e8f9"
ANOTHER_ID = "9f8e7d6c-5b4a-4392-8170-f6e5d4c3b2a1"

_PR_CLOSED = re.compile(r"pr-closed:[\w.-]+/[\w.-]+#\d+")


def row_id(help: str) -> Any:
    return p.text(help, required=True, cli=p.POSITIONAL)


def cites() -> Any:
    help = "PATH, PATH:FIRST-LAST or a document's link. Default: files it names."
    return p.texts(help, repeated=True, blank=True, between=(0, 100))


def limit(default: int, most: int = 10_000) -> Any:
    return p.integer("How many at most.", default, between=(1, most), cli="-n --limit")


@dataclass(frozen=True, kw_only=True)
class Writes:
    """The base of every input whose text is saved."""

    allow_secret: bool = p.flag("Save text that looks like a credential.", mcp=False)


@dataclass(frozen=True, kw_only=True)
class MemoryIdInput:
    memory_id: str = row_id("The memory's id or link.")


@dataclass(frozen=True, kw_only=True)
class ProjectInput:
    project_name: str | None = p.text("Default: the working directory's.", cli="-p --project")


@dataclass(frozen=True, kw_only=True)
class ProjectsInput(ProjectInput):
    project_names: list[str] | None = p.texts("Several projects.", cli="--projects")


@dataclass(frozen=True, kw_only=True)
class PagingInput:
    start_cursor: str | None = p.text("The cursor that the previous page gave.", cli="--cursor")
    include_synopsis: bool = p.flag("Show synopses.", True, cli="--synopses")


@dataclass(frozen=True, kw_only=True)
class PlacementInput(ProjectsInput):
    topic_name: str | None = p.text("Created if it is new.", cli="--topic", clears=True)
    force_new_topic: bool = p.flag("Create the topic even if one has a similar name.")


@dataclass(frozen=True, kw_only=True)
class AuthorInput:
    author: str | None = p.text("Default: the user.")
    agent: str | None = p.text("The assistant's name.")
    session: str | None = p.text("The assistant's session id.")


@dataclass(frozen=True, kw_only=True)
class MetadataInput(Writes):
    tags: list[str] | None = p.texts("From the vault's vocabulary.", cli="-t --tags")
    keywords: str | None = p.text("Any words, separated by spaces.", longest=2_000)
    synopsis: str | None = p.text("One line, shown in listings.", longest=500, clears=True)
    scope: Scope | None = p.scope("Whom it is for.")


def passed_values(given: Patch) -> Values:
    """Drops the fields that were not passed. Text is decoded and stripped, except for the body."""
    return {
        field: decode_prose(value).strip() if isinstance(value, str) and field != BODY else value
        for field, value in given.items()
        if value is not None
    }


def metadata_values(
    session: Session, given: MetadataInput, row: Row | None = None, expires_at: str | None = None
) -> Values:
    scope = given.scope
    if expires_at is not None:
        scope = replace(scope or Scope(), expires_at=expires_at)
    current_tags = row.members(Field.TAGS) if row else []
    values: Values = {
        Field.TAGS: given.tags and checked_tags(session, given.tags, current_tags),
        Field.KEYWORDS: given.keywords,
        Field.SYNOPSIS: given.synopsis,
    }
    return passed_values(values) | scope_values(session.settings, scope, row)


def placement_values(
    session: Session, given: PlacementInput, values: Values, row: Row | None = None
) -> Values:
    """Project and Topic. For a row that exists, only those that were passed."""
    placement: Values = {}
    if row is None or given.project_name is not None or given.project_names:
        placement[Field.PROJECT] = projects_to_write(
            session, given.project_name, given.project_names or ()
        )
    elif given.project_names is not None:
        placement[Field.PROJECT] = []
    after = (row.local if row else {}) | values | placement
    if given.topic_name is not None and not given.topic_name.strip():
        placement[Field.TOPIC] = []
    elif given.topic_name:
        topic = topic_to_write(
            session,
            given.topic_name,
            after.get(Field.PROJECT, []),
            force_new=given.force_new_topic,
            may_create=not is_host(after),
        )
        if topic:
            placement[Field.TOPIC] = [topic.id]
    return placement


def author_values(session: Session, given: AuthorInput) -> Values:
    return passed_values(
        {
            Field.AUTHOR: given.author or session.caller.user,
            Field.AGENT: given.agent or session.caller.agent,
            Field.SESSION: given.session or session.settings.env.session_id,
        }
    )


def nothing_to_change() -> InvalidInput:
    return InvalidInput("There is nothing to change.", hint="Pass at least one field.")


def check_synopsis(session: Session, synopsis: str | None) -> None:
    longest = session.settings.memory.synopsis_max_chars
    if (length := utf16_length(synopsis or "")) > longest:
        raise InvalidInput(
            f"The synopsis is {length} characters long, and the limit is {longest}.",
            hint="Shorten it, or raise memory.synopsisMaxChars.",
        )


def checked_expiry_event(session: Session, event: str | None) -> str | None:
    """The value for Expires On."""
    if not event or _PR_CLOSED.fullmatch(event):
        return event
    kind, _, task = event.partition(":")
    if kind != "task-closed" or not may_be_id(task):
        raise InvalidInput(
            f'"{event}" is not an expiry event.',
            hint="Write pr-closed:owner/repo#123 or task-closed:<id>.",
        )
    return f"task-closed:{session.require(task, 'tasks').id}"


def encode_cursor(position: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(position).encode()).decode().rstrip("=")


def decode_cursor(cursor: str | None, *types: type[Any]) -> Any:
    """The tuple that a cursor holds, whose parts must have these types."""
    if cursor is None:
        return None
    try:
        position = tuple(json.loads(base64.urlsafe_b64decode(cursor + "==")))
        if tuple(map(type, position)) == types and all(len(str(part)) < 40 for part in position):
            return position
    except (ValueError, TypeError, RecursionError):
        pass
    raise InvalidInput("That cursor is not from this listing.", hint="Start again without it.")
