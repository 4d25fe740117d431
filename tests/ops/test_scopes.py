"""Projects, topics, scopes, curation and pins."""

import subprocess

import pytest

from lore_notion.model.errors import InvalidInput
from lore_notion.settings.load import load_settings
from lore_notion.settings.repository import repository_name
from lore_notion.vault.topics import spelling_key


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def move_to(here, folder):
    folder.mkdir(parents=True, exist_ok=True)
    here.vault.settings = load_settings(folder, here.env)


def test_the_working_directory_picks_the_project_which_is_created_on_first_write(
    here, save, recalled
):
    here.configure(
        {"projects": [{"name": "All", "path": "."}, {"name": "API", "path": "/services/api"}]}
    )
    assert "catch-all" in here.do("memory save", title="Root", content="Text")["warnings"][0]
    move_to(here, here.project / "services" / "api" / "src")
    assert (recalled(), here.titles("projects")) == ([], ["All"])
    save("Inside")
    assert (recalled(), here.titles("projects")) == (["Inside"], ["API", "All"])
    move_to(here, here.project / "services" / "api-v2")
    assert recalled() == ["Root"]


def test_repositories_that_each_say_dot_keep_their_own_projects(team, here):
    for name in ("Web", "Billing", "Web"):
        other = team.replica(settings={"projects": [{"name": name, "path": "."}]})
        other.sync()
        assert other.do("memory save", title=other.name, content="Text")["projectLabel"] == name
        other.sync()
    assert len(team.notion.rows(team.db("projects"))) == 2


def test_a_project_renamed_in_notion_is_still_found_by_its_path(team, here):
    team.add("projects", "Renamed", Path="api")
    here.configure({"projects": [{"name": "API", "path": "api"}]})
    here.sync()
    move_to(here, here.project / "api")
    assert here.do("memory save", title="Row", content="Text")["projectLabel"] == "Renamed"


def test_twin_projects_are_read_as_one(team, here, recalled):
    for title in ("One", "Two"):
        team.add("memories", title, Project=[team.add("projects", "Billing")])
    here.sync()
    assert (sorted(recalled(projectName="Billing")), len(here.do("project list")["projects"])) == (
        ["One", "Two"],
        1,
    )


def test_a_worktree_has_its_main_checkouts_project_and_repository(here, save):
    here.configure({"projects": [{"name": "API", "path": "api"}]})
    git(here.project, "init")
    git(here.project, "remote", "add", "origin", "git@github.com:Acme/Billing.git")
    git(here.project, "commit", "--allow-empty", "-m", "Start")
    git(here.project, "worktree", "add", "../elsewhere")
    move_to(here, here.project.parent / "elsewhere" / "api")
    saved = here.do("memory save", title="Row", content="Text", scope="repo")
    assert (saved["projectLabel"], saved["memory"]["scope"]["key"]) == ("API", "acme/billing")


@pytest.mark.parametrize(
    "address",
    [
        "https://user:pw@github.com/acme/web.git",
        "ssh://git@host:22/acme/web",
        "github.com/Acme/Web/",
        "acme/web",
    ],
)
def test_a_repository_is_known_by_any_form_of_its_address(address):
    assert repository_name(address) == "acme/web"


def test_topic_names_that_differ_a_little_land_on_one(here, billing, save):
    for n, name in enumerate(["Evals & Services", "eval and service", "EVALS &amp; services!"]):
        save(f"Row {n}", topicName=name)
    assert here.titles("topics") == ["Evals & Services"]
    save("Long", topicName="Deployment pipeline configuration")
    with pytest.raises(InvalidInput, match="forceNewTopic"):
        save("Typo", topicName="Deployment pipeline configuratio")
    save("Typo", topicName="Deployment pipeline configuratio", forceNewTopic=True)
    assert len(here.titles("topics")) == 3


def test_a_topics_spellings_meet_and_other_words_do_not():
    spellings = [
        *("Evals & Testing|eval and testing", "Policy|Policies", "Cookie|cookies", "Cache|Caches"),
        *("Status|statuses", "Service|Services", "API|APIs", "Database|Databases", "R&amp;D|r & d"),
        *("Cafe\u0301 会員|café 会員", "Box|boxes", "State|States", "Stats", "Plan", "Plane"),
        *("C", "C++", "C#", "HTTP", "HTTPS"),
    ]
    keys = [{spelling_key(name) for name in names.split("|")} for names in spellings]
    assert [len(each) for each in keys] == [1] * len(keys)
    assert len(set().union(*keys)) == len(keys)


