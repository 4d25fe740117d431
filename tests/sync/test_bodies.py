"""Edits to real pages arrive exactly, and touch nothing else, in both API versions."""

import json

import pytest

from lore_notion.model.errors import InvalidInput
from lore_notion.model.plan import Plan, Step
from lore_notion.sandbox import Fault
from lore_notion.store.conflicts import current_value, resolve, resolve_with
from lore_notion.store.plans import apply_plan
from lore_notion.store.restore import plan_restore_since
from lore_notion.store.undo import plan_undo

UPLOAD = "![Plan](https://prod-files-secure.s3.us-west-2.amazonaws.com/a.png?X-Amz-Signature=1)"


def toggle(*lines):
    return "\n".join(["<details>", "<summary>More</summary>", *lines, "</details>"])


def table(*rows):
    cells = ("".join(f"<td>{cell}</td>\n" for cell in row.split()) for row in rows)
    return '<table header-row="true">\n' + "".join(f"<tr>\n{c}</tr>\n" for c in cells) + "</table>"


@pytest.fixture(params=["2026-03-11", "2026-12-01"])
def here(request, team):
    return team.replica("here", settings={"notion.apiVersion": request.param})


@pytest.fixture
def page_of(team, here):
    def make(body, collection="memories"):
        page = team.add(collection, "Page", body, at=team.time.now() - 900)
        assert here.sync(full=True).ok
        team.notion.log.clear()
        return page

    return make


def change(here, page, old, new):
    assert old in here.row(page).body
    here.update(page, body=here.row(page).body.replace(old, new))


def person_changes(team, page, old, new):
    assert old in team.notion.body(page)
    team.ada.edit(page, body=team.notion.body(page).replace(old, new))


def sent(team):
    return json.dumps([write.body for write in team.writes()])


@pytest.mark.parametrize("collection", ["memories", "tasks", "decisions"])
@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        ("Match `^api.example.com$` only.", "api.example.com", r"api\.example\.com"),
        (toggle("\t```python", "if a:", "go()", "\t```"), "go()", "    go()"),
        ("Call [it](https://hooks.example.com/run?id=7&signature=abc123) now.", "now", "later"),
        ("Call [it](https://hooks.example.com/run?id=7&signature=abc123) now.", "abc", "xyz"),
        ("- [ ] Ship it", "[ ]", "[x]"),
        ("Add + 5 to it.", "+ 5", "- 5"),
        ("Say it loudly.", "loudly", "**loudly**"),
        ("- One\n\t- Two", "- Two", "1. Two"),
        ("## Title", "##", "###"),
        ("Keep __this__ as it is.".replace("_", "\\_"), "as it is", "literal"),
        ("```bash\nls\n```", "bash", "python"),
        ('<callout icon="💡">\n\tMind it\n</callout>', "💡", "🔥"),
        ('Note {color="red"}', "red", "blue"),
        ("See [deploy.sh](http://deploy.sh).", "http://deploy.sh", "https://example.com/d"),
        (table("a b", "c d"), "<td>d</td>", "<td>`d`</td>"),
    ],
)
def test_the_smallest_edit_reaches_notion_once(team, here, page_of, collection, body, old, new):
    page = page_of(f"First.\n{body}\nLast.", collection)
    wanted, ids = team.notion.body(page).replace(old, new), team.notion.block_ids(page)
    change(here, page, old, new)
    assert here.sync().ok
    assert team.notion.body(page) == wanted == here.row(page).body.replace("\\_", "_")
    assert (len(team.writes()), here.conflicts()) == (1, [])
    assert {ids[0], ids[-1]} <= set(team.notion.block_ids(page))


def test_text_beside_an_upload_changes_and_the_upload_is_never_sent(team, here, page_of):
    page = page_of(toggle("\tsame", f"\t{UPLOAD}", "\tsame", "\tOld word"))
    change(here, page, "Old word", "New word")
    change(here, page, "</summary>\n\tsame", "</summary>\n\tfirst")
    assert here.sync().ok
    assert "first\n\t![Plan]" in team.notion.body(page) and "New word" in team.notion.body(page)
    assert "amazonaws" not in sent(team) and not team.notion.damaged_uploads


def test_a_paragraph_goes_between_two_uploads(team, here, page_of):
    page = page_of(f"{UPLOAD}\n{UPLOAD.replace('a.png', 'b.png')}")
    change(here, page, ")\n![", ")\nBetween.\n![")
    assert here.sync().ok
    assert [block["type"] for block in team.notion.blocks(page)] == ["image", "paragraph", "image"]
    assert (team.notion.damaged_uploads, here.conflicts()) == ([], [])


