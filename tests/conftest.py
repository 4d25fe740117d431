import gc
import os
import time
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.support.legacy", "tests.support.served", "tests.support.transcripts"]

# With every module and test loaded, the default makes the collector a large part of a run.
gc.set_threshold(50_000)

_FOREIGN = ("LORE_", "NOTION_", "CLAUDE", "GITHUB_TOKEN", "GH_TOKEN", "XDG_")


def pytest_xdist_auto_num_workers(config):
    """One more than the cores, as many tests wait for another process."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's token, keyring or vaults, or can reach the real Notion."""
    for name in list(os.environ):
        if name.startswith(_FOREIGN) and not name.startswith("LORE_TEST_"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.setenv("LORE_HOME", str(tmp_path / "lore-home"))
    monkeypatch.setenv("LORE_NOTION_BASE_URL", "http://127.0.0.1:0")
    monkeypatch.setenv("LORE_GITHUB_API_URL", "http://127.0.0.1:0")
    monkeypatch.setenv("LORE_EMBEDDINGS", "off")
    monkeypatch.setenv("TZ", "UTC0")
    time.tzset()
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def make_team(tmp_path):
    """Builds a `Team`: a sandbox in this process, on a clock that the test moves."""
    from tests.support.team import Team

    teams = []

    def make(layout="split", **behaviour):
        teams.append(Team(tmp_path / f"team-{len(teams)}", layout, **behaviour))
        return teams[-1]

    yield make
    for made in teams:
        made.close()


@pytest.fixture
def team(make_team):
    return make_team()


@pytest.fixture
def here(team):
    """A replica of `team`'s empty vault, synced once."""
    replica = team.replica("here")
    assert replica.sync().ok
    team.notion.log.clear()
    return replica


@pytest.fixture
def notion():
    """A sandbox on the real clock, with no lag or rate limit, and an empty page at `.page`."""
    from lore_notion.sandbox import Behaviour, Sandbox, serve

    sandbox = Sandbox(behaviour=Behaviour(query_lag_s=0, requests_per_minute=None))
    sandbox.ada = sandbox.person("Ada")
    sandbox.page = sandbox.ada.create_page("Team vault")
    with serve(sandbox) as sandbox.base_url:
        yield sandbox


@pytest.fixture
def make_shell(tmp_path, notion):
    """Builds a `Shell`: another machine, pointed at `notion`."""
    from tests.support.shell import Shell

    shells = []

    def make(token=None):
        name = f"machine-{len(shells)}"
        shells.append(Shell(tmp_path / name, notion.base_url, token or notion.add_token(name)))
        return shells[-1]

    yield make
    for made in shells:
        made.close()


@pytest.fixture
def shell(make_shell):
    return make_shell()


@pytest.fixture
def script(here):
    """Gives the machine a scripted model, and returns the list of what it is asked."""
    from tests.support.model import scripted

    with ExitStack() as stack:

        def scripting(**replies):
            url, asked = stack.enter_context(scripted(**replies))
            here.acting_as(LLM_URL=url)
            return asked

        yield scripting
