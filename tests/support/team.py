"""One sandbox, one clock that moves only when told, and any number of real replicas."""

import random
import uuid

from lore_notion.model.binding import Binding
from lore_notion.model.registry import COLLECTIONS, Layout
from lore_notion.model.time import Clock
from lore_notion.ops.calling import call_operation
from lore_notion.ops.table import all_operations
from lore_notion.runtime.connect import connect
from lore_notion.runtime.sync_now import deliver, make_engine, sync_once
from lore_notion.runtime.vault import OpenVault
from lore_notion.sandbox import Behaviour, ManualClock, Sandbox
from lore_notion.settings.edit import update_config
from lore_notion.settings.load import load_settings
from lore_notion.store.erase import purge
from lore_notion.store.plans import new_run
from lore_notion.store.store import Store
from lore_notion.sync import setup
from lore_notion.sync.discovery import discover
from lore_notion.sync.invariants import violations


class MachineClock(Clock):
    """A machine's view of the team's time. Its wall clock may be wrong by `skew_s`."""

    def __init__(self, time, skew_s=0.0):
        self.time = time
        self.skew_s = skew_s
        self._origin = time.now()

    def now(self):
        return self.time.now() + self.skew_s

    def monotonic(self):
        return self.time.now() - self._origin

    def sleep(self, seconds):
        self.time.advance(seconds)


class Team:
    """With `layout=None` the vault page is left empty, for databases made by hand."""

    def __init__(self, folder, layout="split", *, seed=0, **behaviour):
        self.folder = folder
        self.time = ManualClock()
        behaviour.setdefault("requests_per_minute", None)
        self.notion = Sandbox(clock=self.time.now, behaviour=Behaviour(**behaviour), seed=seed)
        self.ada = self.notion.person("Ada")
        self.page = self.ada.create_page("Team vault")
        self.replicas = []
        self._random = random.Random(f"{seed}, but not the ids that the sandbox draws")
        if layout:
            self.create_databases(Layout(layout))

    def create_databases(self, layout=Layout.SPLIT):
        founder = self.replica(f"founder of {self.page}")
        runner = connect(founder.vault.settings, clock=founder.clock, transport=founder.transport)
        found = runner.run(discover(self.page, Binding(), {}, thorough=True))
        runner.run(setup.add(self.page, found.binding, setup.plan_additions(found, layout, {}), {}))
        self.replicas.pop().close()
        self.notion.log.clear()

    def db(self, collection):
        """The database where a person would put a row of this collection."""
        titles = self.notion.databases(self.page)
        return titles.get(COLLECTIONS[collection].title) or titles["Memories"]

    def old_memory(self, title, body=""):
        return self.add("memories", title, body, at=self.time.now() - 900)

    def add(self, collection, title, body="", at=None, **cells):
        """A row typed in Notion. Underscores in a column's name stand for spaces."""
        spec, database = COLLECTIONS[collection], self.db(collection)
        cells = {name.replace("_", " "): value for name, value in cells.items()}
        if spec.kind and "Kind" in self.notion.columns(database):
            cells["Kind"] = spec.kind
        return self.ada.add_row(database, {spec.record.title: title, **cells}, body, at=at)

    def wait(self, seconds):
        self.time.advance(seconds)

    def replica(self, name=None, *, token=None, skew_s=0.0, settings=None):
        """`settings` are dotted keys for its .lore.yaml."""
        name = name or f"machine-{len(self.replicas)}"
        token = token or self.notion.add_token(name)
        replica = Replica(self, name, token, skew_s, settings or {})
        self.replicas.append(replica)
        return replica

    def new_id(self):
        return uuid.UUID(int=self._random.getrandbits(128), version=4)

    def writes(self):
        return [entry for entry in self.notion.log if entry.is_write]

    def close(self):
        for replica in self.replicas:
            replica.close()


