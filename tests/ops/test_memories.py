"""Saving, revising, reinforcing and superseding memories."""

import json

import pytest

from lore_notion.daemon.start import share_usage
from lore_notion.model.errors import InvalidInput
from lore_notion.model.time import DAY_S

TABLE = "| a | b |\n|---|---|\n| 1 | 2 |"


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ("It is 30 seconds.", "it is  30\nseconds"),
        ("Wait, then retry!", "Wait then retry"),
        (TABLE, TABLE),
    ],
)
def test_the_same_words_reinforce_even_after_notion_has_rendered_them(
    team, here, save, first, again
):
    row_id = save("API timeout", first, tags=["api"])
    here.sync()
    answer = here.ask("memory save", title="api timeout.", content=again, tags=["config"])
    here.sync()
    cells = team.notion.cells(here.row(row_id).id)
    assert (answer.headline[:10], cells["Seen Count"], cells["Tags"]) == (
        "Reinforced",
        2,
        ["api", "config"],
    )


@pytest.mark.parametrize(
    ("first", "other"),
    [
        ("The timeout is 1.5 seconds", "The timeout is 15 seconds"),
        ("The offset is -5 hours", "The offset is 5 hours"),
        ("Check that a != b here", "Check that a = b here"),
        ("Copy from staging to production", "Copy from production to staging"),
        ("It is written in C++", "It is written in C"),
    ],
)
def test_anything_merely_similar_is_saved_and_the_nearest_is_named(here, save, first, other):
    held = save("A setting", first)
    saved = here.do("memory save", title="A setting", content=other)
    assert (saved["outcome"], saved["nearest"]) == ("created", [{"id": held, "title": "A setting"}])


def test_the_same_words_in_another_scope_or_project_are_another_memory(here, save):
    here.do("project save", name="Web")
    assert len({save("Same"), save("Same", scope="role:qa"), save("Same", projectName="Web")}) == 3


def test_a_topic_key_appends_revisions_in_classics_form(team, here, save):
    keyed = {"kind": "runbook", "topicKey": "runbook/deploy"}
    row_id = save("Deploy", "Use rsync", **keyed)
    assert save("Deploy v2", "Use containers", **keyed) == row_id
    assert (
        "\n\n---\n\n## Revision 2 (2026-09-01)\n\n<!-- lore-topic-upsert-sha256: "
        in here.row(row_id).body
    )
    here.sync()
    assert (
        here.do("memory save", title="Deploy v2", content="Use containers", **keyed)["outcome"]
        == "unchanged"
    )
    assert (here.pending, team.notion.cells(here.row(row_id).id)["Revision Count"]) == (0, 2)
    assert [
        len(here.do("query search", query=word)["results"]) for word in ("rsync", "containers")
    ] == [0, 1]
    with pytest.raises(InvalidInput, match="belongs to the runbook"):
        save("Deploy", kind="policy", topicKey="runbook/deploy")


def test_the_fifth_revision_brings_a_promotion_advisory(here):
    keyed = {"title": "Auth", "kind": "decision", "topicKey": "decision/auth"}
    warnings = [here.do("memory save", content=f"v{n}", **keyed)["warnings"] for n in range(5)]
    assert (warnings[:4], "fresh decision" in warnings[4][0]) == ([[]] * 4, True)


def test_a_body_ahead_of_its_count_is_repaired_not_appended_to(team, here, save):
    keyed = {"kind": "runbook", "topicKey": "runbook/deploy"}
    row_id = save("Deploy", "One", **keyed)
    save("Deploy", "Two", **keyed)
    here.update(row_id, Revision_Count=1)
    save("Deploy", "Two", **keyed)
    assert (here.row(row_id).get("Revision Count"), here.row(row_id).body.count("## Revision")) == (
        2,
        1,
    )


def test_rekeying_leaves_an_audit_block_and_no_revision(here, save):
    row_id = save("Deploy", kind="runbook")
    here.do("memory update", memoryId=row_id, topicKey="runbook/deploy")
    row = here.row(row_id)
    assert (
        row.body.endswith("**From:** `(unset)`\n**To:** `runbook/deploy`"),
        row.get("Revision Count"),
    ) == (True, 1)
    with pytest.raises(InvalidInput, match="is taken"):
        here.do("memory update", memoryId=save("Other", kind="runbook"), topicKey="runbook/deploy")


def test_a_state_is_one_row_with_a_history(here, save):
    ids = {
        save(f"Auth {n}", f"Version {n}", subject="Café / Login_v2!", replace=True)
        for n in range(3)
    }
    here.sync()
    history = here.do("memory history", subject="cafe login v2")
    assert (len(ids), history["topicKey"]) == (1, "state/cafe-login-v2")
    assert [each["content"] for each in history["revisions"]] == [
        "Version 0",
        "Version 1",
        "Version 2",
    ]
    with pytest.raises(InvalidInput, match="is a state"):
        here.do("memory update", memoryId=ids.pop(), content="Rewritten")


