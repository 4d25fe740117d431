"""Keeps what fits none of a fact's fields in a memory, which becomes a Source of the fact.

It is planned after the facts, so that it follows what the import really does to each.
"""

from collections import defaultdict
from dataclasses import replace

from lore_notion.importer.export_line import Line
from lore_notion.importer.planned_rows import PlannedRows
from lore_notion.importer.row_ids import rows_with_id, was_undone
from lore_notion.importer.update import ALREADY_IMPORTED, DIFFERS, Match, Pair, plan_updates
from lore_notion.importer.validation import stored_values
from lore_notion.model.derived import SCOPE_FIELDS
from lore_notion.model.fields import Field
from lore_notion.model.plan import Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.values import Values, picked
from lore_notion.store.ordering import derived_id
from lore_notion.store.store import Store
from lore_notion.vault.scopes import is_host

_TITLE_CHARS = 200
_WITHOUT_TEXT = f"{ALREADY_IMPORTED}, without what fits none of its fields"

FactTexts = dict[str, list[Line]]  # the lines that have a text, by their fact's id


def with_fact_texts(
    store: Store, texts: FactTexts, steps: list[Step], skipped: list[Skip], *, update: bool
) -> tuple[list[Step], list[Skip]]:
    if not texts:
        return steps, skipped
    planner = _Planner(store, steps, update=update)
    refused = {s.row_id for s in skipped if s.reason.startswith(DIFFERS)}
    for fact_id, lines in texts.items():
        if fact_id not in refused:
            planner.keep(fact_id, _joined(lines))
    named = planner.with_news
    skipped = [s for s in skipped if s.reason != ALREADY_IMPORTED or s.row_id not in named]
    return planner.steps(), [*skipped, *planner.skipped]


def is_text_of_a_fact(store: Store, row: Row) -> bool:
    facts = store.cache.rows.linking_to(row.id, Field.SOURCE)
    return any((text := _text_of(store, fact)) and text.key == row.key for fact in facts)


