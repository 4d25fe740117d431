"""A month of steady edits and faults, through one syncer that is awake for part of each hour."""

import gc
import random
from pathlib import Path

from lore_notion.app.checking import check_vault
from lore_notion.sandbox import Fault
from lore_notion.sync.housekeeping import tidy
from tests.benchmarks.common import Figure
from tests.support.team import Team

AWAKE_S = 240
JOURNAL_DAYS = 7
FAULTS = [
    Fault.error(429, retry_after=5),
    Fault.error(502, duration_s=60),
    Fault.offline(duration_s=120),
    Fault.lost_reply(writes=True),
    Fault.timeout(writes=True),
    Fault.garbage(),
]


def month(folder):
    team, rng = Team(folder, requests_per_minute=180), random.Random(0)
    pages = [team.add("memories", f"Memory {n}", "Text") for n in range(200)]
    here, days = team.replica(), []
    here.sync()
    for hour in range(30 * 24):
        wakes_at = team.time.now() + 3_600
        team.notion.inject(rng.choice(FAULTS))
        for number in range(5):
            team.ada.edit(rng.choice(pages), {"Synopsis": f"Theirs {hour} {number}"})
            here.update(rng.choice(pages), body=f"Ours {hour} {number}")
        here.run_for(AWAKE_S)
        here.do("query search", query=f"ours {hour}")
        tidy(here.store, JOURNAL_DAYS)
        team.notion.clear_faults()
        team.notion.log.clear()
        team.wait(max(0, wakes_at - team.time.now()))
        if hour % 24 == 23:
            days.append(_sizes(here))
    for name, last in days[-1].items():
        yield Figure(f"{name}, day 30", last)
        settled = max(day[name] for day in days[9:15])
        yield Figure("  against the most on days 10 to 15", last / settled, at_most=1.25)
    here.run_for(900)
    found, _ = check_vault(here.vault, deep=True, repair=False, progress=lambda rows: None)
    yield Figure("pending rows and violations at the end", here.pending + len(found), at_most=0)


def _sizes(machine):
    gc.collect()
    cache = machine.vault.folder / "cache.db"
    return {
        "resident memory, MB": int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6,
        "open files": len(list(Path("/proc/self/fd").iterdir())),
        "WAL, MB": cache.with_name("cache.db-wal").stat().st_size / 1e6,
        "cache, MB": cache.stat().st_size / 1e6,
        "journal entries": machine.cache.db.value("SELECT count(*) FROM journal"),
    }
