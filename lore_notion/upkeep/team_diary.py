"""One row in the vault tells the team what upkeep did, and tells machines who is doing it.

It names rows by their ids alone, so that it quotes nothing that a purge would have to find. Its
Keywords hold a beat, `WHAT:DATE:MACHINE`, for each machine and kind of work. They merge as a set.
"""

import hashlib
import re
from typing import NamedTuple

from lore_notion.model import labels
from lore_notion.model.dream import Diary, State
from lore_notion.model.filter import Filter
from lore_notion.model.registry import BODY, KIND
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import DAY_S, iso, utc_date
from lore_notion.vault.session import Session

TITLE = "Upkeep diary"
AGENT = "lore sweeps"

_CELLS = {
    "Title": TITLE,
    KIND: "operational",
    "Topic Key": "operational/upkeep-diary",
    "Source": "manual",
    "Agent": AGENT,
    "Synopsis": "What Dream has changed lately. Lore writes this page.",
}
_SWEPT = "swept"
_BEAT = re.compile(r"([\w-]+):(\d{4}-\d\d-\d\d):(\w+)")
_ENTRY = re.compile(r"^(?=## Dream )", re.MULTILINE)
_ENTRIES_KEPT = 30
_BEATS_KEPT_S = 30 * DAY_S


class Beat(NamedTuple):
    what: str
    day: str
    machine: str


def last_swept(session: Session) -> str | None:
    """The last day on which any machine ran a sweep that writes."""
    return max((beat.day for beat in _beats(_pages(session))), default=None)


def another_dreams(session: Session, scope: str) -> bool:
    """Of two runners, the one with the lower id dreams for as long as it keeps doing so."""
    me, yesterday = _machine(session), utc_date(session.now - 1.5 * DAY_S)
    return any(
        beat.what == _dreamt(scope) and beat.machine != me
        for beat in _beats(_pages(session))
        if beat.day >= (yesterday if beat.machine < me else session.today)
    )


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
        + f" Also found: {found}." * bool(found),
        *lines,
    ]
    _write(session, _dreamt(diary.scope), "\n".join(entry) * bool(lines))


def _write(session: Session, what: str, entry: str) -> None:
    """Outside every run, so that a rollback leaves the record as it is."""
    own = Session(session.settings, session.store, session.searcher, session.caller.outside_runs)
    own.reason = "upkeep diary"
    with own.writing():
        pages, beat = _pages(session), Beat(what, session.today, _machine(session))
        oldest = utc_date(session.now - _BEATS_KEPT_S)
        beats = [
            b for b in _beats(pages[:1]) if b._replace(day=beat.day) != beat and b.day > oldest
        ]
        cells = {
            "Keywords": " ".join(sorted(map(":".join, [*beats, beat]))),
            "Expires At": f"{int(session.today[:4]) + 1}-12-31",
        }
        if not pages:
            own.door.create("memories", _CELLS | cells | {BODY: entry})
        else:
            page = own.door.update(pages[0].id, cells)
            if entry:
                before, *entries = _ENTRY.split(own.door.append(page.id, entry).body)
                if len(entries) > _ENTRIES_KEPT:
                    own.door.update(page.id, {BODY: "".join([before, *entries[-_ENTRIES_KEPT:]])})
    session.touched |= own.touched


def _pages(session: Session) -> list[Row]:
    found = session.cache.listings.find(Filter(["memories"], labels=[labels.titled(TITLE)]))
    # Its synopsis or key would tell too, but a database made by hand may have neither column.
    ours = (row for row in found if row.get("Lore ID") or row.get("Agent") == AGENT)
    return sorted(
        (r for r in ours if r.text("Agent") in ("", AGENT)), key=lambda r: (r.created_at, r.id)
    )


def _beats(pages: list[Row]) -> list[Beat]:
    words = (word for page in pages for word in page.text("Keywords").split())
    return [Beat(*match.groups()) for match in map(_BEAT.fullmatch, words) if match]


def _dreamt(scope: str) -> str:
    return f"dreamt-{hashlib.sha256(scope.encode()).hexdigest()[:6]}"


def _machine(session: Session) -> str:
    state = session.cache.state
    if state.get("machine") is None:
        state.set("machine", session.store.new_id()[:8])
    return str(state.get("machine"))
