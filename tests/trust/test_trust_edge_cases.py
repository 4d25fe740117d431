"""Citations, facts and verdicts in awkward states."""

import shutil
from dataclasses import replace

import pytest

from lore_notion.model.registry import EXTRA
from tests.trust.test_answers import FIVE, save, search
from tests.trust.test_citations import RETRY, Repository


@pytest.fixture
def repo(here):
    return Repository(here)


def teammate_of(team, repo):
    """Another machine, whose checkout has the same commits and nothing uncommitted."""
    other = Repository(team.replica())
    shutil.rmtree(other.folder / ".git")
    shutil.copytree(repo.folder / ".git", other.folder / ".git")
    other.git("reset", "-q", "--hard")
    repo.replica.sync(), other.replica.sync()
    return other


def test_two_machines_that_verify_leave_a_memory_fresh_where_its_text_is(team, repo, here):
    memory = repo.save("src/retry.py:10-12")
    other = teammate_of(team, repo)
    memory = here.row(memory).id
    for each, text in ((repo, "jitter"), (other, "more jitter")):
        each.write("src/retry.py", RETRY.replace("line 11", text))
        each.replica.do("memory verify", memoryId=memory)
    here.sync(), other.replica.sync(), here.sync()
    stale = ["may be stale" in e.replica.ask("query recall").text for e in (repo, other)]
    assert not all(stale)


def test_a_file_that_is_not_committed_yet_is_not_gone_for_a_teammate(team, repo, here):
    repo.write("src/jitter.py", "new\n")
    memory = repo.save(content="The jitter is in src/jitter.py.")
    assert teammate_of(team, repo).states(here.row(memory).id) == ["unknown"]


def test_an_import_of_ignored_notes_is_not_stale_for_a_teammate(team, repo, here):
    repo.write(".gitignore", "home\n.lore.yaml\nnotes\n", commit=True)
    repo.write("notes/deploys.md", "# Deploys\n\nNever on a Friday.\n")
    here.do("import", path=str(repo.folder / "notes"), yes=True)
    assert "may be stale" not in teammate_of(team, repo).replica.ask("query recall").text


def test_a_file_cited_before_its_first_commit_is_followed_through_a_rename(repo):
    repo.write("src/jitter.py", "one\ntwo\n")
    memory = repo.save("src/jitter.py")
    repo.git("add", "-A"), repo.git("commit", "-qm", "Add")
    repo.git("mv", "src/jitter.py", "src/noise.py"), repo.git("commit", "-qm", "Rename")
    assert repo.states(memory) == ["moved"]


def test_after_a_squash_merge_and_a_verify_an_edit_is_noticed(repo, here):
    repo.git("checkout", "-qb", "feature")
    repo.write("src/retry.py", RETRY.replace("line 11", "jitter"), commit=True)
    memory = repo.save("src/retry.py:10-12")
    repo.git("checkout", "-q", "main"), repo.git("merge", "-q", "--squash", "feature")
    repo.git("commit", "-qm", "Squashed"), repo.git("branch", "-qD", "feature")
    here.do("memory verify", memoryId=memory)
    repo.write("src/retry.py", RETRY.replace("line 11", "no jitter"), commit=True)
    assert repo.states(memory) == ["changed"]


def test_a_link_typed_among_the_citations_survives_a_verify(team, repo, here):
    link = "https://example.com/acme/billing/blob/main/read%20me.py#L10-L20"
    memory = team.add("memories", "Typed", Citations=link)
    here.sync()
    here.do("memory verify", memoryId=memory)
    here.sync()
    assert team.notion.cells(memory)["Citations"] == link


def test_a_decision_that_affects_a_file_is_found_though_it_cites_another(repo, here):
    repo.write("src/tax.py", "rate\n", commit=True)
    why = "As src/retry.py does."
    here.do("decision create", decision="Round half even", rationale=why, affects=["src/tax.py"])
    found = here.do("query recall", files=["src/tax.py"])["memories"]
    assert [each["title"] for each in found] == ["Round half even"]


def test_an_import_with_update_leaves_no_row_stale_against_its_own_file(repo, here):
    repo.write("docs/deploys.md", "# Deploys\n\nNever on a Friday.\n", commit=True)
    folder = str(repo.folder / "docs")
    here.do("import", path=folder, yes=True)
    repo.write("docs/deploys.md", "# Deploys\n\nNever on a Friday.\n\n", commit=True)
    here.do("import", path=folder, update=True, yes=True)
    assert "may be stale" not in here.ask("query recall").text


def test_a_replaced_state_is_not_stale_for_what_the_last_one_cited(repo, here):
    state = {"title": "Retry limit", "subject": "retry limit", "replace": True}
    here.do("memory save", **state, content="Three.", cites=["src/retry.py:10-12"])
    repo.git("rm", "-q", "src/retry.py"), repo.write("src/limits.py", "five\n", commit=True)
    memory = here.do("memory save", **state, content="Five.", cites=["src/limits.py"])["id"]
    assert repo.states(memory) == ["unchanged"]


def judged(here):
    loser = save(here, "Webhook timeout", "It is 10 seconds.")
    winner = save(here, "Deliveries", "They get 30 seconds.")
    pair = {"memoryIdA": winner, "memoryIdB": loser, "reason": "Measured"}
    here.do("memory compare", **pair, verdict="conflicts_with", affectedMemoryId=loser)
    here.sync()
    return here.row(winner).id, here.row(loser).id


def test_superseding_on_a_new_machine_ends_the_conflict_of_a_renamed_loser(team, here):
    winner, loser = judged(here)
    here.do("memory update", memoryId=loser, title="The old timeout")
    here.sync()
    (other := team.replica()).sync()
    other.do("memory supersede", memoryId=loser, newMemoryId=winner)
    assert other.do("fact list", predicate="conflicts_with")["facts"] == []


def test_a_search_does_not_name_a_loser_that_is_now_for_another_reader(team, here):
    _, loser = judged(here)
    here.do("memory update", memoryId=loser, scope="user:here")
    here.sync()
    (other := team.replica()).sync()
    assert "Webhook timeout" not in other.ask("query search", query="deliveries").text


def test_an_archived_loser_does_not_make_a_search_confident(here):
    _, loser = judged(here)
    here.do("memory archive", memoryId=loser)
    assert not search(here, "webhook timeout")["confident"]


def test_words_strewn_over_a_long_page_do_not_make_it_an_answer(here):
    filler = "The daemon reads each page again after an edit in Notion.\n\n" * 60
    parts = ("A page has a parent.", "A trashed page leaves search.", "The retry policy is fixed.")
    save(here, "Sources", filler.join(f"{part}\n\n" for part in parts))
    for title, content in FIVE.items():
        save(here, title, content)
    assert not search(here, "what is our parental leave policy?")["confident"]


def test_an_upgrade_drops_the_copy_of_citations_that_was_held_as_a_teams_column(team, repo, here):
    memory = repo.save("src/retry.py:10-12")
    here.sync()
    row, binding = here.row(memory), here.cache.state.binding()
    (column,) = binding.sources[row.database].by_field["Citations"]
    # A release that does not know the column mirrors it under its id.
    copy = {EXTRA + column.id: row.local["Citations"]}
    with here.cache.transaction():
        here.cache.rows.put(replace(row, local=row.local | copy, base=row.base | copy), row)
    team.ada.edit(row.id, {"Citations": "Makefile"})
    team.wait(120), here.sync(full=True)
    assert [each["path"] for each in repo.cited(memory)] == ["Makefile"]
    assert "src/retry.py" not in here.ask("query search", query="retries").text
