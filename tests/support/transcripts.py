"""A transcript as Claude Code writes it, and the fixture that makes one."""

import json

import pytest

from lore_notion.model.time import iso
from lore_notion.sessions.worker import run_job


class Transcript:
    """A file as Claude Code writes it."""

    def __init__(self, path, now):
        self.path, self.now = path, now
        path.touch()

    def add(self, role, content, **more):
        entry = {"type": role, "timestamp": iso(self.now()), "message": {"content": content}}
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry | more) + "\n")

    def exchange(self, asked, answered="Done."):
        self.add("user", asked)
        self.add("assistant", [{"type": "text", "text": answered}])


@pytest.fixture
def chat(tmp_path, team, here):
    """Makes a session's transcript, whose `stop()` does what the Stop hook has a worker do."""

    def make(name="s1"):
        made = Transcript(tmp_path / f"{name}.jsonl", team.time.now)
        job = {"chat": name, "transcript": str(made.path), "reply": ""}

        def stop(last=False):
            team.wait(1)
            return run_job(here.vault, job | {"isLast": last})

        made.stop = stop
        return made

    return make
