"""Projects and topics."""

from dataclasses import dataclass
from typing import Any

from lore_notion.model.errors import NotFound
from lore_notion.model.fields import Field
from lore_notion.model.labels import task_words
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import params as p
from lore_notion.ops import render_json, render_text
from lore_notion.ops.inputs import Writes, cells
from lore_notion.ops.operation import Answer, operation
from lore_notion.vault.projects import all_projects, project_in_view, project_names, require_project
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.topics import all_topics
from lore_notion.vault.visibility import recallable

_RECENT = 5


@dataclass(frozen=True, kw_only=True)
class Listing:
    status: str = p.text("Default: active.", "active", choices=("active", "archived", "any"))
    all: bool = p.flag("Archived projects too.", cli="-a --all", mcp=False)
    archived_only: bool = p.flag("Only archived projects.", mcp=False)


@operation("project list", "status projects", example={})
def list_projects(session: Session, given: Listing) -> Answer[Any]:
    """List projects."""
    status = "archived" if given.archived_only else "any" if given.all else given.status
    survivors = {task_words(row.title): row for row in reversed(all_projects(session.cache))}
    rows = [row for _, row in sorted(survivors.items()) if status in ("any", row.get(Field.STATUS))]
    counts = session.cache.rows.link_counts(Field.PROJECT)
    listed = [render_json.project_json(row) | {"rows": _count(counts, row)} for row in rows]
    text = "\n".join(_project_line(each) for each in listed)
    return Answer(f"{count_of(len(rows), 'project')}.", {"projects": listed}, text)


@dataclass(frozen=True, kw_only=True)
class Get:
    name: str = p.text("The project's name.", required=True, cli=p.POSITIONAL)


@operation("project get", example={"name": "Billing"})
def get(session: Session, given: Get) -> Answer[Any]:
    """Show a project with its topics and its latest memories."""
    project = require_project(session.cache, given.name, session.settings.projects)
    row = (
        project.rows[0]
        if project.rows
        else Row("", "projects", {Field.NAME: project.name, Field.PATH: project.path})
    )
    topics = [topic for topic in all_topics(session, project.ids) if topic.members(Field.PROJECT)]
    recent = session.cache.listings.find(recallable(session, project), _RECENT)
    about = render_json.project_json(row) | {"id": project.id}
    data = about | {
        "topics": [{"id": topic.id, "name": topic.title} for topic in topics],
        "memories": [render_json.memory_json(session, each, content=False) for each in recent],
    }
    text = render_text.joined(
        _project_line(about),
        render_text.section("Topics", (f"- {one_line(topic.title, 160)}" for topic in topics)),
        render_text.section(
            "Recent Memories", (render_text.memory_line(session, each) for each in recent)
        ),
    )
    return Answer("", data, text)


@dataclass(frozen=True, kw_only=True)
class Save(Get, Writes):
    path: str | None = p.text("Its folder, from the config root.")
    description: str | None = p.text("What it is.")
    status: str | None = p.text("Archived projects leave listings.", choices=("active", "archived"))


@operation(
    "project save", writes=True, mcp=False, example={"name": "Billing", "path": "services/billing"}
)
def save(session: Session, given: Save) -> Answer[Any]:
    """Create a project, or change the one of that name."""
    values = cells(Path=given.path, Description=given.description, Status=given.status)
    with session.writing():
        try:
            row = session.writer.update(
                require_project(session.cache, given.name).rows[0].id, values
            )
            said = "Updated"
        except NotFound:
            new = cells(Name=given.name, Type="project", Status="active")
            row, said = session.writer.create("projects", new | values), "Created"
    return Answer(f"{said} project: {render_text.named(row)}", render_json.project_json(row))


@dataclass(frozen=True, kw_only=True)
class Topics:
    project: str | None = p.text("Default: the working directory's.", cli=p.POSITIONAL)


@operation("project topics", "status topics", mcp=False, example={"project": "Billing"})
def topics(session: Session, given: Topics) -> Answer[Any]:
    """List topics, with the number of rows in each."""
    project = project_in_view(session, given.project)
    counts = session.cache.rows.link_counts(Field.TOPIC)
    listed: list[render_json.Json] = [
        {
            "id": topic.id,
            "name": topic.title,
            "projects": project_names(session, topic.members(Field.PROJECT)),
            "description": topic.text(Field.DESCRIPTION),
            "rows": _count(counts, topic),
        }
        for topic in sorted(
            all_topics(session, project.ids if project else None), key=lambda t: t.title.lower()
        )
    ]
    text = "\n".join(
        one_line(f"- {t['name']} [{', '.join([*t['projects'], count_of(t['rows'], 'row')])}]")
        for t in listed
    )
    return Answer(f"{count_of(len(listed), 'topic')}.", {"topics": listed}, text)


def _count(counts: dict[tuple[str, str], int], row: Row) -> int:
    return sum(counts.get((row.id, collection), 0) for collection in MEMORY_LIKE)


def _project_line(about: render_json.Json) -> str:
    rows = count_of(about["rows"], "row") if "rows" in about else ""
    facets = ", ".join(filter(None, [about["path"], about["type"], about["status"], rows]))
    return one_line(f"- {about['name']} [{facets}] {about['description']}", 500)
