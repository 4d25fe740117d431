"""Links between notes, in one import and across several."""

from unicodedata import normalize

import pytest

from tests.hosts.test_install import write
from tests.importer.helpers import run, titled


def test_updating_from_one_file_keeps_its_links_to_other_rows(here):
    run(here, "notes", {"a.md": "# A\n\nSee [B](b.md) and [[b]].\n", "b.md": "# B\n\nText\n"})
    before = titled(here, "A")["body"]
    run(here, "notes/a.md", update=True)
    assert titled(here, "A")["body"] == before


@pytest.mark.parametrize("link", ["[[../kit/Ovens]]", "[[Café]]"])
def test_obsidians_links_resolve(here, link):
    files = {"kit/Ovens.md": "Hot.\n", normalize("NFD", "Café.md"): "Open.\n"}
    run(here, "notes", files | {"bread/Rye.md": f"See {link}.\n"})
    assert "notion.so" in titled(here, "Rye")["body"]


def test_an_update_on_a_second_machine_leaves_unchanged_links_alone(team, here):
    files = {"a.md": "# A\n\nSee [B](b.md).\n", "b.md": "# B\n\nText\n"}
    run(here, "notes", files)
    team.wait(5), here.sync(), team.wait(200), here.sync(), (other := team.replica()).sync()
    write(other.project / "notes", files)
    assert other.do("import", path=str(other.project / "notes"), update=True)["changes"] == []
