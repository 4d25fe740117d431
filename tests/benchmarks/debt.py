"""The debt scan of a large vault: its memory, and its CPU time against the last release's."""

import io
import sqlite3
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy

from tests.benchmarks.common import LORE, Figure
from tests.benchmarks.large_vault import SMALL, cost_of
from tests.benchmarks.release import CHECKOUT, RELEASE

MOST_MB = 250
# Prints the items of `debt scan --json` in short. It has a process of its own, because a child's
# peak memory starts from its parent's.
ITEMS = """
import json, sys
for item in json.load(sys.stdin)["items"]:
    print(item["id"], item["score"], item["priority"])
"""


def against_release(vault, folder):
    """`vault` is a filled `LocalVault`. The sweep adds only its record and its trend to it."""
    release = _in_release(vault, folder)
    # Both at once, so that whatever else the machine is doing slows them alike.
    with ThreadPoolExecutor() as pool:
        theirs, ours = pool.map(lambda each: cost_of(each, "debt", "scan"), (release, vault))
    yield Figure("debt scan with the last release, CPU s", theirs.cpu_s)
    yield Figure("  peak MB", theirs.peak_mb)
    yield Figure("debt scan, CPU s", ours.cpu_s)
    yield Figure("  times as fast as the last release", theirs.cpu_s / ours.cpu_s, at_least=3)
    yield Figure("  peak MB", ours.peak_mb, at_most=MOST_MB)
    for name, arguments in (
        ("debt scan --json", ("debt", "scan", "--json")),
        ("the debt sweep", ("sweeps", "run", "debt")),
    ):
        cost = cost_of(vault, *arguments)
        yield Figure(f"{name}, CPU s", cost.cpu_s)
        yield Figure("  peak MB", cost.peak_mb, at_most=MOST_MB)
    one = cost_of(vault, "debt", "scan", "--project", SMALL)
    yield Figure("debt scan of one project in twenty, CPU s", one.cpu_s)
    yield Figure("  as a share of the whole scan", one.cpu_s / ours.cpu_s, at_most=0.25)
    yield Figure("  peak MB", one.peak_mb)
    before, now = _items(release), _items(vault)
    yield Figure("items found", len(now), at_least=1)
    yield Figure(
        "  that only one of the releases finds, or scores so", len(before ^ now), at_most=0
    )


def _in_release(vault, folder):
    """The same rows, under the same ids, in a cache that the last release made and reads."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "release", filter="data")
    release = copy(vault)
    release.folder = folder / "vault of the release"
    release.folder.mkdir()
    own = {"LORE_HOME": str(release.folder / "home"), "PYTHONPATH": str(folder / "release")}
    release.env = vault.env | own | {"LORE_EMBEDDINGS": "off"}
    release.run("init")
    release.run("debt", "scan")  # which makes its cache, and compiles its code
    (source,), (target,) = (each.folder.glob("home/*/cache.db") for each in (vault, release))
    with closing(sqlite3.connect(target)) as cache, cache:
        assert cache.execute("PRAGMA user_version").fetchone() == (1,), "this is not the release"
        cache.execute("ATTACH ? AS ours", [str(source)])
        for table in ("rows", "aliases", "links", "labels"):  # all that a scan reads
            columns = ", ".join(c[1] for c in cache.execute(f"PRAGMA main.table_info({table})"))
            cache.execute(f"INSERT INTO main.{table} SELECT {columns} FROM ours.{table}")
    return release


def _items(vault):
    how = {"cwd": vault.folder, "env": vault.env | {"LORE_EMBEDDINGS": "off"}}
    with subprocess.Popen([*LORE, "debt", "scan", "--json"], stdout=subprocess.PIPE, **how) as scan:
        lines = subprocess.check_output([sys.executable, "-c", ITEMS], stdin=scan.stdout)
    return set(lines.splitlines())
