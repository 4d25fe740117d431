"""Recording a conflict, showing it against the row's current value, and resolving it."""

from collections.abc import Iterable
from dataclasses import replace

from lore_notion.document.merge import merge_lines
from lore_notion.document.passage import Passage
from lore_notion.document.read import parse, split_row
from lore_notion.document.stored import merge_texts, typed_blocks
from lore_notion.document.tree import Block, Blocks, Type, children_at
from lore_notion.document.write import write
from lore_notion.model.change import Cause
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.ids import as_short_id, may_be_id
from lore_notion.model.outgoing import Conflict, PassagePlace
from lore_notion.model.registry import ARCHIVED, BODY, DETAIL, Kind, Rule
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.model.values import Value, Values
from lore_notion.store.restore import replacement_id
from lore_notion.store.store import Store
from lore_notion.store.validate import typed_body
from lore_notion.store.writer import Writer, writing


def keep_passages(
    store: Store, row: Row, body: str, passages: Iterable[Passage], reason: str
) -> None:
    """Records a conflict for each passage. Their positions refer to `body`."""
    now = store.clock.now()
    conflicts = [
        Conflict(
            0,
            row.key,
            BODY,
            write(p.ours),
            write(p.theirs),
            reason,
            now,
            None,
            write(p.base),
            PassagePlace(p.path, p.start, len(p.theirs), p.head_only),
        )
        for p in passages
    ]
    store.cache.conflicts.add_passages(conflicts, body)


def conflicts_named(store: Store, reference: str) -> list[Conflict]:
    """One conflict by its number, or all of a row's by the row's id."""
    number = reference.strip().lstrip("#")
    found: list[Conflict] = []
    if number.isascii() and number.isdigit() and len(number) < 16 and not as_short_id(number):
        found = [conflict] if (conflict := store.cache.conflicts.get(int(number))) else []
    elif may_be_id(reference):
        found = store.cache.conflicts.of_row(store.require(reference).key)
    if not found:
        raise NotFound(
            f'There is no conflict "{one_line(reference, 60)}".',
            hint="`lore sync conflicts` lists them.",
        )
    return found


def destination(store: Store, conflict: Conflict) -> Row | None:
    """Where ours would go: the conflict's row or, if that page is gone, its restored copy."""
    row = store.cache.rows.at(conflict.row_key)
    return (row and row.hidden and store.cache.rows.get(replacement_id(store, row.id))) or row


def current_value(store: Store, conflict: Conflict, row: Row) -> Value:
    """What keeping ours would replace today: the cell's value, or the passage."""
    if conflict.place is None:
        return row.local.get(conflict.field)
    then = store.cache.conflicts.body_of(conflict.id)
    if then == row.body:
        return conflict.theirs
    _, changed = merge_texts(then, _with_passage(conflict, then, parse(conflict.ours)), row.body)
    return (
        write(tuple(b for passage in changed for b in passage.theirs))
        if changed
        else conflict.theirs
    )


def resolve(store: Store, conflicts: list[Conflict], cause: Cause, *, keep_ours: bool) -> set[int]:
    """Keeping ours writes it again, and takes the row out of the trash. Returns changed rows."""
    with writing(store, cause, allow_secrets=True, lenient=True) as writer:
        for conflict in conflicts:
            if keep_ours:
                _write(writer, conflict, parse(conflict.ours) if conflict.place else ())
            store.cache.conflicts.drop(conflict.id)
    return writer.touched


def resolve_with(
    store: Store, conflict: Conflict, text: str, cause: Cause, *, allow_secrets: bool = False
) -> set[int]:
    """`text` takes the place of both versions."""
    text = text.replace("\r\n", "\n")
    with writing(store, cause, allow_secrets=allow_secrets, lenient=True) as writer:
        row = destination(store, conflict)
        field = row.record.field(conflict.field) if row else None
        if field is None or field.kind not in (Kind.BODY, Kind.TITLE, Kind.TEXT):
            raise InvalidInput(
                f"{conflict.field} is not text, so it has no merged text.",
                hint="Use `--keep ours` or `--keep theirs`, and then edit the row.",
            )
        if field.kind is Kind.TITLE and not text.strip():
            raise InvalidInput(f"{field.name} cannot be blank.", hint="Give it some text.")
        assert row
        if conflict.place:
            _write(writer, conflict, _typed_passage(conflict, text))
        else:
            now = row.local.get(field.name)
            ours = typed_body(text, row.body) if field.kind is Kind.BODY else text.strip("\n")
            _write(writer, replace(conflict, ours=ours, theirs=now, detail=None), ())
        store.cache.conflicts.drop(conflict.id)
    return writer.touched


def _write(writer: Writer, conflict: Conflict, passage: Blocks) -> None:
    """Writes our side to the row. Other changes made to the text since the conflict are kept."""
    row = destination(writer.store, conflict)
    if row is None:
        return
    if row.purged:
        raise InvalidInput(
            f"Nothing was resolved, because the row {row.id} was purged.",
            hint=f"`lore sync resolve {conflict.id} --keep theirs` discards your version.",
        )
    if row.hidden:
        raise NotFound(
            f"Nothing was resolved, because the {row.label} is gone from Notion.",
            hint=f"`lore restore {row.id}` makes a new page, where you can keep your version. "
            f"`lore sync resolve {row.id} --keep theirs` discards it.",
        )
    name, ours, then = conflict.field, conflict.ours, conflict.theirs or ""
    if conflict.place:
        then = writer.store.cache.conflicts.body_of(conflict.id)
        ours = _with_passage(conflict, then, passage)
    if name == BODY:
        ours, _ = merge_texts(then, ours or "", row.body, ours_win=True)
    elif row.record.field(name).merge is Rule.LINES:
        ours = merge_lines(then, ours or "", row.text(name), ours_win=True)
    detail: Values = {DETAIL + name: conflict.detail} if conflict.detail else {}
    writer.update(row.id, {ARCHIVED: None, name: ours, **detail})


def _with_passage(conflict: Conflict, body: str, new: Blocks) -> str:
    """The body as it was just after the conflict, with `new` in place of the passage."""
    assert conflict.place
    path, start, count, head_only = conflict.place
    blocks = parse(body)
    theirs = children_at(blocks, path)[start : start + count]
    return write(Passage(path, start, theirs, new, (), head_only).replaced(blocks, new))


def _typed_passage(conflict: Conflict, text: str) -> Blocks:
    """A passage of a table is rows, which may be given with pipes."""
    theirs = parse(conflict.theirs or conflict.ours)
    if not theirs or theirs[0].type is not Type.ROW:
        return parse(typed_body(text, conflict.theirs))
    width, lines = len(theirs[0].children), text.strip().splitlines()
    rows = parse(typed_body(text, conflict.theirs))
    if lines and all(line.lstrip().startswith("|") for line in lines):
        rows = tuple(Block(Type.ROW, children=tuple(map(_cell, split_row(x)))) for x in lines)
    if any(row.type is not Type.ROW or len(row.children) != width for row in rows):
        raise InvalidInput(
            f"The passage is in a table, so the text must be rows of {count_of(width, 'cell')}.",
            hint=f"Give each row on a line, as in: |{' text |' * width}",
        )
    return rows


def _cell(source: str) -> Block:
    return typed_blocks(f"<td>{source}</td>")[0]
