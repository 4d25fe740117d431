"""The CPU time of importing a large table, against that of the last release."""

import csv
import json
import subprocess
import sys
from pathlib import Path

from lore_notion.model.resources import resource_path
from tests.benchmarks.common import Figure, LocalVault
from tests.benchmarks.release import CHECKOUT, unpack_release

IMPORT = """
import json, time, lore_notion
from lore_notion.cli.main import lore
lore(["init"], standalone_mode=False)
began = time.process_time()
assert not lore(["import", "../tasks.csv", "--yes"], standalone_mode=False)
print(json.dumps([time.process_time() - began, lore_notion.__file__]))
"""


def table(folder, size=100_000):
    write_tasks(folder / "tasks.csv", size)
    env = LocalVault(folder / "blank", LORE_EMBEDDINGS="off").env
    codes = {"the last release": unpack_release(folder / "release"), "this code": CHECKOUT}
    seconds, running = {}, {}
    # Both at once, so that whatever else the machine is doing slows them alike.
    for name, code in codes.items():
        (folder / name).mkdir()
        own = env | {"LORE_HOME": str(folder / name / "home"), "PYTHONPATH": str(code)}
        command = [sys.executable, "-c", IMPORT]
        running[name] = subprocess.Popen(
            command, cwd=folder / name, env=own, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    for name, process in running.items():
        said = process.communicate()[0].decode()
        seconds[name], imported = json.loads(said.splitlines()[-1])
        assert Path(imported).is_relative_to(codes[name]) and f"changed {size:,} rows" in said
        yield Figure(f"{size:,} rows with {name}, CPU s", seconds[name])
    ratio = seconds["this code"] / seconds["the last release"]
    yield Figure("  as a multiple of the last release", ratio, at_most=0.5)


def write_tasks(path, size):
    """The demo's titles and synopses, repeated, with one column that fits no field."""
    lines = resource_path("fixtures/demo/vault.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row["fields"] for row in map(json.loads, lines) if row["collection"] == "memories"]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["Task", "Status", "Due", "Tags", "Notes", "Effort"])
        for n in range(size):
            row, due = rows[n % len(rows)], f"2027-{n % 12 + 1:02}-{n % 28 + 1:02}"
            state, tags = (
                ("Done", "In progress", "Not started")[n % 3],
                ", ".join(row.get("Tags", [])),
            )
            writer.writerow(
                [
                    f"{row['Title']} ({n})",
                    state,
                    due,
                    tags,
                    f"{row.get('Synopsis', '')} No. {n}.",
                    n % 8,
                ]
            )
