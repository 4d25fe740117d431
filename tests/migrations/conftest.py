import pytest


@pytest.fixture
def projects(team):
    return {name: team.add("projects", name, Path=name.lower()) for name in ("Billing", "Web")}


@pytest.fixture
def migrate(team, here):
    """`lore migrate` in Billing, once Notion's queries show what the test has added."""

    def migrating(machine=here, **arguments):
        team.wait(120)
        scope = {} if arguments.get("allowUnscoped") else {"projectName": "Billing"}
        return machine.do("migrate", **scope | arguments)

    return migrating
