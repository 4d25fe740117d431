import pytest


@pytest.fixture
def add(team):
    """A memory that an agent saved from another machine, a minute after the last."""

    def adding(title, body="Text", **cells):
        team.wait(60)
        return team.add("memories", title, body, **{"Source": "conversation"} | cells)

    return adding


@pytest.fixture
def dream(team, here):
    """Syncs, runs Dream on the vault, and syncs again."""

    def dreaming(**arguments):
        team.wait(120)
        assert here.sync().ok
        diary = here.do("dream run", **arguments or {"allowUnscoped": True})
        assert here.sync().ok
        return diary

    return dreaming
