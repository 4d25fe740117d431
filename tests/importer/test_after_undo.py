"""Importing again after the first import was undone."""

from tests.hosts.test_install import write
from tests.importer.helpers import adr, rows, run, titled


def test_importing_after_an_undo_brings_the_mentions_back(here):
    write(here.project, {"notes/a.md": "# Deploys\n\nDrain AuthService first.\n"})
    done = here.do("import", path=str(here.project / "notes"), yes=True)
    assert len(rows(here, "facts")) == 1
    here.do("memory undo", run=done["runId"], yes=True)
    run(here, "notes")
    assert len(rows(here, "facts")) == 1


def test_importing_after_an_undo_uses_what_the_file_says_now(here):
    write(here.project, {"adr/0001-db.md": adr("Postgres", "On ice")})
    done = here.do("import", path=str(here.project / "adr"), yes=True)
    here.do("memory undo", run=done["runId"], yes=True)
    run(here, "adr", mappings=["On ice=deprecated"])
    assert titled(here, "Postgres")["Status"] == "deprecated"
