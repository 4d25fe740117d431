import json

import pytest

from tests.hosts.test_install import write


@pytest.fixture
def lore(notion, shell):
    shell.run("init", notion.page)
    return shell


class Importer:
    """Imports into one machine's vault, and checks that doing it again changes nothing."""

    def __init__(self, replica):
        self.replica, self.folder = replica, replica.project

    def __call__(self, path, files=None, **how):
        write(self.folder / (path or ""), files or {})
        how |= {"path": str(self.folder / path)} if path else {"discover": True}
        self.done = self.replica.do("import", **how, yes=True)
        self.said = " ".join([*self.done.get("warnings", []), *map(str, self.done["skipped"])])
        assert self.replica.do("import", **how)["changes"] == []
        return self.rows()

    def rows(self):
        """By title, with the text as `body`."""
        lines = map(json.loads, self.replica.do("export")["content"].splitlines())
        rows = [line["fields"] | line for line in lines if line["collection"] != "facts"]
        by_title = {row.get("Title") or row["Name"]: row for row in rows}
        assert len(by_title) == len(rows), "a row is doubled"
        return by_title


@pytest.fixture
def imports(here):
    return Importer(here)
