import os
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx
import pytest

from lore_notion.proxy import serving as proxy_serving
from lore_notion.proxy.upstreams import Upstreams
from lore_notion.settings.load import load_settings
from tests.support.provider import Provider, serving

PIN = "Never deploy on a Friday"


@pytest.fixture
def model():
    with serving(Provider()) as provider:
        yield provider


@pytest.fixture
def machine(shell, model):
    """With a local vault that has one pin, and the scripted model as both upstreams."""
    shell.run("init")
    shell.run("pinned", "pin", shell.json("memory", "save", "Deploys", "--content", PIN)["id"])
    shell.env |= dict.fromkeys(("LORE_PROXY_ANTHROPIC_URL", "LORE_PROXY_OPENAI_URL"), model.url)
    return shell


@pytest.fixture
def start(machine):
    """Runs the proxy in this process, with these lines added to `.lore.yaml`."""

    @contextmanager
    def running(lines):
        with (machine.project / ".lore.yaml").open("a") as file:
            file.write(lines)
        settings, told = load_settings(machine.project, os.environ | machine.env), []
        with (
            proxy_serving.serving(settings, Upstreams(settings), "secret", told.append) as address,
            httpx.Client(base_url=f"{address}/secret", trust_env=False, timeout=60) as http,
        ):
            http.headers["authorization"] = "Bearer made-up-key"
            yield SimpleNamespace(address=address, url=f"{address}/secret", http=http, told=told)

    with ExitStack() as stack:
        yield lambda lines="": stack.enter_context(running(lines))


@pytest.fixture
def proxy(start):
    return start()
