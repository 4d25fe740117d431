"""The Upkeep diary: one row that tells the team what Dream did, and runners what has been run.

It names rows only by id, so a purge never has to edit it. Its Keywords hold heartbeats,
`WHAT:DATE:DETAIL`, which merge as a set, so machines do not conflict. Every release keeps those of
that form that it does not know. In a run, the detail is the time. In a claim, it is the time and
then the machine, or in format 1 the machine alone.
"""

import hashlib
import re
from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

from lore_notion.cache.state_keys import StateKey
from lore_notion.document.partial import blocks_matching
from lore_notion.model import labels
from lore_notion.model.dream import Diary, State
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.registry import BODY
from lore_notion.model.row import SWEEPS_AGENT, Row
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import DAY_S, MINUTE_S, iso, utc_date
from lore_notion.model.values import Values
from lore_notion.vault.session import Session

TITLE = "Upkeep diary"

_CELLS = {
    Field.TITLE: TITLE,
    Field.KIND: "operational",
    Field.TOPIC_KEY: "operational/upkeep-diary",
    Field.SOURCE: "manual",
    Field.AGENT: SWEEPS_AGENT,
    Field.SYNOPSIS: "What Dream has changed lately. Lore writes this page.",
}
_SWEPT, _DREAMT = "swept", "dreamt"
_HEARTBEAT = re.compile(r"([\w-]+):(\d{4}-\d\d-\d\d):(\w+)")
_ENTRY = re.compile("## Dream ")
_ENTRIES_KEPT = 30
_MACHINE_ID_LENGTH = 8
_RECENT_S = 8 * DAY_S
_CLAIM_LASTS_S = 45 * MINUTE_S
_HEARTBEATS_KEPT_S = 400 * DAY_S


class Heartbeat(NamedTuple):
    what: str
    day: str
    detail: str

    @property
    def moment(self) -> float:
        """0 if it has no time."""
        text = f"{self.day} {self.detail[:6]}" if len(self.detail) != _MACHINE_ID_LENGTH else ""
        try:
            return datetime.strptime(text, "%Y-%m-%d %H%M%S").replace(tzinfo=UTC).timestamp()
        except ValueError:
            return 0


def last_swept(session: Session) -> str | None:
    """The last day on which any machine ran a sweep that writes."""
    beats = _heartbeats(pages(session))
    return max((beat.day for beat in beats if beat.what in (_SWEPT, _DREAMT)), default=None)


def was_swept_lately(session: Session, *, by_runner: bool = False) -> bool:
    since, kinds = utc_date(session.now - _RECENT_S), (_SWEPT,) if by_runner else (_SWEPT, _DREAMT)
    return any(beat.day >= since and beat.what in kinds for beat in _heartbeats(pages(session)))


def last_run(session: Session, sweep: str) -> float | None:
    """When a runner with this machine's scope last began a scheduled run of it."""
    moments = (b.moment for b in _heartbeats(pages(session)) if b.what == _ran(session, sweep))
    # A runner whose clock was far ahead must not stop the others for good.
    return max((at for at in moments if 0 < at < session.now + DAY_S), default=None)


def record_run(session: Session, sweep: str, began: float) -> None:
    _write(session, _at(began, _ran(session, sweep), ""))


def dream_claims(session: Session, scope: str) -> list[str]:
    """The machines that have lately claimed this scope's Dream, first come first."""
    claims = sorted(_live_claims(session, scope), key=lambda beat: (beat.moment, beat.detail))
    return [beat.detail[-_MACHINE_ID_LENGTH:] for beat in claims]


def claim_dream(session: Session, scope: str) -> None:
    beat = _at(session.store.clock.now(), _claim(scope), machine(session))
    _write(session, beat, keeping=_live_claims(session, scope))


def _live_claims(session: Session, scope: str) -> list[Heartbeat]:
    since = session.now - _CLAIM_LASTS_S
    claims = (beat for beat in _heartbeats(pages(session)) if beat.what == _claim(scope))
    return [b for b in claims if (b.moment > since if b.moment else b.day == session.today)]


def record_sweep(session: Session) -> None:
    _write(session, Heartbeat(_SWEPT, session.today, machine(session)))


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
    beat = Heartbeat(_DREAMT, session.today, machine(session))
    _write(session, beat, "\n".join(entry) if lines else "")


def _write(
    session: Session,
    beat: Heartbeat,
    entry: str = "",
    keeping: Collection[Heartbeat] = (),
) -> None:
    """`beat` replaces the others of its kind. No run holds this, so no rollback reverts it."""
    own = Session(session.settings, session.store, session.searcher, session.caller.outside_runs)
    own.reason = "upkeep diary"
    with own.writing():
        found, oldest = pages(session), utc_date(session.now - _HEARTBEATS_KEPT_S)
        beats = {
            b
            for b in _heartbeats(found[:1])
            if b.day > oldest and (b.what != beat.what or b in keeping)
        }
        cells: Values = {
            Field.KEYWORDS: " ".join(sorted(map(":".join, {*beats, beat}))),
            Field.EXPIRES_AT: f"{int(session.today[:4]) + 1}-12-31",
        }
        if not found:
            own.writer.create("memories", _CELLS | cells | {BODY: entry})
        else:
            page = own.writer.update(found[0].id, cells)
            if entry:
                body = own.writer.append(page.id, entry).body
                starts = [b.place.start for b in blocks_matching(body, _ENTRY) if b.place]
                if len(starts) > _ENTRIES_KEPT:
                    kept = body[: starts[0]] + body[starts[-_ENTRIES_KEPT] :]
                    own.writer.update(page.id, {BODY: kept})
    session.touched |= own.touched


def pages(session: Session) -> list[Row]:
    """One, unless two machines have each just made it."""
    names = [labels.titled(TITLE), labels.keyed(_CELLS[Field.TOPIC_KEY])]  # it may be renamed
    found = session.cache.listings.find(Filter(["memories"], labels=names))
    # A database made by hand may lack any of these columns.
    marks = (Field.AGENT, Field.TOPIC_KEY, Field.SYNOPSIS)
    ours = (row for row in found if any(row.get(name) == _CELLS[name] for name in marks))
    return sorted(ours, key=lambda row: (row.created_at, row.id))


def _heartbeats(rows: list[Row]) -> list[Heartbeat]:
    words = (word for page in rows for word in page.text(Field.KEYWORDS).split())
    return [Heartbeat(*match.groups()) for match in map(_HEARTBEAT.fullmatch, words) if match]


def _at(moment: float, what: str, suffix: str) -> Heartbeat:
    now = datetime.fromtimestamp(moment, UTC)
    return Heartbeat(what, f"{now:%Y-%m-%d}", f"{now:%H%M%S}{suffix}")


def _claim(scope: str) -> str:
    return f"claim-{hashlib.sha256(scope.encode()).hexdigest()[:6]}"


def _ran(session: Session, sweep: str) -> str:
    return f"ran-{sweep}-{scope_key(session)}"


def scope_key(session: Session) -> str:
    """Runners that are given different projects keep their own schedules and news."""
    names = sorted(map(labels.task_words, session.settings.sweeps.projects))
    return hashlib.sha256("\n".join(names).encode()).hexdigest()[:6]


def machine(session: Session) -> str:
    state = session.cache.state
    if state.get(StateKey.MACHINE_ID) is None:
        state.set(StateKey.MACHINE_ID, session.store.new_id()[:_MACHINE_ID_LENGTH])
    return str(state.get(StateKey.MACHINE_ID))
