"""Wires up the daemon: its engine, its server, and its jobs."""

from contextlib import closing
from functools import partial

from lore_notion.cache.state_keys import StateKey
from lore_notion.daemon.lore_md_watcher import LoreMdWatcher
from lore_notion.daemon.routes import Commands, build_routes
from lore_notion.daemon.run import Daemon
from lore_notion.daemon.subprocess_jobs import SubprocessJob
from lore_notion.hygiene import timetable
from lore_notion.model.time import utc_date
from lore_notion.runtime import linked_vaults
from lore_notion.runtime.stats import Stats
from lore_notion.runtime.sync_now import make_engine
from lore_notion.runtime.vault import OpenVault
from lore_notion.runtime.worker import Worker
from lore_notion.sessions import queue
from lore_notion.sessions.worker import ABANDONED_AFTER_S, prune_sessions
from lore_notion.settings.load import Settings
from lore_notion.store.plans import apply_plan
from lore_notion.vault.usage import plan_sharing


def run_daemon(vault: OpenVault, commands: Commands) -> None:
    syncs = not (vault.is_local or vault.settings.env.offline)
    if syncs:
        make_engine(vault, continuous=True).stop(0)  # so that a missing token fails the command
    stats, now = Stats(vault.clock), vault.clock.now
    with (
        closing(Worker()) as worker,
        closing(LoreMdWatcher(vault, worker)) as lore_md,
    ):
        daemon: Daemon = Daemon(
            vault.settings,
            vault.store,
            (lambda settings: make_engine(vault, settings, continuous=True)) if syncs else None,
            routes=build_routes(worker, lambda: daemon.settings, stats, commands),
            stats=stats,
            every_second=[lore_md.sync_if_changed],
            hourly=[partial(share_usage, vault), lambda settings: prune_sessions(settings, now())],
            subprocess_jobs=[
                SubprocessJob(("sweeps", "run", "--due"), partial(_any_due, vault)),
                SubprocessJob(("sessions", "work"), partial(_any_abandoned, vault)),
                SubprocessJob(("sync", "--neighbours"), partial(linked_vaults.are_due, vault)),
            ],
            on_settings=worker.warm_up,
        )
        daemon.run()


def _any_due(vault: OpenVault, settings: Settings) -> bool:
    now = vault.clock.now()
    return bool(timetable.due(vault.cache, settings, now)) or timetable.news_is_due(
        vault.cache, now
    )


def _any_abandoned(vault: OpenVault, settings: Settings) -> bool:
    return bool(queue.waiting(settings.environ, vault.clock.now() - ABANDONED_AFTER_S))


def share_usage(vault: OpenVault, settings: Settings) -> None:
    """If recall.shareUsage is on, sends usage to Notion once a day."""
    state, today = vault.cache.state, utc_date(vault.clock.now())
    last = state.get(StateKey.USAGE_SHARED_ON) or ""
    if settings.recall.share_usage and not settings.sync.read_only and last < today:
        apply_plan(vault.store, plan_sharing(vault.store, last), vault.actor)
        state.set(StateKey.USAGE_SHARED_ON, today)
