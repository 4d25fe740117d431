"""When each sweep is due: at the first cron time after its last scheduled start.

So several missed times cause one run, and no time of day runs twice. That start is stored under the
key `anchor`.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from cronsim import CronSim

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.model.time import DAY_S, MINUTE_S
from lore_notion.vault.project_scope import NO_SCOPE

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings

NAMES = ("upkeep", "dream", "debt", "check", "task-expiry", "digest")
WRITERS = ("dream", "task-expiry", "digest")
NEWS_RETRY_S = 30 * MINUTE_S


@dataclass(frozen=True, slots=True)
class Slot:
    """One sweep's schedule on this machine, and what is saved of its last run."""

    name: str
    cron: str
    zone: tzinfo
    off: str  # why it is not scheduled here, if it is not
    saved: dict[str, Any]

    @property
    def line(self) -> str:
        return f"{self.cron} {self.zone}"

    def next_at(self, now: float) -> float | None:
        if self.off:
            return None
        start = self.saved["anchor"] if self.has_start(now) else now
        times = map(
            datetime.timestamp, CronSim(self.cron, datetime.fromtimestamp(start, self.zone))
        )
        # In the hour that repeats when summer time ends, the next local time may be in the past.
        due = next((moment for moment in times if moment > start), None)
        return due and float(max(due, min(self.saved.get("retryAt") or 0, now + DAY_S)))

    def is_due_after(self, last_run: float, now: float) -> bool:
        """Whether its time has come again since that run, which may be another machine's."""
        at = replace(self, saved={"cron": self.cron, "anchor": last_run}).next_at(now)
        return at is not None and at <= now

    @property
    def last_result(self) -> str:
        outcome, summary = self.saved.get("outcome"), self.saved.get("summary", "")
        return str(summary if outcome in (None, "done") else f"{outcome.capitalize()}. {summary}")

    def has_start(self, now: float) -> bool:
        """False if the sweep is new or rescheduled, or the clock was set back by over a day."""
        return self.saved.get("cron") == self.cron and self.saved["anchor"] < now + DAY_S


def slots(cache: Cache, settings: "Settings") -> list[Slot]:
    found = []
    for name in NAMES:
        section = (
            settings.dream if name == "dream" else getattr(settings.sweeps, name.replace("-", "_"))
        )
        off = "" if section.enabled else f"{_setting_of(name)}.enabled is false"
        off = off or (why_not_writing(settings) if name in WRITERS else "")
        zone = _zone(section.time_zone or settings.sweeps.time_zone)
        found.append(
            Slot(name, section.cron, zone, off, cache.state.get(StateKey.SWEEP.of(name)) or {})
        )
    return found


def _setting_of(name: str) -> str:
    """A sweep's section in .lore.yaml."""
    return {"dream": "dream", "task-expiry": "sweeps.taskExpiry"}.get(name, f"sweeps.{name}")


def why_not_writing(settings: "Settings") -> str:
    sweeps = settings.sweeps
    if not sweeps.runner:
        return "sweeps.runner is not set on this machine"
    if settings.sync.read_only:
        return "sync.readOnly is set"
    return "" if sweeps.projects or sweeps.allow_unscoped else f"it has no scope: {NO_SCOPE}"


def unstarted(cache: Cache, settings: "Settings") -> list[str]:
    """The sweeps that are on, and have no schedule on this machine yet."""
    return [
        slot.name for slot in slots(cache, settings) if not (slot.off or slot.saved.get("cron"))
    ]


def start_from(cache: Cache, settings: "Settings", name: str, last_run: float | None) -> None:
    """With no last run, it is due at once."""
    record(
        cache, name, cron=slot_of(cache, settings, name).cron, anchor=last_run or 0, retryAt=None
    )


def slot_of(cache: Cache, settings: "Settings", name: str) -> Slot:
    return next(slot for slot in slots(cache, settings) if slot.name == name)


def due(cache: Cache, settings: "Settings", now: float) -> list[str]:
    """The sweeps that are due. Also starts the schedule of new ones, and clears disabled ones."""
    for slot in slots(cache, settings):
        if slot.off and slot.saved.get("cron"):
            record(cache, slot.name, cron=None)
        elif not slot.off and not slot.has_start(now):
            record(cache, slot.name, cron=slot.cron, anchor=now, retryAt=None)
    return [s.name for s in slots(cache, settings) if (at := s.next_at(now)) and at <= now]


def news_is_due(cache: Cache, now: float) -> bool:
    """Whether it is time to try a failed post again."""
    unsent = cache.state.get(StateKey.NEWS_UNSENT)
    return bool(unsent) and not 0 < unsent["retryAt"] - now <= NEWS_RETRY_S


def record(cache: Cache, name: str, **facts: object) -> None:
    with cache.transaction():
        cache.state.set(
            StateKey.SWEEP.of(name), (cache.state.get(StateKey.SWEEP.of(name)) or {}) | facts
        )


def _zone(name: str | None) -> tzinfo:
    if name:
        return ZoneInfo(name)
    import tzlocal

    try:
        return tzlocal.get_localzone()
    except (KeyError, ValueError, OSError):
        return UTC  # TZ holds a rule, or the system's files disagree
