"""Projects and their topics."""

from dataclasses import dataclass

from lore_notion.model.fields import Field
from lore_notion.model.labels import task_words
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import params as p
from lore_notion.ops import render_json, render_text
from lore_notion.ops.inputs import Writes, passed_values
from lore_notion.ops.json_types import RESULT_BASE, MemorySummaryJson, NamedJson, ProjectJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault.projects import (
    all_projects,
    project_in_view,
    project_names,
    projects_named,
    require_project,
    with_merge_note,
)
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.topics import all_topics
from lore_notion.vault.visibility import recallable

_RECENT_MEMORIES = 5


@dataclass(frozen=True, kw_only=True)
class ListProjectsInput:
    status: str = p.text("Default: active.", "active", choices=("active", "archived", "any"))
    all: bool = p.flag("Include archived projects.", cli="-a --all", mcp=False)
    archived_only: bool = p.flag("Only archived projects.", mcp=False)


class ListedProjectJson(ProjectJson):
    rows: int  # its memories, tasks and decisions


class ListProjectsResult(Result):
    projects: list[ListedProjectJson]


@operation("project list", "status projects", example={})
def list_projects(session: Session, given: ListProjectsInput) -> Answer[ListProjectsResult]:
    """List projects."""
    status = "archived" if given.archived_only else "any" if given.all else given.status
    # Of duplicates that are not merged yet, only the first is listed.
    by_name = {task_words(row.title): row for row in reversed(all_projects(session.cache))}
    rows = [row for _, row in sorted(by_name.items()) if status in ("any", row.get(Field.STATUS))]
    counts = session.cache.rows.link_counts(Field.PROJECT)
    listed: list[ListedProjectJson] = [
        {**render_json.project_json(row), "rows": _rows_linked_to(row, counts)} for row in rows
    ]
    text = "\n".join(_project_line(each, count_of(each["rows"], "row")) for each in listed)
    return Answer(f"{count_of(len(rows), 'project')}.", {"projects": listed}, text)


@dataclass(frozen=True, kw_only=True)
class ProjectNameInput:
    name: str = p.text("The project's name.", required=True, cli=p.POSITIONAL)


class GetProjectResult(Result, ProjectJson):
    topics: list[NamedJson]
    memories: list[MemorySummaryJson]


@operation("project get", example={"name": "Billing"})
def get(session: Session, given: ProjectNameInput) -> Answer[GetProjectResult]:
    """Show a project with its topics and its latest memories."""
    project = require_project(session.cache, given.name, session.settings.projects)
    if project.rows:
        row = project.rows[0]
    else:  # only .lore.yaml names it so far
        row = Row("", "projects", {Field.NAME: project.name, Field.PATH: project.path})
    topics = [topic for topic in all_topics(session, project.ids) if topic.members(Field.PROJECT)]
    recent = session.cache.listings.find(recallable(session, project), _RECENT_MEMORIES)
    data: GetProjectResult = {
        **render_json.project_json(row),
        "id": project.id,
        "topics": [{"id": topic.id, "name": topic.title} for topic in topics],
        "memories": [render_json.memory_summary_json(session, each) for each in recent],
        **RESULT_BASE,
    }
    text = render_text.joined(
        _project_line(data),
        render_text.section("Topics", (f"- {one_line(topic.title, 160)}" for topic in topics)),
        render_text.section(
            "Recent Memories", (render_text.memory_line(session, each) for each in recent)
        ),
    )
    return Answer("", data, text)


@dataclass(frozen=True, kw_only=True)
class SaveProjectInput(ProjectNameInput, Writes):
    path: str | None = p.text("Its folder, relative to .lore.yaml.")
    description: str | None = p.text("What it is.")
    status: str | None = p.text(
        "Archived projects are not listed by default.", choices=("active", "archived")
    )


class SaveProjectResult(Result, ProjectJson):
    pass


@operation(
    "project save", writes=True, mcp=False, example={"name": "Billing", "path": "services/billing"}
)
def save(session: Session, given: SaveProjectInput) -> Answer[SaveProjectResult]:
    """Create a project, or change the one of that name."""
    values = passed_values(
        {Field.PATH: given.path, Field.DESCRIPTION: given.description, Field.STATUS: given.status}
    )
    with session.writing():
        if existing := projects_named(session.cache, given.name):
            patch = with_merge_note(existing[0], values)
            row, done = session.writer.update(existing[0].id, patch), "Updated"
        else:
            defaults = passed_values(
                {Field.NAME: given.name, Field.TYPE: "project", Field.STATUS: "active"}
            )
            row, done = session.writer.create("projects", defaults | values), "Created"
    data: SaveProjectResult = {**render_json.project_json(row), **RESULT_BASE}
    return Answer(f"{done} project: {render_text.title_and_id(row)}", data)


@dataclass(frozen=True, kw_only=True)
class ListTopicsInput:
    project: str | None = p.text("Default: the working directory's.", cli=p.POSITIONAL)


class TopicJson(NamedJson):
    projects: list[str]  # their names
    description: str
    rows: int  # its memories, tasks and decisions


class ListTopicsResult(Result):
    topics: list[TopicJson]


@operation("project topics", "status topics", mcp=False, example={"project": "Billing"})
def topics(session: Session, given: ListTopicsInput) -> Answer[ListTopicsResult]:
    """List topics, with the number of rows in each."""
    project = project_in_view(session, given.project)
    counts = session.cache.rows.link_counts(Field.TOPIC)
    found = all_topics(session, project.ids if project else None)
    listed: list[TopicJson] = [
        {
            "id": topic.id,
            "name": topic.title,
            "projects": project_names(session, topic.members(Field.PROJECT)),
            "description": topic.text(Field.DESCRIPTION),
            "rows": _rows_linked_to(topic, counts),
        }
        for topic in sorted(found, key=lambda topic: topic.title.lower())
    ]
    text = "\n".join(map(_topic_line, listed))
    return Answer(f"{count_of(len(listed), 'topic')}.", {"topics": listed}, text)


def _rows_linked_to(target: Row, link_counts: dict[tuple[str, str], int]) -> int:
    return sum(link_counts.get((target.id, collection), 0) for collection in MEMORY_LIKE)


def _project_line(project: ProjectJson, row_count: str = "") -> str:
    labels = filter(None, [project["path"], project["type"], project["status"], row_count])
    return one_line(f"- {project['name']} [{', '.join(labels)}] {project['description']}", 500)


def _topic_line(topic: TopicJson) -> str:
    labels = [*topic["projects"], count_of(topic["rows"], "row")]
    return one_line(f"- {topic['name']} [{', '.join(labels)}]")
