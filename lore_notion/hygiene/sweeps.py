"""Runs sweeps one at a time. One that writes syncs first, and a failure does not stop the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.hygiene import team_diary, timetable
from lore_notion.hygiene.debt.sweep import makes_tasks
from lore_notion.hygiene.news import News
from lore_notion.hygiene.sweep_jobs import JOBS, Occasion
from lore_notion.llm.model import optional_model
from lore_notion.model.errors import InvalidInput, LoreError
from lore_notion.model.progress import BodyDue
from lore_notion.model.row import SWEEPS_AGENT
from lore_notion.model.time import MINUTE_S, iso
from lore_notion.runtime.locks import sweep_lock
from lore_notion.runtime.sync_now import deliver, push_all, read_pages, sync_once
from lore_notion.runtime.vault import OpenVault
from lore_notion.sync.engine import PassLimits
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault.bookkeeping import can_keep_records
from lore_notion.vault.project_scope import declared_project_scope
from lore_notion.vault.session import Caller, Session

_RETRY_S = 15 * MINUTE_S
_SYNC_TIMEOUT_S = 30 * MINUTE_S
_FRESH_S = 10 * MINUTE_S
_LAG_S = 2 * MINUTE_S
_WRITE_S = 3.0


@dataclass(frozen=True, slots=True)
class Result:
    name: str
    outcome: str  # done, failed or postponed
    summary: str
    warnings: list[str] = field(default_factory=list)


def run_sweeps(
    vault: OpenVault, names: Sequence[str] | None = None, news: News | None = None
) -> Iterator[Result]:
    """Run the named sweeps now or, with no names, those that are due. Then post any news."""
    why_not, news = timetable.why_not_writing(vault.settings), news or News()
    if refused := [name for name in names or () if name in timetable.WRITERS and why_not]:
        raise InvalidInput(
            f"The {refused[0]} sweep writes to the vault, and {why_not}.",
            hint="`lore dream run` and `lore digest` work on any machine.",
        )
    if "task-expiry" in (names or ()) and not vault.settings.sweeps.task_expiry.enabled:
        raise InvalidInput("task-expiry is off.", hint="Set sweeps.taskExpiry.enabled to use it.")
    with sweep_lock(vault.folder).if_free() as ours:
        if not ours:
            raise LoreError("Another sweep is running.", hint="Try again when it has finished.")
        postponed, remarks = ([], []) if names else _start_schedules(vault)
        news.warnings += remarks
        yield from postponed
        chosen = names or (
            [] if postponed else timetable.due(vault.cache, vault.settings, vault.clock.now())
        )
        for name in chosen:
            yield _run(vault, name, news, scheduled=not names)
        if postponed or chosen or timetable.news_is_due(vault.cache, vault.clock.now()):
            _tell(vault, news)


def session_for(vault: OpenVault) -> Session:
    return Session(vault.settings, vault.store, vault.searcher, Caller("", SWEEPS_AGENT))


def _start_schedules(vault: OpenVault) -> tuple[list[Result], list[str]]:
    """On a new disk, from when the vault says that each last ran. Returns failures and warnings."""
    cache, settings = vault.cache, vault.settings
    if not (names := timetable.unstarted(cache, settings)):
        return [], []
    # Offline, a mirror that has synced before knows enough.
    if not (settings.env.offline and last_sync_at(cache)) and (error := _sync(vault, bodies=False)):
        return [_postpone(vault, name, error) for name in names], []
    session = session_for(vault)
    for name in names:
        timetable.start_from(cache, settings, name, team_diary.last_run(session, name))
    if why_not := timetable.why_not_writing(settings):
        return [], [f"The sweeps that change the vault do not run here, because {why_not}."]
    if not (vault.is_local or can_keep_records(cache)):
        return [], ["The vault cannot record when sweeps ran. `lore migrate` adds the columns."]
    return [], []


def _run(vault: OpenVault, name: str, news: News, *, scheduled: bool) -> Result:
    cache, began = vault.cache, vault.clock.now()
    writes = name in timetable.WRITERS or (name == "debt" and makes_tasks(vault))
    is_runner = not timetable.why_not_writing(vault.settings)
    is_partial = not last_sync_at(cache) or cache.pages.bodies_due(BodyDue.FIRST)
    is_stale = vault.clock.now() - (last_sync_at(cache) or 0) > _FRESH_S and name == "debt"
    if writes or ((is_partial or is_stale) and not vault.settings.env.offline):
        error = _sync(vault)
        if error and (writes or not last_sync_at(cache)):
            return _postpone(vault, name, error)
    is_first = not timetable.slot_of(cache, vault.settings, name).saved.get("anchor")
    # Recorded before the work, so that a sweep that crashes the process is not restarted forever.
    started = {"anchor": vault.clock.now(), "retryAt": None} if scheduled else {}
    timetable.record(cache, name, **started, lastAt=began, outcome="unfinished", summary="")
    session = session_for(vault)
    try:
        outcome, summary, is_ours = "done", "Another machine runs it for this scope.", True
        try:
            if scheduled and name in timetable.WRITERS:
                is_ours = _is_our_turn(vault, name, is_first)
            if is_ours:
                summary = JOBS[name](vault, session, Occasion(scheduled, news))
        finally:  # after a failure too, or a runner with no disk would repeat it every hour
            if is_ours and scheduled and is_runner:
                team_diary.record_run(session, name, began)
            if is_ours and writes:
                team_diary.record_sweep(session)
                push_all(vault, session.touched)
            else:
                deliver(vault, session.touched)
        cache.state.clear_notice(Notice.SWEEP_FAILED.of(name))
    except Exception as error:
        outcome, summary = "failed", _explained(error)
        cache.state.raise_notice(
            Notice.SWEEP_FAILED.of(name), f"The {name} sweep failed. {summary}", began
        )
    timetable.record(cache, name, outcome=outcome, summary=summary, triedAt=began)
    return Result(name, outcome, summary, session.warnings)


def _explained(error: Exception) -> str:
    known = isinstance(error, LoreError | OSError)
    return str(error) if known else f"Lore itself met a fault: {error!r}."


def _postpone(vault: OpenVault, name: str, error: str) -> Result:
    summary, now = f"The mirror could not be refreshed. {error}", vault.clock.now()
    later = {"retryAt": now + _RETRY_S, "triedAt": now}
    timetable.record(vault.cache, name, **later, outcome="postponed", summary=summary)
    return Result(name, "postponed", summary)


def _sync(vault: OpenVault, *, bodies: bool = True) -> str:
    """Returns why it failed. A first sync takes as long as it needs."""
    if vault.is_local:
        return ""
    is_first = not last_sync_at(vault.cache) or vault.cache.pages.bodies_due(BodyDue.FIRST)
    limits = None if bodies else PassLimits(push=False, bodies=tuple)
    try:
        report = sync_once(vault, timeout_s=None if is_first else _SYNC_TIMEOUT_S, limits=limits)
    except LoreError as error:
        return error.message
    return "".join(report.errors[:1])


def _is_our_turn(vault: OpenVault, name: str, is_first: bool) -> bool:
    """False if another runner has run it since its time came, or was first to claim Dream."""
    if vault.is_local:
        return True
    session, slot = session_for(vault), timetable.slot_of(vault.cache, vault.settings, name)

    def read_diary() -> None:  # by its id, which shows at once what a query may not yet
        read_pages(vault, [page.id for page in team_diary.pages(session)])

    read_diary()
    if (last := team_diary.last_run(session, name)) and not slot.is_due_after(last, session.now):
        return False
    if name != "dream":
        return True  # two machines' digests, or closings of a task, merge into one
    scope = declared_project_scope(vault.cache, vault.settings.sweeps).name
    me = team_diary.machine(session)
    if set(team_diary.dream_claims(session, scope)) - {me}:
        return False
    # Two runners may each have just made the diary, and only a query shows the other's. That is
    # likely only at a cron time, and only a model's changes do harm when they are made twice.
    is_new = all(page.created_at >= iso(session.now - _LAG_S) for page in team_diary.pages(session))
    waits_for_queries = is_new and (not is_first or optional_model(vault.settings, session.warn))
    team_diary.claim_dream(session, scope)
    error = _sync(vault)
    vault.clock.sleep(_LAG_S if waits_for_queries else _WRITE_S)
    if error := error or (_sync(vault) if waits_for_queries else ""):
        raise LoreError(error)
    read_diary()
    return team_diary.dream_claims(session, scope)[:1] in ([me], [])


def _tell(vault: OpenVault, news: News) -> None:
    """It never fails the sweeps."""
    session = session_for(vault)
    try:
        news.tell(session)
        deliver(vault, session.touched)
    except Exception as error:
        vault.cache.state.set(StateKey.NEWS_UNSENT, None)
        session.warn(f"The sweeps' news could not be posted. {_explained(error)}")
    news.warnings += session.warnings
