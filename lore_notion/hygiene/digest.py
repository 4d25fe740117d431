"""A project's digest: a period's decisions and lasting knowledge, and the open tasks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pydantic import BaseModel

from lore_notion.document.compare import plain_words
from lore_notion.hygiene.debt.item import KEY_KINDS
from lore_notion.hygiene.debt.rows import is_activity_log
from lore_notion.llm.backends import ModelFailure
from lore_notion.llm.model import LanguageModel
from lore_notion.migrations.synopses import lacks_synopsis
from lore_notion.model import labels
from lore_notion.model.bodies import current_start
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.secrets import credentials_in
from lore_notion.model.synopsis import extracted
from lore_notion.model.text import one_line, printable
from lore_notion.model.time import iso, utc_date
from lore_notion.model.unsupported_claims import unsupported_claims
from lore_notion.vault import tasks
from lore_notion.vault.projects import Project, projects_to_write
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import recallable, visible

_IN_A_SECTION = 8
_SHOWN_TO_MODEL = 40
_LINE = 300
_DISTIL = (
    "Distil this team's recent memories into a digest that a teammate can read in a minute. Each "
    "item is one sentence of lasting use: a decision with its reason, a constraint or gotcha, or "
    f"open work. Give at most {_IN_A_SECTION} of each. Do not tell what was done, and add nothing."
)


class Distilled(BaseModel):
    decisions: list[str] = []
    lessons: list[str] = []
    open_loops: list[str] = []


@dataclass(frozen=True, slots=True)
class Draft:
    title: str
    body: str  # empty if nothing happened
    rows: list[Row]  # what it was made from


def draft(
    session: Session,
    project: Project | None,
    since: float,
    until: float,
    model: LanguageModel | None,
) -> Draft:
    title = " — ".join(
        ["Digest", utc_date(min(until, session.now)), *([project.name] if project else [])]
    )
    # Everybody reads a digest, so it holds nothing from a narrower scope.
    find = session.cache.listings.find
    edited = find(replace(recallable(session, project), reader={}, edited_since=iso(since)))
    rows = sorted(
        (r for r in edited if min(r.created_at, r.edited_at) <= iso(until)), key=_importance
    )
    if not rows:
        return Draft(title, "", [])
    active = find(replace(tasks.active_tasks(session, project), reader={}))
    groups = {
        "Decisions": [row for row in rows if row.collection == "decisions"],
        "Worth knowing": [row for row in rows if row.collection != "decisions"],
        "Open loops": sorted(
            active, key=lambda task: (*tasks.by_due_date(task)[:2], task.title, task.id)
        ),
    }
    sections = (model and _by_model(session, model, groups)) or _lines(groups, _extract)
    body = "\n\n".join(
        "\n".join([f"## {heading}", *(f"- {line}" for line in lines[:_IN_A_SECTION])])
        for heading, lines in sections.items()
        if lines
    )
    return Draft(title, body, rows)


def save(session: Session, project: Project | None, made: Draft) -> Row:
    """Its title is its natural key, so a project has one for each date."""
    session.begin_run("digest", made.title)
    values = {Field.TITLE: made.title, Field.SOURCE: "digest", BODY: made.body}
    with session.writing():
        key = natural_key(Row("", "memories", values)) or ""
        if held := session.cache.rows.with_natural_key(key):
            return session.writer.update(held[0].id, values)
        place = projects_to_write(session, project.name) if project else []
        return session.writer.create(
            "memories", values | {Field.PROJECT: place, Field.AGENT: "lore digest"}
        )


def made_since(session: Session, project: Project | None, moment: float) -> bool:
    wanted = replace(visible(session, project, "memories"), labels=[labels.DIGEST])
    return any(
        row.created_at >= iso(moment) and bool(row.members(Field.PROJECT)) == bool(project)
        for row in session.cache.listings.find(wanted)
    )


def _importance(row: Row) -> tuple[float, str, str]:
    """The sort order. It is the same on every machine, so that two runners write the same text."""
    points = KEY_KINDS.get(row.kind, 0)
    if row.get(Field.PINNED):
        points += 10
    if row.get(Field.CATEGORY):
        points += 5
    return -(points + min(10, row.get(Field.SEEN_COUNT))), row.created_at, row.id


def _lines(groups: dict[str, list[Row]], line_of: Callable[[Row], str]) -> dict[str, list[str]]:
    sections = {}
    for heading, rows in groups.items():
        lines = {plain_words(line): line for line in map(line_of, rows[:_SHOWN_TO_MODEL])}
        sections[heading] = [line for line in lines.values() if _is_usable(line)]
    return sections


def _extract(row: Row) -> str:
    title = one_line(row.title, 160).rstrip(".")
    if row.collection == "tasks":
        due, blocker = row.text(Field.REVIEW_BY)[:10], one_line(row.text(Field.BLOCKED_BY), 80)
        parts = (due and f"due {due}", blocker and f"blocked by {blocker}")
        return ", ".join([title, *filter(None, parts)])
    summary = (
        extracted(row.body, 200) if lacks_synopsis(row) else one_line(row.text(Field.SYNOPSIS))
    )
    adds = (
        summary and not is_activity_log(summary, 1) and plain_words(summary) != plain_words(title)
    )
    return f"{title}: {summary}" if adds else title


def _by_model(
    session: Session, model: LanguageModel, groups: dict[str, list[Row]]
) -> dict[str, list[str]] | None:
    given = _lines(
        groups, lambda r: one_line(f"{_extract(r)}. {current_start(r.body, 2_000)}", 500)
    )
    try:
        reply = model.ask(_DISTIL, given, Distilled)
    except ModelFailure as failure:
        session.warn(f"The digest quotes the memories instead. {failure.message}")
        return None
    source = "\n".join(line for lines in given.values() for line in lines)
    sections = {
        heading: [
            one_line(line, _LINE)
            for line in lines
            if _is_usable(line) and not unsupported_claims(line, source)
        ]
        for heading, lines in zip(
            groups, (reply.decisions, reply.lessons, reply.open_loops), strict=True
        )
    }
    if not (sections["Decisions"] or sections["Worth knowing"]):
        session.warn("The digest quotes the memories, as they do not support the model's summary.")
        return None
    return sections


def _is_usable(line: str) -> bool:
    return (
        bool(line.strip())
        and printable(line) == line
        and not (is_activity_log(line, 1) or credentials_in(line))
    )
