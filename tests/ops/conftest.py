import pytest


@pytest.fixture
def save(here):
    """Saves a memory, and returns its id."""

    def saving(title, content="Text", **more):
        return here.do("memory save", title=title, content=content, **more)["id"]

    return saving


@pytest.fixture
def billing(here):
    """The working directory's project."""
    here.configure({"projects": [{"name": "Billing", "path": "."}]})


@pytest.fixture
def recalled(here):
    def titles(**filters):
        return [each["title"] for each in here.do("query recall", limit=100, **filters)["memories"]]

    return titles
