"""Search and wake-up at 100,000 memories, against the bare parts that they are made of."""

import json
import re
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from lore_notion.model.words import query_terms
from lore_notion.recall.models import locate
from lore_notion.recall.searcher import embedder_for
from lore_notion.settings.load import load_settings
from tests.benchmarks.common import LORE, Figure, LocalVault, by_turns, data
from tests.support.shell import eventually

SIZE = 100_000


def latency(folder):
    projects = data("gitbugs-dev.json")
    queries = [question["question"] for project in projects for question in project["questions"]]
    vault = _large_vault(folder / "vault", [report for p in projects for report in p["reports"]])
    settings = load_settings(vault.folder, vault.env)
    embedder = embedder_for(locate(settings))
    with vault.open() as lore, closing(sqlite3.connect(settings.vault_folder / "cache.db")) as db:
        stored = b"".join(vector for (vector,) in db.execute("SELECT vector FROM vectors"))
        matrix = np.frombuffer(stored, np.float16).astype(np.float32).reshape(-1, embedder.width)

        def bare(query):
            match = " OR ".join(f'"{term}"' for term in query_terms(query))
            sql = (
                "SELECT rowid FROM keywords WHERE keywords MATCH ? ORDER BY bm25(keywords) LIMIT 10"
            )
            return db.execute(sql, [match]).fetchall(), matrix @ embedder.query(query)

        lore.wake_up(queries[0])
        contenders = {"bare": bare, "search": lore.search, "wake-up": lore.wake_up}
        times = by_turns(contenders, queries * 3)
    for name, seconds in times.items():
        yield Figure(f"{name}, ms", seconds * 1_000)
    yield Figure("search as a multiple of bare", times["search"] / times["bare"], at_most=1.5)
    yield Figure("wake-up as a multiple of search", times["wake-up"] / times["search"], at_most=2)
    yield from _through_the_daemon(vault, queries)


def hook(folder):
    """Whole processes of the installed command. Each hook is a new session's first prompt."""
    projects = data("gitbugs-dev.json")
    vault = _large_vault(folder / "vault", [r for p in projects for r in p["reports"]], 10_000)
    prompts = [question["question"] for project in projects for question in project["questions"]]
    how, lore = {"cwd": vault.folder, "env": vault.env}, Path(sys.executable).with_name("lore")

    def search(prompt):
        assert subprocess.check_output([lore, "search", "--", prompt], **how)

    def list_tools(_):
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
        hello["clientInfo"] = {"name": "benchmark", "version": "1"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([lore, "mcp"], **pipes, **how) as server:
            for method, params in (("initialize", hello), ("tools/list", {})):
                request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                answer = json.loads(server.stdout.readline())
            server.kill()
        assert len(answer["result"]["tools"]) == 9

    def wake_up(prompt):
        event = json.dumps({"session_id": str(uuid.uuid4()), "prompt": prompt})
        command = [lore, "hooks", "wakeup"]
        assert "Current Task" in subprocess.check_output(command, input=event, text=True, **how)

    def compare(name, at_most):
        bare = lambda _: subprocess.run([sys.executable, "-c", "pass"])  # noqa: E731
        times = by_turns({"bare": bare, "hook": wake_up}, prompts[:40])
        yield Figure(f"{name}, ms", times["hook"] * 1_000)
        yield Figure("  as a multiple of python -c pass", times["hook"] / times["bare"], at_most)

    yield from compare("with no daemon", 25)
    with _daemon(vault, prompts[0]):
        yield from compare("with the daemon", 3.5)
        contenders = {
            "bare": lambda _: subprocess.run([sys.executable, "-c", "pass"]),
            "a whole lore search": search,
            "lore mcp to its tool list": list_tools,
        }
        times = by_turns(contenders, prompts[:40])
    for name, at_most in (("a whole lore search", 8), ("lore mcp to its tool list", 15)):
        yield Figure(f"{name}, ms", times[name] * 1_000)
        yield Figure("  as a multiple of python -c pass", times[name] / times["bare"], at_most)


@contextmanager
def _daemon(vault, query):
    how = {"cwd": vault.folder, "env": vault.env, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*LORE, "daemon"], **how) as daemon:
        try:
            eventually(lambda: json.loads(vault.run("status", "--json"))["daemon"]["url"])
            vault.run("wake-up", query)
            yield daemon
        finally:
            daemon.terminate()


def _through_the_daemon(vault, queries):
    with _daemon(vault, queries[0]) as daemon:
        contenders = {
            "python -c pass": lambda _: subprocess.run([sys.executable, "-c", "pass"]),
            "lore search": lambda query: vault.run("search", "--", query),
        }
        times = by_turns(contenders, queries)
        status = Path(f"/proc/{daemon.pid}/status").read_text()
    for name, seconds in times.items():
        yield Figure(f"{name}, ms", seconds * 1_000)
    yield Figure(
        "lore search as a multiple of that",
        times["lore search"] / times["python -c pass"],
        at_most=20,
    )
    yield Figure(
        "the daemon's peak MB", int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1_000, at_most=600
    )


def copy_vectors(vault, period):
    """Gives each row that waits the vectors of the row that it repeats."""
    file = load_settings(vault.folder, vault.env).vault_folder / "cache.db"
    with closing(sqlite3.connect(file)) as db, db:
        db.execute(
            """INSERT INTO vectors SELECT NULL, waiting.row_key, position, digest, vector
               FROM unembedded waiting
               JOIN vectors ON vectors.row_key = (waiting.row_key - 1) % ? + 1
               ORDER BY waiting.row_key, position""",
            [period],
        )
        db.execute("DELETE FROM unembedded")


def _large_vault(folder, reports, size=SIZE):
    """The reports over and over, beside 300 tasks and 300 facts.

    Each text is embedded once and its copies take that vector, which changes no search's cost.
    """
    vault = LocalVault(folder)
    memories = [
        (str(n), r["title"], r["text"]) for n in range(size) for r in [reports[n % len(reports)]]
    ]
    vault.add(memories[: len(reports)])
    vault.run("index")
    vault.add(memories[len(reports) :])
    copy_vectors(vault, len(reports))
    with vault.open() as lore:
        source = lore.save("A source", "Text")
        for number, report in enumerate(reports[:300]):
            lore.add_task(f"Look into {report['title']}")
            lore.add_fact(f"Thing {number}", "uses", "Hadoop", source=source.id)
    vault.run("index")
    return vault
