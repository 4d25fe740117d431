"""For tests of what a team does in Notion."""

import httpx


def client_of(team, token=None):
    headers = {
        "Authorization": f"Bearer {token or team.notion.token}",
        "Notion-Version": "2026-03-11",
    }
    transport = team.notion.transport()
    return httpx.Client(transport=transport, headers=headers, base_url="http://127.0.0.1:0/v1")


def curated(team, name, agent=None, **more):
    """A machine with the settings that `lore init` gives a new vault."""
    settings = {"curation.proposeShared": True, "curation.proposeUnscoped": True}
    replica = team.replica(name, settings=settings, **more).acting_as(AGENT_NAME=agent)
    assert replica.sync().ok
    return replica


def recalled(replica):
    """The text of each memory and decision in force, by title."""
    found = replica.do("query recall", limit=100)["memories"]
    assert len({each["title"] for each in found}) == len(found), "two versions are in force"
    return {each["title"]: replica.row(each["id"]).body.split("\n")[0] for each in found}


def settle(team, *replicas):
    for replica in (*replicas, *replicas):
        team.wait(70)
        assert replica.sync().ok and not replica.pending
