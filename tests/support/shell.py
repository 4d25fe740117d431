"""The `lore` command as a user runs it, against a sandbox that is served over real HTTP."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import chdir, closing

from click.testing import CliRunner

from lore_notion.cli.main import lore

UNPACED = "notion:\n  rateLimit: {requestsPerSecond: 2000, burstSize: 100}\n"
# Python that runs the command line, and then the statement that follows this text.
RUN_THEN = """import os, sys; from lore_notion.__main__ import main
if sys.argv[1] == "hooks": os._exit = sys.exit
try: main()
finally:"""


class Shell:
    """One machine: its own LORE_HOME, project folder and token."""

    def __init__(self, folder, base_url, token):
        self.project = folder / "project"
        self.home = folder / "lore-home"
        self.project.mkdir(parents=True)
        self.home.mkdir()
        (self.home / "config.yaml").write_text(UNPACED)
        self.env = {
            "LORE_HOME": str(self.home),
            "LORE_NOTION_BASE_URL": base_url,
            "NOTION_API_TOKEN": token,
        }
        self.processes = []

    def run(self, *args, input=None, env=None, code=0):
        """In this process. Returns click's result, having checked the exit code."""
        with chdir(self.project):
            result = CliRunner().invoke(
                lore, list(args), input, self.env | (env or {}), catch_exceptions=False
            )
        assert code is None or result.exit_code == code, result.output
        return result

    def json(self, *args, **how):
        return json.loads(self.run(*args, "--json", **how).stdout)

    def export(self, *args):
        return [json.loads(line) for line in self.run("export", *args).stdout.splitlines()]

    def spawn(self, *args, env=None, **how):
        """As a real process, which is killed when the test ends."""
        given = {k: v for k, v in (os.environ | self.env | (env or {})).items() if v is not None}
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | how
        command = [sys.executable, "-m", "lore_notion", *args]
        self.processes.append(subprocess.Popen(command, cwd=self.project, env=given, **how))
        return self.processes[-1]

    @property
    def vault_folder(self):
        (cache,) = self.home.glob("*/cache.db")
        return cache.parent

    def count(self, table):
        with closing(sqlite3.connect(self.vault_folder / "cache.db")) as db:
            return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    def close(self):
        for process in self.processes:
            if process.returncode is None:
                process.kill()
                process.communicate()


def eventually(condition, patience_s=60):
    """Waits for another process to bring something about. The limit only ends a hung test."""
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
