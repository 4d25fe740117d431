"""What was released stays: every public name, and every stored file."""

import json
import shutil
from contextlib import closing

import pytest

from lore_notion.cache.seed import Seed, is_seed
from lore_notion.migrations.run_file import read_run
from lore_notion.settings.load import load_settings
from tests.promises.surface import released, surface
from tests.reference import ROOT

FORMAT_1 = ROOT / "fixtures/format-1"
SHOWN = json.loads((FORMAT_1 / "shown.json").read_text(encoding="utf-8"))


def test_no_public_name_is_gone_and_each_new_one_is_listed():
    now = surface()
    assert sorted(released() - now) == [], "these were released, and must stay"
    assert sorted(now - released()) == [], "run `make docs`"


def within(old, new):
    """`new`, less the keys that a later version has added."""
    if isinstance(old, dict):
        return {key: within(value, new[key]) for key, value in old.items()}
    if isinstance(old, list):
        return [within(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.fixture
def old(shell):
    (shell.project / ".lore.yaml").write_text(f"vault: {{pageId: {SHOWN['page']}}}\n")
    shell.env["LORE_OFFLINE"] = "1"
    folder = load_settings(shell.project, shell.env).vault_folder
    shutil.copytree(FORMAT_1, folder, ignore=shutil.ignore_patterns("*.json", "seed.db"))
    return shell


def test_a_cache_and_sessions_of_format_1_open_whole(old):
    old.run("check")
    assert within(SHOWN["export"], old.export("--include-archived")) == SHOWN["export"]
    for command, shown in SHOWN["commands"].items():
        assert within(shown, old.json(*command.split())) == shown, command
    status = old.json("status")
    assert [status[name] for name in ("pending", "parked", "conflicts")] == [5, 1, 1]
    assert "Café totals" in old.run("search", "cafe").stdout


def test_its_conflict_and_its_run_can_still_be_settled(old):
    old.run("sync", "resolve", "1", "--keep", "ours")
    old.run("undo", SHOWN["run"], "--yes")
    fields = {line["fields"].get("Title"): line["fields"] for line in old.export()}
    assert fields["Café totals"]["Synopsis"] == "Ours" and "From a run" not in fields
    old.run("check")


def test_a_snapshot_and_a_run_file_of_format_1_are_read():
    assert is_seed(FORMAT_1 / "seed.db")
    with closing(Seed(FORMAT_1 / "seed.db")) as seed:
        assert seed.page(SHOWN["row"]).body == "Round once."
    run = read_run((FORMAT_1 / "run.json").read_text(encoding="utf-8"), "run.json")
    assert [effect.after["Agent"] for effect in run.effects] == ["Claude Code"]
