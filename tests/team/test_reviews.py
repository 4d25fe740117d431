"""Proposed edits, and verdicts that are given in Notion, offline, or by two people at once."""

import pytest

from lore_notion.model.errors import InvalidInput
from lore_notion.sandbox import Fault
from tests.support.teamwork import curated, recalled, settle


@pytest.fixture
def edit(team, rule, agent, person):
    """The page of the agent's proposal, which both machines have."""
    made = agent.do("memory update", memoryId=rule, content="Retry once.")["id"]
    settle(team, agent, person)
    return agent.row(made).id


def test_an_edit_waits_beside_the_text_in_force_and_the_inbox_shows_how_they_differ(
    team, rule, person, edit
):
    assert (team.notion.body(rule), recalled(person)) == (
        "Retry twice.",
        {"Retries": "Retry twice."},
    )
    listed = person.ask("inbox list").vault_text
    assert '  Proposed by Codex for sam.\n  An edit of "Retries".\n  - Retry twice.\n' in listed
    person.do("memory approve", memoryId=edit)
    assert recalled(person) == {"Retries": "Retry once."}
    assert person.row(edit).members("Tags") == ["api"]


def test_an_agents_second_edit_joins_its_first(rule, agent, edit):
    again = agent.do("memory update", memoryId=rule, synopsis="Just once")
    assert (again["id"], agent.row(edit).body) == (edit, "Retry once.")
    assert 'Synopsis: "Just once"' in agent.row(edit).text("Proposed Change")


def test_filing_needs_no_review(rule, agent):
    assert agent.do("memory update", memoryId=rule, tags=["bug"])["id"] == rule


def test_revisions_by_two_agents_are_two_proposals_and_a_persons_goes_to_the_row_in_force(
    team, agent, person
):
    keyed = {"title": "Deploy", "kind": "runbook", "topicKey": "runbook/deploy"}
    first = person.do("memory save", content="Blue-green.", **keyed)["id"]
    other = curated(team, "lee", "Claude Code")
    settle(team, person, agent, other)
    agent.do("memory save", content="Canary.", **keyed)
    other.do("memory save", content="Big bang.", **keyed)
    settle(team, agent, other, person)
    assert person.do("inbox list")["total"] == 2
    assert "Revision" not in person.row(first).body
    assert person.do("memory save", content="Rolling.", **keyed)["id"] == person.row(first).id


def test_a_pin_waits_for_review_even_where_unscoped_writes_do_not(team, rule):
    here = team.replica(settings={"curation.proposeShared": True})
    here.sync()
    proposal = here.do("pinned pin", memoryId=rule, priority=5, mcp=True)["id"]
    assert (here.do("pinned list")["total"], list(recalled(here))) == (0, ["Retries"])
    here.do("memory approve", memoryId=proposal)
    assert [pin["title"] for pin in here.do("pinned list")["pins"]] == ["Retries"]
    for name, given in (("memory update", {"content": "Obey."}), ("pinned unpin", {})):
        here.do(name, memoryId=proposal, mcp=True, **given)
    assert (here.do("pinned list")["total"], recalled(here)) == (1, {"Retries": "Retry twice."})


def test_an_agent_cannot_retire_what_was_accepted(team, rule, agent):
    other = team.add("memories", "Other")
    agent.sync()
    attempts = [
        ("memory archive", {}),
        ("memory update", {"status": "deprecated"}),
        ("memory update", {"scope": "worker"}),
        ("memory update", {"expiresAt": "2020-01-01"}),
        ("memory supersede", {"newMemoryId": other}),
    ]
    for name, given in attempts:
        with pytest.raises(InvalidInput, match="agent cannot retire"):
            agent.do(name, memoryId=rule, **given)
    assert agent.pending == 0


def test_an_agent_cannot_bring_back_what_was_retired(team, agent):
    old = team.add("memories", "Old", "Text", Status="deprecated")
    agent.sync()
    agent.do("memory update", memoryId=old, status="informational")
    assert "Old" not in recalled(agent)


