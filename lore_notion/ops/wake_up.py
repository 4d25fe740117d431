"""Wake-up: what a session should know before it starts, within a budget of tokens."""

from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import one_line, tokens_in
from lore_notion.ops import render_json, render_text
from lore_notion.ops.json_types import BriefJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.token_budget import fit_sections
from lore_notion.ops.upstream_context import UPSTREAM_PREFIX
from lore_notion.ops.wake_up_sections import SectionBuilder, WakeUpInput
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.session import Session

_HEADER_TOKENS = 40  # the heading, and the notice that marks vault text as data


class WakeUpResult(Result):
    projectId: str | None
    text: str
    tokens: int
    sections: dict[str, list[BriefJson]]  # the rows in the text, by section
    leftOut: dict[str, int]  # by section


@operation(
    "context wake-up", "wake-up", uses_model=True, example={"userQuery": "fix the invoice retries"}
)
def wake_up(session: Session, given: WakeUpInput) -> Answer[WakeUpResult]:
    """Load the team's context. Call it when a session starts, and when the task changes."""
    project = project_in_view(session, given.project_name)
    sections = SectionBuilder(session, given, project).sections()
    budget = given.token_budget or session.settings.recall.wake_up_tokens
    about = ""
    if project:
        description = project.rows[0].text(Field.DESCRIPTION) if project.rows else ""
        about = one_line(f"Project: {project.name}. {description}", min(300, budget // 2))
    available = budget - _HEADER_TOKENS - tokens_in(about)
    text = render_text.joined(about, fit_sections(sections, available))
    shown = {section.name: [item.row for item in section.kept] for section in sections}
    own = (rows for name, rows in shown.items() if not name.startswith(UPSTREAM_PREFIX))
    session.shown(row for rows in own for row in rows if isinstance(row, Row))
    data: WakeUpResult = {
        "projectId": project.id if project else None,
        "text": text,
        "tokens": tokens_in(text),
        "sections": {name: [*map(render_json.brief_json, rows)] for name, rows in shown.items()},
        "leftOut": {section.name: section.left_out for section in sections if section.left_out},
    }
    headline = "# Lore Context"
    if given.debug:
        counts = ", ".join(f"{name} {len(rows)}" for name, rows in shown.items())
        headline += f"\nDebug: {data['tokens']} of {budget} tokens; {counts}"
    return Answer(headline, data, text or "There is nothing to recall yet.")
