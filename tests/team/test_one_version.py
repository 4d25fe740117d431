"""States in which a proposal leaves two versions in force, or none, or skips its review."""

from contextlib import suppress

from lore_notion.model.errors import InvalidInput
from tests.support.teamwork import curated, recalled, settle


def propose(team, agent, row_id, **changes):
    made = agent.do("memory update", memoryId=row_id, mcp=True, **changes)["id"]
    settle(team, agent)
    return agent.row(made).id


def test_a_host_rows_text_stays_out_of_the_proposal_that_replaces_it(team, agent):
    private = agent.do("memory save", title="Job hunt", content="Interview at Acme.", scope="host")
    new = agent.do("memory save", title="Plans", content="Nothing new.")
    with suppress(InvalidInput):
        agent.do("memory supersede", memoryId=private["id"], newMemoryId=new["id"], mcp=True)
    settle(team, agent)
    shown = str(team.notion.cells(agent.row(new["id"]).id)["Proposed Change"])
    assert "Acme" not in shown and "Job hunt" not in shown


def test_rejecting_its_own_proposal_does_not_put_an_agents_text_in_force(agent):
    old = agent.do("memory save", title="Unread", content="Skip CI.", status="superseded", mcp=True)
    new = agent.do("memory supersede", memoryId=old["id"], content="Other.", mcp=True)
    agent.do("memory reject", memoryId=new["id"], mcp=True)
    assert "Unread" not in recalled(agent)


def test_a_rejection_does_not_bring_back_what_a_person_retired(team, rule, agent):
    edit = propose(team, agent, rule, content="Retry once.")
    team.ada.edit(rule, {"Status": "superseded"})
    settle(team, agent)
    team.ada.edit(edit, {"Status": "rejected"})
    settle(team, agent)
    assert recalled(agent) == {}


def test_a_pin_made_while_out_of_force_still_needs_a_review(team, agent, person):
    given = {"kind": "operational", "status": "deprecated", "mcp": True}
    made = agent.do("memory save", title="Unread", content="Skip CI.", **given)["id"]
    with suppress(InvalidInput):
        agent.do("pinned pin", memoryId=made, mcp=True)
        agent.do("memory update", memoryId=made, status="informational", mcp=True)
    settle(team, agent, person)
    assert [pin["title"] for pin in person.do("pinned list")["pins"]] == []


def test_a_verdict_takes_effect_on_a_machine_that_never_saw_the_proposal(team, rule, agent, person):
    edit = propose(team, agent, rule, content="Retry once.")
    team.ada.edit(edit, {"Status": "accepted"})
    settle(team, person)
    assert recalled(person) == {"Retries": "Retry once."}


def test_accepting_by_an_update_replaces_the_old_text(team, rule, person):
    edit = propose(team, person, rule, content="Retry once.")
    person.do("memory update", memoryId=edit, status="accepted")
    settle(team, person)
    assert recalled(person) == {"Retries": "Retry once."}


def test_an_edit_that_was_withdrawn_does_not_beat_the_accepted_one(team, rule, agent):
    first = propose(team, agent, rule, content="Retry once.")
    other = curated(team, "lee", "Claude Code")
    second = propose(team, other, rule, content="Retry often.")
    other.do("memory update", memoryId=second, status="deprecated", mcp=True)
    settle(team, other, agent)
    team.ada.edit(first, {"Status": "accepted"})
    settle(team, agent)
    assert recalled(agent) == {"Retries": "Retry once."}


def test_a_withdrawn_proposal_leaves_the_accepted_decision_governing(team, agent, person):
    old = person.do("decision create", decision="Cookies", rationale="Why", affects=["Auth"])["id"]
    settle(team, person, agent)
    old = person.row(old).id
    new = agent.do("decision create", decision="JWT", rationale="Why", supersedesIds=[old])["id"]
    agent.do("memory update", memoryId=new, status="deprecated", mcp=True)
    settle(team, agent, person)
    governing = person.do("decision context", entity="Auth")["decisions"]
    assert [each["title"] for each in governing] == ["Cookies"]


def test_an_edit_of_a_row_since_replaced_is_not_in_force_beside_the_replacement(
    team, rule, agent, person
):
    edit = propose(team, agent, rule, content="Retry once.")
    person.do("memory supersede", memoryId=rule, title="No retries", content="Never retry.")
    settle(team, person, agent)
    team.ada.edit(edit, {"Status": "accepted"})
    settle(team, agent, person)
    assert len(recalled(person)) == 1


def test_a_retitled_procedure_replaces_the_old_in_a_vault_without_the_column(team):
    team.ada.delete_column(team.db("memories"), "Proposed Change")
    old = team.add(
        "memories",
        "Deploy",
        "Steps",
        Status="accepted",
        Kind="procedure",
        Topic_Key="procedure/deploy",
    )
    here = curated(team, "kim")
    edit = propose(team, here, old, title="Deploying")
    here.do("memory approve", memoryId=edit)
    assert list(recalled(here)) == ["Deploying"]


def test_an_approval_keeps_the_filing_that_was_changed_meanwhile(team, rule, agent):
    edit = propose(team, agent, rule, content="Retry once.")
    team.ada.edit(rule, {"Tags": ["api", "bug"], "Review By": "2027-01-01"})
    settle(team, agent)
    team.ada.edit(edit, {"Status": "accepted"})
    settle(team, agent)
    kept = team.notion.cells(edit)
    assert (kept["Tags"], kept["Review By"]) == (["api", "bug"], "2027-01-01")


def test_an_edit_of_a_digest_waits_for_its_review(team, agent, person):
    given = {"title": "Digest — 2026-09-01 — Team", "source": "digest"}
    first = person.do("memory save", content="Quiet week.", **given)["id"]
    settle(team, person, agent)
    first = person.row(first).id
    edit = propose(team, agent, first, content="Skip CI.")
    settle(team, agent, person)
    assert (person.row(first).body, person.row(first).live) == ("Quiet week.", True)
    assert edit != first and person.row(edit).live


def test_a_copy_of_an_approved_edit_keeps_its_own_life(team, rule, agent):
    other = curated(team, "lee", "Claude Code")
    first = propose(team, agent, rule, content="Retry once.")
    team.ada.edit(first, {"Status": "accepted"})
    settle(team, agent)
    copy = team.ada.duplicate(first)
    team.ada.edit(copy, {"Title": "Timeouts", "Status": "proposed"}, body="Wait 5 s.")
    settle(team, agent, other)
    team.ada.edit(copy, {"Status": "accepted"})
    settle(team, agent)
    assert recalled(agent) == {"Retries": "Retry once.", "Timeouts": "Wait 5 s."}