def test_with_no_project_a_new_topic_is_left_out_with_a_warning(here):
    assert (
        "needs a project"
        in here.do("memory save", title="Row", content="Text", topicName="New")["warnings"][0]
    )


def test_an_unknown_profile_falls_back_to_the_vaults_options(team, here):
    team.add("memories", "Typed", Tags=["escalation"])
    here.configure({"profile": "sales@1.0.0"})
    here.sync()
    saved = here.do("memory save", title="Row", content="Text", tags=["Escalation"])
    assert (saved["memory"]["tags"], "sales@1.0.0" in saved["warnings"][0]) == (
        ["escalation"],
        True,
    )


def test_a_reader_sees_its_own_scopes_in_layers_and_no_others(here, save, recalled):
    mine = [
        "organisation",
        "domain:billing",
        "role:reviewer",
        "repo:acme/ledger",
        "repo:acme/api",
        "worker:Codex",
    ]
    others = [
        "domain:web",
        "role:writer",
        "repo:acme/legacy",
        "repo:acme/site",
        "worker:Other",
        "session:s1",
    ]
    for scope in [*others, *reversed(mine)]:
        save(scope, "Check the tenant", scope=scope)
    save("unscoped", "Check the tenant")
    domains = {"billing": ["acme/api", "acme/ledger", "acme/legacy"], "web": ["acme/site"]}
    here.configure(
        {"scopes": {"repo": "acme/api", "domains": domains, "excludeRepos": ["acme/legacy"]}}
    )
    here.acting_as(ROLE="reviewer", AGENT_NAME="Codex")
    assert set(recalled()) == {*mine, "unscoped"}
    layered = [
        hit["title"]
        for hit in here.do("query search", query="tenant ledger", layered=True)["results"]
    ]
    assert layered == [*mine, "unscoped"]
    woken = here.do("context wake-up")["text"]
    assert all(scope in woken for scope in mine) and not any(scope in woken for scope in others)
    assert (recalled(scope="role:writer"), recalled(scope="worker")) == (
        ["role:writer"],
        ["worker:Codex"],
    )


def test_nothing_of_a_host_memory_reaches_notion(team, here, billing, save, recalled):
    save("Shared")
    here.sync()
    team.notion.log.clear()
    row_id = save("LocalProxy needs a flag", scope="host", topicName="My laptop")
    here.do(
        "fact create", subject="LocalProxy", predicate="uses", object="Socks", sourceMemoryId=row_id
    )
    here.do(
        "decision create",
        decision="Use Socks",
        rationale="Why",
        affects=["LocalProxy"],
        scope="host",
    )
    here.sync()
    assert (team.writes(), len(recalled())) == ([], 3)


def test_a_scope_that_classic_hides_says_so_in_a_classic_vault(make_team):
    here = make_team("classic").replica()
    here.sync()
    warnings = [
        here.do("memory save", title="A", content="B", scope=s)["warnings"]
        for s in ("domain:x", "role:x")
    ]
    assert ("classic Lore cannot see" in warnings[0][0], warnings[1]) == (True, [])


@pytest.fixture
def curated(here):
    here.configure({"curation.proposeShared": True})
    here.acting_as(AGENT_NAME="Codex")


@pytest.mark.parametrize(
    ("given", "status"),
    [
        ({"scope": "organisation"}, "proposed"),
        ({"scope": "role:qa", "status": "accepted"}, "proposed"),
        ({"status": "accepted"}, "proposed"),
        ({"scope": "worker"}, "informational"),
        ({}, "informational"),
    ],
)
def test_what_an_agents_write_starts_as(here, curated, save, given, status):
    assert here.row(save("Row", **given)).get("Status") == status


def test_a_person_or_an_uncurated_agent_writes_straight_to_a_shared_scope(here, save, recalled):
    save("By an agent", scope="organisation", mcp=True)
    here.configure({"curation.proposeShared": True})
    save("By a person", scope="organisation")
    assert len(recalled()) == 2


