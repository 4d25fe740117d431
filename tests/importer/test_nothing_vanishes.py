"""Input that repeats other input, or that has no text, is imported or named."""

import pytest

from lore_notion.document.read import parse
from tests.importer.helpers import bodies, rows, run, titled, titles


def test_a_decorator_in_the_code_of_agents_rules_is_kept(here):
    run(here, "", {"CLAUDE.md": "## Models\n\n```python\n@dataclass\nclass Bun: ...\n```\n"})
    assert "@dataclass" in titled(here, "Models")["body"]


def test_a_rule_that_is_only_a_heading_does_not_vanish(here):
    said = run(here, "", {"AGENTS.md": "## Never push to main\n\n## Style\n\nUse tabs.\n"})
    assert "Never push to main" in f"{said} {rows(here)}"


def test_rules_with_one_text_keep_both_their_globs(here):
    rule = "---\ndescription: Generated\nglobs: {}\n---\nDo not edit.\n"
    files = {"a.mdc": rule.format("api/*.py"), "b.mdc": rule.format("web/*.ts")}
    run(here, "rules", files)
    assert all(glob in str(bodies(here)) for glob in ("api/*.py", "web/*.ts"))


def test_a_copied_note_with_the_same_id_does_not_vanish(here):
    front = "---\nid: 11111111-1111-4111-8111-111111111111\n---\n"
    said = run(here, "notes", {"a.md": f"{front}# A\n\nOne.\n", "b.md": f"{front}# B\n\nTwo.\n"})
    assert titles(here) == ["A", "B"] or "b.md" in said


def test_a_plain_table_beside_one_named_all_does_not_vanish(here):
    said = run(here, "in", {"todo.csv": "Task\nShip\n", "todo_all.csv": "Task\nTest\n"})
    assert "Ship" in titles(here) or "todo.csv" in said


def test_a_project_that_one_table_defines_and_another_names_is_one_row(here):
    files = {"projects.csv": "Name,Description\nPier,Wooden\n"}
    run(here, "in", files | {"tasks.csv": "Task,Project\nPaint,Pier\n"})
    assert titles(here, "projects") == ["Pier"]


def test_rows_that_differ_only_in_their_time_of_day_keep_it(here):
    for _ in "12":
        run(here, "in", {"a.csv": "Task,Due\nBake,2027-01-05 04:00\nBake,2027-01-05 14:00\n"})
    assert bodies(here) == ["- Due: 2027-01-05 04:00", "- Due: 2027-01-05 14:00"]


@pytest.mark.parametrize("column", ["# of pages", "> 5 days", "1. Step", "- or +"])
def test_a_columns_name_starts_no_block_in_the_text(imports, column):
    body = imports("in", {"a.csv": f"Name,{column}\nA,3\n"}, update=True)["A"]["body"]
    assert [block.plain for block in parse(body)] == [f"{column}: 3"]


def test_a_title_above_a_pointer_is_no_rule(here):
    run(here, "", {"CLAUDE.md": "# Rules\n\n@AGENTS.md\n", "AGENTS.md": "## Style\n\nUse tabs.\n"})
    assert titles(here) == ["Style"]
