"""What a job costs in a large vault: for one project, and for all of it."""

import json

from tests.benchmarks.common import Figure, LocalVault
from tests.benchmarks.debt import against_release
from tests.benchmarks.large_vault import PROJECTS, SMALL, cost_of, write_lines


def scope(folder, size=100_000):
    """Work on one project against a vault of that project alone, and each whole job's memory."""
    alone, large = (LocalVault(folder / name) for name in ("alone", "large"))
    importing = ("import", "--yes", "--allow-secret")
    cost_of(alone, *importing, write_lines(folder / "alone.jsonl", size, [0]))
    lines = write_lines(folder / "large.jsonl", size)
    yield from _peak("import", cost_of(large, *importing, lines))
    held = json.loads(large.run("project", "list", "--json"))["projects"]
    assert len(held) == PROJECTS and all(each["rows"] > size / PROJECTS / 2 for each in held)
    dream = ("dream", "run", "--dry-run")
    assert json.loads(large.run(*dream, "-p", SMALL, "--json"))["changes"]
    for command in (
        ("migrate", "--rename-tag", "perf=performance"),
        ("migrate", "--where", "Tags=perf", "--move-to", "Other"),
        ("migrate", "--fix-memory-encoding", "--merge-similar-topics", "--build-entities"),
        dream,
    ):
        for vault in (alone, large):
            vault.run("project", "save", "Other")
        small, big = (cost_of(vault, *command, "-p", SMALL).cpu_s for vault in (alone, large))
        yield Figure(f"{' '.join(command)} for one project, CPU s", big)
        yield Figure("  as a multiple of that project alone", big / small, at_most=2)
    for command in (("check",), (*dream, "--allow-unscoped")):
        yield from _peak(" ".join(command), cost_of(large, *command))
    yield from against_release(large, folder)


def _peak(name, cost):
    yield Figure(f"{name}, CPU s", cost.cpu_s)
    yield Figure("  peak MB", cost.peak_mb, at_most=250)
