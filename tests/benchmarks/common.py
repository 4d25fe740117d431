"""What benchmarks share: figures, data sets, local vaults, and timing by turns."""

import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from lore_notion import Lore
from lore_notion.recall.embedder import Embedder
from tests.reference import SHARED

LORE = [sys.executable, "-m", "lore_notion"]
_remembered_passage = cache(Embedder.passage)


@dataclass
class Figure:
    name: str
    value: float
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self):
        low, high = self.at_least or 0, float("inf") if self.at_most is None else self.at_most
        return low <= self.value <= high

    def __str__(self):
        goals = {"at most": self.at_most, "at least": self.at_least}
        goal = "".join(f"  ({word} {n:g})" for word, n in goals.items() if n is not None)
        return f"{self.name}: {round(self.value, 3):,}{goal}{'' if self.is_met else '  MISSED'}"


def data(name):
    text = (SHARED / "data" / name).read_text(encoding="utf-8")
    return (
        [json.loads(line) for line in text.splitlines()] if name.endswith("l") else json.loads(text)
    )


class LocalVault:
    """A vault with no Notion, filled and indexed by the commands that a person would run."""

    def __init__(self, folder, **variables):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("LORE_", "NOTION_"))}
        self.env = kept | {
            "LORE_HOME": str(folder / "home"),
            "LORE_NOTION_BASE_URL": "http://127.0.0.1:0",
            **variables,
        }
        self.run("init")

    def run(self, *arguments, text=None):
        how = {"cwd": self.folder, "env": self.env, "capture_output": True, "encoding": "utf-8"}
        done = subprocess.run([*LORE, *arguments], input=text, **how)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def add(self, memories, *flags):
        """Each is a name, a title, a body and perhaps a session. No search reads the name."""
        lines = [
            json.dumps(
                {
                    "collection": "memories",
                    "fields": {"Title": title, "Author": str(name), "Session": "".join(session)},
                    "body": body,
                }
            )
            for name, title, body, *session in memories
        ]
        self.run("import", "-", "--yes", "--allow-secret", *flags, text="\n".join(lines))

    def open(self):
        return Lore(self.folder, env=self.env)


def indexed(folder, memories):
    vault = LocalVault(folder)
    vault.add(memories)
    with vault.open() as lore, embedding_once():
        lore.operations.index()
    return vault


@contextmanager
def embedding_once():
    """Benchmarks embed the same texts many times over, which measures nothing."""
    real, Embedder.passage = Embedder.passage, _remembered_passage
    try:
        yield
    finally:
        Embedder.passage = real


def turn_as_memory(turn):
    text = f"{turn['speaker']}: {turn['text']}"
    return turn["id"], text, ""


def by_turns(contenders, inputs):
    """The median seconds of each. They take turns on every input, so that load hits all alike."""
    times = {name: [] for name in contenders}
    for number, given in enumerate(inputs):
        order = list(contenders)
        for name in order[number % len(order) :] + order[: number % len(order)]:
            began = time.perf_counter()
            contenders[name](given)
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(each) for name, each in times.items()}
