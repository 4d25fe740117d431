"""Rows as compact Markdown, for terminals and for agents alike."""

import json
from collections.abc import Iterable

from lore_notion.document.display import displayed
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.ops.render_json import staleness_days
from lore_notion.vault.compare import conflicting_rows
from lore_notion.vault.facts import holds
from lore_notion.vault.projects import project_names
from lore_notion.vault.scopes import scope_label
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import STATE, entity_of, overdue_days

_TITLE = 160
_DETAILS = (
    Field.SYNOPSIS,
    Field.KEYWORDS,
    Field.TOPIC_KEY,
    Field.DECIDED_AT,
    Field.REVIEW_BY,
    Field.ALTERNATIVES,
)
_MORE_DETAILS = (
    Field.CONSEQUENCES,
    Field.EXPIRES_AT,
    Field.EXPIRES_ON,
    Field.AUTHOR,
    Field.AGENT,
    Field.VERIFIED_AT,
)


def named(row: Row) -> str:
    """`"Its title" (its id)`."""
    return f"{quoted(row.title)} ({row.id})"


def quoted(text: str) -> str:
    return json.dumps(one_line(text, _TITLE), ensure_ascii=False)


def memory_line(
    session: Session, row: Row, *, synopsis: bool = True, content: bool = False, passage: str = ""
) -> str:
    gist = (row.text(Field.SYNOPSIS) if synopsis else "") or passage
    lines = [f"- {one_line(row.title, _TITLE) or 'Untitled'} [{_facets(session, row)}] {row.id}"]
    lines += [f"  {one_line(gist, 500)}"] if gist and not (content and passage) else []
    return "\n".join([*lines, *([indented(displayed(row.body))] if content and row.body else [])])


def memory_page(session: Session, row: Row) -> str:
    """All of a memory, task or decision."""
    rows = session.cache.rows
    of_task = (Field.ENTITY, Field.BLOCKED_BY, Field.DONE_AT) * (row.collection == "tasks")
    details = {name: row.text(name) for name in (*of_task, *_DETAILS, *_MORE_DETAILS)}
    details[Field.TAGS] = ", ".join(row.members(Field.TAGS))
    for name in (Field.PROJECT, Field.TOPIC):
        details[name] = ", ".join(project_names(session, row.members(name)))
    for name in (Field.SUPERSEDES, Field.AFFECTS):
        details[name] = ", ".join(map(named, filter(None, map(rows.get, row.members(name)))))
    listed = [f"{name}: {one_line(value)}" for name, value in details.items() if value]
    head = [f"## {one_line(row.title) or 'Untitled'}", f"[{_facets(session, row)}] {row.id}"]
    unread = "(Its text has yet to be synced.)" * session.cache.pages.awaits_first_body(row.key)
    return "\n".join([*head, *listed, "", row.body or unread]).rstrip()


def task_line(session: Session, row: Row, *, synopsis: bool = True) -> str:
    late = overdue_days(row, session.today)
    due = f"due {row.text(Field.REVIEW_BY)[:10]}" if row.get(Field.REVIEW_BY) else ""
    facets = [
        row.text(STATE),
        f"{due}, {late} d overdue" if late else due,
        f"blocked by {one_line(row.text(Field.BLOCKED_BY), 80)}" * bool(row.get(Field.BLOCKED_BY)),
        f"about {one_line(entity_of(row), 80)}" * (entity_of(row) != row.title),
    ]
    line = f"- {one_line(row.title, _TITLE)} [{', '.join(filter(None, facets))}] {row.id}"
    return (
        f"{line}\n  {one_line(row.text(Field.SYNOPSIS))}"
        if synopsis and row.get(Field.SYNOPSIS)
        else line
    )


def fact_line(session: Session, row: Row) -> str:
    subject, target = (_term(session, text) for text in (row.title, row.text(Field.OBJECT)))
    facets = [
        row.text(Field.CONFIDENCE),
        f"review by {row.text(Field.REVIEW_BY)}" * bool(row.get(Field.REVIEW_BY)),
        f"invalidated {row.text(Field.VALID_UNTIL)}" * (not holds(row)),
        scope_label(row),
    ]
    predicate = row.text(Field.PREDICATE).replace("_", " ")
    return one_line(
        f"- {subject} {predicate} {target} [{', '.join(filter(None, facets))}] {row.id}"
    )


def line_of(session: Session, row: Row) -> str:
    if row.collection == "facts":
        return fact_line(session, row)
    return task_line(session, row) if row.collection == "tasks" else memory_line(session, row)


def section(heading: str, lines: Iterable[str], *, left_out: int = 0) -> str:
    """Empty if it has no lines."""
    body = [*lines, *([f"… and {left_out:,} more"] if left_out > 0 else [])]
    return "\n".join([f"## {heading}", *body]) if body else ""


def joined(*sections: str) -> str:
    return "\n\n".join(filter(None, sections))


def indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines() if line.strip())


def _facets(session: Session, row: Row) -> str:
    task = row.collection == "tasks"
    days = staleness_days(row, session.today)
    facets = [
        "pinned" * bool(row.get(Field.PINNED)),
        "archived" * row.archived,
        row.kind,
        row.text(STATE) if task else row.text(Field.STATUS).replace("informational", ""),
        row.text(Field.CATEGORY),
        scope_label(row),
        f"seen {row.get(Field.SEEN_COUNT)}×" * (row.get(Field.SEEN_COUNT) > 1),
        f"revision {row.get(Field.REVISION_COUNT)}" * (row.get(Field.REVISION_COUNT) > 1),
        (row.text(Field.DECIDED_AT) or row.created_at)[:10],
        f"review was due {row.text(Field.REVIEW_BY)[:10]}"
        * (overdue_days(row, session.today) is not None),
        f"stalenessDays {days}" * (days > 0),
        *(f"conflicts with {other.id}" for other in conflicting_rows(session, row)),
    ]
    return one_line(", ".join(filter(None, facets)))


def _term(session: Session, text: str) -> str:
    """A fact names a decision by its id, which says nothing to a reader."""
    row = session.cache.rows.get(text) if len(text) == 36 and as_id(text) else None
    return named(row) if row else one_line(text, 200)
