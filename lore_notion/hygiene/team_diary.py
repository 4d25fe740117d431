"""The Upkeep diary: one row that tells the team what Dream did, and which machines run sweeps.

It names rows only by id, so a purge never has to edit it. Its Keywords hold one heartbeat,
`WHAT:DATE:MACHINE`, for each machine and kind of work. Keywords merge as a set, so machines do not
conflict.
"""

import hashlib
import re
from typing import NamedTuple

from lore_notion.cache.state_keys import StateKey
from lore_notion.document.partial import blocks_matching
from lore_notion.model import labels
from lore_notion.model.dream import Diary, State
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import DAY_S, iso, utc_date
from lore_notion.model.values import Values
from lore_notion.vault.bookkeeping import SWEEPS_AGENT
from lore_notion.vault.session import Session

TITLE = "Upkeep diary"
AGENT = SWEEPS_AGENT

_CELLS = {
    Field.TITLE: TITLE,
    Field.KIND: "operational",
    Field.TOPIC_KEY: "operational/upkeep-diary",
    Field.SOURCE: "manual",
    Field.AGENT: AGENT,
    Field.SYNOPSIS: "What Dream has changed lately. Lore writes this page.",
}
_SWEPT = "swept"
_HEARTBEAT = re.compile(r"([\w-]+):(\d{4}-\d\d-\d\d):(\w+)")
_ENTRY = re.compile("## Dream ")
_ENTRIES_KEPT = 30
_RECENT_S = 8 * DAY_S
_HEARTBEATS_KEPT_S = 30 * DAY_S


class Heartbeat(NamedTuple):
    what: str
    day: str
    machine: str


def last_swept(session: Session) -> str | None:
    """The last day on which any machine ran a sweep that writes."""
    return max((beat.day for beat in _heartbeats(_pages(session))), default=None)


def was_swept_lately(session: Session, *, by_runner: bool = False) -> bool:
    since = utc_date(session.now - _RECENT_S)
    beats = (beat for beat in _heartbeats(_pages(session)) if beat.day >= since)
    return any(beat.what == _SWEPT or not by_runner for beat in beats)


def dream_claims(session: Session, scope: str) -> tuple[str, dict[str, str]]:
    """This machine's id, and the last day on which each machine claimed this scope's Dream."""
    since = utc_date(session.now - 1.5 * DAY_S)
    beats = sorted(
        b for b in _heartbeats(_pages(session)) if b.what == _claim(scope) and b.day >= since
    )
    return _machine(session), {beat.machine: beat.day for beat in beats}


def claim_dream(session: Session, scope: str) -> None:
    _write(session, _claim(scope), "")


def record_sweep(session: Session) -> None:
    _write(session, _SWEPT, "")


def record_dream(session: Session, diary: Diary) -> None:
    lines = [
        f"- {note.state.capitalize()}: {note.kind} of "
        + ", ".join(row.id for row in map(session.cache.rows.at, note.row_keys[:2]) if row)
        for note in diary.changes
    ]
    found = ", ".join(dict.fromkeys(note.kind for note in diary.with_state(State.REPORTED)))
    entry = [
        f"## Dream {diary.id}",
        f"{iso(diary.at)[:16]}Z, over {one_line(diary.scope)}: {count_of(len(lines), 'change')}."
        + (f" Also found: {found}." if found else ""),
        *lines,
    ]
    _write(session, "dreamt", "\n".join(entry) if lines else "")


def _write(session: Session, what: str, entry: str) -> None:
    """Write outside any run, so that rolling a Dream back leaves the diary as it is."""
    own = Session(session.settings, session.store, session.searcher, session.caller.outside_runs)
    own.reason = "upkeep diary"
    with own.writing():
        pages, beat = _pages(session), Heartbeat(what, session.today, _machine(session))
        oldest = utc_date(session.now - _HEARTBEATS_KEPT_S)
        beats = [
            b for b in _heartbeats(pages[:1]) if b._replace(day=beat.day) != beat and b.day > oldest
        ]
        cells: Values = {
            Field.KEYWORDS: " ".join(sorted(map(":".join, [*beats, beat]))),
            Field.EXPIRES_AT: f"{int(session.today[:4]) + 1}-12-31",
        }
        if not pages:
            own.writer.create("memories", _CELLS | cells | {BODY: entry})
        else:
            page = own.writer.update(pages[0].id, cells)
            if entry:
                body = own.writer.append(page.id, entry).body
                starts = [b.place.start for b in blocks_matching(body, _ENTRY) if b.place]
                if len(starts) > _ENTRIES_KEPT:
                    kept = body[: starts[0]] + body[starts[-_ENTRIES_KEPT] :]
                    own.writer.update(page.id, {BODY: kept})
    session.touched |= own.touched


def _pages(session: Session) -> list[Row]:
    found = session.cache.listings.find(Filter(["memories"], labels=[labels.titled(TITLE)]))
    # A database made by hand may lack any of these columns.
    marks = (Field.AGENT, Field.TOPIC_KEY, Field.SYNOPSIS)
    ours = (row for row in found if any(row.get(name) == _CELLS[name] for name in marks))
    return sorted(ours, key=lambda row: (row.created_at, row.id))


def _heartbeats(pages: list[Row]) -> list[Heartbeat]:
    words = (word for page in pages for word in page.text(Field.KEYWORDS).split())
    return [Heartbeat(*match.groups()) for match in map(_HEARTBEAT.fullmatch, words) if match]


def _claim(scope: str) -> str:
    return f"claim-{hashlib.sha256(scope.encode()).hexdigest()[:6]}"


def _machine(session: Session) -> str:
    state = session.cache.state
    if state.get(StateKey.MACHINE_ID) is None:
        state.set(StateKey.MACHINE_ID, session.store.new_id()[:8])
    return str(state.get(StateKey.MACHINE_ID))
