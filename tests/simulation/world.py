"""One simulated team. A script of moves is played, then everything is left to come to rest."""

import random
from collections import Counter

from lore_notion.document.tree import Version
from lore_notion.document.write import write
from lore_notion.runtime.sync_now import sync_once
from lore_notion.sandbox import Fault
from lore_notion.sync.invariants import ROW_CHECKS, VAULT_CHECKS, row_violations
from tests.simulation import verdict
from tests.simulation.content import DATE, Content
from tests.simulation.ledger import Ledger
from tests.simulation.moves import MOVES, rich_title
from tests.support.documents import Pages
from tests.support.team import Team

BODIED = ("memories", "tasks", "decisions")
HUB_TOPICS = 27
LATEST_COMMIT_S = 260
_OF_THE_OUTBOX = ("pending-matches-difference", "quiet-vault-sends-nothing")

_WRITE_FAULTS = {
    "lost reply": Fault.lost_reply,
    "timeout": Fault.timeout,
    "saved 503": Fault.saved_503,
    "garbage": Fault.garbage,
    "HTML 502": lambda **on: Fault.error(502, html=True, **on),
    "409": lambda **on: Fault.error(409, **on),
}


def script_for(seed, steps=200):
    """Each step has a seed of its own, so that a script still plays with some steps taken out."""
    rng = random.Random(seed)
    names = rng.choices(list(MOVES), [weight for _, weight in MOVES.values()], k=steps)
    return [(name, rng.getrandbits(32)) for name in names]


def play(folder, seed, script=None):
    """Raises AssertionError if anything went wrong. Returns what happened, and the limits met."""
    world = World(folder, seed)
    try:
        for name, step_seed in script_for(seed) if script is None else script:
            MOVES[name][0](world, random.Random(step_seed))
            world.check()
        world.come_to_rest()
        verdict.judge(world)
        return world.happened + world.team.notion.fired, world.ledger.limits
    finally:
        world.team.close()