def test_a_passage_that_cannot_be_placed_is_a_conflict_and_the_rest_lands(team, here, page_of):
    page = page_of(toggle(f"\t{UPLOAD}", f"\t{UPLOAD.replace('a.png', 'b.png')}") + "\nOld")
    change(here, page, ")\n\t![", ")\n\tBetween.\n\t![")
    change(here, page, "Old", "New")
    assert here.sync().ok
    assert here.conflicts() == [("body", "Between.", "")]
    assert team.notion.body(page).endswith("New") and "amazonaws" not in sent(team)


def test_an_upload_that_a_new_text_leaves_out_stays_and_status_says_so(team, here, page_of):
    page = page_of(f"Old\n{UPLOAD}")
    here.update(page, body="Another text")
    assert here.sync().ok
    assert team.notion.body(page).startswith("Another text\n![Plan]")
    assert "keeps an upload" in here.notices() and here.conflicts() == []


def test_text_in_a_synced_reference_is_kept_as_a_conflict_and_never_sent(team, here, page_of):
    original = team.old_memory("Original", "<synced_block>\n\tShared text\n</synced_block>")
    url = team.notion.blocks(original)[0]["details"]["url"]
    page = page_of(f'Before\n<synced_block_reference url="{url}"/>\nAfter')
    change(here, page, "Shared", "Altered")
    change(here, page, "After", "Later")
    change(here, original, "Shared text", "Shared words")
    assert here.sync().ok
    assert team.notion.body(page).endswith("Later") and "Shared words" in team.notion.body(original)
    assert "<synced" not in sent(team) and not team.notion.synced_rewrites
    assert ["Altered" in ours for _, ours, _ in here.conflicts()] == [True]


def test_a_new_row_leaves_out_what_only_notion_can_make_and_names_it(team, here):
    row = here.create("memories", "Copy", f"One\n\n{UPLOAD}\n\nTwo")
    assert here.sync().ok
    assert team.notion.body(here.row(row).id) == "One\nTwo"
    assert here.conflicts() == [("body", UPLOAD, "")]


@pytest.mark.parametrize(
    ("body", "ours", "theirs"),
    [
        (table("a b", "c d", "e f", "g h"), ("<td>c<", "<td>C<"), ("<td>h<", "<td>H<")),
        (table("a b", "c d"), ("<td>c<", "<td>C<"), ("<td>d<", "<td>D<")),
        (table("a b", "c d"), ("<td>c<", "<td>C<"), ("</td>\n</tr>", "</td>\n<td>n</td>\n</tr>")),
        (toggle("\tOne", "\tTwo"), ("One", "1"), ("Two", "2")),
        (toggle("\tOne"), ("More", "Less"), ("One", "Other")),
        ("- [ ] Ship it", ("Ship it", "Ship it soon"), ("[ ]", "[x]")),
        ("```python\na = 1\nb = 2\n```", ("a = 1", "a = 3"), ("b = 2", "b = 4")),
    ],
)
def test_edits_to_different_parts_of_one_block_both_land(team, here, page_of, body, ours, theirs):
    page = page_of(body)
    change(here, page, *ours)
    person_changes(team, page, *theirs)
    assert here.sync().ok
    assert team.notion.body(page) == body.replace(*ours).replace(*theirs) == here.row(page).body
    assert here.conflicts() == []


def test_an_edit_follows_a_block_that_a_person_moved(team, here, page_of):
    page = page_of("Alpha one\nBeta two\nGamma three")
    change(here, page, "Alpha one", "Alpha one, edited")
    team.ada.edit(page, body="Beta two\nGamma three\nAlpha one")
    assert here.sync().ok
    assert team.notion.body(page) == "Beta two\nGamma three\nAlpha one, edited"


@pytest.fixture
def conflicted(team, here, page_of):
    page = page_of("One\nRetry twice\nThree\nFour")
    here.update(page, body="One\nRetry once\nThree\nFour, ours")
    team.ada.edit(page, body="One, theirs\nRetry thrice\nThree\nFour")
    assert here.sync().ok
    assert team.notion.body(page) == "One, theirs\nRetry thrice\nThree\nFour, ours"
    (conflict,) = here.cache.conflicts.all()
    assert (conflict.base, conflict.ours, conflict.theirs) == (
        "Retry twice",
        "Retry once",
        "Retry thrice",
    )
    team.ada.edit(page, body=f"New\n{team.notion.body(page)}\nAppended")
    here.sync()
    return page, conflict