class Replica:
    def __init__(self, team, name, token, skew_s, settings):
        self.team, self.name, self.token = team, name, token
        self.clock = MachineClock(team.time, skew_s)
        self.transport = team.notion.transport()
        self.project = team.folder / name
        self.project.mkdir(parents=True)
        self.env = {
            "LORE_HOME": str(self.project / "home"),
            "LORE_USER_NAME": name,
            "LORE_EMBEDDINGS": "off",
            "LORE_GITHUB_API_URL": "http://127.0.0.1:0",
            "NOTION_API_TOKEN": token,
            "LORE_NOTION_BASE_URL": "http://127.0.0.1:0",
        }
        self.vault = self._engine = None
        self.configure({"vault.pageId": team.page, **settings})

    def configure(self, settings):
        update_config(self.project / ".lore.yaml", settings)
        self._settings = load_settings(self.project, self.env)
        self.crash()

    def crash(self):
        """Lose everything but the cache file, with no chance to finish anything."""
        self.close()
        self.vault = OpenVault(self._settings, clock=self.clock, transport=self.transport)
        self.cache = self.vault.cache
        self.store = self.vault.store = Store(self.cache, self.clock, self.team.new_id)

    def close(self):
        if self._engine:
            self._engine.runner.gateway.close()
        if self.vault:
            self.vault.close()
        self.vault = self._engine = None

    @property
    def engine(self):
        """The engine that a daemon would run."""
        self._engine = self._engine or make_engine(self.vault, continuous=True)
        return self._engine

    def run_for(self, seconds, until=lambda: False):
        """Be the daemon for a while, or until something is so."""
        end = self.team.time.now() + seconds
        while self.team.time.now() < end and not until():
            self.team.wait(min(self.engine.step(), end - self.team.time.now()))
        self.check()

    def sync(self, *, lag=True, **how):
        """`lore sync`, once Notion's queries have caught up."""
        if lag:
            self.team.wait(self.team.notion.behaviour.query_lag_s)
        report = sync_once(self.vault, **how)
        self.check()
        return report

    def deliver(self, *row_ids):
        """What a write command does after its write."""
        delivery = deliver(self.vault, [self.row(row_id).key for row_id in row_ids])
        self.check()
        return delivery

    def check(self):
        assert violations(self.cache) == []

    def create(self, collection, title, body=None, **fields):
        """Returns the provisional id, which resolves for ever."""
        values = {COLLECTIONS[collection].record.title: title, **_named(fields)}
        with self.vault.writing("test") as writer:
            return writer.create(collection, values | ({"body": body} if body else {})).id

    def update(self, row_id, **fields):
        with self.vault.writing("test") as writer:
            return writer.update(row_id, _named(fields))

    def purge(self, row_id):
        """And sync, so that Notion is told."""
        purge(self.store, row_id, self.vault.cause("test"))
        self.sync()

    def append(self, row_id, text):
        with self.vault.writing("test") as writer:
            return writer.append(row_id, text)

    def ask(self, name, /, *, mcp=False, **arguments):
        """Runs an operation, and returns its answer. `mcp` is true, or the session's run."""
        run = new_run(self.store, "mcp", "A session", "test") if mcp is True else mcp or None
        answer, _ = call_operation(self.vault, all_operations()[name], arguments, mcp_run=run)
        self.check()
        return answer

    def do(self, name, /, **arguments):
        """The same, for its data."""
        return self.ask(name, **arguments).data

    def acting_as(self, **variables):
        """Sets LORE_ variables, such as `AGENT_NAME`. None unsets one."""
        given = self.env | {f"LORE_{name}": value for name, value in variables.items()}
        self.env = {name: value for name, value in given.items() if value is not None}
        self.configure({})
        return self

    def row(self, row_id):
        return self.cache.rows.get(row_id)

    def titles(self, collection):
        return sorted(row.title for row in self.cache.rows.each(collection) if row.live)

    def conflicts(self):
        return [(c.field, c.ours, c.theirs) for c in self.cache.conflicts.all()]

    def notices(self):
        return " ".join(self.cache.state.notices().values())

    @property
    def pending(self):
        return self.cache.outbox.counts()[0]


def _named(fields):
    return {name.replace("_", " "): value for name, value in fields.items()}