def test_one_key_in_two_scopes_is_two_memories_each_found_by_its_scope(here, save):
    keyed = {"kind": "policy", "topicKey": "policy/style"}
    ids = [save("Style", scope=scope, **keyed) for scope in ("organisation", "repo:acme/web")]
    scopes = ("org", "repository:https://github.com/Acme/web.git")
    assert [here.do("memory get", topicKey="policy/style", scope=s)["id"] for s in scopes] == ids


def test_a_digest_of_the_same_title_is_updated(here, save):
    ids = {save("Digest — 2026-09-01 — Web", text, source="digest") for text in ("One", "Two")}
    assert here.row(ids.pop()).body == "Two" and not ids


def test_default_recall_hides_what_classic_hides_and_naming_it_lifts_only_that(
    team, here, save, recalled
):
    save("Shown")
    for status in ("proposed", "rejected", "superseded", "deprecated"):
        save(status, status=status)
    save("operational", kind="operational", expiresAt="2026-09-01")
    save("digest", source="digest")
    save("both", source="digest", status="proposed")
    save("expired", expiresAt="2026-08-31")
    save("orphan", keywords="__lore-cleanup-orphan")
    here.do("task create", subject="A task")
    assert recalled() == ["Shown"]
    assert (recalled(status="proposed"), recalled(source="digest")) == (["proposed"], ["digest"])
    assert (recalled(kind="operational"), recalled(includeExpired=True)) == (
        ["operational"],
        ["expired", "Shown"],
    )
    team.wait(DAY_S)
    assert recalled(kind="operational") == []


def test_a_listing_reaches_everything_by_its_cursor_with_pins_first(here, save):
    ids = [save(f"Row {n}") for n in range(11)]
    for priority, row_id in enumerate(ids[:4]):
        here.do("pinned pin", memoryId=row_id, priority=priority)
    seen, page = [], {"nextCursor": None}
    while not seen or page["nextCursor"]:
        page = here.do("query recall", limit=3, startCursor=page["nextCursor"])
        seen += [each["id"] for each in page["memories"]]
    assert seen == [*ids[3::-1], *ids[:3:-1]]


def test_a_superseded_memory_leaves_recall_and_stays_reachable(team, here, save, recalled):
    old = save("Timeout", "30 seconds", category="lesson")
    new = here.do("memory supersede", memoryId=old, content="60 seconds")["id"]
    here.sync()
    old_page, new_page = here.row(old).id, here.row(new).id
    assert (team.notion.cells(old_page)["Status"], team.notion.in_trash(old_page)) == (
        "superseded",
        False,
    )
    assert (recalled(category="lesson"), here.do("memory get", memoryId=new)["supersedesIds"]) == (
        ["Timeout"],
        [old_page],
    )
    assert here.do("memory get", memoryId=old)["supersededBy"][0]["id"] == new_page
    with pytest.raises(InvalidInput, match="a row that it supersedes"):
        here.do("memory supersede", memoryId=new, newMemoryId=old)


def test_staleness_grows_until_a_verify_or_a_pin(team, here, save):
    ids = [save(title) for title in "abc"]
    team.wait(40 * DAY_S)
    here.do("memory verify", memoryId=ids[0])
    here.do("pinned pin", memoryId=ids[1])
    assert [here.do("memory get", memoryId=i)["stalenessDays"] for i in ids] == [0, 0, 40]


def test_mentions_follow_the_memorys_words(here, save):
    row_id = save("AuthService reads src/auth.py", keywords="PR #12 https://x.test/NotThis")

    def mentioned():
        return sorted(
            f.get("Object") for f in here.cache.rows.each("facts") if not f.get("Valid Until")
        )

    assert mentioned() == ["AuthService", "PR #12", "src/auth.py"]
    here.do("memory update", memoryId=row_id, title="TokenStore is slow", keywords="")
    assert mentioned() == ["TokenStore"]
    here.acting_as(DISABLE_AUTO_MENTIONS="1")
    save("BillingService")
    assert mentioned() == ["TokenStore"]


@pytest.mark.parametrize(
    ("title", "stored"),
    [
        ("R&amp;amp;D notes", "R&D notes"),
        ("See https://x.test/?a=1&copy=2&amp;b=3", "See https://x.test/?a=1&copy=2&amp;b=3"),
        ("Write `&amp;` for &lt;b&gt;", "Write `&amp;` for <b>"),
        ("copy&paste &notes; a=1&copy=2", "copy&paste &notes; a=1&copy=2"),
    ],
)
def test_prose_is_decoded_and_a_url_or_code_span_never(here, save, title, stored):
    row = here.row(save(title, "a &amp; b"))
    assert (row.title, row.body) == (stored, "a &amp; b")