class _Planner:
    def __init__(self, store: Store, steps: list[Step], *, update: bool) -> None:
        self._store, self._steps, self._update = store, list(steps), update
        self._rows = PlannedRows(store.cache, steps)
        self._last_step = {step.row_id: at for at, step in enumerate(steps)}
        self._before: dict[int, list[Step]] = defaultdict(list)  # by the step that they precede
        self.skipped: list[Skip] = []
        self.with_news: set[str] = set()  # the facts whose text is changed or named

    def steps(self) -> list[Step]:
        return [s for at, step in enumerate(self._steps) for s in (*self._before.get(at, ()), step)]

    def keep(self, fact_id: str, line: Line) -> None:
        stored, fact = self._store.cache.rows.get(fact_id), self._rows.get(fact_id)
        if fact is None or fact.purged:
            return
        is_added = stored is None or (stored.archived and not fact.archived)
        memory = _text_of(self._store, stored) if stored else None
        line = _memory_line(line, fact)
        if memory and not was_undone(self._store, memory):
            self._follow_into_project(fact, memory)
            self._change(fact, memory, line, is_restored=False)
        elif not (is_added or (self._update and fact.live)):
            why = "add --update to keep that" if fact.live else "it is archived or gone"
            self._skip(fact, f"{_WITHOUT_TEXT}; {why}")
        elif memory:
            restore = Step(memory.id, "memories", memory.title, {ARCHIVED: None}, {ARCHIVED: True})
            self._link(fact, restore)
            self._change(fact, memory, line, is_restored=True)
        else:
            shared = (Field.PROJECT, ARCHIVED, *SCOPE_FIELDS)
            values = stored_values(line, line.values)
            values |= {name: fact.local[name] for name in shared if name in fact.local}
            step = Step(_text_id(fact), "memories", line.title, values, created_at=line.created_at)
            self._link(fact, step)

    def _skip(self, fact: Row, reason: str) -> None:
        self.skipped.append(Skip(fact.id, fact.title, reason))
        self.with_news.add(fact.id)

    def _link(self, fact: Row, memory_step: Step) -> None:
        """The memory's step goes just before the fact's, which gets the link."""
        self._rows.apply(memory_step)
        self.with_news.add(fact.id)
        if fact.id not in self._last_step:
            self._last_step[fact.id] = len(self._steps)
            self._steps.append(Step(fact.id, "facts", fact.title, {}, {}))
        step = self._steps[at := self._last_step[fact.id]]
        sources = [*fact.members(Field.SOURCE), memory_step.row_id]
        link: Values = {Field.SOURCE: [*dict.fromkeys(sources)]}
        before = None if step.before is None else picked(fact.local, link) | step.before
        self._steps[at] = replace(step, after=step.after | link, before=before)
        self._before[at].append(memory_step)

    def _follow_into_project(self, fact: Row, memory: Row) -> None:
        moved: Values = {Field.PROJECT: list(fact.members(Field.PROJECT))}
        has_no_project = memory.live and not memory.members(Field.PROJECT)
        if has_no_project and moved[Field.PROJECT] and fact.id in self._last_step:
            step = Step(memory.id, "memories", memory.title, moved, {Field.PROJECT: None})
            self._steps.append(step)
            self._rows.apply(step)

    def _change(self, fact: Row, memory: Row, line: Line, *, is_restored: bool) -> None:
        if is_host(fact.local) and not is_host(memory.local):
            self._skip(fact, "its text was not updated: the fact is private, and its Source is not")
            return
        match = Match(memory, line, line.values, by_key=False)
        pair = Pair(memory.id, line, by_key=False, is_superseded=False, is_restored=is_restored)
        for outcome in plan_updates(
            self._store, [pair], lambda _: match, self._rows, update=self._update
        ):
            if isinstance(outcome, Step):
                self._steps.append(outcome)
                self.with_news.add(fact.id)
            elif outcome.reason != ALREADY_IMPORTED:
                self.skipped.append(outcome)


def _text_id(fact: Row) -> str:
    """Any machine derives the same, whatever the text is."""
    return derived_id("text of a fact", fact.text(Field.LORE_ID) or fact.id)


def _text_of(store: Store, fact: Row) -> Row | None:
    """In a vault that was restored from an export, the ids are new and only the title tells."""
    sources = filter(None, map(store.cache.rows.get, fact.members(Field.SOURCE)))
    by_title = (r for r in sources if (r.title, r.get(Field.SOURCE)) == (_title(fact), "file"))
    return next(rows_with_id(store, "memories", _text_id(fact)), None) or next(by_title, None)


def _title(fact: Row) -> str:
    predicate = fact.text(Field.PREDICATE).replace("_", " ")
    return one_line(f"{fact.title} {predicate} {fact.text(Field.OBJECT)}", _TITLE_CHARS)


def _memory_line(line: Line, fact: Row) -> Line:
    values: Values = {
        n: fact.local[n] for n in SCOPE_FIELDS if n in line.values.keys() & fact.local
    }
    values |= {Field.TITLE: _title(fact), Field.SOURCE: "file", BODY: line.values[BODY]}
    assumed = (line.assumed & {BODY}) | {Field.SOURCE}
    return Line(
        *(line.number, "memories", None, values, line.created_at, (), line.file, assumed),
        known_as=_text_id(fact),
    )


def _joined(lines: list[Line]) -> Line:
    """Several lines may state one fact."""
    first, texts = lines[0], [line.values[BODY] for line in lines]
    if all(BODY in line.assumed for line in lines):
        items = dict.fromkeys("\n".join(texts).split("\n"))
        return replace(first, values=first.values | {BODY: "\n".join(items)})
    values = first.values | {BODY: "\n\n".join(dict.fromkeys(texts))}
    return replace(first, values=values, assumed=first.assumed - {BODY})