def test_keeping_ours_replaces_the_passage_and_nothing_else(team, here, conflicted):
    page, conflict = conflicted
    resolve(here.store, [conflict], here.vault.cause("test"), keep_ours=True)
    assert here.sync().ok
    assert team.notion.body(page) == "New\nOne, theirs\nRetry once\nThree\nFour, ours\nAppended"
    assert here.cache.db.value("SELECT count(*) FROM conflict_bodies") == 0


def test_a_merged_text_takes_the_place_of_both(team, here, conflicted):
    page, conflict = conflicted
    person_changes(team, page, "thrice", "four times")
    here.sync()
    assert current_value(here.store, conflict, here.row(page)) == "Retry four times"
    resolve_with(here.store, conflict, "* Retry\n* _Then_ stop", here.vault.cause("test"))
    assert here.sync().ok
    assert "theirs\n- Retry\n- *Then* stop\nThree" in team.notion.body(page)


def test_a_merged_table_row_must_fit_its_table(team, here, page_of):
    page = page_of(table("a b", "c d"))
    change(here, page, "<td>c<", "<td>ours<")
    person_changes(team, page, "<td>c<", "<td>theirs<")
    here.sync()
    (conflict,), cause = here.cache.conflicts.all(), here.vault.cause("test")
    with pytest.raises(InvalidInput, match="rows of 2 cells"):
        resolve_with(here.store, conflict, "Just words", cause)
    resolve_with(here.store, conflict, "| both | d |", cause)
    assert here.sync().ok
    assert team.notion.body(page) == table("a b", "both d")


def run(here, *steps):
    return here.cache.runs.get(apply_plan(here.store, Plan("test", "", [*steps]), "test").run_id)


@pytest.mark.parametrize(
    ("old", "new"),
    [("[ ]", "[x]"), ("+ 5", "- 5"), ("Add", "*Add*"), ("http://go.sh", "https://b.example")],
)
def test_an_undo_does_not_trash_a_row_that_a_person_edited(team, here, old, new):
    values = {"Title": "Made", "body": "- [ ] Add + 5\n\nRun go.sh"}
    edited, untouched = (Step(str(team.new_id()), "memories", "Made", values) for _ in "ab")
    made = run(here, edited, untouched)
    assert here.sync().ok
    pages = [here.row(step.row_id).id for step in (edited, untouched)]
    team.wait(70)
    person_changes(team, pages[0], old, new)
    apply_plan(here.store, plan_undo(here.store, made), "test")
    here.sync()
    assert [team.notion.in_trash(page) for page in pages] == [False, True]


def test_an_undo_takes_back_the_passages_that_nobody_changed_since(team, here, page_of):
    page = page_of("One\nTwo\nThree")
    made = run(here, Step(page, "memories", "", {"body": "1\nTwo\n3"}, {"body": "One\nTwo\nThree"}))
    here.sync()
    person_changes(team, page, "3", "Drei")
    here.sync()
    (skip,) = apply_plan(here.store, plan_undo(here.store, made), "test").skipped
    assert (here.row(page).body, skip.reason) == ("One\nTwo\nDrei", "its body changed since")


@pytest.mark.parametrize("overwritten", ["Oops", ""])
def test_restored_text_goes_before_a_note_that_was_added_since(team, here, page_of, overwritten):
    page, since = page_of("One\nTwo\nThree", "tasks"), team.time.now()
    team.wait(120)
    team.ada.edit(page, body=overwritten)
    here.sync()
    here.do("task close", taskId=page, reason="Shipped")
    here.sync()
    apply_plan(here.store, plan_restore_since(here.store, since + 60, bool, "Restore"), "test")
    assert here.sync().ok
    assert team.notion.body(page).startswith("One\nTwo\nThree\n## Closed")
    assert team.notion.body(page).endswith("done\nShipped")


def test_a_link_that_notion_added_is_no_edit_of_ours(team, here):
    row = here.create("memories", "Release", "Run deploy.sh first.\nWait.\nTell the team.")
    here.sync()
    page = here.row(row).id
    person_changes(team, page, "first", "now")
    here.update(page, body="Run deploy.sh first.\nWait.\nTell everybody.")
    assert here.sync().ok
    assert (
        team.notion.body(page) == "Run [deploy.sh](http://deploy.sh) now.\nWait.\nTell everybody."
    )
    assert here.conflicts() == []