@pytest.mark.parametrize(
    "verdict", ["scoped", "related", "compatible", "not_conflict", "conflicts_with"]
)
def test_a_verdict_is_recorded_once_on_both_rows_with_page_ids(team, here, save, verdict):
    ids = [save("Winner"), save("Loser")]
    directed = (
        {"affectedMemoryId": ids[1], "judgeConfidence": 0.9} if verdict == "conflicts_with" else {}
    )
    pair = {
        "memoryIdA": ids[0],
        "memoryIdB": ids[1],
        "verdict": verdict,
        "reason": "Because",
        **directed,
    }
    assert here.do("memory compare", **pair)["recorded"]
    here.sync()
    assert not here.do("memory compare", **pair)["recorded"]
    pages = [here.row(row_id).id for row_id in ids]
    for page, other in (pages, pages[::-1]):
        cells = team.notion.cells(page)
        *dispatch, note = map(json.loads, cells["Compare Notes"].split("\n"))
        assert (note["verdict"], note["target"], cells["Compared With"]) == (
            verdict,
            other,
            [other],
        )
        assert len(dispatch) == bool(directed and page == pages[1])
    facts = [(f.title, f.get("Object"), f.get("Confidence")) for f in here.cache.rows.each("facts")]
    assert facts == [("Winner", "Loser", "certain")] * bool(directed)


def test_reads_cause_no_writes_unless_usage_is_shared(team, here, save):
    row_id = save("Read often")
    fact = here.do("fact create", subject="A", predicate="uses", object="B", sourceMemoryId=row_id)[
        "id"
    ]
    here.sync()
    team.wait(90 * DAY_S)
    here.do("query search", query="often")
    here.do("query ask", entity="A")
    share_usage(here.vault, here.vault.settings)
    assert (here.pending, here.do("memory get", memoryId=row_id)["usage"]["reads"]) == (0, 1)
    here.configure({"recall.shareUsage": True})
    for _ in range(2):
        share_usage(here.vault, here.vault.settings)
    assert (here.row(fact).get("Confidence Score"), here.pending) == (0.6824, 2)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"projectName": "Biling"}, "Did you mean Billing"),
        ({"tags": ["secruity"]}, "Did you mean security.*keywords"),
        ({"kind": "runbok"}, "Did you mean runbook"),
        ({"scope": "organistion"}, "Did you mean organisation"),
        ({"scope": "organisation:acme"}, "has no anchor"),
        ({"scope": "role"}, "needs one anchor"),
        ({"scope": "role:a,b"}, "exactly one anchor"),
        ({"scope": {"lifetime": "expires"}}, "needs a date"),
        ({"synopsis": "x" * 151}, "memory.synopsisMaxChars"),
        ({"topicKey": "note/x"}, "takes no topic key"),
        ({"topicKey": "Runbook", "kind": "runbook"}, "not a topic key"),
        ({"subject": "auth"}, "both subject and replace"),
        ({"kind": "procedure"}, "procedures propose"),
        ({"expiresOn": "friday"}, "pr-closed"),
        ({"reviewBy": "15/01/2027"}, "2027-01-15"),
        ({"content": "  "}, "content cannot be blank"),
        ({"keywords": "AKIA" + "A1B2" * 4}, "AWS"),
    ],
)
def test_bad_input_names_the_nearest_valid_and_writes_nothing(here, billing, given, said):
    with pytest.raises(InvalidInput, match=said):
        here.do(
            "memory save", **{"title": "AuthService", "content": "Text", "topicName": "New"} | given
        )
    assert here.cache.journal.last_id() == 0


def test_a_mistyped_id_names_the_row_that_was_meant(here, save):
    row_id = save("Meant")
    with pytest.raises(InvalidInput, match='Did you mean the memory "Meant"'):
        here.do("memory get", memoryId=row_id[:-1] + "01"[row_id[-1] == "0"])
    assert here.do("memory expand", ids=["nonsense", row_id, row_id])["unresolved"] == ["nonsense"]


@pytest.mark.parametrize("end", ["verdict", "superseded", "archived"])
def test_two_rows_that_conflict_are_marked_while_both_stand(here, save, end):
    one, other = save("Retry for 30 s"), save("Never retry")
    pair = {"memoryIdA": one, "memoryIdB": other, "reason": "Same call"}
    here.do("memory compare", verdict="conflicts_with", affectedMemoryId=other, **pair)
    here.sync()
    one, other = (here.row(each).id[-8:] for each in (one, other))
    found = here.ask("query search", query="retry").vault_text
    assert f"conflicts with {other}] {one}" in found
    assert f"conflicts with {one} and is judged wrong] {other}" in found
    if end == "verdict":
        for verdict in ("scoped", "conflicts_with", "scoped"):
            loser = {"affectedMemoryId": other} if verdict == "conflicts_with" else {}
            assert here.do("memory compare", verdict=verdict, **pair, **loser)["recorded"]
    elif end == "superseded":
        here.do("memory supersede", memoryId=other, newMemoryId=one)
    else:
        here.do("memory archive", memoryId=other)
    assert [here.do("memory get", memoryId=i)["conflictsWith"] for i in (one, other)] == [[], []]
