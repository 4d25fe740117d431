"""Keeps what fits none of a fact's fields in a memory, which becomes a Source of the fact.

The memory's id is derived from the fact's, so any machine finds it again whatever its text is.
"""

from collections.abc import Callable
from dataclasses import replace

from lore_notion.importer.export_line import Line
from lore_notion.importer.row_ids import rows_with_id, was_undone
from lore_notion.model.derived import SCOPE_FIELDS
from lore_notion.model.fields import Field
from lore_notion.model.plan import Skip
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.values import Values
from lore_notion.store.ordering import derived_id
from lore_notion.store.store import Store

_TITLE_CHARS = 200
_SHARED = (Field.PROJECT, ARCHIVED, *SCOPE_FIELDS)


def with_fact_texts(
    store: Store, lines: list[Line], fact_of: Callable[[Line], Row | str], *, update: bool
) -> tuple[list[Line], list[Skip]]:
    """`fact_of` gives a line's row, or the id that its new row will get."""
    result: list[Line] = []
    skipped: list[Skip] = []
    memories: dict[str, Line] = {}
    for line in lines:
        if line.collection == "facts" and line.values.get(BODY):
            fact = fact_of(line)
            text_id = _text_id(fact)
            held = next(rows_with_id(store, "memories", text_id), None)
            if isinstance(fact, Row) and not held and (skip := _left_as_is(store, fact, update)):
                skipped.append(skip)
            else:
                memories[text_id] = _joined(memories.get(text_id), _memory(line, text_id))
                line = replace(line, text_id=held.id if held else text_id)
        result.append(line)
    return [*memories.values(), *result], skipped


def with_text_link(line: Line, values: Values) -> Values:
    if not line.text_id:
        return values
    return values | {Field.SOURCE: [*dict.fromkeys([*values.get(Field.SOURCE, ()), line.text_id])]}


def is_text_of_a_fact(store: Store, row: Row) -> bool:
    facts = store.cache.rows.linking_to(row.id, Field.SOURCE)
    return any(_text_id(fact) == row.text(Field.LORE_ID) for fact in facts)


def _text_id(fact: Row | str) -> str:
    lasting_id = fact if isinstance(fact, str) else fact.text(Field.LORE_ID) or fact.id
    return derived_id("text of a fact", lasting_id)


def _left_as_is(store: Store, fact: Row, update: bool) -> Skip | None:
    """A fact that the import may not change gets no memory, as nothing would link to it."""
    if (update and fact.live) or was_undone(store, fact):
        return None
    why = "add --update to keep that" if fact.live else "it is archived or gone"
    reason = f"it is in the vault already, without what fits none of its fields; {why}"
    return Skip(fact.id, fact.title, reason)


def _memory(fact: Line, text_id: str) -> Line:
    predicate = str(fact.values.get(Field.PREDICATE) or "").replace("_", " ")
    title = f"{fact.title} {predicate} {fact.values.get(Field.OBJECT) or ''}"
    values = {name: fact.values[name] for name in (BODY, *_SHARED) if name in fact.values}
    values |= {Field.TITLE: one_line(title, _TITLE_CHARS), Field.SOURCE: "file"}
    assumed = (fact.assumed & {BODY}) | {Field.SOURCE}
    return Line(
        *(fact.number, "memories", None, values, fact.created_at, (), fact.file, assumed),
        known_as=text_id,
    )


def _joined(first: Line | None, second: Line) -> Line:
    """Several lines may state one fact."""
    if first is None:
        return second
    texts = first.values[BODY], second.values[BODY]
    if BODY in first.assumed & second.assumed:
        text = "\n".join(dict.fromkeys("\n".join(texts).split("\n")))
        return replace(first, values=first.values | {BODY: text})
    text = "\n\n".join(dict.fromkeys(texts))
    return replace(first, values=first.values | {BODY: text}, assumed=first.assumed - {BODY})
