"""Reading memories in full: by id, by topic key, or as a list of revisions."""

from dataclasses import dataclass
from typing import TypedDict

from lore_notion.document.display import displayed
from lore_notion.model.bodies import revisions as revisions_in
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.fields import Field
from lore_notion.model.keys import state_key
from lore_notion.model.reviews import RETIRED
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, ProjectsInput
from lore_notion.ops.json_types import RESULT_BASE, BriefJson, MemoryJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.revisions import rows_keyed, suggest_key
from lore_notion.vault.scopes import Scope, scope_values
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.succession import follow, successors
from lore_notion.vault.visibility import is_for_reader


@dataclass(frozen=True, kw_only=True)
class GetInput(ProjectsInput):
    memory_id: str | None = p.text("The memory's id or link.", cli=p.POSITIONAL)
    topic_key: str | None = p.text("Its topic key, in place of the id.")
    scope: Scope | None = p.scope("The scope in which to look for the topic key.")


class SuccessorJson(BriefJson):
    status: str


class UsageJson(TypedDict):
    reads: int
    lastReadAt: str | None


class GetResult(Result, MemoryJson):
    memory: MemoryJson  # the same keys again, nested as in the result of a write
    supersededBy: list[BriefJson]
    current: list[SuccessorJson]  # its successors, direct or not, that nothing supersedes
    cycle: list[str]  # ids of rows that supersede each other in a circle
    usage: UsageJson


@operation("memory get", example={"memoryId": AN_ID})
def get(session: Session, given: GetInput) -> Answer[GetResult]:
    """Read one memory, by id or by topic key and scope, with its predecessors and successors."""
    if (given.memory_id is None) == (given.topic_key is None):
        raise InvalidInput("Give either an id or a topic key.", hint="A search shows ids.")
    if given.memory_id is not None:
        return read_in_full(session, session.require(given.memory_id, *MEMORY_LIKE, archived=True))
    return read_in_full(session, _find_by_key(session, given.topic_key or "", given, given.scope))


def read_in_full(session: Session, row: Row) -> Answer[GetResult]:
    """The answer of `get`, for a memory, a decision or a task."""
    session.shown([row])
    direct, chain = successors(session.cache, row), follow(session, row)
    reads, last_read = session.cache.usage.of_row(row.key)
    memory = render_json.memory_json(session, row)
    data: GetResult = {
        **memory,
        "memory": memory,
        "supersededBy": [render_json.brief_json(other) for other in direct],
        "current": [
            {"id": end.id, "title": end.title, "status": end.text(Field.STATUS)}
            for end in chain.ends
        ],
        "cycle": [other.id for other in chain.cycle],
        "usage": {"reads": reads, "lastReadAt": last_read},
        **RESULT_BASE,
    }
    current = [] if chain.ends == direct else chain.ends
    text = render_text.joined(
        render_text.memory_page(session, row),
        render_text.section(
            "Superseded by", (render_text.memory_line(session, other) for other in direct)
        ),
        render_text.section("Current", (render_text.memory_line(session, end) for end in current)),
    )
    return Answer("", data, text)


@dataclass(frozen=True, kw_only=True)
class ExpandInput:
    ids: list[str] = p.texts("Up to 20 ids.", required=True, between=(1, 20), cli=p.POSITIONAL)


class ExpandResult(Result):
    memories: list[MemoryJson]
    unresolved: list[str]  # the ids that name no live memory


@operation("memory expand", example={"ids": [AN_ID]})
def expand(session: Session, given: ExpandInput) -> Answer[ExpandResult]:
    """Read the bodies of several memories, by id."""
    found: dict[str, Row | None] = {}
    for reference in given.ids:
        try:
            row = session.require(reference, *MEMORY_LIKE)
            found[row.id] = row
        except InvalidInput:
            found[one_line(reference, 100)] = None
    rows = [row for row in found.values() if row]
    session.shown(rows)
    data: ExpandResult = {
        "memories": [render_json.memory_json(session, row) for row in rows],
        "unresolved": [name for name, row in found.items() if row is None],
    }
    pages = [
        render_text.memory_page(session, row) if row else f"(unresolved: {name})"
        for name, row in found.items()
    ]
    return Answer("", data, render_text.joined(*pages))


