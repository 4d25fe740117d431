"""Checks each line against what the vault can hold, before anything is planned."""

from dataclasses import replace

from lore_notion.importer import extra_cells
from lore_notion.importer.export_line import Line
from lore_notion.importer.findings import Findings
from lore_notion.model.change import Cause, Origin
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS, DETAIL, LORE_ID
from lore_notion.model.row import PURGED
from lore_notion.model.values import Values
from lore_notion.store.store import Store
from lore_notion.store.validate import typed_body
from lore_notion.store.writer import Writer

Cell = tuple[str, str, str]  # its collection, field and text
_SHORT = 20


def valid_lines(
    store: Store, lines: list[Line], findings: Findings, *, allow_secrets: bool
) -> list[Line]:
    """A cell that its field refuses moves to the text. Other faults make the line invalid.

    `lines` is emptied.
    """
    strict, lax = (
        Writer(store, Cause(Origin.LOCAL, 0), allow_secrets=allowed, lenient=True)
        for allowed in (allow_secrets, True)
    )
    valid, accepted = [], set[Cell]()
    lines.reverse()  # each is let go once it is checked
    with store.cache.snapshot():
        while lines:
            line = lines.pop()
            try:
                try:
                    valid.append(_checked(strict, line, accepted))
                except InvalidInput:
                    line = _with_refused_cells_as_text(lax, line, findings)
                    valid.append(_checked(strict, line, accepted))
            except InvalidInput as error:
                findings.refuse(line.place, error)
    if any(line.collection == "facts" and line.values.get(BODY) for line in valid):
        findings.note("A fact's text is kept in a memory that is its Source.")
    return valid


def stored_values(line: Line, values: Values) -> Values:
    """With the text as the vault stores it. Only Lore's own export has it in that form already."""
    if line.is_exact or not (text := values.get(BODY)):
        return values
    return values | {BODY: line.stored_body or typed_body(text)}


def _checked(writer: Writer, line: Line, accepted: set[Cell]) -> Line:
    """`accepted` gathers the short cells that have passed, as a table repeats them."""
    title = COLLECTIONS[line.collection].record.title
    # An exported row may be untitled, as it was in Notion.
    if not (line.id or str(line.values.get(title) or "").strip()):
        raise InvalidInput(f"It needs a {title}.", hint="Put it in `fields`.")
    if line.values.get(title) != PURGED:
        given, short = {}, []
        for name, value in line.values.items():
            if type(value) is str and len(value) <= _SHORT and DETAIL + name not in line.values:
                if (cell := (line.collection, name, value)) in accepted:
                    continue
                short.append(cell)
            if name not in (LORE_ID, ARCHIVED):
                given[name] = value
        if line.collection == "facts" and BODY in line.values:
            writer.check("memories", {BODY: given.pop(BODY, line.values[BODY])})
        writer.check(line.collection, given)
        accepted.update(short)
    return replace(line, stored_body=stored_values(line, line.values).get(BODY, ""))


def _with_refused_cells_as_text(writer: Writer, line: Line, findings: Findings) -> Line:
    record, values, kept = COLLECTIONS[line.collection].record, dict(line.values), []
    for name, value in line.values.items():
        if name in (record.title, BODY, ARCHIVED, Field.LORE_ID) or name.startswith(DETAIL):
            continue
        try:
            writer.check(line.collection, {name: value})
        except InvalidInput as error:
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            findings.unread(line.place, name, text, error.hint)
            kept.append((name, text))
            values = {n: v for n, v in values.items() if n not in (name, DETAIL + name)}
    if not isinstance(values.get(BODY, ""), str):
        return line
    is_described = extra_cells.text_field(line.collection) != BODY
    texts = [values.pop(BODY)] if is_described and BODY in values else []
    if not (kept or texts):
        return line
    return replace(line, values=extra_cells.kept_in(values, line.collection, kept, texts))
