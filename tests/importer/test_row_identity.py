"""A file has one row through renames and edits, and never takes the row of another."""

from tests.hosts.test_install import write
from tests.importer.helpers import adr, bodies, rows, run, titled, titles
from tests.trust.test_citations import Repository


def test_two_repositories_keep_their_own_section_of_the_same_name(team, here):
    Repository(here, "acme/billing")
    run(here, "", {"CLAUDE.md": "## Testing\n\nRun pytest.\n"})
    team.wait(5), here.sync(), (other := team.replica()).sync()
    Repository(other, "acme/shop")
    run(other, "", {"CLAUDE.md": "## Testing\n\nRun npm test.\n"}, update=True)
    assert bodies(other) == ["Run npm test.", "Run pytest."]


def test_a_subfolder_does_not_overwrite_its_parents_note_of_the_same_name(here):
    files = {"index.md": "# Overview\n\nThe shop.\n", "api/index.md": "# Overview\n\nThe API.\n"}
    run(here, "docs", files)
    run(here, "docs/api", update=True)
    assert bodies(here) == ["The API.", "The shop."]


def test_a_second_folder_does_not_overwrite_the_first_folders_record(here):
    run(here, "billing/adr", {"0001-database.md": adr("Database", "Accepted")})
    run(here, "shop/adr", {"0001-database.md": adr("Database", "Rejected")}, update=True)
    assert sorted(row["Status"] for row in rows(here)) == ["accepted", "rejected"]


def test_unrelated_folders_of_one_name_outside_the_checkout_stay_apart(here, tmp_path):
    run(here, tmp_path / "bakery/notes", {"README.md": "# Bakery\n\nOvens are lit at four.\n"})
    run(here, tmp_path / "harbour/notes", {"README.md": "# Harbour\n\nBoats pay.\n"}, update=True)
    assert titles(here) == ["Bakery", "Harbour"]


def test_an_archived_row_stays_archived_after_its_note_was_retitled(here):
    run(here, "notes", {"a.md": "# Deploys\n\nOn Mondays.\n"})
    run(here, "notes", {"a.md": "# Releases\n\nOn Mondays.\n"}, update=True)
    here.update(titled(here, "Releases")["id"], archived=True)
    run(here, "notes")
    assert titles(here) == []


def test_an_archived_row_stays_archived_when_discovery_follows_a_plain_import(here):
    run(here, "docs/adr", {"0001-db.md": adr("Postgres", "Accepted")})
    here.update(titled(here, "Postgres")["id"], archived=True)
    run(here, "")
    assert titles(here) == []


def test_a_note_that_gains_a_status_is_not_doubled(here):
    run(here, "decisions", {"queue.md": "# Queue\n\nWe use one queue.\n"})
    text = "# Queue\n\nStatus: accepted\n\nWe use one queue.\n"
    run(here, "decisions", {"queue.md": text}, update=True)
    assert titles(here) == ["Queue"]


def test_swapped_files_are_cited_only_by_their_own_rows(here):
    one, two = "# One\n\nBins go out on Sunday.\n", "# Two\n\nKeys are in the safe.\n"
    run(here, "notes", {"a.md": one, "b.md": two})
    run(here, "notes", {"a.md": two, "b.md": one}, update=True)
    assert "notes/a.md" not in titled(here, "One")["Citations"]


def test_swapped_files_are_followed_through_a_later_edit(here):
    one, two = "# One\n\nBins go out on Sunday.\n", "# Two\n\nKeys are in the safe.\n"
    run(here, "notes", {"a.md": one, "b.md": two})
    run(here, "notes", {"a.md": two, "b.md": one}, update=True)
    run(here, "notes", {"b.md": "# One\n\nThe council now comes every Friday.\n"}, update=True)
    assert titles(here) == ["One", "Two"]


def test_a_renamed_note_keeps_its_row_when_its_old_name_is_used_again(here):
    old = "# Rota\n\nAda opens and Bo closes.\n"
    run(here, "notes", {"rota.md": old})
    (here.project / "notes/rota.md").unlink()
    run(here, "notes", {"2026.md": old.replace("Rota", "Rota of 2026")}, update=True)
    run(here, "notes", {"rota.md": "# Rota\n\nCy does it all.\n"}, update=True)
    assert titles(here) == ["Rota", "Rota of 2026"]


def test_a_new_record_does_not_take_the_row_of_a_deleted_one_with_the_same_boilerplate(here):
    rest = "\n## Consequences\n\nThe platform team runs it, and reviews this choice each year.\n"
    run(here, "adr", {"0001-redis.md": adr("Redis", "Accepted") + rest})
    (here.project / "adr/0001-redis.md").unlink()
    run(here, "adr", {"0002-kafka.md": adr("Kafka", "Accepted") + rest}, update=True)
    assert titles(here) == ["Kafka", "Redis"]


def test_discovery_after_importing_one_copy_of_the_rules_doubles_nothing(here):
    text = "## Testing\n\nRun pytest.\n"
    write(here.project, {"CLAUDE.md": text, "AGENTS.md": text})
    run(here, "CLAUDE.md")
    run(here, "")
    assert titles(here) == ["Testing"]


def test_rules_moved_to_agents_md_behind_a_pointer_are_not_doubled(here):
    text = "## Testing\n\nRun pytest.\n"
    run(here, "", {"CLAUDE.md": text})
    run(here, "", {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": text}, update=True)
    assert titles(here) == ["Testing"]


def test_two_repositories_that_import_before_they_sync_keep_their_own_rows(team, here):
    (other := team.replica()).sync()
    for replica, name in ((here, "billing"), (other, "shop")):
        Repository(replica, f"acme/{name}")
        run(replica, "", {"CLAUDE.md": f"## Testing\n\nTest the {name}.\n"})
    for replica in (here, other, here, other):
        team.wait(200), replica.sync()
    run(other, "", update=True)
    assert bodies(other) == ["Test the billing.", "Test the shop."]


def test_a_row_with_an_id_that_changes_its_collection_is_not_doubled(here):
    for kind in ("note", "task"):
        run(here, "in", {"work.csv": f"ID,Title,Kind\n1,Paint,{kind}\n"}, update=True)
    assert titles(here) == ["Paint"]


def test_a_note_that_gets_its_first_title_back_is_retitled_again(here):
    for title in ("Deploys", "Releases", "Deploys"):
        run(here, "notes", {"a.md": f"# {title}\n\nOn Mondays.\n"}, update=True)
    assert titles(here) == ["Deploys"]


def test_one_copy_of_the_rules_after_discovery_doubles_nothing(here):
    text = "## Testing\n\nRun pytest.\n"
    run(here, "", {"CLAUDE.md": text, "AGENTS.md": text})
    run(here, "CLAUDE.md")
    assert titles(here) == ["Testing"]


def test_folders_with_the_same_names_are_each_found_again(here):
    for _ in "12":
        for team in ("billing", "shop", "web"):
            run(here, f"{team}/notes", {"a.md": f"# A\n\nOf the {team}.\n"}, update=True)
    assert bodies(here) == ["Of the billing.", "Of the shop.", "Of the web."]
