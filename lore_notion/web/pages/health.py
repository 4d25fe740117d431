"""How sync is doing: what is wrong, since when, and what to do."""

from collections.abc import Iterator
from dataclasses import dataclass

from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.model.progress import BodyDue
from lore_notion.model.time import duration, iso
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.stats import Stats
from lore_notion.sync.progress import last_sync_at
from lore_notion.web import drawing
from lore_notion.web.common import Given, Shown, call, in_inbox

_FEW_BODIES = 100
_LONG_LAG_S = 300
_SILENCE_S = 10
_STOPPING = {
    Notice.NOTION_UNREACHABLE: "Notion cannot be reached",
    Notice.VAULT_UNREADABLE: "The vault's page cannot be read",
    Notice.WRITES_REFUSED: "Notion refuses this machine's changes",
    Notice.DATABASE_UNREACHABLE: "A database cannot be read",
}
_SAFE = "Changes made here are kept, and sync goes on by itself once this is over."


@dataclass(frozen=True, slots=True)
class Problem:
    tone: str
    title: str
    since: float | None
    advice: str


def frame(session: VaultSession, stats: Stats) -> Shown:
    """For the navigation and the banner on every page."""
    cache = session.cache
    stuck = cache.conflicts.count() + cache.outbox.count_parked()
    return {
        "badges": {"/inbox": len(in_inbox(session)), "/conflicts": stuck},
        "now": session.now,
        "person": session.caller.user,
        "outage": next((each for each in problems(session, stats) if each.tone == "bad"), None),
    }


def problems(session: VaultSession, stats: Stats) -> list[Problem]:
    """The worst first."""
    return sorted(_problems(session, stats), key=lambda problem: problem.tone != "bad")


def health(session: VaultSession, given: Given, stats: Stats) -> Shown:
    status, found = call(session, "context status").data, problems(session, stats)
    synced_at = last_sync_at(session.cache)
    fine = "In sync with Notion" if status["vault"]["url"] else "This vault is only on this machine"
    if status["vault"]["url"] and status["pending"]:
        fine = "Sending changes to Notion"
    return {
        "verdict": (found[0].tone, found[0].title) if found else ("good", fine),
        "problems": found,
        "status": status,
        "lag_s": synced_at and max(0, session.now - synced_at),
        "sweeps": call(session, "sweeps list").data["sweeps"],
        **_charts(session, stats),
    }


def _problems(session: VaultSession, stats: Stats) -> Iterator[Problem]:
    cache, settings = session.cache, session.settings
    notices = cache.state.dated_notices()
    if settings.vault.page_id and settings.env.offline:
        advice = "LORE_OFFLINE is set. Unset it, and start the daemon again."
        yield Problem("bad", "Sync is switched off", stats.started_at, advice)
    if stats.failure:
        yield Problem("bad", "Sync has stopped", stats.failure[1], stats.failure[0])
    if stats.silent_since and session.now - stats.silent_since > _SILENCE_S:
        advice = f"Check this machine's network, and Notion's status page. {_SAFE}"
        yield Problem("bad", "Notion is not answering", stats.silent_since, advice)
    for subject, message, at in notices:
        title = next((t for start, t in _STOPPING.items() if subject.startswith(start)), None)
        yield Problem("bad" if title else "warn", title or "Sync has a warning", at, message)
    if cache.outbox.count_parked() or cache.conflicts.count():
        advice = "Settle them under Conflicts."
        yield Problem("warn", "Some changes need your attention", None, advice)
    if not settings.vault.page_id:
        return
    if settings.sync.read_only and cache.outbox.counts()[0]:
        advice = "sync.readOnly is set. Remove it to send them."
        yield Problem("warn", "Changes stay on this machine", None, advice)
    synced_at = last_sync_at(cache)
    if synced_at is None or cache.pages.bodies_due(BodyDue.FIRST) > _FEW_BODIES:
        advice = "Lists and searches are incomplete until it ends. Leave the daemon running."
        yield Problem("warn", "Still downloading the vault", None, advice)
    elif session.now - synced_at > max(_LONG_LAG_S, 3 * settings.sync.slow_poll_seconds):
        advice = "Newer edits in Notion may be missing here. Run `lore doctor` if this lasts."
        yield Problem("warn", "Sync is behind Notion", synced_at, advice)


def _charts(session: VaultSession, stats: Stats) -> Shown:
    minutes = [(f"{iso(at)[11:16]} UTC", minute) for at, minute in stats.by_minute()]
    limit = round(session.settings.notion.rate_limit.requests_per_second * 60)
    peak, longest_s = max(m.requests for _, m in minutes), max(m.lag_s for _, m in minutes)
    requests = [(f"{at}: {m.requests} requests", [m.requests]) for at, m in minutes]
    lags = [(f"{at}: {duration(m.lag_s)}", [round(m.lag_s)]) for at, m in minutes]
    trend = list((session.cache.state.get(StateKey.DEBT_TREND) or {}).items())[-60:]
    days = [(f"{day}: {p1} P1, {p2} P2, {p3} P3", [p1, p2, p3]) for day, (p1, p2, p3) in trend]
    most = max((sum(parts) for _, parts in days), default=0)
    top = max(limit, peak) if peak * 20 >= limit else peak  # a vast limit would flatten the bars
    return {
        "lag": {"bars": drawing.stacked(lags, round(longest_s), len(lags)), "top": longest_s},
        "requests": {"bars": drawing.stacked(requests, top, len(requests)), "top": top}
        | {"peak": peak, "limit": limit},
        "debt": {"bars": drawing.stacked(days, most, 30), "top": most, "trend": trend},
    }
