"""Each page of the dashboard at 100,000 rows against 1,000, and the daemon's memory."""

import json
import re
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from lore_notion.settings.load import load_settings
from tests.benchmarks.common import LORE, Figure, LocalVault, by_turns, data
from tests.benchmarks.large_vault import write_lines
from tests.benchmarks.latency import copy_vectors
from tests.support.shell import eventually

_EMBEDDED = 1_000  # the other rows take these rows' vectors, which changes no page's cost


def pages(folder, size=100_000):
    vaults = {rows: filled(folder / str(rows), rows) for rows in (1_000, size)}
    yield from measure(vaults)


def measure(vaults):
    small, large = vaults
    questions = [q["question"] for each in data("gitbugs-dev.json") for q in each["questions"]]
    with ExitStack() as stack:
        served = {rows: stack.enter_context(_served(vault)) for rows, vault in vaults.items()}
        paths = {rows: _paths(http) for rows, (http, _) in served.items()}
        for name in paths[small]:

            def get(rows, question, name=name):
                query = {"q": question} if name == "search" else None
                served[rows][0].get(paths[rows][name], params=query).raise_for_status()

            contenders = {rows: lambda given, rows=rows: get(rows, given) for rows in vaults}
            for vault in vaults.values():
                vault.run("memory", "save", f"Before {name}", "--content", "A change.")
            first, again = by_turns(contenders, ["hive"]), by_turns(contenders, questions[:9])
            yield Figure(f"{name}, ms", again[large] * 1_000)
            yield Figure("  as a multiple of 1,000 rows", again[large] / again[small], at_most=3)
            yield Figure("  right after a row has changed, ms", first[large] * 1_000)
            yield Figure("    as a multiple of 1,000 rows", first[large] / first[small])
        status = Path(f"/proc/{served[large][1].pid}/status").read_text()
    peak_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1_000
    yield Figure("the daemon's peak MB", peak_mb, at_most=450)


def filled(folder, size):
    vault = LocalVault(folder)
    vault.run("import", write_lines(folder / "first.jsonl", _EMBEDDED), "--yes")
    vault.run("index")
    if size > _EMBEDDED:
        vault.run("import", write_lines(folder / "all.jsonl", size), "--yes")
        copy_vectors(vault, _EMBEDDED)
    with vault.open() as lore:
        source = lore.save("A source", "Text", project="Project 1")
        for number in range(60):
            lore.add_fact(f"Thing {number}", "uses", "Hadoop", source=source.id)
            lore.add_task(f"Look into thing {number}", project="Project 1")
    for number in range(3):
        proposal = (f"Hive query {number} fails on a view", "--content", "Text")
        vault.run("memory", "save", *proposal, "--status", "proposed")
    return vault


@contextmanager
def _served(vault):
    how = {"cwd": vault.folder, "env": vault.env, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*LORE, "daemon"], **how) as daemon:
        try:
            url = eventually(lambda: json.loads(vault.run("status", "--json"))["daemon"]["url"])
            token = (
                load_settings(vault.folder, vault.env).vault_folder / "daemon.token"
            ).read_text()
            bearer = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=bearer, trust_env=False, timeout=600) as http:
                yield http, daemon
        finally:
            daemon.terminate()


def _paths(http):
    def link(path, start, text=""):
        return re.search(f'href="({start}[^"]+)"[^>]*>(?:<strong>)?{text}', http.get(path).text)[1]

    eventually(lambda: "Scanning the vault" not in http.get("/debt").text, 900)
    lists = ("/search", "/projects", "/rows", "/entities", "/inbox", "/conflicts", "/debt", "/runs")
    return (
        {"health": "/"}
        | {path[1:]: path for path in lists}
        | {
            "rows, filtered": "/rows?kind=note&project=Project+1&page=2",
            "a project": link("/projects", "/projects/", "Project 1<"),
            "a row": link("/rows", "/rows/"),
            "an entity": link("/entities", "/entities/"),
            "a group of debt": link("/debt", r"/debt\?group="),
            "the largest run": link("/runs?kind=import", "/runs/"),
        }
    )
