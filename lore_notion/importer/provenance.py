"""Gives a note's row what its file does not state: a date, an author, a synopsis and mentions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lore_notion.files.checkout import Origin
from lore_notion.importer.cited_files import ImportedFiles
from lore_notion.importer.export_line import Line
from lore_notion.importer.planned_rows import PlannedRows
from lore_notion.importer.row_ids import was_undone
from lore_notion.importer.validation import stored_values
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.keys import subject_key
from lore_notion.model.plan import Step
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.synopsis import extracted
from lore_notion.model.values import Values, patched, picked
from lore_notion.store.ordering import derived_id
from lore_notion.vault.entities import entity_link
from lore_notion.vault.facts import automatic_values, starting_today
from lore_notion.vault.mentions import MENTIONS, names_in
from lore_notion.vault.session import Session


def is_note(line: Line) -> bool:
    has_body = COLLECTIONS[line.collection].record.has_body
    return bool(line.page_file) and has_body and not line.is_exact


def with_defaults(session: Session, lines: list[Line], files: ImportedFiles | None) -> list[Line]:
    names = {line.file: files.name_of(line) for line in filter(is_note, lines) if files}
    origins = session.checkout.origins([*filter(None, names.values())])
    return [
        _with_defaults(session, line, origins.get(names.get(line.file, "")))
        if is_note(line)
        else line
        for line in lines
    ]


def _with_defaults(session: Session, line: Line, origin: Origin | None) -> Line:
    """`origin` is the commit that added its file. An update leaves these cells alone."""
    text = stored_values(line, line.values).get(BODY) or ""
    found: Values = {Field.SYNOPSIS: extracted(text, session.settings.memory.synopsis_max_chars)}
    found |= {Field.AUTHOR: origin.author} if origin else {}
    day = (line.created_at or (origin.time if origin else ""))[:10]
    found |= {Field.DECIDED_AT: day} if line.collection != "tasks" else {}
    found = {name: value for name, value in found.items() if value and name not in line.values}
    dated = line.values.get(Field.DECIDED_AT, day)[:10]
    return replace(
        line,
        values=found | line.values,
        assumed=line.assumed | found.keys(),
        created_at=line.created_at
        or (f"{dated}T00:00:00.000Z" if "" < dated < session.today else ""),
    )


def mention_steps(session: Session, steps: Iterable[Step], added: set[str]) -> Iterator[Step]:
    """The `mentions` facts that saving the added rows one by one would have made."""
    if not (added and session.settings.features.auto_mentions):
        return
    own, seen = [step for step in steps if step.row_id in added], set()
    planned_rows = PlannedRows(session.cache, own)
    for row in filter(None, map(planned_rows.get, dict.fromkeys(step.row_id for step in own))):
        for name in names_in(session, row):
            values = automatic_values(session, row, (row.title, MENTIONS, name), "speculative")
            values |= starting_today(session)
            values["ObjectEntity"] = entity_link(session, name, [], create=False)
            fact = Row(derived_id(MENTIONS, row.id, name), "facts", patched({}, values))
            key = natural_key(fact) or ""
            is_known = key in seen or session.cache.rows.with_natural_key(key)
            if not is_known and subject_key(name) != subject_key(row.title):
                seen.add(key)
                if (held := session.cache.rows.get(fact.id)) is None:
                    yield Step(fact.id, "facts", row.title, fact.local)
                elif was_undone(session.store, held):
                    after = {ARCHIVED: None, Field.SUBJECT: row.title}
                    yield Step(held.id, "facts", row.title, after, picked(held.local, after))
