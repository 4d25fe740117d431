"""The two recipes in CONTRIBUTING.md, followed in a copy: each changes one file."""

import json
import re
import shutil

from tests.reference import ROOT


def test_a_field_and_a_migration_each_take_one_file(notion, shell, tmp_path):
    shell.run("init", notion.page)
    recipes = dict(
        re.findall(r"```(\w+)\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)
    )
    for folder in ("lore_notion", "schemas"):
        shutil.copytree(ROOT / folder, tmp_path / "copy" / folder)
    registry = json.loads((path := tmp_path / "copy/schemas/registry.json").read_text("utf-8"))
    registry["records"]["memory"]["fields"] |= json.loads(f"{{{recipes['json']}}}")
    path.write_text(json.dumps(registry))
    with (tmp_path / "copy/lore_notion/migrations/memories.py").open("a") as module:
        module.write(recipes["python"])

    def changed(*words):
        process = shell.spawn(*words, env={"PYTHONPATH": str(tmp_path / "copy")})
        said, errors = process.communicate()
        assert process.returncode == 0, errors
        return said

    changed("migrate")
    (shell.project / "notes.csv").write_text("Title,Ticket\nDrain first.,OPS-1\n")
    changed("import", "notes.csv", "--yes")
    changed("migrate", "--trim-titles", "--allow-unscoped", "--yes")
    (page,) = notion.rows(notion.databases(notion.page)["Memories"])
    assert (notion.cells(page)["Title"], notion.cells(page)["Ticket"]) == ("Drain first", "OPS-1")
