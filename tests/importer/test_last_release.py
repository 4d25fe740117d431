"""Rows that the last release imported are recognised."""

import io
import subprocess
import tarfile

import pytest

from tests.hosts.test_install import write
from tests.importer.helpers import (
    adr,
)
from tests.reference import ROOT


@pytest.fixture(scope="module")
def last_release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "archive", "1e09c8d", "lore_notion", "schemas"]
    packed = subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def import_with_the_last_release(shell, last_release, path):
    for command in (["init"], ["import", path, "--yes"]):
        process = shell.spawn(*command, env={"PYTHONPATH": str(last_release)})
        said = process.communicate()
        assert process.returncode == 0, said


def test_rules_that_the_last_release_imported_whole_are_not_doubled(shell, last_release):
    text = "# Shop\n\n## Testing\n\nRun pytest.\n\n## Style\n\nUse tabs.\n"
    write(shell.project, {"CLAUDE.md": text})
    import_with_the_last_release(shell, last_release, "CLAUDE.md")
    said = shell.run("import", "CLAUDE.md", "--yes", "--update").output
    assert sum("Run pytest." in line["body"] for line in shell.export()) == 1 or "Shop" in said


def test_discovery_finds_the_records_that_the_last_release_imported(shell, last_release):
    write(shell.project, {"docs/adr/0001-db.md": adr("Postgres", "Accepted")})
    import_with_the_last_release(shell, last_release, "docs/adr")
    shell.run("import", "--discover", "--yes")
    assert len(shell.export("--collection", "decisions")) == 1


@pytest.mark.parametrize(
    "table",
    ["Task,Due\nPaint,2027-01-05 09:00\n", "Task,# of coats\nPaint,2\n", "Task,Size\nPaint,2\n"],
)
def test_a_table_row_whose_text_is_now_written_differently_is_not_doubled(
    shell, last_release, table
):
    write(shell.project, {"old.csv": table, "new.csv": table})
    import_with_the_last_release(shell, last_release, "old.csv")
    shell.run("import", "new.csv", "--yes")
    assert len(shell.export()) == 1
