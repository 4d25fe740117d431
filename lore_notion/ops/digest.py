"""Digests: the raw activity that an assistant distils, and one that Lore writes itself."""

from dataclasses import dataclass, replace
from typing import Any

from lore_notion.hygiene import digest
from lore_notion.llm.model import optional_model
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.text import one_line
from lore_notion.model.time import DAY_S, from_iso, iso
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import InProject
from lore_notion.ops.operation import Answer, operation
from lore_notion.vault.projects import needed_project, project_in_view
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import recallable, visible


@dataclass(frozen=True, kw_only=True)
class Period(InProject):
    period: str = p.text("Default: week.", "week", choices=("day", "week"))
    since: str | None = p.text("An ISO date or time, in place of the period.")
    until: str | None = p.text("Default: now.")


@dataclass(frozen=True, kw_only=True)
class Activity(Period):
    limit: int = inputs.limit(100)


@operation("context digest", example={"period": "day"})
def activity(session: Session, given: Activity) -> Answer[Any]:
    """Gather a period's activity, to distil and save as a memory with the source digest."""
    project = project_in_view(session, given.project_name)
    since, until = _window(session, given)
    groups = {
        "memories": recallable(session, project),
        "tasks": visible(session, project, "tasks"),
        "facts": replace(
            visible(session, project, "facts"), none_of={Field.PREDICATE: ["mentions"]}
        ),
    }
    data: render_json.Json = {"since": iso(since), "until": iso(until)}
    sections = []
    for name, wanted in groups.items():
        edited = session.cache.listings.find(replace(wanted, edited_since=iso(since)))
        rows = [row for row in edited if min(row.created_at, row.edited_at) <= iso(until)]
        shown = rows[: given.limit]
        data[name] = [
            render_json.fact_json(r) if name == "facts" else render_json.memory_json(session, r)
            for r in shown
        ]
        listed = (render_text.line_of(session, row) for row in shown)
        sections.append(render_text.section(name.title(), listed, left_out=len(rows) - len(shown)))
    title = " — ".join(["Digest", session.today, *([project.name] if project else [])])
    headline = f"Activity from {iso(since)[:16]}Z to {iso(until)[:16]}Z."
    advice = f' Save what lasts as {render_text.quoted(title)}, with the source "digest".'
    return Answer(
        headline + (advice if any(sections) else " There was none."),
        data,
        render_text.joined(*sections),
    )


@dataclass(frozen=True, kw_only=True)
class Write(Period):
    dry_run: bool = p.flag("Show what it would be made from. No model is asked.")


@operation(
    "digest write",
    "digest",
    mcp=False,
    writes=True,
    example={"period": "week"},
    max_age=lambda _: 0,
)
def write(session: Session, given: Write) -> Answer[Any]:
    """Write a project's digest, or bring today's up to date. It needs no language model."""
    project, (since, until) = needed_project(session, given.project_name), _window(session, given)
    model = None if given.dry_run else optional_model(session.settings, session.warn)
    made = digest.draft(session, project, since, until, model)
    data: render_json.Json = {"id": None, "title": made.title, "content": made.body}
    data["sources"] = [*map(render_json.brief_json, made.rows)]
    if not made.body:
        return Answer(
            f"{project.name} has no activity in that period, so it needs no digest.", data
        )
    if given.dry_run:
        return Answer(f"Would save {render_text.quoted(made.title)}.", data, made.body)
    data["id"] = digest.save(session, project, made).id
    return Answer(f"Saved {render_text.quoted(made.title)} ({data['id']}).", data, made.body)


def _window(session: Session, given: Period) -> tuple[float, float]:
    until = _moment(given.until, end=True) if given.until else session.now
    since = (
        _moment(given.since) if given.since else until - DAY_S * (1 if given.period == "day" else 7)
    )
    if since > until:
        raise InvalidInput("The period ends before it starts.", hint="Check since and until.")
    return since, until


def _moment(text: str, *, end: bool = False) -> float:
    try:
        return from_iso(text.strip()) + (DAY_S - 1) * (end and len(text.strip()) == 10)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f'"{one_line(text, 40)}" is not a time.', hint="Write it like 2027-01-15T09:30Z."
        ) from None
