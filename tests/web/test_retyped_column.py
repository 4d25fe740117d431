"""A row's page, after somebody changed a column's type in Notion."""

import pytest


@pytest.fixture
def retyped_row(notion, shell):
    shell.run("init", notion.page)
    memories = notion.databases(notion.page)["Memories"]
    notion.ada.add_column(memories, "Size", "multi_select")
    page = notion.ada.add_row(memories, {"Title": "Limits", "Size": ["large"]})
    shell.run("sync")
    notion.ada.retype_column(memories, "Size", "number")
    notion.ada.edit(page, {"Size": 5})
    shell.run("sync", "--full")
    return page


def test_a_row_opens_after_a_list_column_became_a_number(retyped_row, served):
    assert served.http.get(f"/rows/{retyped_row}").status_code == 200
