"""What needs a person after the sweeps, and which of it nobody has been told yet."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.hygiene import chat, team_diary, timetable
from lore_notion.hygiene.chat import Line
from lore_notion.hygiene.debt.groups import grouped
from lore_notion.hygiene.debt.item import PRIORITIES, Item
from lore_notion.hygiene.debt.scan import scan
from lore_notion.hygiene.dream import review
from lore_notion.model.dream import Mark, State
from lore_notion.model.fields import Field
from lore_notion.model.ids import page_url
from lore_notion.model.row import Row
from lore_notion.model.time import utc_date
from lore_notion.vault import bookkeeping
from lore_notion.vault.inbox import awaiting_review
from lore_notion.vault.projects import projects_named, surviving_project
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import Session

_MOST_ITEMS = 5_000  # of debt, highest first: the marks of more would not fit in a cell
_DREAMS_READ = 30
# The first letter of a mark. The vault holds those that are the same on every machine.
_FAILURE, _PARKED, _DEBT, _PROPOSAL = "f", "k", "d", "p"


@dataclass(frozen=True, slots=True)
class _Entry:
    mark: str
    line: Line


class News:
    def __init__(self) -> None:
        self.debt: list[Item] | None = None  # what a scan has found, if one ran
        self.warnings: list[str] = []  # of the whole run, and of no one sweep

    def note_debt(self, session: Session, items: Sequence[Item]) -> None:
        ids = _project_ids(session)
        self.debt = [
            item
            for item in items
            if item.score >= PRIORITIES["P2"] and not item.is_private
            if not (ids and item.project_ids and ids.isdisjoint(item.project_ids))
        ][:_MOST_ITEMS]

    def lines(self, session: Session, told: frozenset[str] = frozenset()) -> list[Line]:
        debt = [item for item in self.debt or () if _debt_marks(item)[0] not in told]
        return [
            *(entry.line for entry in _entries(session) if entry.mark not in told),
            *(_debt_line(session, item) for item in grouped(session, debt)),
        ]

    def tell(self, session: Session) -> None:
        """Posts what is new, if anything is. What could not be posted stays new."""
        state, url = session.cache.state, session.settings.sweeps.notify_url
        if not url:
            state.set(StateKey.NEWS_UNSENT, None)
            state.clear_notice(Notice.NEWS_UNSENT)
            return
        if self.debt is None and (state.get(StateKey.NEWS_UNSENT) or {}).get("debt"):
            self.note_debt(session, scan(session, None).items)
        told = _told(session)
        if (lines := self.lines(session, told)) and (
            why := chat.post(session, url.get_secret_value(), lines)
        ):
            message = f"The sweeps' news could not be posted, and will be tried again. {why}"
            unsent = {
                "retryAt": session.store.clock.now() + timetable.NEWS_RETRY_S,
                "debt": self.debt is not None,
            }
            state.set(StateKey.NEWS_UNSENT, unsent)
            state.raise_notice(Notice.NEWS_UNSENT, message, session.now)
            session.warn(message)
            return
        state.set(StateKey.NEWS_UNSENT, None)
        state.clear_notice(Notice.NEWS_UNSENT)
        # What has gone is forgotten, so it is news again if it comes back.
        debt = {mark for item in self.debt or () for mark in _debt_marks(item)}
        unscanned = {mark for mark in told if self.debt is None and mark.startswith(_DEBT)}
        _remember(session, {entry.mark for entry in _entries(session)} | debt | unscanned)


def _entries(session: Session) -> Iterator[_Entry]:
    cache, ids = session.cache, _project_ids(session)
    for slot in timetable.slots(cache, session.settings):
        if (outcome := slot.saved.get("outcome")) in ("failed", "postponed") and not slot.off:
            day = utc_date(slot.saved.get("triedAt") or 0)  # a retry on the same day is no news
            verb = "failed" if outcome == "failed" else "could not run"
            line = Line(f"The {slot.name} sweep {verb}", detail=slot.saved["summary"])
            yield _Entry(_mark(_FAILURE, slot.name, outcome, day), line)
    for entry in cache.outbox.parked():
        if row := cache.rows.at(entry.row_key):
            line = Line("Notion refused a change", row.title, _url(row), "See `lore sync parked`.")
            yield _Entry(_mark(_PARKED, row.id), line)
    for diary in review.diaries(session, _DREAMS_READ):
        for note in (n for n in diary.with_state(State.PROPOSED) if n.mark is Mark.PENDING):
            name, rows = f"{diary.id}.{note.number}", review.rows_of(session, note)
            link, advice = _url(rows[0]) if rows else "", f"See `lore dream show {name}`."
            yield _Entry(
                _mark(_PROPOSAL, name),
                Line(f"Dream proposes a {note.kind}", note.title, link, advice),
            )
    for row in awaiting_review(session, None):
        projects = row.members(Field.PROJECT)
        if not (is_host(row.local) or (ids and projects and ids.isdisjoint(projects))):
            line = Line("A memory waits for review", row.title, _url(row), "See `lore inbox list`.")
            yield _Entry(_mark(_PROPOSAL, row.text(Field.LORE_ID) or row.id), line)


def _project_ids(session: Session) -> set[str]:
    """Those that sweeps are given. A name that is wrong is for the sweeps to report."""
    cache = session.cache
    named = [
        row for name in session.settings.sweeps.projects for row in projects_named(cache, name)
    ]
    return {each.id for row in named for each in (row, surviving_project(cache, row))}


def _debt_marks(item: Item) -> list[str]:
    """An item is news again when it rises to P1, but not when it falls back."""
    return [_mark(_DEBT, item.id, priority) for priority in dict.fromkeys([item.priority, "P2"])]


def _debt_line(session: Session, item: Item) -> Line:
    row = session.cache.rows.get(item.entity_id)
    advice = f"{chat.shown(item.reason, 200)} See `lore debt scan --category {item.category}`."
    return Line(f"{item.priority} debt", item.title, _url(row) if row else "", advice)


def _url(row: Row) -> str:
    return page_url(row.id) if row.base is not None else ""


def _mark(kind: str, *parts: str) -> str:
    return kind + base64.b32encode(hashlib.sha256("\n".join(parts).encode()).digest()[:5]).decode()


def _shared_row(session: Session) -> Row | None:
    rows = bookkeeping.records(session.cache, bookkeeping.NEWS)
    return next((row for row in rows if _key(session) in row.text(Field.KEYWORDS).split()), None)


def _key(session: Session) -> str:
    return f"scope-{team_diary.scope_key(session)}"


def _is_shared(session: Session) -> bool:
    may_write = session.settings.vault.page_id and not timetable.why_not_writing(session.settings)
    return bool(may_write) and bookkeeping.can_keep_records(session.cache)


def _told(session: Session) -> frozenset[str]:
    row = _shared_row(session) if _is_shared(session) else None
    shared = row.text(Field.KEYWORDS).split() if row else ()
    return frozenset([*(session.cache.state.get(StateKey.NEWS_TOLD) or ()), *shared])


def _remember(session: Session, marks: set[str]) -> None:
    kinds = (_DEBT, _PROPOSAL) if _is_shared(session) else ()
    shared = sorted(mark for mark in marks if mark.startswith(kinds))[: 2 * _MOST_ITEMS]
    session.cache.state.set(StateKey.NEWS_TOLD, sorted(marks.difference(shared)))
    row = _shared_row(session) if kinds else None
    cells = {
        Field.KEYWORDS.value: " ".join([_key(session), *shared]),
        Field.SYNOPSIS.value: "What the team has been told already. Lore writes this page.",
    }
    with session.writing():
        if row and set(row.text(Field.KEYWORDS).split()) != {_key(session), *shared}:
            session.writer.update(row.id, cells)
        elif shared and not row:
            known = bookkeeping.cells(bookkeeping.NEWS, "Sweeps' news") | {
                Field.TOPIC_KEY: f"operational/news-{_key(session)}"
            }
            session.writer.create("memories", known | cells)