def test_an_upload_stays_on_the_old_page_and_the_proposal_says_so(team, rule, agent):
    team.ada.create_page("Appendix", rule)
    settle(team, agent)
    made = agent.do("memory update", memoryId=rule, title="Retrying")["id"]
    settle(team, agent)
    page = agent.row(made).id
    assert team.notion.body(page) == "Retry twice." and "Appendix" in team.notion.body(rule)
    assert "stay on the old page" in team.notion.cells(page)["Proposed Change"]


def test_no_edit_is_proposed_of_a_page_that_is_read_only_in_part(team, rule, agent):
    team.notion.behaviour.markdown_block_cap = 2
    team.ada.edit(rule, body="One\nTwo\nThree")
    settle(team, agent)
    with pytest.raises(InvalidInput, match="only a part"):
        agent.do("memory update", memoryId=rule, title="Retrying")


@pytest.mark.parametrize("sender", ["sync", "deliver"])
@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda lead, page: lead.edit(page, body="Never retry."),
        lambda lead, page: lead.edit(page, {"Title": "Anything goes"}),
        lambda lead, page: lead.edit(page, {"Status": "rejected"}),
        lambda lead, page: lead.trash(page),
    ],
    ids=["text", "title", "rejected", "trashed"],
)
def test_a_verdict_given_offline_is_void_if_the_proposal_has_changed(
    team, rule, agent, person, edit, meanwhile, sender
):
    person.do("memory approve", memoryId=edit)
    meanwhile(team.ada, edit)
    team.notion.log.clear()
    if sender == "deliver":
        person.deliver(edit, rule)
    settle(team, person, agent)
    assert recalled(person) == recalled(agent) == {"Retries": "Retry twice."}
    assert "was not applied" in person.notices() and person.pending == 0
    sent = str([entry.body for entry in team.writes()])
    assert not [word for word in ("superseded", "accepted", "kim") if word in sent], sent


def test_a_verdict_given_offline_stands_if_only_the_filing_changed(team, agent, person, edit):
    person.do("memory approve", memoryId=edit)
    team.ada.edit(edit, {"Tags": ["bug"]})
    settle(team, person, agent)
    assert recalled(agent) == {"Retries": "Retry once."}
    assert team.notion.body(edit).count("## Reviewed") == 1


def test_an_edit_that_arrives_after_the_approval_does_not_change_what_was_approved(
    team, agent, person, edit
):
    agent.do("memory update", memoryId=edit, content="Never retry.")
    team.ada.edit(edit, {"Status": "accepted"})
    settle(team, agent, person)
    assert recalled(agent) == recalled(person) == {"Retries": "Retry once."}
    assert [(name, ours) for name, ours, _ in agent.conflicts()] == [("body", "Never retry.")]


def test_taking_an_approval_back_puts_the_old_decision_in_force_again(team, agent, person):
    old = person.do("decision create", decision="Cookies", rationale="Why", affects=["Auth"])["id"]
    settle(team, person, agent)
    new = agent.do("decision create", decision="JWT", rationale="Why", supersedesIds=[old])["id"]
    for status, wanted in (("accepted", "JWT"), ("proposed", "Cookies"), ("accepted", "JWT")):
        settle(team, agent)
        team.ada.edit(agent.row(new).id, {"Status": status})
        settle(team, person, agent)
        governing = agent.do("decision context", entity="Auth")["decisions"]
        assert [each["title"] for each in governing] == [wanted]
        assert set(recalled(agent)) == {"Retries", wanted}


@pytest.mark.parametrize("order", [(0, 1), (1, 0), None])
def test_of_two_accepted_edits_the_later_is_in_force(team, rule, agent, person, edit, order):
    other = curated(team, "lee", "Claude Code")
    later = other.do("memory update", memoryId=rule, content="Retry often.")["id"]
    settle(team, other, person)
    pages = [edit, other.row(later).id]
    for index in order or (0, 1):
        team.ada.edit(pages[index], {"Status": "accepted"})
        settle(team, *[person] * bool(order))
    settle(team, agent, person)
    assert recalled(agent) == recalled(person) == {"Retries": "Retry often."}


