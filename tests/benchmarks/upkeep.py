"""The debt scan as the vault grows, and a large migration that is killed halfway."""

import time

from lore_notion.sandbox import Behaviour, Sandbox, serve
from tests.benchmarks.common import Figure, LocalVault, data
from tests.support.shell import Shell


def debt(folder):
    reports = [report for project in data("gitbugs-dev.json") for report in project["reports"]]
    seconds = {}
    for size in (10_000, 100_000):
        vault = LocalVault(folder / str(size))
        titles = (reports[number % len(reports)]["title"] for number in range(size))
        vault.add((str(n), f"{title} ({n})", "Text") for n, title in enumerate(titles))
        began = time.perf_counter()
        vault.run("debt", "scan")
        seconds[size] = time.perf_counter() - began
        yield Figure(f"{size:,} memories, s", seconds[size])
    yield Figure("100,000 as a multiple of 10,000", seconds[100_000] / seconds[10_000], at_most=15)


def killed_migration(folder, size=10_000):
    ahead_s = 0
    behaviour = Behaviour(query_lag_s=0, requests_per_minute=None)
    notion = Sandbox(clock=lambda: time.time() + ahead_s, behaviour=behaviour)
    ada = notion.person("Ada")
    page, written = ada.create_page("Team vault"), []
    with serve(notion) as base_url:
        shell = Shell(folder, base_url, notion.add_token("operator"))
        shell.env["LORE_EMBEDDINGS"] = "off"
        shell.run("init", page)
        facts, then = notion.databases(page)["Facts"], time.time() - 86_400
        pages = [ada.add_row(facts, {"Subject": f"Fact {n}"}, at=then + n) for n in range(size)]

        def kill_halfway(entry):
            if entry.is_write:
                written.append(entry.path)
                if len(written) == size // 2:
                    process.kill()

        command = ("migrate", "--dedup-keys", "--allow-unscoped", "--yes")
        notion.after_request = kill_halfway
        process = shell.spawn(*command)
        process.communicate()
        yield Figure("rows written before the kill", len(written), at_most=size - 1)
        ahead_s = 300  # past the wait for a write that never left
        shell.run(*command)
    mended = sum("DedupKey" in notion.cells(each) for each in pages)
    yield Figure("rows mended after the next run", mended, at_least=size)
    yield Figure("rows written twice", len(written) - len(set(written)), at_most=0)
