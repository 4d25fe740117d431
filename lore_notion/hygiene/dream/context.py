"""The state that the jobs of one Dream run share, and the changes that they suggest."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lore_notion.cache.usage import LoggedQuery
from lore_notion.hygiene.dream import records, review
from lore_notion.hygiene.dream.signatures import local_signature, signature
from lore_notion.llm.backends import ModelFailure
from lore_notion.llm.model import LanguageModel, Reply
from lore_notion.model.dream import Diary, Note, State
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.plan import Step
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import ARCHIVED, COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.time import DAY_S
from lore_notion.model.values import Patch, difference, patched, picked
from lore_notion.store.pending import HOST_SCOPE
from lore_notion.store.restore import replacement_id
from lore_notion.vault.project_scope import ProjectScope
from lore_notion.vault.read_only import is_read_only
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import INACTIVE

MONTH_S = 30 * DAY_S

_LOG_READ = 2_000
_DIARIES_READ = 5
_FAILURES_IN_A_ROW = 3


@dataclass(slots=True)
class Change:
    kind: str
    rows: Sequence[Row]  # those that it is about, as they were read
    why: str
    steps: list[Step]
    is_content: bool
    evidence: list[str] = field(default_factory=list)
    merged_into: dict[str, str] = field(default_factory=dict)  # row id to the id that gets its text
    must_find: LoggedQuery | None = None  # a query that has to find its first row afterwards

    @property
    def needs_approval(self) -> bool:
        by_person = any(row.record.has_body and Field.SOURCE not in row.local for row in self.rows)
        return self.is_content and by_person


class DreamContext:
    def __init__(
        self, session: Session, project_scope: ProjectScope, model: LanguageModel | None
    ) -> None:
        self.session = session
        self.cache = session.cache
        self.project_scope = project_scope
        self.model = model
        self.notes: list[Note] = []
        self.tried: dict[str, float] = {}
        self.local_signatures: dict[str, str] = {}  # of those in `tried`
        self.records = records.read_all(session)
        self.recorded_bytes = 0.0
        # What other Dreams' records stopped tonight. It is recorded again before they expire.
        self.still_tried: dict[str, float] = {}
        self._tried_by_others = {s: t for each in self.records for s, t in each.tried.items()}
        self.changed_ids: set[str] = set()  # one change per row, so each can be undone alone
        self._failures = 0

    @cached_property
    def _keys(self) -> list[int]:
        hidden: dict[str, Sequence[str]] = {
            Field.STATUS: INACTIVE,
            Field.KIND: ["operational"],
            Field.SOURCE: ["digest", "agent_diary"],
            Field.SCOPE_KIND: [HOST_SCOPE],
        }
        wanted = Filter(
            ["memories", "decisions"], none_of=hidden, unexpired_on=self.session.local_day
        )
        keys = self.cache.listings.keys(
            wanted, self.project_scope.keys(self.cache, *wanted.collections)
        )
        return self.cache.rows.oldest_first(keys, ties_by="id")

    @cached_property
    def _key_set(self) -> set[int]:
        return set(self._keys)

    def rows(self) -> Iterator[Row]:
        """The memories and decisions in scope that recall shows to a team, oldest first.

        They are read again each time, as a large vault's would not fit in memory.
        """
        return filter(self.project_scope.covers, self.cache.rows.each_at(self._keys))

    def includes(self, row: Row) -> bool:
        return row.key in self._key_set and self.project_scope.covers(row)

    def ranked(self, wanted: Callable[[Row], object], rank: Callable[[Row], Any]) -> Iterator[Row]:
        found = [(rank(row), at, row.key) for at, row in enumerate(self.rows()) if wanted(row)]
        return self.cache.rows.each_at([key for _, _, key in sorted(found)])

    @cached_property
    def queries(self) -> list[LoggedQuery]:
        """Newest first."""
        logged = self.cache.usage.queries(_LOG_READ)
        patterns = self.session.settings.dream.exclude_session_patterns
        unwanted = [q for q in logged if any(re.search(p, q.query) for p in patterns)]
        sessions, texts = {q.session for q in unwanted} - {""}, {q.query for q in unwanted}
        return [
            q for q in logged if q.query.strip() and not (q.session in sessions or q.query in texts)
        ]

    @cached_property
    def names(self) -> set[str]:
        return {row.title.casefold() for row in self.cache.rows.each("entities") if row.live}

    @property
    def has_model(self) -> bool:
        return self.model is not None and self._failures < _FAILURES_IN_A_ROW

    def may_try(self, kind: str, *rows: Row, reads_body: bool = True) -> bool:
        """Whether to plan such a change to these rows. If one is blocked, the diary says why."""
        if self.changed_ids & {row.id for row in rows}:
            return False
        if self._was_tried(kind, rows):
            return False
        unread = (
            f"the {row.label} is not fully downloaded" for row in rows if self._is_partly_read(row)
        )
        why = self.why_blocked(rows) or (next(unread, None) if reads_body else None)
        if why:
            self.skip(kind, rows, why)
        return not why

    def _was_tried(self, kind: str, rows: Sequence[Row]) -> bool:
        name, now, own = signature(kind, rows), self.session.now, self.cache.dreams
        if (until := self._tried_by_others.get(name, 0)) > now:
            self.still_tried[name] = until
            return True
        return own.was_tried(name, now) or own.was_tried(local_signature(kind, rows), now)

    @cached_property
    def remade_ids(self) -> set[str]:
        """Of the copies that rollbacks have made, or would make, of rows deleted for good."""
        notes = (n for d in self._past_diaries for n in d.with_state(State.ROLLED_BACK))
        trashed = (step for note in notes for step in note.steps if step.after.get(ARCHIVED))
        return {replacement_id(self.session.store, step.row_id) for step in trashed}

    @cached_property
    def _past_diaries(self) -> list[Diary]:
        found = review.diaries(self.session, review.EVERY_DIARY, self.records)
        return [diary for diary in found if diary.changes]

    def why_blocked(self, rows: Iterable[Row]) -> str | None:
        synced = self.session.settings.vault.page_id is not None
        return next(filter(None, (self._why_blocked(row, synced) for row in rows)), None)

    def _why_blocked(self, row: Row, synced: bool) -> str | None:
        noun = f"the {COLLECTIONS[row.collection].noun} {row.id}"
        if not self.project_scope.covers(row):
            return f"{noun} is outside the scope"
        if row.record.has_body and is_read_only(row):
            return f"{noun} is a read-only pin"
        if self.cache.conflicts.of_row(row.key):
            return f"{noun} has a conflict"
        if synced and self.cache.outbox.get(row.key):
            return f"{noun} has a pending change"
        return None

    def _is_partly_read(self, row: Row) -> bool:
        page = self.cache.pages.get(row.key)
        return bool(page and (page.truncated or page.body_due > BodyDue.SAME_MINUTE))

    def skip(self, kind: str, rows: Sequence[Row], why: str, retry_after_s: float = 0) -> None:
        """Record a skip, and postpone the change for `retry_after_s`."""
        self.note(kind, State.SKIPPED, rows, f"{why[:1].upper()}{why[1:].rstrip('.')}.")
        self.postpone(kind, rows, retry_after_s)

    def note(self, kind: str, state: State, rows: Sequence[Row], why: str, title: str = "") -> Note:
        title = title or " / ".join(dict.fromkeys(one_line(row.title, 100) for row in rows[:2]))
        self.notes.append(Note(kind, state, title, why, [row.key for row in rows]))
        return self.notes[-1]

    def postpone(self, kind: str, rows: Sequence[Row], retry_after_s: float) -> None:
        """Do not try this change again for that long, unless its rows change."""
        if retry_after_s:
            name = signature(kind, rows)
            self.tried[name] = self.session.now + retry_after_s
            self.local_signatures[name] = local_signature(kind, rows)

    def ask(
        self, kind: str, rows: Sequence[Row], task: str, given: dict[str, Any], reply: type[Reply]
    ) -> Reply | None:
        assert self.model
        task += " `diaries` has your last nights' work: do not repeat what people turned down."
        try:
            answer = self.model.ask(task, {"diaries": self._diaries, **given}, reply)
        except ModelFailure as failure:
            self._failures += 1
            # A row on which the model always fails must not use up every run.
            self.skip(kind, rows, failure.message, 3 * DAY_S)
            return None
        self._failures = 0
        return answer

    @cached_property
    def _diaries(self) -> list[list[str]]:
        return [
            [f'{note.kind} "{note.title}": {note.state}, {note.mark}' for note in diary.changes]
            for diary in self._past_diaries[:_DIARIES_READ]
        ]


def steps_to(row: Row, patch: Patch) -> list[Step]:
    """One step, or none if the patch changes nothing."""
    change = difference(row.local, patched(row.local, patch))
    step = Step(row.id, row.collection, row.title, change, picked(row.local, change))
    return [step] if change else []
