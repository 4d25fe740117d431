"""These tests run real assistants, so only `make hosts` collects them."""

import os
import socket
import subprocess

import pytest

from tests.assistants.programs import PROGRAMS
from tests.support.provider import Provider, serving

collect_ignore_glob = [] if os.environ.get("LORE_TEST_HOSTS") else ["test_*.py"]


@pytest.fixture
def model():
    with serving(Provider()) as provider:
        yield provider
    assert not provider.refused


@pytest.fixture(params=PROGRAMS)
def program(request, notion, shell, model):
    """An assistant in a checkout that has a vault. Lore is not installed in it yet."""
    up = [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]
    assert not up, "An assistant may reach only loopback. Run `make hosts`."
    made = PROGRAMS[request.param](shell, model)
    subprocess.run(["git", "init", "-q", shell.project], check=True)
    (shell.project / ".lore.yaml").write_text("curation: {proposeShared: false}\n")
    shell.run("init", notion.page)
    return made
