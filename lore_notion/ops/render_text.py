"""Rows as compact Markdown, for terminals and for agents alike."""

import json
from collections.abc import Iterable

from lore_notion.document.display import displayed
from lore_notion.document.summary import is_header_line, summary_text
from lore_notion.model.bodies import current_text
from lore_notion.model.citations import CitationState, citations_of
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id, short_id
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.ops.render_json import staleness_days
from lore_notion.vault import citations
from lore_notion.vault.asking import source_of
from lore_notion.vault.compare import conflicting_rows, winners_over
from lore_notion.vault.fact_search import disputing
from lore_notion.vault.facts import holds
from lore_notion.vault.file_citations import Checked
from lore_notion.vault.projects import project_names
from lore_notion.vault.scopes import scope_label
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import entity_of, overdue_days

_TITLE_WIDTH = 160
_SUMMARY_WIDTH = 240
_RIVALS_SHOWN = 3
_TASK_FIELDS = (Field.ENTITY, Field.BLOCKED_BY, Field.DONE_AT)
_PAGE_FIELDS = (
    Field.SYNOPSIS,
    Field.KEYWORDS,
    Field.TOPIC_KEY,
    Field.DECIDED_AT,
    Field.REVIEW_BY,
    Field.ALTERNATIVES,
    Field.CONSEQUENCES,
    Field.EXPIRES_AT,
    Field.EXPIRES_ON,
    Field.AUTHOR,
    Field.AGENT,
    Field.VERIFIED_AT,
)


def title_and_id(row: Row) -> str:
    """`"Its title" (its id)`."""
    return f"{quoted(row.title)} ({row.id})"


def listed_id(session: Session, row: Row) -> str:
    """Over MCP, this text is all that a program gets, so it has the whole id."""
    return row.id if session.caller.over_mcp else short_id(row.id)


def quoted(text: str) -> str:
    return json.dumps(one_line(text, _TITLE_WIDTH), ensure_ascii=False)


def memory_line(
    session: Session, row: Row, *, synopsis: bool = True, content: bool = False, passage: str = ""
) -> str:
    """A listing's entry. `passage` is shown in place of a synopsis that is missing or unwanted."""
    title = one_line(row.title, _TITLE_WIDTH) or "Untitled"
    lines = [f"- {title} [{_memory_labels(session, row)}] {listed_id(session, row)}"]
    summary = (row.text(Field.SYNOPSIS) if synopsis else "") or passage
    if summary and not (content and passage):
        lines.append(f"  {one_line(summary, 500)}")
    if content and row.body:
        lines.append(indented(displayed(row.body)))
    return "\n".join(lines)


def context_line(session: Session, row: Row, passage: str = "") -> str:
    """For an agent that has not asked for the row: where it is from, and enough to act on."""
    title = one_line(row.title, _TITLE_WIDTH) or "Untitled"
    labels = _with_commas([_memory_labels(session, row), _origin(row)])
    synopsis = row.text(Field.SYNOPSIS)
    if not synopsis or is_header_line(synopsis):
        synopsis = summary_text(current_text(row.body), 2 * _SUMMARY_WIDTH)
    lines = dict.fromkeys(
        filter(None, (one_line(text, _SUMMARY_WIDTH) for text in (synopsis, passage)))
    )
    return "\n  ".join([f"- {title} [{labels}] {listed_id(session, row)}", *lines])


def memory_page(session: Session, row: Row) -> str:
    """A memory, task or decision in full: its fields, then its body."""
    fields = (*_TASK_FIELDS, *_PAGE_FIELDS) if row.collection == "tasks" else _PAGE_FIELDS
    details = {field: row.text(field) for field in fields}
    details[Field.TAGS] = ", ".join(row.members(Field.TAGS))
    for field in (Field.PROJECT, Field.TOPIC):
        details[field] = ", ".join(project_names(session, row.members(field)))
    for field in (Field.SUPERSEDES, Field.AFFECTS):
        targets = map(session.cache.rows.get, row.members(field))
        details[field] = ", ".join(title_and_id(target) for target in targets if target)
    cited = citations.checked(session, row)
    details[Field.CITATIONS] = ", ".join(
        f"{each.citation.place} ({each.state}{each.moved_to and ': '}{each.moved_to})"
        for each in cited
    )
    body = row.body
    if not body and session.cache.pages.awaits_first_body(row.key):
        body = "(Its text has yet to be synced.)"
    lines = [
        f"## {one_line(row.title) or 'Untitled'}",
        f"[{_memory_labels(session, row)}] {row.id}",
        *(f"{field}: {one_line(value)}" for field, value in details.items() if value),
        "",
        body,
    ]
    return "\n".join(lines).rstrip()


def task_line(session: Session, row: Row, *, synopsis: bool = True) -> str:
    labels = [row.text(Field.TASK_STATE)]
    if due := row.text(Field.REVIEW_BY):
        labels.append(f"due {due[:10]}")
    if days := overdue_days(row, session.local_day):
        labels.append(f"{days} d overdue")
    if blocker := row.text(Field.BLOCKED_BY):
        labels.append(f"blocked by {one_line(blocker, 80)}")
    labels.append(_assigned(session, row))
    if entity_of(row) != row.title:
        labels.append(f"about {one_line(entity_of(row), 80)}")
    line = (
        f"- {one_line(row.title, _TITLE_WIDTH)} [{_with_commas(labels)}] {listed_id(session, row)}"
    )
    if synopsis and row.get(Field.SYNOPSIS):
        line += f"\n  {one_line(row.text(Field.SYNOPSIS))}"
    return line


