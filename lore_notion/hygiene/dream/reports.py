"""Problems that Dream only reports, because a person must choose the fix."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from lore_notion.hygiene.dream.context import DreamContext
from lore_notion.hygiene.dream.keywords import keyword_counts, keyword_key, keywords_of
from lore_notion.hygiene.dream.rewriting import LONG_BODY, is_long
from lore_notion.model.dream import State
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.vault.projects import all_projects

_SHARED_BY = 8
_LISTED = 10
_DATED = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[-_/]?[01]\d(?:[-_/]?[0-3]\d)?|-?q[1-4])?$", re.I)


@dataclass(slots=True)
class _Finding:
    kind: str
    what: str
    advice: str
    applies: Callable[[Row], object]
    count: int = 0
    rows: list[Row] = field(default_factory=list)  # the first few


def report(context: DreamContext) -> None:
    projects = all_projects(context.cache)
    active = {project.id for project in projects if project.get(Field.STATUS) != "archived"}
    common = keyword_counts(context).most_common(_LISTED)
    findings = [
        *(_shared_keyword(key) for key, count in common if count >= _SHARED_BY),
        _Finding(
            "dated key",
            "with a date in the topic key",
            "A key names a subject, so that later saves revise it. Re-key them without the date.",
            lambda row: _DATED.search(row.text(Field.TOPIC_KEY)),
        ),
        _Finding(
            "stranded",
            "outside every active project",
            "Give each a project that is in use, or a topic.",
            lambda row: projects and _is_outside(row, active),
        ),
        _Finding(
            "long",
            f"over {LONG_BODY:,} characters",
            "With a language model, Dream condenses or splits plain memories.",
            lambda row: is_long(row) and row.id not in context.changed_ids,
        ),
    ]
    for row in context.rows():
        for finding in (finding for finding in findings if finding.applies(row)):
            finding.count += 1
            finding.rows += [row] * (finding.count <= _LISTED)
    for finding in (finding for finding in findings if finding.count):
        title = f"{count_of(finding.count, 'row')} {finding.what}"
        note = context.note(finding.kind, State.REPORTED, finding.rows, finding.advice, title)
        note.evidence = [row.label for row in finding.rows]


def _shared_keyword(key: str) -> _Finding:
    def applies(row: Row) -> bool:
        word = next((word for word in keywords_of(row) if keyword_key(word) == key), None)
        if word and not finding.what:  # as the first row spells it
            finding.what = f'with the keyword "{word}"'
        return word is not None

    advice = "It is too common to help a search. A topic may suit these rows better."
    finding = _Finding("shared keyword", "", advice, applies)
    return finding


def _is_outside(row: Row, active: set[str]) -> bool:
    filed = not row.get(Field.PROJECT) and (row.get(Field.TOPIC) or row.get(Field.SCOPE_KIND))
    return active.isdisjoint(row.members(Field.PROJECT)) and not filed