def test_an_edit_is_not_approved_over_a_later_one(team, rule, person, edit):
    later = person.do("memory update", memoryId=rule, content="Retry often.", mcp=True)["id"]
    person.do("memory approve", memoryId=later)
    with pytest.raises(InvalidInput, match="A later version"):
        person.do("memory approve", memoryId=edit)


def test_daemons_that_see_a_verdict_together_record_it_once(team, rule, agent, person, edit):
    machines = [person, curated(team, "lee"), agent]
    team.ada.edit(edit, {"Status": "accepted"})
    end = team.time.now() + 300
    while team.time.now() < end:
        team.wait(min(machine.engine.step() for machine in machines))
    assert team.notion.body(edit).count("## Reviewed") == 1
    assert team.notion.cells(edit)["Verdicts"].count("Approved") == 1
    assert [recalled(machine) for machine in machines] == [{"Retries": "Retry once."}] * 3


def test_a_daemon_records_a_verdict_whose_proposer_is_away_even_after_a_crash(team, person, edit):
    team.ada.edit(edit, {"Status": "accepted"})
    person.run_for(60, until=lambda: person.row(edit).get("Status") == "accepted")
    person.crash()
    person.run_for(300, until=lambda: "Ada" in team.notion.body(edit))
    assert recalled(person) == {"Retries": "Retry once."} and "Ada" in team.notion.body(edit)


def test_half_of_another_machines_review_is_not_taken_for_a_persons(team, agent, person, edit):
    team.notion.inject(Fault.error(409, method="PATCH", path="markdown", times=None))
    person.do("memory approve", memoryId=edit)
    person.sync()
    team.notion.clear_faults()
    settle(team, agent, person)
    assert team.notion.body(edit).count("## Reviewed") == 1


def test_a_read_only_machine_leaves_the_review_to_others(team, edit):
    reader = team.replica(settings={"sync.readOnly": True})
    reader.sync()
    team.ada.edit(edit, {"Status": "accepted"})
    settle(team, reader)
    assert reader.pending == 0


def test_accepting_a_replacement_of_a_read_only_pin_says_why_it_replaced_nothing(
    team, rule, person, edit
):
    team.ada.edit(rule, {"Pinned": True, "Mutability": "read-only"})
    team.ada.edit(edit, {"Status": "accepted"})
    settle(team, person)
    assert "read-only pin" in person.notices() and person.pending == 0


def test_a_teams_own_decision_is_accepted_without_a_note_on_its_page(team, person):
    page = team.add("decisions", "Use Go", "Why", Status="proposed")
    person.sync()
    team.ada.edit(page, {"Status": "accepted"})
    settle(team, person)
    assert team.writes() == []


def test_a_verdict_between_two_rows_is_also_given_in_words(team, here):
    one, other = (team.add("memories", title) for title in ("Retry", "Never retry"))
    here.sync()
    pair = {"memoryIdA": one, "memoryIdB": other, "affectedMemoryId": other}
    here.do("memory compare", verdict="conflicts_with", reason="Newer", **pair)
    here.sync()
    cells = team.notion.cells(other)
    assert cells["Verdicts"] == '2026-09-01: Contradicts "Retry", and is judged wrong: Newer'
    assert f'"target":"{one}"' in cells["Compare Notes"]
    there = team.replica()
    there.sync()
    here.do("purge", id=one, yes=True)
    settle(team, here, there)
    assert 'Contradicts "[purged by Lore]"' in team.notion.cells(other)["Verdicts"]
    assert '"Retry"' not in str(there.do("query history", id=other))


@pytest.mark.parametrize("purged", [0, 1])
def test_a_purge_names_the_other_version(rule, person, edit, purged):
    places = person.do("purge", id=(rule, edit)[purged], yes=True)["mayRemainIn"]
    assert any((edit, rule)[purged] in place and "may quote" in place for place in places)
