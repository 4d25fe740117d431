"""The parameters that many operations share, and the cells that they stand for."""

import base64
import json
import re
from dataclasses import dataclass, replace
from typing import Any

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.keys import decode_prose
from lore_notion.model.registry import RECORDS
from lore_notion.model.row import Row
from lore_notion.model.text import utf16_length
from lore_notion.model.values import Values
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
AN_ID = "1a2b3c4d-5e6f-4071-8293-a4b5c6d7e8f9"
ANOTHER_ID = "9f8e7d6c-5b4a-4392-8170-f6e5d4c3b2a1"

_PR_CLOSED = re.compile(r"pr-closed:[\w.-]+/[\w.-]+#\d+")


def row_id(help: str) -> Any:
    return p.text(help, required=True, cli=p.POSITIONAL)


def limit(default: int, most: int = 10_000) -> Any:
    return p.integer("How many at most.", default, between=(1, most), cli="-n --limit")


@dataclass(frozen=True, kw_only=True)
class Writes:
    allow_secret: bool = p.flag("Save text that looks like a credential.", mcp=False)


@dataclass(frozen=True, kw_only=True)
class InProject:
    project_name: str | None = p.text("Default: the working directory's.", cli="-p --project")


@dataclass(frozen=True, kw_only=True)
class InProjects(InProject):
    project_names: list[str] | None = p.texts("Several projects.", cli="--projects")


@dataclass(frozen=True, kw_only=True)
class Paged:
    start_cursor: str | None = p.text("From the previous page.", cli="--cursor")
    include_synopsis: bool = p.flag("Show synopses.", True, cli="--synopses")


@dataclass(frozen=True, kw_only=True)
class Placed(InProjects):
    topic_name: str | None = p.text("Created if it is new.", cli="--topic", clears=True)
    force_new_topic: bool = p.flag("Even if a topic of a similar name exists.")


@dataclass(frozen=True, kw_only=True)
class Attributed:
    author: str | None = p.text("Default: the user.")
    agent: str | None = p.text("The assistant's name.")
    session: str | None = p.text("The assistant's session id.")


@dataclass(frozen=True, kw_only=True)
class Described(Writes):
    tags: list[str] | None = p.texts("From the vault's vocabulary.", cli="-t --tags")
    keywords: str | None = p.text("Free words, separated by spaces.", longest=2_000)
    synopsis: str | None = p.text("One line, shown in listings.", longest=500, clears=True)
    scope: Scope | None = p.scope("Whom it is for.")


def cells(**given: Any) -> Values:
    """Those that were passed, by column name. Text is decoded, except for a body."""
    return {
        name.replace("_", " "): decode_prose(value).strip()
        if isinstance(value, str) and name != "body"
        else value
        for name, value in given.items()
        if value is not None
    }


def described(
    session: Session, given: Described, row: Row | None = None, expires_at: str | None = None
) -> Values:
    scope = given.scope
    if expires_at is not None:
        scope = replace(scope or Scope(), expires_at=expires_at)
    held = row.members(Field.TAGS) if row else []
    tags = given.tags and checked_tags(session, given.tags, held)
    own = cells(Tags=tags, Keywords=given.keywords, Synopsis=given.synopsis)
    return own | scope_values(session.settings, scope, row)


def placed(session: Session, given: Placed, values: Values, row: Row | None = None) -> Values:
    """Project and Topic. For a row that exists, only what was passed."""
    place: Values = {}
    if row is None or given.project_name is not None or given.project_names:
        place[Field.PROJECT] = projects_to_write(
            session, given.project_name, given.project_names or ()
        )
    elif given.project_names is not None:
        place[Field.PROJECT] = []
    after = (row.local if row else {}) | values | place
    if given.topic_name is not None and not given.topic_name.strip():
        place[Field.TOPIC] = []
    elif given.topic_name:
        topic = topic_to_write(
            session,
            given.topic_name,
            after.get(Field.PROJECT, []),
            force_new=given.force_new_topic,
            may_create=not is_host(after),
        )
        place |= {Field.TOPIC: [topic.id]} if topic else {}
    return place


def attributed(session: Session, given: Attributed) -> Values:
    return cells(
        Author=given.author or session.caller.user,
        Agent=given.agent or session.caller.agent,
        Session=given.session or session.settings.env.session_id,
    )


def check_synopsis(session: Session, synopsis: str | None) -> None:
    cap = session.settings.memory.synopsis_max_chars
    if (length := utf16_length(synopsis or "")) > cap:
        raise InvalidInput(
            f"The synopsis is {length} characters long, and the limit is {cap}.",
            hint="Shorten it, or raise memory.synopsisMaxChars.",
        )


def expiry_marker(session: Session, marker: str | None) -> str | None:
    if not marker or _PR_CLOSED.fullmatch(marker):
        return marker
    event, _, subject = marker.partition(":")
    if event != "task-closed" or not as_id(subject):
        raise InvalidInput(
            f'"{marker}" is no expiry event.',
            hint="Write pr-closed:owner/repo#123 or task-closed:<id>.",
        )
    return f"task-closed:{session.require(subject, 'tasks').id}"


def cursor_for(place: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(place).encode()).decode().rstrip("=")


def place_in(cursor: str | None, *shape: type[Any]) -> Any:
    """The tuple that a cursor holds, whose parts must have these types."""
    if cursor is None:
        return None
    try:
        place = tuple(json.loads(base64.urlsafe_b64decode(cursor + "==")))
        if tuple(map(type, place)) == shape and all(len(str(part)) < 40 for part in place):
            return place
    except (ValueError, TypeError, RecursionError):
        pass
    raise InvalidInput("That cursor is not from this listing.", hint="Start again without it.")
