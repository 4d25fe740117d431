"""Whether citations agree with git about this repository's history, and what checking costs."""

import json
import random
import re
import shutil
import statistics
import subprocess
import sys
from collections import Counter

from lore_notion.model.fields import Field
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import load_settings
from tests.benchmarks.common import Figure, LocalVault, data
from tests.benchmarks.latency import copy_vectors
from tests.benchmarks.release import CHECKOUT, RELEASE, unpack_release

CITATIONS = 200
EMBEDDED = 1_000
SEARCHER = """
import sys, time
from lore_notion import Lore
with Lore() as lore:
    for query in sys.stdin:
        began = time.process_time()
        lore.search(query)
        print(time.process_time() - began, flush=True)
"""


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True, errors="replace")


def cited_early(folder, commit):
    """A clone at head, in which 200 runs of lines or whole files were cited at `commit`."""
    git(folder.parent, "clone", "-q", str(CHECKOUT), folder.name)
    head, rng, cited = git(folder, "rev-parse", "HEAD").strip(), random.Random(0), {}
    git(folder, "checkout", "-q", commit)
    (folder / ".git/info/exclude").write_text("home\n.lore*\n")
    texts = {
        name: (folder / name).read_text().splitlines()
        for name in git(folder, "ls-files", "*.py", "*.md", "*.html").splitlines()
    }
    names = [name for name, lines in texts.items() if len(lines) > 20]
    with (vault := LocalVault(folder, LORE_EMBEDDINGS="off")).open() as lore:
        for number in range(CITATIONS):
            name = rng.choice(names)
            first = rng.randrange(1, len(texts[name]) - 15)
            lines = (first, first + rng.randrange(2, 15)) if number % 10 else None
            place = name + (":{}-{}".format(*lines) if lines else "")
            saved = lore.operations.memory_save(
                title=f"Note {number}", content="Text", cites=[place]
            )
            cited[saved["id"]] = (
                name,
                lines,
                texts[name][slice(lines[0] - 1, lines[1])] if lines else None,
            )
    git(folder, "checkout", "-q", head)
    return vault, cited


def against_git(folder):
    history = git(CHECKOUT, "rev-list", "--first-parent", "--reverse", RELEASE).split()
    for name, commit in (
        ("halfway to the release", history[len(history) // 2]),
        ("the release", RELEASE),
    ):
        vault, cited = cited_early(folder / name, commit)
        account, pairs, missed = _gits_account(vault.folder, commit), Counter(), 0
        with vault.open() as lore:
            for row_id, (path, lines, text) in cited.items():
                (ours,) = lore.operations.memory_get(memory_id=row_id)["citations"]
                pairs[account(path, lines), ours["state"]] += 1
                if text and ours["state"] in ("unchanged", "moved"):
                    now = (vault.folder / ours.get("movedTo", path)).read_text().splitlines()
                    first, last = map(int, ours["lines"].split("-"))
                    missed += now[first - 1 : last] != text
        agreed = sum(count for (gits, ours), count in pairs.items() if gits == ours)
        yield Figure(
            f"cited at {name}: the share that agrees with git", agreed / CITATIONS, at_least=0.95
        )
        yield Figure("  called unchanged or moved, though the text is not there", missed, at_most=0)
        for (gits, ours), count in sorted(pairs.items()):
            yield Figure(f"  git {gits}, Lore {ours}", count)


def _gits_account(folder, commit):
    """A run has changed if a hunk removes one of its lines, or adds one between two of them."""
    changes = [
        line.split("\t") for line in git(folder, "diff", "-M", "--name-status", commit).splitlines()
    ]
    new_names = {old: None if status == "D" else (new or [old])[0] for status, old, *new in changes}

    def state(path, lines):
        if (new := new_names.get(path, path)) is None:
            return "missing"
        diff = git(folder, "diff", "-U0", f"{commit}:{path}", f"HEAD:{new}")
        first, last = lines or (0, sys.maxsize)
        for start, count in re.findall(r"^@@ -(\d+)(?:,(\d+))? ", diff, re.MULTILINE):
            start, count = int(start), int(count or 1)
            if (start <= last and start + count > first) if count else first <= start < last:
                return "changed"
        return "unchanged" if new == path else "moved"

    return state


def search_against_release(folder, size=10_000):
    """Every memory cites lines, as they were at the release. The release reads the same vault."""
    release = {"PYTHONPATH": str(unpack_release(folder / "release"))}
    projects = data("gitbugs-dev.json")
    reports = [report for project in projects for report in project["reports"]][:EMBEDDED]
    memories = [
        (n, reports[n % EMBEDDED]["title"], reports[n % EMBEDDED]["text"]) for n in range(size)
    ]
    old = LocalVault(folder / "old", **release)
    old.add(memories[:EMBEDDED]), old.run("index"), old.add(memories[EMBEDDED:])
    copy_vectors(old, EMBEDDED)
    new, _ = cited_early(folder / "new", RELEASE)
    cells = [json.loads(line)["fields"].get("Citations") for line in new.run("export").splitlines()]
    shutil.copy(old.folder / ".lore.yaml", new.folder)
    shutil.copytree(old.folder / "home", new.folder / "home", dirs_exist_ok=True)
    new.env |= {"LORE_EMBEDDINGS": "on", "PYTHONPATH": str(CHECKOUT)}
    with OpenVault(load_settings(new.folder, new.env)) as vault, vault.writing("bench") as writer:
        for row in vault.cache.rows.each("memories"):
            writer.update(row.id, {Field.CITATIONS: cells[row.key % CITATIONS]})
    new.run("index")
    how = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    searchers = {
        name: subprocess.Popen([sys.executable, "-c", SEARCHER], cwd=v.folder, env=v.env, **how)
        for name, v in (("the last release", old), ("this code", new))
    }
    queries = [
        q["question"].replace("\n", " ") for project in projects for q in project["questions"]
    ]
    seconds = {name: [] for name in searchers}
    for query in queries * 4:
        for name, process in searchers.items():
            print(query, file=process.stdin)
            seconds[name].append(float(process.stdout.readline()))
    for process in searchers.values():
        process.communicate()
    medians = [statistics.median(each[len(queries) :]) for each in seconds.values()]
    for name, median in zip(seconds, medians, strict=True):
        yield Figure(f"{size:,} memories, {name}, CPU ms", 1_000 * median)
    yield Figure("  as a multiple", medians[1] / medians[0], at_most=1.3)
