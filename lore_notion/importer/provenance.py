"""Gives a note's row what its file does not state: a date, an author, a synopsis and mentions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lore_notion.files.checkout import Origin
from lore_notion.importer.cited_files import ImportedFiles
from lore_notion.importer.export_line import Line
from lore_notion.importer.validation import stored_values
from lore_notion.model.derived import SCOPE_FIELDS, natural_key
from lore_notion.model.fields import Field
from lore_notion.model.keys import subject_key
from lore_notion.model.plan import Step
from lore_notion.model.registry import BODY, COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.synopsis import extracted
from lore_notion.model.values import Values, patched
from lore_notion.store.ordering import derived_id
from lore_notion.vault.entities import entity_link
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


def mention_steps(session: Session, created: Iterable[Step]) -> Iterator[Step]:
    """The `mentions` facts that saving these rows one by one would have made."""
    seen = set()
    for step in created if session.settings.features.auto_mentions else ():
        row = Row(step.row_id, step.collection, step.after)
        for name in names_in(session, row):
            values = {each: row.local.get(each) for each in (Field.PROJECT, *SCOPE_FIELDS)} | {
                Field.SUBJECT: row.title,
                Field.PREDICATE: MENTIONS,
                Field.OBJECT: name,
                Field.SOURCE: [row.id],
                Field.CONFIDENCE: "speculative",
                Field.VALID_FROM: session.today,
                Field.OBSERVED_AT: session.today,
                "ObjectEntity": entity_link(session, name, [], create=False),
            }
            fact = Row(derived_id(MENTIONS, row.id, name), "facts", patched({}, values))
            key = natural_key(fact) or ""
            is_known = key in seen or session.cache.rows.with_natural_key(key)
            if not is_known and subject_key(name) != subject_key(row.title):
                seen.add(key)
                yield Step(fact.id, "facts", row.title, fact.local)
