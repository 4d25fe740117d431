"""An export gives an empty vault the same rows."""

import json

import pytest

from tests.importer.test_export_round_trips import FORMS


def copied(make_shell, line, form, name):
    """A row as one vault has it, and as an empty vault has it after an export and an import."""
    old, new = make_shell(), make_shell()
    old.run("init"), new.run("init")
    old.run("import", "-", "--yes", input=json.dumps(line))
    old.run("export", "--format", form, "-o", name)
    new.run("import", str(old.project / name), "--yes")
    return old.export()[0], new.export()[0]


@pytest.mark.parametrize(("form", "name"), FORMS)
def test_an_export_keeps_the_end_of_a_date_range(make_shell, form, name):
    line = {"collection": "tasks", "fields": {"Title": "Fair", "Review By": "2027-01-05"}}
    line["details"] = {"Review By": {"start": "2027-01-05", "end": "2027-01-09"}}
    old, new = copied(make_shell, line, form, name)
    assert new.get("details") == old["details"]


@pytest.mark.parametrize(("form", "name"), FORMS)
@pytest.mark.parametrize("cells", [{}, {"Source": "manual", "Task State": "Done"}], ids=str)
def test_an_export_gives_an_empty_vault_the_same_cells(make_shell, form, name, cells):
    line = {"collection": "tasks", "fields": {"Title": "Fair"} | cells}
    old, new = copied(make_shell, line, form, name)
    assert new["fields"] == old["fields"]


@pytest.mark.parametrize(("form", "name"), [*FORMS, ("jsonl", "vault.jsonl")])
@pytest.mark.parametrize("body", ["> One\n>\n> Two", "> One\n>\n>\n> Two\n\n> Three\n\nAfter"])
def test_an_export_keeps_a_quote_with_an_empty_line(make_shell, form, name, body):
    line = {"collection": "memories", "fields": {"Title": "Said"}, "body": body}
    old, new = copied(make_shell, line, form, name)
    assert new["body"] == old["body"] and "Two" in new["body"]


@pytest.mark.parametrize(("form", "name"), FORMS)
def test_an_export_keeps_white_space_and_a_time_zone(make_shell, form, name):
    cells = {"Title": " Fair ", "Keywords": " a\n", "Review By": "2027-01-05T09:00:00.000+01:00"}
    detail = {"start": cells["Review By"], "time_zone": "Europe/Paris"}
    line = {"collection": "tasks", "fields": cells, "details": {"Review By": detail}}
    old, new = copied(make_shell, line, form, name)
    assert (new["fields"], new["details"]) == (old["fields"], old["details"])


def test_another_name_for_an_option_in_an_edited_export_means_that_option(shell):
    shell.run("init")
    shell.run("import", "-", "--yes", input="Task,Status\nShip,open\n")
    table = shell.run("export", "--format", "csv").stdout.replace('"open"', '"In progress"')
    shell.run("import", "-", "--update", "--yes", input=table)
    assert shell.export()[0]["fields"]["Task State"] == "in-progress"