def fact_line(session: Session, row: Row, *, source: bool = False) -> str:
    labels = [row.text(Field.CONFIDENCE)]
    if review_by := row.text(Field.REVIEW_BY):
        labels.append(f"review by {review_by}")
    if not holds(row):
        labels.append(f"invalidated {row.text(Field.VALID_UNTIL)}")
    labels.append(scope_label(row))
    labels += [
        f"disputed: {listed_id(session, other)} says {quoted(other.text(Field.OBJECT))}"
        for other in disputing(session, row)[:_RIVALS_SHOWN]
    ]
    labels += [_fact_source(session, row)] if source else []
    subject, target = (_fact_term(session, text) for text in (row.title, row.text(Field.OBJECT)))
    predicate = row.text(Field.PREDICATE).replace("_", " ")
    return one_line(
        f"- {subject} {predicate} {target} [{_with_commas(labels)}] {listed_id(session, row)}"
    )


def row_line(session: Session, row: Row) -> str:
    if row.collection == "facts":
        return fact_line(session, row)
    return task_line(session, row) if row.collection == "tasks" else memory_line(session, row)


def section(heading: str, lines: Iterable[str], *, left_out: int = 0) -> str:
    """A heading and its lines, or an empty string if there are no lines."""
    body = list(lines)
    if left_out > 0:
        body.append(f"… and {left_out:,} more")
    return "\n".join([f"## {heading}", *body]) if body else ""


def rows_section(session: Session, heading: str, rows: list[Row], limit: int) -> str:
    """The first `limit` rows, and how many more there are."""
    lines = (row_line(session, row) for row in rows[:limit])
    return section(heading, lines, left_out=len(rows) - limit)


def joined(*sections: str) -> str:
    return "\n\n".join(filter(None, sections))


def indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines() if line.strip())


def _memory_labels(session: Session, row: Row) -> str:
    """What is shown in square brackets after a title."""
    labels = []
    if row.get(Field.PINNED):
        labels.append("pinned")
    if row.archived:
        labels.append("archived")
    labels.append(row.kind)
    if row.collection == "tasks":
        labels += [row.text(Field.TASK_STATE), _assigned(session, row)]
    elif row.text(Field.STATUS) != "informational":
        labels.append(row.text(Field.STATUS))
    labels += [row.text(Field.CATEGORY), scope_label(row)]
    if (seen := row.get(Field.SEEN_COUNT)) > 1:
        labels.append(f"seen {seen}×")
    if (revision := row.get(Field.REVISION_COUNT)) > 1:
        labels.append(f"revision {revision}")
    labels.append((row.text(Field.DECIDED_AT) or row.created_at)[:10])
    if overdue_days(row, session.local_day) is not None:
        labels.append(f"review was due {row.text(Field.REVIEW_BY)[:10]}")
    if days := staleness_days(row, session.today):
        labels.append(f"stalenessDays {days}")
    labels += map(_citation_label, citations.checked(session, row))
    winners = {other.key for other in winners_over(session, row)}
    for other in conflicting_rows(session, row):
        verdict = " and is judged wrong" if other.key in winners else ""
        labels.append(f"conflicts with {listed_id(session, other)}{verdict}")
    return one_line(_with_commas(labels))


def _citation_label(cited: Checked) -> str:
    """Empty unless there is something to look out for."""
    what = quoted(cited.title or cited.citation.place)
    if cited.state is CitationState.MOVED:
        return f"it cites {what} which is now {quoted(cited.moved_to)}"
    how = "has changed" if cited.state is CitationState.CHANGED else "is gone"
    return f"may be stale: it cites {what} which {how}" if cited.is_stale else ""


def _origin(row: Row) -> str:
    """The agent that wrote it, the file that it rests on, or its author."""
    if (cited := citations_of(row)) and not row.get(Field.AGENT) and not cited[0].page_id:
        return f"from {one_line(cited[0].path, 80)}"
    if who := row.text(Field.AGENT) or row.text(Field.AUTHOR):
        return f"by {one_line(who, 40)}"
    source = row.local.get(Field.SOURCE)
    return "" if source in (None, "manual") else f"from {source}"


def _assigned(session: Session, task: Row) -> str:
    if not (ids := task.members(Field.ASSIGNEE)):
        return ""
    names = session.cache.journal.names()
    return one_line(f"for {' and '.join(names.get(i, f'user {i}') for i in ids)}", 200)


def _fact_source(session: Session, fact: Row) -> str:
    since = (fact.text(Field.VALID_FROM) or fact.created_at)[:10]
    source = source_of(session, fact)
    if source is None:
        return f"since {since}, with no source shown"
    is_stale = any(each.is_stale for each in citations.checked(session, source))
    named = f"{quoted(source.title)} {listed_id(session, source)}"
    return f"since {since}, from {named}{' which may be stale' if is_stale else ''}"


def _with_commas(labels: list[str]) -> str:
    return ", ".join(filter(None, labels))


def _fact_term(session: Session, text: str) -> str:
    """A fact's subject or object. If that is a decision's id, the decision's title is added."""
    row = session.cache.rows.get(text) if len(text) == 36 and as_id(text) else None
    return title_and_id(row) if row else one_line(text, 200)
