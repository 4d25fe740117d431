import pytest

from tests.support.teamwork import curated


@pytest.fixture
def rule(team):
    return team.add("memories", "Retries", "Retry twice.", Status="accepted", Tags=["api"])


@pytest.fixture
def agent(team, rule):
    return curated(team, "sam", "Codex")


@pytest.fixture
def person(team, rule):
    return curated(team, "kim")
