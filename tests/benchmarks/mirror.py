"""The mirror's cost in requests, time and memory."""

import math
import os
import random
import subprocess
import time

from lore_notion.admin import snapshots
from lore_notion.admin.check import check_vault
from lore_notion.model.plan import Plan, Step
from lore_notion.sandbox import serve
from lore_notion.store.plans import apply_plan
from lore_notion.sync.engine import PassLimits
from tests.benchmarks.common import LORE, Figure, data
from tests.support.team import Team

UNPACED = {"notion.rateLimit": {"requestsPerSecond": 100_000, "burstSize": 100}}
WITH_BODIES = 4  # one row in this many is a memory; the rest are facts


def peps(folder):
    team, all_peps = Team(folder), data("peps.jsonl")
    pages = {
        pep["number"]: team.add(
            "decisions", f"PEP {pep['number']}: {pep['title']}", pep["abstract"]
        )
        for pep in all_peps
    }
    links = {(pep["number"], old) for pep in all_peps for old in pep["replaces"]}
    links |= {(new, pep["number"]) for pep in all_peps for new in pep["superseded_by"]}
    for new in {new for new, _ in links}:
        team.ada.edit(pages[new], {"Supersedes": [pages[old] for n, old in links if n == new]})
    here = team.replica()
    assert here.sync().ok
    rows = list(here.cache.rows.each("decisions"))
    found, _ = check_vault(here.vault, deep=True, repair=False, progress=lambda rows: None)
    yield Figure("decisions mirrored", len(rows), at_least=len(all_peps))
    yield Figure(
        "Supersedes links", sum(len(r.members("Supersedes")) for r in rows), at_least=len(links)
    )
    yield Figure("violations in a deep check", len(found), at_most=0)


def snapshot(folder, size=10_000, changed=10):
    team, then = Team(folder), 86_400
    pages = [
        team.add("memories", f"Memory {n}", "Text", at=team.time.now() - then + n)
        for n in range(size)
    ]
    maker, lister, new = (team.replica(settings=UNPACED) for _ in range(3))
    assert maker.sync().ok
    snapshots.share(maker.vault, folder / "seed.db")
    for page in pages[:changed]:
        team.ada.edit(page, body="Changed")
    team.wait(300)
    listing = lister.sync(limits=PassLimits(False, tuple)).requests
    team.notion.log.clear()
    began = time.perf_counter()
    snapshots.seed_from(new.vault, folder / "seed.db", lambda: None)
    yield Figure("seeding, unpaced, s", time.perf_counter() - began)
    yield Figure("requests", len(team.notion.log))
    yield Figure("  as a multiple of listing", len(team.notion.log) / listing, at_most=1.2)
    bodies = sum("markdown" in entry.path for entry in team.notion.log)
    yield Figure(f"bodies read, with {changed} changed", bodies, at_most=changed)
    wrong = sum(new.row(page).body != team.notion.body(page) for page in pages)
    yield Figure("bodies that differ from Notion's", wrong, at_most=0)


def requests(folder):
    team = filled(folder / "vault", 1_000, requests_per_minute=180)
    empty = Team(folder / "empty")
    discovery = empty.replica().sync().requests - 7
    here = team.replica()
    report = here.sync()
    listings = sum(max(1, math.ceil(count / 100)) for count in here.cache.rows.counts().values())
    floor = discovery + listings + 1_000 // WITH_BODIES
    yield Figure("first sync of 1,000 rows, requests", report.requests)
    yield Figure("  as a multiple of the floor", report.requests / floor, at_most=1.05)
    yield from _idle(team, here, "1,000")
    steps = [
        Step(str(team.new_id()), "memories", "", {"Title": f"Bulk {n}", "body": "Text"})
        for n in range(10_000)
    ]
    apply_plan(here.store, Plan("import", "Bulk", steps), "bench")
    delays = []
    for number in range(20):
        run_daemon(here, 7.3)
        row_id, began = here.create("memories", f"Urgent {number}", "Text"), team.time.now()
        run_daemon(here, 60, lambda row_id=row_id: here.row(row_id).base is not None)
        delays.append(team.time.now() - began)
    yield Figure(
        "a person's write behind a 10,000-row plan, worst of 20, s", max(delays), at_most=3
    )


def scale(folder):
    seconds = {}
    for size in (10_000, 100_000):
        team = filled(folder / str(size), size)
        here = team.replica(settings=UNPACED)
        team.notion.after_request = lambda entry, log=team.notion.log: log.clear()
        with serve(team.notion) as base_url:
            seconds[size], megabytes = _timed_sync(here, base_url)
        team.notion.after_request = None
        assert sum(here.cache.rows.counts().values()) == size
        yield Figure(f"{size:,} rows, s", seconds[size])
        yield Figure(f"{size:,} rows, peak MB", megabytes, at_most=300)
    yield Figure(
        "100,000 rows as a multiple of 10,000", seconds[100_000] / seconds[10_000], at_most=12
    )
    here.configure({"notion.rateLimit": None})
    yield from _idle(team, here, "100,000")


def _timed_sync(here, base_url):
    # A child's peak memory counts its parent's at the fork, so a small process starts it.
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    env, began = os.environ | here.env | {"LORE_NOTION_BASE_URL": base_url}, time.perf_counter()
    command = [LORE[0], "-c", parent, *LORE, "sync"]
    done = subprocess.run(command, cwd=here.project, env=env, capture_output=True, check=True)
    return time.perf_counter() - began, int(done.stdout.split()[-1]) / 1_000


def filled(folder, size, **behaviour):
    team = Team(folder, **behaviour)
    reports = [report for project in data("gitbugs-dev.json") for report in project["reports"]]
    memories, facts = team.db("memories"), team.db("facts")
    for number in range(size):
        report, at = reports[number % len(reports)], team.time.now() - 9_000 - 20 * (size - number)
        if number % WITH_BODIES:
            cells = {"Subject": f"Thing {number}", "Predicate": "uses", "Object": report["title"]}
            team.ada.add_row(facts, cells, at=at)
        else:
            cells = {"Title": f"{report['title']} ({number})", "Tags": ["bug"]}
            team.ada.add_row(memories, cells, report["text"], at=at)
    return team


def _idle(team, here, size):
    """With default settings, on the simulated clock."""
    run_daemon(here, 900)
    team.notion.log.clear()
    run_daemon(here, 3_600)
    yield Figure(f"idle at {size} rows, requests a minute", len(team.notion.log) / 60, at_most=25)
    rng, pages, delays = random.Random(0), team.notion.rows(team.db("memories")), []
    for number in range(30):
        run_daemon(here, rng.uniform(0, 40))
        page, text = rng.choice(pages), f"Edited {number}"
        team.ada.edit(page, {"Title": text}, body=text)
        shown_at = team.time.now() + team.notion.behaviour.query_lag_s
        run_daemon(
            here, 300, lambda p=page, t=text: (here.row(p).title, here.row(p).body) == (t, t)
        )
        delays.append(team.time.now() - shown_at)
    yield Figure(f"an edit is visible at {size} rows, worst of 30, s", max(delays), at_most=30)


def run_daemon(here, seconds, until=lambda: False):
    """As `Replica.run_for`, but with no check of invariants. Returns the seconds that it ran."""
    clock = here.team.time
    began, end = clock.now(), clock.now() + seconds
    while clock.now() < end and not until():
        clock.advance(min(here.engine.step(), end - clock.now()))
    return clock.now() - began