class World:
    def __init__(self, folder, seed):
        rng = random.Random(-seed - 1)
        self.happened = Counter()
        self.rests_by_daemon = seed % 5 == 0
        lag_s = rng.choice((0, 2, 2, 20, 45))
        self.team = team = Team(folder, rng.choice(("split", "classic")), seed=seed)
        self.ledger = Ledger(team.time)
        self.content = Content(self)
        self._writes_now, self._last_path = 0, ""
        self.renamed, self.doomed, self.copies, self._delays = {}, {}, set(), {}
        self.filed, self.linked, self.counted, self.trashed = [], [], [], []
        self._fill(rng, crowded=seed % 3 == 0)
        skews = (0, rng.choice((-7200, -90, 0)), rng.choice((0, 45, 86400)))
        newer = rng.choice((0, 1, 2, 0, 1, 2, None))
        self.replicas = [
            team.replica(
                skew_s=skew_s,
                settings={
                    "sync.slowPollSeconds": 120,
                    "notion.apiVersion": "2026-12-01" if number == newer else "2026-03-11",
                },
            )
            for number, skew_s in enumerate(skews)
        ]
        self.happened["Markdown v2"] += newer is not None
        self.happened["skewed clock"] += any(replica.clock.skew_s for replica in self.replicas)
        self.happened["query lag"] += lag_s > 0
        self.held = {replica.name: {} for replica in self.replicas}
        for replica in self.replicas:
            self.watch(replica)
            assert sync_once(replica.vault).ok
        team.notion.behaviour.query_lag_s = lag_s
        team.notion.before_request, team.notion.after_request = self._before, self._after

    def _fill(self, rng, *, crowded):
        team = self.team
        long_ago = team.time.now() - 86_400
        topics = [
            team.add("topics", f"Subject {n}", at=long_ago + 20 * n)
            for n in range(HUB_TOPICS if crowded else 1)
        ]
        team.ada.append(team.page, "<synced_block>\n\tShown on many pages\n</synced_block>")
        self.original = team.notion.blocks(team.page)[-1]["details"]["url"]
        self.hub_topics = set(topics)
        for number, collection in enumerate(("memories", *BODIED)):
            page = self.person_adds(rng, collection, at=long_ago, Topic=[] if number else topics)
            self.hub = self.hub if number else page
        if crowded:
            team.notion.behaviour.result_cap, team.notion.behaviour.max_page_size = 20, 12
            self.happened["capped query"] += 1
        team.wait(rng.uniform(5, 65))

    def writer(self, rng, *, person=False):
        """Makes and edits bodies. Only a person can add uploads and unknown blocks."""
        return Pages(rng, lambda: self.ledger.new_mark(None), fixed=person, references=False)

    def person_adds(self, rng, collection, at=None, **cells):
        database = self.team.db(collection)
        cells[self.column(database, "Title")] = title = rich_title(self, rng)
        if "Kind" in self.team.notion.columns(database) and collection != "memories":
            cells["Kind"] = collection.removesuffix("s")
        cells[DATE] = dates = self.new_range(rng) if rng.random() < 0.6 else None
        cells = {name: value for name, value in cells.items() if value}
        body = write(self.writer(rng, person=True).page(3), Version.V2)
        page = self.team.ada.add_row(database, cells, body, at=at, version="v2")
        self.content.person_wrote(page)
        self.content.person_gave(page, "Title", title)
        self.content.person_gave(page, DATE, dates)
        return page

    def new_range(self, rng):
        """It ends after any day that a replica gives."""
        return {
            "start": f"2031-01-1{rng.randrange(10)}",
            "end": f"{rng.randrange(2032, 2999)}-02-01",
        }

    def _before(self, entry):
        notion = self.team.notion
        self._late_before = notion.fired["late_commit"]
        name, delay_s = self.doomed.pop(entry.token, (None, 0)) if entry.is_write else (None, 0)
        if name:
            make = _WRITE_FAULTS.get(name) or (lambda **on: Fault.late_commit(delay_s, **on))
            notion.inject(make(token=entry.token, writes=True))
            # An outage may take this request, and leave the fault for a later one.
            self._delays.setdefault(entry.token, []).extend([delay_s] if delay_s else [])

    def _after(self, entry):
        parts = entry.path.split("/")
        if entry.method == "GET" and entry.status == 200 and parts[:-1] == ["pages"]:
            self.ledger.read(entry.token, parts[1])
        self.happened[str(entry.status)] += entry.status in (409, 429, 502)
        if entry.is_write:
            self._writes_now = self._writes_now + 1 if entry.path == self._last_path else 0
            self._last_path = entry.path
            assert self._writes_now < 60 or entry.path == "pages", f"{entry.path} has no end"
            assert len(str(entry.body)) < 30_000, f"{entry.path} grows with no end"
            late = self.team.notion.fired["late_commit"] > self._late_before
            replica = next(replica for replica in self.replicas if replica.token == entry.token)
            sources = replica.cache.state.binding().sources.values()
            written = entry.body.get("properties", {})
            fields = {c.holds for source in sources for c in source.columns if c.id in written}
            delay_s = self._delays[entry.token].pop(0) if late else 0
            self.ledger.wrote(entry.token, "".join(parts[1:2]), fields, entry.body, delay_s)

    def step(self, replica):
        wait_s = replica.engine.step()
        if wait_s and replica.engine.context.running:
            self.team.wait(min(wait_s, 0.34))
        return wait_s

    def crash(self, replica):
        self.check()
        replica.crash()
        self.watch(replica)

    def watch(self, replica):
        """Triggers note the rows that are written, so that only those are checked after a step."""
        db = replica.cache.db
        db.run("CREATE TEMP TABLE touched (row_key)")
        for table in ("rows", "outbox", "sends", "pages", "journal", "links", "waits"):
            key = "key" if table == "rows" else "row_key"
            for event, side in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")):
                db.run(
                    f"CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON main.{table} "
                    f"BEGIN INSERT INTO touched VALUES ({side}.{key}); END"
                )

    def check(self):
        for replica in self.replicas:
            cache = replica.cache
            if keys := cache.db.column("SELECT DISTINCT row_key FROM touched"):
                cache.db.run("DELETE FROM touched")
                # What a queued row waits for depends on other rows.
                queued = filter(None, map(cache.rows.at, set(cache.outbox.row_keys()) - set(keys)))
                rows = list(filter(None, map(cache.rows.at, sorted(keys))))
                found = [*row_violations(cache, rows, ROW_CHECKS)]
                found += row_violations(cache, queued, _OF_THE_OUTBOX)
                found += [fault for check in VAULT_CHECKS.values() for fault in check(cache)]
                assert not found, f"{replica.name}: {found}"
                verdict.never_goes_back(self, replica, rows)

    def come_to_rest(self):
        notion = self.team.notion
        self.doomed.clear()
        notion.clear_faults()
        quiet = 0
        for number in range(12):
            notion.log.clear()
            if self.rests_by_daemon:
                self._run_daemons(150)
            else:
                # The second round sees the latest commit.
                self.team.wait(LATEST_COMMIT_S if number == 1 else 140)
                for replica in self.replicas:
                    if not number:
                        self.crash(replica)
                    sync_once(replica.vault)
            self.check()
            busy = self.team.writes() or any(replica.pending for replica in self.replicas)
            quiet = 0 if busy else quiet + 1
            # A daemon needs longer to have listed every database.
            if number and quiet >= (4 if self.rests_by_daemon else 1):
                return
        parked = [entry.parked for r in self.replicas for entry in r.cache.outbox.parked()]
        raise AssertionError(f"never came to rest: {self.team.writes()[:3]} {parked}")

    def _run_daemons(self, seconds):
        end = self.team.time.now() + seconds
        while self.team.time.now() < end:
            waits = [replica.engine.step() for replica in self.replicas]
            jobs = [job for r in self.replicas for job in r.engine.context.running.values()]
            if all(waits):
                self.team.wait(1 if any(not job.throttle for job in jobs) else 8)

    def rows(self, replica, *, archived=False):
        rows = (row for collection in BODIED for row in replica.cache.rows.each(collection))
        return [row for row in rows if row.archived == archived and not row.hidden]

    def pick(self, rng, *, archived=False):
        """A replica and one of its rows: mostly the oldest or the newest, so that edits meet."""
        replica = rng.choice(self.replicas)
        rows = sorted(self.rows(replica, archived=archived), key=lambda row: row.created_at)
        return replica, _favourite(rng, rows)

    def pages(self, *, trashed=None):
        notion = self.team.notion
        databases = dict.fromkeys(self.team.db(collection) for collection in BODIED)
        pages = [page for db in databases for page in notion.rows(db, include_trashed=True)]
        return [page for page in pages if trashed in (None, notion.in_trash(page))]

    def pick_page(self, rng, *, trashed=False):
        return _favourite(rng, self.pages(trashed=trashed))

    def database_of(self, page):
        databases = (self.team.db(collection) for collection in BODIED)
        return next(db for db in databases if page in self.team.notion.rows(db, True))

    def column(self, database, field):
        return self.renamed.get((database, field), field)

    def edit(self, replica, row, **fields):
        for name, value in fields.items():
            self.ledger.overwrite(row.local.get(name), value)
        replica.update(row.id, **fields)


def _favourite(rng, things):
    return rng.choice([*things, *things[:2] * 2, *things[-1:] * 2]) if things else None
