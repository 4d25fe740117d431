"""Problems that Dream only reports, because a person must choose the fix."""

import re
from collections.abc import Sequence

from lore_notion.hygiene.dream.context import DreamContext
from lore_notion.hygiene.dream.keywords import keyword_counts, keywords_of
from lore_notion.hygiene.dream.rewriting import LONG_BODY, is_long
from lore_notion.model.dream import State
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.vault.projects import all_projects
from lore_notion.vault.topics import spelling_key

_SHARED_BY = 8
_LISTED = 10
_DATED = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[-_/]?[01]\d(?:[-_/]?[0-3]\d)?|-?q[1-4])?$", re.I)


def report(context: DreamContext) -> None:
    for key, count in keyword_counts(context).most_common(_LISTED):
        if count >= _SHARED_BY:
            rows = [row for row in context.rows if key in map(spelling_key, keywords_of(row))]
            word = next(word for word in keywords_of(rows[0]) if spelling_key(word) == key)
            advice = "It is too common to help a search. A topic may suit these rows better."
            _note(context, "shared keyword", rows, f'with the keyword "{word}"', advice)
    dated = [row for row in context.rows if _DATED.search(row.text(Field.TOPIC_KEY))]
    advice = "A key names a subject, so that later saves revise it. Re-key them without the date."
    _note(context, "dated key", dated, "with a date in the topic key", advice)
    advice = "Give each a project that is in use, or a topic."
    _note(
        context,
        "stranded",
        _outside_active_projects(context),
        "outside every active project",
        advice,
    )
    long = [r for r in context.rows if is_long(r) and r.id not in context.changed_ids]
    advice = "With a language model, Dream condenses or splits plain memories."
    _note(context, "long", long, f"over {LONG_BODY:,} characters", advice)


def _outside_active_projects(context: DreamContext) -> list[Row]:
    projects = all_projects(context.cache)
    active = {project.id for project in projects if project.get(Field.STATUS) != "archived"}
    return [
        row
        for row in context.rows
        if projects and active.isdisjoint(row.members(Field.PROJECT))
        if row.get(Field.PROJECT) or not (row.get(Field.TOPIC) or row.get(Field.SCOPE_KIND))
    ]


def _note(context: DreamContext, kind: str, rows: Sequence[Row], what: str, advice: str) -> None:
    if rows:
        title = f"{count_of(len(rows), 'row')} {what}"
        note = context.note(kind, State.REPORTED, rows[:_LISTED], advice, title)
        note.evidence = [row.label for row in rows[:_LISTED]]
