"""Digests: listing a period's activity for an assistant to summarise, or writing the summary."""

from dataclasses import dataclass, replace

from lore_notion.hygiene import digest
from lore_notion.llm.model import optional_model
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.time import DAY_S, from_iso, iso
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import ProjectInput
from lore_notion.ops.json_types import BriefJson, FactJson, MemoryJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault.mentions import MENTIONS
from lore_notion.vault.projects import needed_project, project_in_view
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import recallable, visible

_PERIOD_DAYS = {"day": 1, "week": 7}


@dataclass(frozen=True, kw_only=True)
class PeriodInput(ProjectInput):
    period: str = p.text("Default: week.", "week", choices=tuple(_PERIOD_DAYS))
    since: str | None = p.text("An ISO date or time, in place of the period.")
    until: str | None = p.text("Default: now.")


@dataclass(frozen=True, kw_only=True)
class ActivityInput(PeriodInput):
    limit: int = inputs.limit(100)


class ActivityResult(Result):
    since: str
    until: str
    memories: list[MemoryJson]
    tasks: list[MemoryJson]
    facts: list[FactJson]


@operation("context digest", example={"period": "day"})
def activity(session: Session, given: ActivityInput) -> Answer[ActivityResult]:
    """List a period's activity, for you to summarise and save as a memory with source digest."""
    project, limit = project_in_view(session, given.project_name), given.limit
    since, until = map(iso, _time_range(session, given))

    def active_in_period(wanted: Filter) -> list[Row]:
        edited = session.cache.listings.find(replace(wanted, edited_since=since))
        return [row for row in edited if min(row.created_at, row.edited_at) <= until]

    memories = active_in_period(recallable(session, project))
    tasks = active_in_period(visible(session, project, "tasks"))
    facts = active_in_period(
        replace(visible(session, project, "facts"), none_of={Field.PREDICATE: [MENTIONS]})
    )
    data: ActivityResult = {
        "since": since,
        "until": until,
        "memories": [render_json.memory_json(session, row) for row in memories[:limit]],
        "tasks": [render_json.memory_json(session, row) for row in tasks[:limit]],
        "facts": [render_json.fact_json(session, row) for row in facts[:limit]],
    }
    text = render_text.joined(
        render_text.rows_section(session, "Memories", memories, limit),
        render_text.rows_section(session, "Tasks", tasks, limit),
        render_text.rows_section(session, "Facts", facts, limit),
    )
    headline = f"Activity from {since[:16]}Z to {until[:16]}Z."
    if not text:
        return Answer(f"{headline} There was none.", data)
    title = f"Digest — {session.today}"
    if project:
        title += f" — {project.name}"
    advice = f'Save a summary titled {render_text.quoted(title)}, with the source "digest".'
    return Answer(f"{headline} {advice}", data, text)


@dataclass(frozen=True, kw_only=True)
class WriteDigestInput(PeriodInput):
    dry_run: bool = p.flag("Show what it would be made from, without calling a language model.")


class WriteDigestResult(Result):
    id: str | None  # None if nothing was saved
    title: str
    content: str
    sources: list[BriefJson]


@operation(
    "digest write",
    "digest",
    mcp=False,
    writes=True,
    example={"period": "week"},
    max_age=lambda _: 0,
)
def write(session: Session, given: WriteDigestInput) -> Answer[WriteDigestResult]:
    """Write a project's digest, or bring today's up to date. It needs no language model."""
    project = needed_project(session, given.project_name)
    since, until = _time_range(session, given)
    model = None if given.dry_run else optional_model(session.settings, session.warn)
    draft = digest.draft(session, project, since, until, model)
    data: WriteDigestResult = {
        "id": None,
        "title": draft.title,
        "content": draft.body,
        "sources": [render_json.brief_json(row) for row in draft.rows],
    }
    if not draft.body:
        return Answer(
            f"{project.name} has no activity in that period, so it needs no digest.", data
        )
    if given.dry_run:
        return Answer(f"Would save {render_text.quoted(draft.title)}.", data, draft.body)
    data["id"] = digest.save(session, project, draft).id
    return Answer(f"Saved {render_text.quoted(draft.title)} ({data['id']}).", data, draft.body)


def _time_range(session: Session, given: PeriodInput) -> tuple[float, float]:
    until = _parse_time(given.until, end_of_day=True) if given.until else session.now
    since = _parse_time(given.since) if given.since else until - DAY_S * _PERIOD_DAYS[given.period]
    if since > until:
        raise InvalidInput("The period ends before it starts.", hint="Check since and until.")
    return since, until


def _parse_time(text: str, *, end_of_day: bool = False) -> float:
    """A date with no time means the day's first second, or with `end_of_day` its last."""
    try:
        moment = from_iso(text.strip())
    except (ValueError, OverflowError):
        raise InvalidInput(
            f'"{one_line(text, 40)}" is not a time.', hint="Write it like 2027-01-15T09:30Z."
        ) from None
    if end_of_day and len(text.strip()) == len("YYYY-MM-DD"):
        return moment + DAY_S - 1
    return moment
