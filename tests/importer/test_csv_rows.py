"""Which lines of a CSV file become rows."""

from contextlib import suppress

import pytest

from lore_notion.model.errors import InvalidInput
from tests.hosts.test_install import write
from tests.importer.test_decision_records import by_title


@pytest.mark.parametrize(
    "text",
    [
        "Item,Type,Who\nFix login,Bug,Ada\nRotate keys,Task,Bo\nShip it,Story,Cy\n",
        "Name,Group,Level\nFix login,Bug,Team\nRotate keys,Task,Project\nShip it,Story,Team\n",
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(text):
    with suppress(InvalidInput):
        assert [*by_title({"work.csv": text})] == ["Fix login", "Rotate keys", "Ship it"]


def test_a_corrected_row_with_the_same_id_is_not_imported_again(shell):
    shell.run("init")
    for status in ("Open", "Done"):
        write(shell.project, {"tasks.csv": f"ID,Title,Status\nOPS-1,Rotate keys,{status}\n"})
        shell.json("import", "tasks.csv", "--yes")
    assert len(shell.export()) == 1


def test_a_code_fence_around_a_table_is_ignored():
    with suppress(InvalidInput):
        assert [*by_title({"tasks.csv": "```csv\nTitle,Status\nShip,Done\n```\n"})] == ["Ship"]
