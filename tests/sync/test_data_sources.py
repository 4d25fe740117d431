"""A database with several data sources: only the vault's own is mirrored."""

import pytest

LIKE_MEMORIES = {"Title": "title", "Source": "select", "Tags": "multi_select"}


@pytest.fixture
def db(notion, shell):
    shell.run("init", notion.page)
    shell.run("memory", "save", "Ours", "--content", "Text")
    return notion.databases(notion.page)["Memories"]


def titles(shell):
    shell.run("sync")
    return [line["fields"]["Title"] for line in shell.export("--collection", "memories")]


def add_source(notion, db, columns):
    source = notion.ada.add_data_source(db, "Recipes", columns, first=True)
    notion.ada.add_row(source, {"Title": "Soup"})
    return source


@pytest.mark.parametrize("title", ["Memories", "Scrapbook"])
def test_a_new_machine_binds_the_source_that_has_the_vaults_columns(notion, db, make_shell, title):
    add_source(notion, db, LIKE_MEMORIES)
    notion.ada.rename_database(db, title)
    (other := make_shell()).run("init", notion.page)
    assert titles(other) == ["Ours"]


def test_a_bound_source_stays_bound_when_columns_are_added(notion, shell, db):
    source = add_source(notion, db, LIKE_MEMORIES)
    notion.ada.delete_column(db, "Synopsis")
    notion.ada.delete_option(db, "Kind", "runbook")
    shell.run("migrate")
    assert titles(shell) == ["Ours"]
    assert "Synopsis" in notion.columns(db) and set(notion.columns(source)) == set(LIKE_MEMORIES)


def test_sources_that_look_alike_are_not_guessed_between(notion, db, make_shell):
    plain = {name: kind for name, kind in notion.columns(db).items() if kind != "relation"}
    add_source(notion, db, plain)
    other, own = make_shell(), notion.data_source(db)
    said = other.run("init", notion.page, code=1).stderr
    assert "vault.databases.memories" in said and own in said and "Recipes" in said
    (other.project / ".lore.yaml").write_text(f"vault: {{databases: {{memories: {own}}}}}\n")
    other.run("init", notion.page)
    assert titles(other) == ["Ours"]


def test_a_new_database_that_is_unclear_does_not_stop_the_rest(notion, shell):
    shell.run("init", notion.page, "--layout", "classic")
    tasks = notion.ada.create_database(notion.page, "Tasks", {"Title": "title"})
    add_source(notion, tasks, {"Title": "title"})
    shell.run("sync")
    assert shell.export() == [] and "vault.databases.tasks" in shell.run("status").output
