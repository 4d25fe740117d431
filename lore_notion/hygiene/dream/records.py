"""A Dream's diary as a row of the vault, so that any machine can review it and roll it back.

The body is JSON Lines in code blocks, and is written once. What happens afterwards is in Keywords,
such as `applied:1 dismissed:2`. Those merge as a set, and undoing a run reverts them with the rows.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from pydantic import BaseModel, ValidationError

from lore_notion.cache.file import Cache
from lore_notion.document.read import parse
from lore_notion.document.tree import Block, Type, plain
from lore_notion.document.write import write
from lore_notion.model.dream import FOREVER_S, Diary, Mark, Note, State
from lore_notion.model.fields import Field
from lore_notion.model.plan import Step
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.model.time import DAY_S
from lore_notion.store import erase
from lore_notion.store.restore import own_values, replacement_id
from lore_notion.store.writer import writing
from lore_notion.vault import bookkeeping
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import Session

APPLIED = "applied"
MOST_BYTES = 1_500_000  # of all a Dream's changes; a body may have 2 MB

_FORMAT = 2
_BLOCK_BYTES = 140_000
_QUERY = re.compile(r'([Tt]he query) ".*"', re.DOTALL)
_INTRODUCTION = (
    "Lore keeps this page so that any machine can review this Dream and roll it back. Do not edit "
    "it. `lore dream show {}` explains it."
)


class _Head(BaseModel):
    id: str
    at: float
    scope: str
    model: str | None
    queries: int


class _Line(BaseModel):
    """It has one of these. A step belongs to the note before it."""

    format: int = _FORMAT
    dream: _Head | None = None
    note: Note | None = None
    step: Step | None = None
    kept: Step | None = None  # creates again a row that a step trashed
    tried: tuple[str, float] | None = None


@dataclass(frozen=True, slots=True)
class Record:
    row: Row
    diary: Diary
    kept: dict[str, Step]  # by the id of each trashed row
    tried: dict[str, float]  # as in `cache.dreams.remember`

    def step_to(self, *, add: Iterable[str] = (), remove: Iterable[str] = ()) -> Step:
        held, gone = self.row.text(Field.KEYWORDS), set(remove)
        words = dict.fromkeys(word for word in (*held.split(), *add) if word not in gone)
        after, before = (
            {Field.KEYWORDS.value: " ".join(words) or None},
            {Field.KEYWORDS.value: held or None},
        )
        return Step(self.row.id, "memories", self.row.title, after, before)


def flag(word: str, note: Note) -> str:
    return f"{word}:{note.number}"


def are_kept(session: Session) -> bool:
    return bool(session.settings.vault.page_id) and bookkeeping.can_keep_records(session.cache)


def read_all(session: Session) -> list[Record]:
    """Oldest first. One whose body is not here yet is left out, and so is a damaged one."""
    found = []
    for row in bookkeeping.records(session.cache, bookkeeping.DREAMS):
        if record := _read(row):
            found.append(record)
        elif not session.cache.pages.awaits_first_body(row.key):
            session.warn(
                f"The {row.label} cannot be read: it was edited, or a newer Lore wrote it."
            )
    return sorted(found, key=lambda record: record.diary.at)


def _read(row: Row) -> Record | None:
    texts = (t for b in parse(row.body) if b.type is Type.CODE for t in b.plain.split("\n"))
    try:
        head, *lines = (_Line.model_validate_json(text) for text in texts if text.strip())
    except (ValidationError, ValueError):
        return None
    if head.dream is None or head.format > _FORMAT:
        return None
    record = Record(row, Diary(**head.dream.model_dump(), notes=[]), {}, {})
    notes = record.diary.notes
    for line in lines:
        notes += [line.note] if line.note else []
        if line.step and notes:
            notes[-1].steps.append(line.step)
        record.kept.update({line.kept.row_id: line.kept} if line.kept else {})
        record.tried.update([line.tried] if line.tried else [])
    flags = row.text(Field.KEYWORDS).split()
    for note in record.diary.changes:
        note.mark = next((mark for mark in Mark if flag(mark, note) in flags), Mark.PENDING)
        if flag(APPLIED, note) in flags:
            note.state = State.APPLIED
        elif note.state is State.APPLIED or note.mark is Mark.APPROVED:
            note.state = State.ROLLED_BACK
        if note.mark is not Mark.PENDING:
            record.tried[note.signature] = record.diary.at + FOREVER_S
    return record


def size_of(steps: Sequence[Step], rows: Sequence[Row]) -> float:
    """The bytes that a change takes in a record: infinite if one row is too much for a block."""
    sizes = [len(_text(_Line(step=step)).encode()) for step in (*steps, *_kept(steps, rows))]
    return sum(sizes) if max(sizes, default=0) <= _BLOCK_BYTES else float("inf")


def _kept(steps: Sequence[Step], rows: Iterable[Row]) -> Iterator[Step]:
    trashed = {step.row_id for step in steps if step.after.get(ARCHIVED)}
    for row in (row for row in rows if row.id in trashed):
        yield Step(
            row.id, row.collection, row.title, own_values(row.local), created_at=row.created_at
        )


def publish(session: Session, diary: Diary, tried: dict[str, float]) -> Record:
    """Inside a transaction, and before the changes, so that it is the first to reach Notion."""
    notes = [_shared(session.cache, note) for note in diary.notes]
    rows = [
        row for note in diary.changes for row in map(session.cache.rows.at, note.row_keys) if row
    ]
    kept = {step.row_id: step for note in notes for step in _kept(note.steps, rows)}
    flags = [flag(note.mark, note) for note in notes if note.mark is not Mark.PENDING]
    return _create(session, replace(diary, notes=notes), kept, tried, flags)


def says_more(session: Session, diary: Diary, tried: Iterable[str], held: list[Record]) -> bool:
    """A quiet night needs no row of its own."""

    def findings(notes: Iterable[Note]) -> set[tuple[str, ...]]:
        return {(note.kind, note.why, *note.row_ids) for note in notes if not note.is_change}

    last = [record.diary.notes for record in held if record.diary.scope == diary.scope][-1:]
    new = findings(_shared(session.cache, note) for note in diary.notes) - findings(*last or [[]])
    return bool(diary.changes or new or set(tried).difference(*(each.tried for each in held)))


def _shared(cache: Cache, note: Note) -> Note:
    """Less what is for this machine alone: its queries, and its rows in the host scope."""
    rows = [row for row in map(cache.rows.at, note.row_keys) if row]
    private = {row.id for row in rows if is_host(row.local)}
    return replace(
        note,
        why=_QUERY.sub(r"\1 of somebody's search", note.why),
        steps=[step for step in note.steps if step.row_id not in private],
        row_keys=[],
        row_ids=[row.id for row in rows if row.id not in private],
        run_id=None,
    )


def _create(
    session: Session, diary: Diary, kept: dict[str, Step], tried: dict[str, float], flags: list[str]
) -> Record:
    head = _Head(**{name: value for name, value in asdict(diary).items() if name != "notes"})
    lines = [json.dumps({"format": _FORMAT, "dream": head.model_dump()})]
    for note in diary.notes:
        lines.append(_text(_Line(note=replace(note, steps=[], mark=Mark.PENDING))))
        lines += [_text(_Line(step=step)) for step in note.steps]
        lines += [_text(_Line(kept=kept[s.row_id])) for s in note.steps if s.row_id in kept]
    lines += [_text(_Line(tried=pair)) for pair in sorted(tried.items())]
    code = (
        Block(Type.CODE, plain("\n".join(part)), {"language": "json"}) for part in _parts(lines)
    )
    cells = bookkeeping.cells(bookkeeping.DREAMS, f"Dream {diary.id}") | {
        Field.SYNOPSIS: f"{count_of(len(diary.changes), 'change')} in {diary.scope[:200]}.",
        Field.KEYWORDS: " ".join(flags),
        BODY: write((*parse(_INTRODUCTION.format(diary.id)), *code)),
    }
    # The text is the vault's own, so it may hold whatever somebody once chose to save.
    cause = replace(session.cause("Dream's record"), run_id=None)
    with writing(session.store, cause, allow_secrets=True, lenient=True) as writer:
        row = writer.create("memories", cells)
    session.touched.add(row.key)
    return Record(row, diary, kept, tried)


def _text(line: _Line) -> str:
    """Characters that cannot be seen are escaped, in case an editor or Notion changes them."""
    text = line.model_dump_json(exclude_defaults=True)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _parts(lines: list[str]) -> Iterator[list[str]]:
    start = size = 0
    for at, line in enumerate(lines):
        size += (length := len(line.encode()) + 1)
        if size > _BLOCK_BYTES and at > start:
            yield lines[start:at]
            start, size = at, length
    yield lines[start:]


def expire(session: Session, held: list[Record]) -> list[Record]:
    """Trashes those that the journal would have dropped, less their text. Returns the rest."""
    oldest = session.now - session.settings.sync.journal_days * DAY_S
    with writing(
        session.store, session.cause("Dream's record has expired"), lenient=True
    ) as writer:
        for record in (record for record in held if record.diary.at < oldest):
            writer.update(record.row.id, {BODY: None, ARCHIVED: True})
    session.touched |= writer.touched
    return [record for record in held if record.diary.at >= oldest]


def erase_notes_on(session: Session, row_ids: set[str]) -> list[Row]:
    """Purges each record that ever named these rows, and writes the rest of it anew.

    Only a purge also erases a row's history on other machines. Returns the rows to push.
    """
    cache, touched = session.cache, []
    originals = _copies(session, read_all(session))
    row_ids = row_ids | {originals[row_id] for row_id in row_ids if row_id in originals}
    trashed = (
        r
        for r in cache.rows.archived_since("memories", "")
        if bookkeeping.is_in(bookkeeping.DREAMS, r)
    )
    for row in (*bookkeeping.records(cache, bookkeeping.DREAMS), *trashed):
        past = (change.before.get(BODY) or "" for change in cache.journal.of_row(row.key))
        if not any(row_id in text for text in (row.body, *past) for row_id in row_ids):
            continue
        record = _read(row) if row.live else None
        touched.append(erase.purge(session.store, row.id, session.cause("lore purge")))
        if record and (notes := [n for n in record.diary.notes if row_ids.isdisjoint(_ids(n))]):
            rest, flags = replace(record.diary, notes=notes), row.text(Field.KEYWORDS).split()
            touched.append(_create(session, rest, record.kept, record.tried, flags).row)
    return touched


def erase_notes_on_purged_rows(session: Session, held: list[Record]) -> None:
    """The purge may have been made by an older Lore, or on a machine that lacked the record."""
    named = {row_id for record in held for note in record.diary.notes for row_id in _ids(note)}
    named |= _copies(session, held).keys()
    if purged := {row.id for row in map(session.cache.rows.get, named) if row and row.purged}:
        with session.cache.transaction():
            session.touched |= {row.key for row in erase_notes_on(session, purged)}


def _copies(session: Session, held: list[Record]) -> dict[str, str]:
    """The id that a rollback gives a trashed row if it makes it again, to the row's own."""
    return {replacement_id(session.store, row_id): row_id for each in held for row_id in each.kept}


def _ids(note: Note) -> list[str]:
    return [*note.row_ids, *(step.row_id for step in note.steps)]