@dataclass(frozen=True, kw_only=True)
class StateHistoryInput(ProjectsInput):
    subject: str = p.text("The state's subject.", required=True, cli=p.POSITIONAL)
    scope: Scope | None = p.scope("The state's scope.")


class RevisionJson(TypedDict):
    number: int
    date: str
    title: str
    content: str


class StateHistoryResult(Result, BriefJson):
    topicKey: str
    revisions: list[RevisionJson]


@operation("memory history", example={"subject": "auth"})
def history(session: Session, given: StateHistoryInput) -> Answer[StateHistoryResult]:
    """Read every revision of a subject's state, oldest first."""
    row = _find_by_key(session, state_key(given.subject), given, given.scope)
    session.shown([row])
    revisions: list[RevisionJson] = [
        {
            "number": revision.number,
            "date": revision.date or row.created_at[:10],
            "title": revision.title,
            "content": revision.text,
        }
        for revision in revisions_in(row.body)
    ]
    data: StateHistoryResult = {
        "id": row.id,
        "title": row.title,
        "topicKey": row.text(Field.TOPIC_KEY),
        "revisions": revisions,
    }
    headline = f"{count_of(len(revisions), 'revision')} of {render_text.title_and_id(row)}"
    return Answer(headline, data, render_text.joined(*map(_revision_text, revisions)))


def _revision_text(revision: RevisionJson) -> str:
    heading = f"## Revision {revision['number']} ({revision['date']}) {revision['title']}"
    return f"{heading.rstrip()}\n{displayed(revision['content'])}"


@dataclass(frozen=True, kw_only=True)
class SuggestKeyInput:
    title: str = p.text("Short and specific.", required=True, cli=p.POSITIONAL)
    kind: str = p.text("The memory's kind.", required=True, choices=inputs.KINDS)


class SuggestKeyResult(Result):
    topicKey: str | None


@operation("memory suggest-topic-key", example={"title": "Database migration", "kind": "runbook"})
def suggest(session: Session, given: SuggestKeyInput) -> Answer[SuggestKeyResult]:
    """Suggest a topic key for a title and a kind."""
    if key := suggest_key(given.title, given.kind):
        return Answer(f"Suggested topic key: {key}", {"topicKey": key})
    why = f"either the kind {given.kind} takes no topic key, or the title has no Latin letters"
    return Answer(f"No key: {why}.", {"topicKey": None})


def _find_by_key(session: Session, key: str, given: ProjectsInput, scope: Scope | None) -> Row:
    """Of several rows with the key, prefers one that is not retired, then the closest project."""
    names: list[str | None] = [*filter(None, [given.project_name, *(given.project_names or ())])]
    projects = list(filter(None, (project_in_view(session, name) for name in names or [None])))
    project_ids = {row_id for project in projects for row_id in project.ids}
    wanted_scope = scope_values(session.settings, scope and Scope(scope.kind, scope.key))

    def matches(row: Row) -> bool:
        linked = row.members(Field.PROJECT)
        if projects and linked and project_ids.isdisjoint(linked):
            return False
        if not wanted_scope:
            return is_for_reader(session, row)
        return all(row.get(field) == value for field, value in wanted_scope.items())

    def rank(row: Row) -> tuple[bool, int, bool]:
        differing = len(set(row.members(Field.PROJECT)) ^ {project.id for project in projects})
        return row.get(Field.STATUS) in RETIRED, differing, bool(row.get(Field.SCOPE_KIND))

    found = sorted(filter(matches, rows_keyed(session, key)), key=rank)
    if not found:
        raise NotFound(
            f"No memory has the key {one_line(key, 120)} in this project and scope.",
            hint="Name its project or scope, or search for it.",
        )
    if others := [row.id for row in found[1:] if row.get(Field.STATUS) not in RETIRED]:
        session.warn(f"Other projects or scopes have that key too: {', '.join(others)}.")
    return found[0]
