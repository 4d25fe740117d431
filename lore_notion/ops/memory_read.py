"""Reading memories whole: by id, by key, or as a chain of revisions."""

from dataclasses import dataclass
from typing import Any

from lore_notion.document.display import displayed
from lore_notion.model.bodies import revisions as revisions_in
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.fields import Field
from lore_notion.model.keys import state_key
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, InProjects
from lore_notion.ops.operation import Answer, operation
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.revisions import RETIRED, rows_keyed, suggest_key
from lore_notion.vault.scopes import Scope, scope_values
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.succession import follow, successors
from lore_notion.vault.visibility import is_for_reader


@dataclass(frozen=True, kw_only=True)
class Get(InProjects):
    memory_id: str | None = p.text("Its id or link.", cli=p.POSITIONAL)
    topic_key: str | None = p.text("Or its topic key.")
    scope: Scope | None = p.scope("The key's scope.")


@operation("memory get", example={"memoryId": AN_ID})
def get(session: Session, given: Get) -> Answer[Any]:
    """Read one memory, by id or by topic key and scope, with what came before and after it."""
    if (given.memory_id is None) == (given.topic_key is None):
        raise InvalidInput("Give either an id or a topic key.", hint="A search shows ids.")
    if given.memory_id is not None:
        return whole(session, session.require(given.memory_id, *MEMORY_LIKE, archived=True))
    return whole(session, _keyed(session, given.topic_key or "", given, given.scope))


def whole(session: Session, row: Row) -> Answer[Any]:
    session.shown([row])
    later, chain = successors(session.cache, row), follow(session, row)
    reads, last_read = session.cache.usage.of_row(row.key)
    memory = render_json.memory_json(session, row)
    data = memory | {
        "memory": memory,
        "supersededBy": [render_json.brief_json(other) for other in later],
        "current": [
            render_json.brief_json(other) | {"status": other.get(Field.STATUS)}
            for other in chain.ends
        ],
        "cycle": [other.id for other in chain.cycle],
        "usage": {"reads": reads, "lastReadAt": last_read},
    }
    text = render_text.joined(
        render_text.memory_page(session, row),
        render_text.section(
            "Superseded by", (render_text.memory_line(session, other) for other in later)
        ),
        render_text.section(
            "Current",
            (render_text.memory_line(session, end) for end in chain.ends if chain.ends != later),
        ),
    )
    return Answer("", data, text)


@dataclass(frozen=True, kw_only=True)
class Expand:
    ids: list[str] = p.texts("Up to 20 ids.", required=True, between=(1, 20), cli=p.POSITIONAL)


@operation("memory expand", example={"ids": [AN_ID]})
def expand(session: Session, given: Expand) -> Answer[Any]:
    """Read the bodies of memories that a listing named."""
    found: dict[str, Row | None] = {}
    for reference in given.ids:
        try:
            row = session.require(reference, *MEMORY_LIKE)
            found[row.id] = row
        except InvalidInput:
            found[one_line(reference, 100)] = None
    rows = [row for row in found.values() if row]
    session.shown(rows)
    data = {
        "memories": [render_json.memory_json(session, row) for row in rows],
        "unresolved": [name for name, row in found.items() if row is None],
    }
    pages = [
        render_text.memory_page(session, row) if row else f"(unresolved: {name})"
        for name, row in found.items()
    ]
    return Answer("", data, render_text.joined(*pages))


@dataclass(frozen=True, kw_only=True)
class History(InProjects):
    subject: str = p.text("The state's subject.", required=True, cli=p.POSITIONAL)
    scope: Scope | None = p.scope("The state's scope.")


@operation("memory history", example={"subject": "auth"})
def history(session: Session, given: History) -> Answer[Any]:
    """Read every revision of a subject's state, oldest first."""
    row = _keyed(session, state_key(given.subject), given, given.scope)
    session.shown([row])
    chain = revisions_in(row.body)
    listed = [
        {
            "number": r.number,
            "date": r.date or row.created_at[:10],
            "title": r.title,
            "content": r.text,
        }
        for r in chain
    ]
    text = render_text.joined(
        *(
            f"## Revision {r.number} ({r.date or row.created_at[:10]}) {r.title}".rstrip()
            + f"\n{displayed(r.text)}"
            for r in chain
        )
    )
    data = {
        "id": row.id,
        "title": row.title,
        "topicKey": row.get(Field.TOPIC_KEY),
        "revisions": listed,
    }
    return Answer(f"{count_of(len(chain), 'revision')} of {render_text.named(row)}", data, text)


@dataclass(frozen=True, kw_only=True)
class Suggest:
    title: str = p.text("Short and specific.", required=True, cli=p.POSITIONAL)
    kind: str = p.text("The memory's kind.", required=True, choices=inputs.KINDS)


@operation("memory suggest-topic-key", example={"title": "Database migration", "kind": "runbook"})
def suggest(session: Session, given: Suggest) -> Answer[Any]:
    """Offer a topic key for a title and a kind."""
    key = suggest_key(given.title, given.kind)
    none = f"No key: a {given.kind} with this title takes none, or it has no Latin letters."
    return Answer(f"Suggested topic key: {key}" if key else none, {"topicKey": key})


def _keyed(session: Session, key: str, given: InProjects, scope: Scope | None) -> Row:
    """The row of that key: in the project rather than in none, and current rather than retired."""
    names: list[str | None] = [*filter(None, [given.project_name, *(given.project_names or ())])]
    projects = list(filter(None, (project_in_view(session, name) for name in names or [None])))
    ids = {row_id for project in projects for row_id in project.ids}
    wanted = scope_values(session.settings, scope and Scope(scope.kind, scope.key))

    def fits(row: Row) -> bool:
        placed = (
            not projects or not row.members(Field.PROJECT) or ids & set(row.members(Field.PROJECT))
        )
        in_scope = all(row.get(name) == value for name, value in wanted.items())
        return bool(placed) and (in_scope if wanted else is_for_reader(session, row))

    def rank(row: Row) -> tuple[bool, int, bool]:
        apart = len(set(row.members(Field.PROJECT)) ^ {project.id for project in projects})
        return row.get(Field.STATUS) in RETIRED, apart, bool(row.get(Field.SCOPE_KIND))

    found = sorted(filter(fits, rows_keyed(session, key)), key=rank)
    if not found:
        raise NotFound(
            f"No memory has the key {one_line(key, 120)} in this project and scope.",
            hint="Name its project or scope, or search for it.",
        )
    if others := [row for row in found[1:] if row.get(Field.STATUS) not in RETIRED]:
        session.warn(
            f"Other projects or scopes have that key too: {', '.join(r.id for r in others)}."
        )
    return found[0]
