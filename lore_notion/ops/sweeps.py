"""Listing the scheduled sweeps, and running them by hand."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict

from lore_notion.hygiene import timetable
from lore_notion.hygiene.timetable import Slot
from lore_notion.model.errors import Misuse, unknown
from lore_notion.model.text import table
from lore_notion.model.time import iso
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.params import NoInput
from lore_notion.runtime.locks import running_daemon
from lore_notion.runtime.session import VaultSession
from lore_notion.settings.variables import path_variable


class SweepJson(TypedDict):
    name: str
    cron: str
    timeZone: str
    off: str | None  # why it is not scheduled here
    nextAt: str | None
    lastAt: str | None
    outcome: str | None
    summary: str | None


class ListResult(Result):
    sweeps: list[SweepJson]


@operation("sweeps list", mcp=False, admin=True, example={})
def list_sweeps(session: VaultSession, given: NoInput) -> Answer[ListResult]:
    """Show each sweep's schedule, and its last and next run on this machine."""
    slots, now = timetable.slots(session.cache, session.settings), session.now
    if not running_daemon(session.vault.folder):
        session.warn("No daemon is running, so none of these starts by itself.")
    text = table(("Sweep", "Schedule", "Next", "Last", ""), (_cells(slot, now) for slot in slots))
    return Answer("", {"sweeps": [_sweep_json(slot, now) for slot in slots]}, text)


def _sweep_json(slot: Slot, now: float) -> SweepJson:
    last, coming = slot.saved.get("lastAt"), slot.next_at(now)
    return {
        "name": slot.name,
        "cron": slot.cron,
        "timeZone": str(slot.zone),
        "off": slot.off or None,
        "nextAt": iso(coming) if coming else None,
        "lastAt": iso(last) if last else None,
        "outcome": slot.saved.get("outcome"),
        "summary": slot.saved.get("summary"),
    }


def _cells(slot: Slot, now: float) -> tuple[str, ...]:
    def local(moment: float | None) -> str:
        return f"{datetime.fromtimestamp(moment, slot.zone):%Y-%m-%d %H:%M}" if moment else "never"

    coming = "off" if slot.off else local(slot.next_at(now))
    result = f"Off, because {slot.off}." if slot.off else slot.last_result
    return slot.name, slot.line, coming, local(slot.saved.get("lastAt")), result


@dataclass(frozen=True, kw_only=True)
class RunInput:
    names: list[str] | None = p.texts("Sweeps.", cli=p.POSITIONAL)
    due: bool = p.flag("Run those that are due, or have never run, by this machine or the vault.")
    format: str = p.text("github also writes a job summary.", "text", choices=("text", "github"))


class OutcomeJson(TypedDict):
    name: str
    outcome: str
    summary: str
    warnings: list[str]


class RunResult(Result):
    sweeps: list[OutcomeJson]


@operation("sweeps run", writes=True, mcp=False, admin=True, example={"names": ["check", "upkeep"]})
def run(session: VaultSession, given: RunInput) -> Answer[RunResult]:
    """Run sweeps now, by the names that `lore sweeps list` shows.

    A run by hand leaves the schedule as it is. It exits 1 if a sweep failed or was postponed.
    """
    from lore_notion.hygiene.job_summary import job_summary
    from lore_notion.hygiene.news import News
    from lore_notion.hygiene.sweeps import run_sweeps, session_for

    names = tuple(given.names or ())
    if bool(names) == given.due:
        raise Misuse("Name a sweep, or give --due.")
    if stray := next((name for name in names if name not in timetable.NAMES), None):
        raise unknown("sweep", stray, timetable.NAMES, all_of_them=True)
    results, news = [], News()
    for result in run_sweeps(session.vault, names, news):
        results.append(result)
        session.frontend.say(f"{result.name} {result.outcome}: {result.summary}")
    listed: list[OutcomeJson] = [
        {"name": r.name, "outcome": r.outcome, "summary": r.summary, "warnings": r.warnings}
        for r in results
    ]
    unfinished = [r.name for r in results if r.outcome != "done"]
    warnings = [*(warning for result in results for warning in result.warnings), *news.warnings]
    if given.format == "github":
        lines = news.lines(session_for(session.vault))
        _write_job_summary(session, job_summary(results, lines, [*dict.fromkeys(warnings)]))
    return Answer(
        # Under cron, any output would be mailed.
        "No sweep is due." if not results and session.frontend.is_interactive else "",
        {"sweeps": listed},
        warnings=warnings,
        failure=f"{', '.join(unfinished)} did not finish." if unfinished else "",
    )


def _write_job_summary(session: VaultSession, text: str) -> None:
    """Outside GitHub Actions, it is printed."""
    if (path := path_variable(session.settings.environ, "GITHUB_STEP_SUMMARY")) is None:
        for line in text.splitlines():
            session.frontend.say(line)
        return
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        session.warn(f"The job summary could not be written: {error}.")
