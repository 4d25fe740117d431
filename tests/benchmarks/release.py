"""A first sync's CPU time, against that of the last release."""

import io
import json
import os
import subprocess
import sys
import tarfile
from collections import defaultdict
from pathlib import Path

from lore_notion.model.resources import resource_path
from lore_notion.sandbox import serve
from tests.benchmarks.common import Figure
from tests.benchmarks.documents import section
from tests.benchmarks.mirror import UNPACED
from tests.support.team import Team

RELEASE = "1e09c8d"
CHECKOUT = Path(__file__).parents[2]
# One row in this many also has a table, a toggle, a callout, code and a link in its title.
RICH = 10
SYNC = """
import json, time, lore_notion
from lore_notion.cli.main import lore
began = time.process_time()
assert not lore(["sync"], standalone_mode=False)
print(json.dumps([time.process_time() - began, lore_notion.__file__]))
"""


def unpack_release(folder):
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def first_sync(folder, size=100_000):
    unpack_release(folder / "release")
    team, seconds, running = _filled(folder / "team", size), {}, {}
    bodies_read = defaultdict(set)

    def note(entry):
        team.notion.log.clear()
        if entry.path.endswith("markdown"):
            bodies_read[entry.token].add(entry.path)

    team.notion.after_request = note
    with serve(team.notion) as base_url:
        # Both at once, so that whatever else the machine is doing slows them alike.
        for name, code in (("the last release", folder / "release"), ("this code", CHECKOUT)):
            here = team.replica(settings=UNPACED)
            own = {
                "LORE_NOTION_BASE_URL": base_url,
                "LORE_HOME": str(folder / f"home of {name}"),
                "PYTHONPATH": str(code),
            }
            command, env = [sys.executable, "-c", SYNC], os.environ | here.env | own
            process = subprocess.Popen(command, cwd=here.project, env=env, stdout=subprocess.PIPE)
            running[name] = process, code, here.token
        for name, (process, code, token) in running.items():
            seconds[name], imported = json.loads(process.communicate()[0].splitlines()[-1])
            assert Path(imported).is_relative_to(code) and len(bodies_read[token]) == size
            yield Figure(f"{size:,} rows with {name}, CPU s", seconds[name])
    ratio = seconds["this code"] / seconds["the last release"]
    yield Figure("  as a multiple of the last release", ratio, at_most=1.15)


def _filled(folder, size):
    """The demo's memories, repeated. No two bodies are alike, so that no cache can help."""
    team = Team(folder)
    lines = resource_path("fixtures/demo/vault.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if row["collection"] == "memories"]
    memories = team.db("memories")
    for number in range(size):
        row, at = rows[number % len(rows)], team.time.now() - 9_000 - 20 * (size - number)
        title, body = (
            f"{row['fields']['Title']} ({number})",
            f"{row.get('body', '')}\nNo. {number}.",
        )
        if number % RICH == 0:
            body += f"\n{section(number)}"
            title = [{"text": {"content": title, "link": {"url": f"https://example.com/{number}"}}}]
        cells = {name: row["fields"].get(name) for name in ("Synopsis", "Keywords", "Tags")}
        team.ada.add_row(memories, {"Title": title, **cells}, body, at=at)
    return team