@pytest.mark.parametrize("edit", ["note", "tick", "removal"])
def test_a_write_whose_reply_is_lost_lands_once(team, here, page_of, edit):
    page = page_of("- [ ] Rotate\nOld", "tasks")
    if edit == "note":
        here.append(page, "Ran rotate.sh")
    else:
        change(here, page, *(("[ ]", "[x]") if edit == "tick" else ("\nOld", "")))
    team.notion.inject(Fault.lost_reply(writes=True))
    assert here.sync().ok
    assert (len(team.writes()), here.conflicts()) == (1, [])
    assert here.row(page).body == team.notion.body(page) != "- [ ] Rotate\nOld"


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("~~~py\na * b\n~~~", "```python\na * b\n```"),
        ("```\nls\n```", "```plain text\nls\n```"),
        ("```console\n$ ls\n```", "```shell\n$ ls\n```"),
        ("a | b\n--|--\n`c\\|d` | e", table("a b", "`c|d` e")),
        ("Use <name> for List<int>, at $5 or $6.", r"Use \<name\> for List\<int\>, at \$5 or \$6."),
        ("1) One\n   - Two", "1. One\n\t- Two"),
        ("Edit __init__ and _this_.", "Edit __init__ and *this*."),
        ("````md\n```js\nx\n```\n````", "````markdown\n```js\nx\n```\n````"),
    ],
)
def test_commonmark_arrives_as_it_was_meant(team, here, typed, stored):
    row = here.create("memories", "Typed", f"{typed}\n\nEnd")
    assert here.sync().ok
    assert here.row(row).body.replace("\\_", "_") == f"{stored}\nEnd"
    change(here, row, "End", "The end")
    assert here.sync().ok
    assert here.row(row).body.replace("\\_", "_") == f"{stored}\nThe end"
    assert (len(team.writes()), here.conflicts()) == (2, [])


@pytest.mark.parametrize(
    "nested", ["> " * 5_000 + "x", "".join(f"{'  ' * n}- x\n" for n in range(40))], ids=len
)
def test_nesting_past_the_limit_is_refused(here, nested):
    with pytest.raises(InvalidInput, match="nested more than 32 deep"):
        here.create("memories", "Deep", nested)


def test_machines_on_either_version_share_a_page_without_rewriting_it(team, here, page_of):
    other = team.replica("other", settings={"notion.markdownVersion": "v2"})
    mention = f'<mention-user url="user://{team.ada.id}"/>'
    page = page_of(f"**Ask** {mention}, 2 \\* 3\n{table('a b', 'c d')}\n{UPLOAD}\nOne\nTwo")
    other.sync()
    change(here, page, "One", "First")
    change(other, page, "Two", "Second")
    for _ in range(3):
        team.wait(70)
        assert here.sync().ok and other.sync().ok
    assert len(team.writes()) == 2 and team.notion.body(page).endswith("First\nSecond")
    history = here.cache.journal.of_row(here.row(page).key)
    here.configure({"notion.apiVersion": "2026-03-11", "notion.markdownVersion": "v2"})
    here.sync(bodies=True)
    later = here.cache.journal.of_row(here.row(page).key)[len(history) :]
    assert len(team.writes()) == 2 and all(change.cause.origin == "sync" for change in later)


@pytest.mark.parametrize("theirs", ["Two, theirs", "Theirs: Two"])
def test_words_added_to_our_line_during_the_write_make_a_conflict(team, here, page_of, theirs):
    page = page_of("One\nTwo\nThree")
    change(here, page, "Two", "Two, ours")

    def edit_first(entry):
        if entry.is_write:
            team.notion.before_request = lambda entry: None
            team.ada.edit(page, body=f"One\n{theirs}\nThree")

    team.notion.before_request = edit_first
    assert here.sync().ok
    assert here.conflicts() == [("body", "Two, ours", theirs)]


def test_a_passage_conflicts_on_a_row_that_has_a_conflict_over_a_list(team, here):
    page = team.old_memory("Retries")
    here.sync()
    here.update(page, Tags=["api"])
    team.ada.trash(page)
    here.sync()
    team.wait(120)
    team.ada.restore(page)
    team.ada.edit(page, body="Three tries.")
    here.sync()
    here.update(page, body="Five tries.")
    team.ada.edit(page, body="Four tries.")
    assert here.sync().errors == []
    assert here.conflicts() == [("Tags", ["api"], None), ("body", "Five tries.", "Four tries.")]


def test_a_tick_does_not_land_on_another_item_that_took_its_place(team, here, page_of):
    page = page_of("- [ ] Ship it")
    change(here, page, "[ ]", "[x]")
    team.ada.edit(page, body="- [ ] Call the bank")
    assert here.sync().ok
    assert team.notion.body(page) == "- [ ] Call the bank"
    assert [ours for _, ours, _ in here.conflicts()] == ["- [x] Ship it"]
