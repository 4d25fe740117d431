"""Importing a folder of architecture decision records."""

import pytest

from lore_notion.importer.sources import Choices, read_texts
from tests.hosts.test_install import write


def by_title(texts, folder="notes"):
    lines = read_texts(
        {name: text.encode() for name, text in texts.items()}, folder, Choices()
    ).lines
    return {line.values.get("Title"): line.values for line in lines}


def record(title, status="Accepted", more=""):
    return f"# {title}\n\nDate: 2024-01-05\n\n## Status\n\n{status}\n\n## Context\n\n{more}\n"


@pytest.mark.parametrize(
    "text",
    [
        "# Use Postgres\n\n- Status: Accepted\n- Superseded by: N/A\n\nText.\n",
        "---\nstatus: accepted\nsuperseded_by: null\n---\n# Use Postgres\n\nText.\n",
        "# Use Postgres\n\n- Status: Accepted\n- Superseded by:\n\nText.\n",
    ],
)
def test_an_unfilled_superseded_by_leaves_a_decision_in_force(text):
    assert by_title({"0001-use-postgres.md": text}, "adr")["Use Postgres"]["Status"] == "accepted"


def test_a_number_in_a_records_prose_supersedes_nothing():
    prose = "We want one scheduler, which\nreplaces the 2 cron hosts."
    texts = {"0002-db.md": record("Use Postgres"), "0007-jobs.md": record("Jobs", more=prose)}
    assert by_title(texts, "adr")["Use Postgres"]["Status"] == "accepted"


def test_an_unfilled_template_does_not_refuse_its_folder():
    status = "{proposed | rejected | accepted | superseded by [ADR-0005](0005-example.md)}"
    texts = {
        "adr-template.md": f"---\nstatus: {status}\ndate: {{YYYY-MM-DD}}\n---\n# {{title}}\n",
        "0001-db.md": record("Use Postgres"),
    }
    assert [*by_title(texts, "decisions")] == ["Use Postgres"]


def test_a_dated_record_about_templates_is_imported():
    texts = {"20240105-use-jinja-templates.md": record("Use Jinja")}
    assert [*by_title(texts, "adr")] == ["Use Jinja"]


@pytest.mark.parametrize(
    ("top", "status"),
    [
        ("**Status:** ~~Accepted~~ Deprecated\nDate: 2024-01-05\n* Deciders: Cy", "deprecated"),
        ("| Status | Date | Owner |\n|---|---|---|\n| Rejected | 2024-01-05 | Cy |", "rejected"),
    ],
)
def test_a_records_status_is_read_however_it_is_laid_out(top, status):
    values = by_title({"0001-db.md": f"# Db\n\n{top}\n\nText.\n"}, "adr")["Db"]
    assert [values[name] for name in ("Status", "Decided At", "Author")] == [
        status,
        "2024-01-05",
        "Cy",
    ]


def test_importing_again_with_a_project_moves_the_rows_into_it(shell):
    shell.run("init")
    with (shell.project / ".lore.yaml").open("a") as config:
        config.write("projects: [{name: Web, path: web}, {name: Api, path: api}]\n")
    write(shell.project, {"adr/0001-db.md": record("Use Postgres")})
    counts = []
    for more in ([], ["--project", "Web"], ["--project", "Web"], ["--project", "Api"]):
        shell.run("import", "adr", "--yes", *more)
        rows = [line["fields"] for line in shell.export() if line["collection"] == "decisions"]
        counts.append([len(row.get("Project", [])) for row in rows])
    assert counts == [[0], [1], [1], [1, 1]]
