"""The fixture of a machine whose daemon is running."""

import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.support.shell import eventually


@pytest.fixture
def served(notion, shell):
    """A machine whose daemon is running, with `http`, a client that holds its token."""
    (shell.project / ".lore.yaml").write_text(
        "sync: {pollSeconds: 0.2}\ncuration: {proposeUnscoped: false}\n"
    )
    shell.run("init", notion.page)
    with serve(shell):
        yield shell


@contextmanager
def serve(shell):
    shell.daemon = shell.spawn("daemon", "--log-format", "json", stderr=subprocess.DEVNULL)
    eventually(lambda: (status := shell.json("status"))["daemon"]["url"] and status["lastSyncAt"])
    shell.url = shell.json("status")["daemon"]["url"]
    bearer = {"Authorization": f"Bearer {(shell.vault_folder / 'daemon.token').read_text()}"}
    with httpx.Client(
        base_url=shell.url, headers=bearer, trust_env=False, timeout=60
    ) as shell.http:
        yield