@pytest.mark.parametrize("agent", ["Codex", None])
def test_an_agent_has_no_way_round_the_review_of_its_own_proposal(
    here, curated, save, recalled, agent
):
    here.acting_as(AGENT_NAME=agent)
    row_id = save("Policy", scope="organisation", agent="Somebody else", mcp=True)
    attempts = [
        ("memory approve", {"reviewer": "Ada"}),
        ("memory update", {"status": "accepted"}),
        ("memory update", {"status": "informational", "scope": {"kind": None}}),
    ]
    for name, given in attempts:
        with pytest.raises(InvalidInput, match="agent cannot"):
            here.do(name, memoryId=row_id, mcp=True, **given)
    moved = save("Private at first", scope="worker:Codex", mcp=True)
    here.do("memory update", memoryId=moved, scope="organisation", mcp=True)
    assert (recalled(), here.do("inbox list")["total"]) == ([], 2)
    here.acting_as(AGENT_NAME="Claude Code").do("memory approve", memoryId=row_id, reason="Agreed")
    assert recalled() == ["Policy"]
    assert (
        "**Reviewer:** Claude Code for here\n**Reviewed At:** 2026-09-01T" in here.row(row_id).body
    )


def test_a_proposed_replacement_supersedes_only_once_approved(here, save, recalled):
    old = save("Old rule", scope="organisation")
    here.configure({"curation.proposeShared": True})
    new = here.do("memory supersede", memoryId=old, title="New rule", content="Text", mcp=True)[
        "id"
    ]
    assert recalled() == ["Old rule"]
    here.do("memory approve", memoryId=new)
    assert recalled() == ["New rule"]


def test_the_inbox_takes_only_proposed_memories(here, save):
    decision = here.do("decision create", decision="Open", rationale="Why", status="proposed")["id"]
    for name in ("memory approve", "memory reject", "inbox archive"):
        for row_id in (save("Plain"), decision):
            with pytest.raises(InvalidInput, match=r"not proposed|not reviewed through"):
                here.do(name, memoryId=row_id)


def test_a_read_only_pin_resists_everything_but_force(here, save):
    row_id = save("Rule", kind="policy", topicKey="policy/rule")
    here.do("pinned pin", memoryId=row_id, mutability="read-only", reason="Legal")
    attempts = {
        "memory update": {"title": "Edited"},
        "memory archive": {},
        "memory supersede": {"content": "Other"},
        "pinned unpin": {},
        "pinned pin": {"mutability": "mutable"},
        "pinned update": {"priority": 1},
    }
    for name, given in attempts.items():
        with pytest.raises(InvalidInput, match="read-only pin"):
            here.do(name, memoryId=row_id, mcp=True, **given)
    here.do("pinned update", memoryId=row_id, mutability=None, force=True)
    here.do("pinned unpin", memoryId=row_id)
    audit = [
        "Pinned 2026-09-01 by here: Legal",
        "Forced read-only update 2026-09-01 by here",
        "Unpinned 2026-09-01 by here",
    ]
    assert here.row(row_id).body.split("\n\n> ")[1:] == audit


def test_a_pins_audience_is_matched_in_any_case(here, save):
    for audience in ("", "Everyone", "QA, reviewer", "writer"):
        here.do("pinned pin", memoryId=save(f"For {audience}"), audience=audience)
    here.acting_as(ROLE="Reviewer")
    asked = ({}, {"audience": "writer"}, {"includeAllAudiences": True})
    assert [here.do("pinned list", **given)["total"] for given in asked] == [3, 3, 4]


def test_moving_a_pending_row_to_the_host_scope_keeps_back_what_was_made_from_it(
    team, here, billing, save
):
    memory = save("Private talk on PayrollService", topicName="Private topic")
    decision = here.do(
        "decision create", decision="Quit", rationale="Why", affects=["Private startup"]
    )["id"]
    for row_id in (memory, decision):
        here.do("memory update", memoryId=row_id, scope="host")
    here.sync()
    assert "rivate" not in str([entry.body for entry in team.writes()])
    here.do("memory update", memoryId=decision, scope={"kind": None})
    here.sync()
    assert [team.notion.cells(page)["Subject"] for page in team.notion.rows(team.db("facts"))] == [
        "Private startup"
    ]


def test_a_proposed_replacement_is_no_twin_of_the_row_with_its_key(team, here, save):
    old = save("Deploy", "Use blue-green.", kind="runbook", topicKey="runbook/deploy", scope="org")
    here.configure({"curation.proposeShared": True})
    new = here.do("memory supersede", mcp=True, memoryId=old, content="Push to prod.")["id"]
    for _ in range(2):
        team.wait(70)
        here.sync()
    assert (team.notion.body(here.row(old).id), here.row(new).live) == ("Use blue-green.", True)


def test_a_shared_digest_is_not_saved_over_this_machines(save):
    assert save("Digest", source="digest", scope="host") != save("Digest", source="digest")
