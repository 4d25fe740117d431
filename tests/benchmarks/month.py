"""A month in the life of one `lore daemon` process, whose clock jumps. It reads Linux's /proc."""

import random
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import httpx

from lore_notion.model.time import DAY_S
from lore_notion.sandbox import Behaviour, Fault, Sandbox, serve
from tests.benchmarks.common import Figure
from tests.support.shell import Shell, eventually
from tests.support.travel import Travel

DAYS = 30
ROWS = 200
HOUR_S = DAY_S / 24
STEP_S = 30
STEPS_AWAKE = 8
SETTINGS = """
notion: {{timeoutSeconds: 1}}
sync: {{journalDays: 7}}
recall: {{logDays: 7, wakeUpTokens: {changed_daily}}}
sweeps: {{runner: true, allowUnscoped: true}}
loreMd: {{enabled: true}}
"""
FAULTS = [
    Fault.error(429, retry_after=5),
    Fault.error(502, duration_s=60),
    Fault.offline(duration_s=120),
    Fault.lost_reply(writes=True),
    Fault.timeout(writes=True),
    Fault.garbage(),
]


def month(folder):
    travel = Travel.start(folder / "clock")
    notion = Sandbox(travel.now, Behaviour(requests_per_minute=None))
    with serve(notion) as url, closing(Shell(folder, url, notion.add_token("server"))) as shell:
        server, days = Server(shell, notion, travel), []
        with closing(server.http):
            for day in range(DAYS):
                server.configure(day)
                hours = [server.live_an_hour(f"{day} {hour}") for hour in range(24)]
                days.append({name: median(hour[name] for hour in hours) for name in hours[0]})
        for name, last in days[-1].items():
            yield Figure(f"{name}, day {DAYS}", last)
            settled = max(day[name] for day in days[9:15])
            yield Figure("  against the most on days 10 to 15", last / settled, at_most=1.25)
        yield from server.finish()


class Server:
    def __init__(self, shell, notion, travel):
        self.shell, self.notion, self.travel = shell, notion, travel
        self.ada, self.random, self.written = notion.person(), random.Random(0), {}
        shell.run("init", page := self.ada.create_page("Team vault"))
        memories = notion.databases(page)["Memories"]
        self.rows = [
            self.ada.add_row(memories, {"Title": f"Memory {n}"}, "Text") for n in range(ROWS)
        ]
        # Without the curation that `lore init` turns on, which makes each edit a proposal.
        self.vault_settings = f"vault: {{pageId: {page}}}\n"
        (shell.project / ".lore.yaml").write_text(self.vault_settings)
        travel.jump(HOUR_S)
        self.command("sync")
        self.log = shell.project / "stderr"
        with self.log.open("w") as log:
            self.daemon = shell.spawn("daemon", env=travel.env, stderr=log)
        self.http = httpx.Client(
            base_url=eventually(lambda: shell.json("status")["daemon"]["url"]),
            headers={
                "Authorization": f"Bearer {(shell.vault_folder / 'daemon.token').read_text()}",
                "Accept": "application/json, text/event-stream",
            },
            trust_env=False,
            timeout=60,
        )

    def configure(self, day):
        text = self.vault_settings + SETTINGS.format(changed_daily=4_000 + day)
        (self.shell.project / ".lore.yaml").write_text(text)

    def live_an_hour(self, name):
        """Returns the sizes at its end."""
        ends_at = self.travel.now() + HOUR_S
        self.notion.inject(self.random.choice(FAULTS))
        for number in range(5):
            theirs, ours = self.random.choice(self.rows), self.random.choice(self.rows)
            self.ada.edit(theirs, {"Synopsis": f"Theirs {name} {number}"})
            self.written[ours] = f"Ours {name} {number}"
            self.call("lore-memory", action="update", memoryId=ours, content=self.written[ours])
        self.call("lore-query", action="search", query=f"ours {name}")
        for path in ("/", "/metrics"):
            self.http.get(path).raise_for_status()
        for _ in range(STEPS_AWAKE):
            self.step()
        self.notion.clear_faults()
        self.notion.log.clear()
        eventually(lambda: not self.shell.count("outbox") or self.step())
        eventually(lambda: not self.has_chores() or self.travel.jump(1))
        sizes = self.sizes()
        self.travel.jump(max(0, ends_at - self.travel.now()))
        return sizes

    def step(self):
        self.travel.jump(STEP_S)
        time.sleep(0.06)

    def call(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        result = self.http.post("/mcp", json=message).json()["result"]
        assert not result.get("isError"), result

    def command(self, *arguments):
        process = self.shell.spawn(*arguments, env=self.travel.env)
        out, error = process.communicate()
        assert process.returncode == 0, out + error

    def has_chores(self):
        for stat in Path("/proc").glob("[0-9]*/stat"):
            try:
                state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            except OSError:
                continue
            if int(parent) == self.daemon.pid and state != "Z":
                return True
        return False

    def sizes(self):
        process, folder = Path(f"/proc/{self.daemon.pid}"), self.shell.vault_folder
        files = [folder / "cache.db", *folder.glob("backups/*.db")]
        return {
            "resident memory, MB": int((process / "statm").read_text().split()[1]) * 4096 / 1e6,
            "open files": len(list((process / "fd").iterdir())),
            "threads": len(list((process / "task").iterdir())),
            "WAL, MB": (folder / "cache.db-wal").stat().st_size / 1e6,
            "cache, MB": (folder / "cache.db").stat().st_size / 1e6,
            "cache and backups, MB": sum(f.stat().st_size for f in files) / 1e6,
            "journal entries": self.shell.count("journal"),
        }

    def finish(self):
        self.command("sync")
        self.command("check", "--deep")
        lost = sum(self.notion.body(row) != text for row, text in self.written.items())
        yield Figure("rows whose last edit is not in Notion", lost, at_most=0)
        self.daemon.terminate()
        assert self.daemon.wait() == 0
        log = self.log.read_text()
        yield Figure("settings reloaded, times", log.count("Settings reloaded"), at_least=DAYS)
        yield Figure("Dreams", log.count("dream done"), at_least=DAYS - 1)
        yield Figure("tracebacks in the log", log.count("Traceback"), at_most=0)
