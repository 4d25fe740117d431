"""The daemon's log names the vault, run and row, and never interprets a user's text."""

import json

import pytest
from loguru import logger

from lore_notion.daemon.log import LOG_FILE, log, open_log
from lore_notion.settings.load import load_settings

TITLE = "<red>{extra}</b> {0} }{ %s"


@pytest.fixture
def read_log(tmp_path):
    def start(log_format):
        (tmp_path / ".lore.yaml").write_text("vault: {localId: abc}")
        env = {"LORE_HOME": str(tmp_path), "LORE_LOG_FORMAT": log_format}
        open_log(settings := load_settings(tmp_path, env))
        log("WARNING", f"Parked\n{TITLE}\x1b", row=TITLE, run="r1")
        log("INFO", "Stopped.", run=None)
        try:
            raise ValueError(TITLE)
        except ValueError:
            log("EXCEPTION", "Failed.")
        return (settings.vault_folder / LOG_FILE).read_text(encoding="utf-8").splitlines()

    yield start
    logger.remove()


def test_text_lines_end_with_their_context(read_log):
    lines = read_log("text")
    assert [line[20:] for line in lines[:3]] == [
        f"WARNING Parked {TITLE}\ufffd [vault=local-abc row={TITLE} run=r1]",
        "INFO    Stopped. [vault=local-abc]",
        "ERROR   Failed. [vault=local-abc]",
    ]
    assert f"ValueError: {TITLE}" in lines[3:]


def test_json_lines_have_their_context_as_fields(read_log):
    parked, stopped, failed = map(json.loads, read_log("json"))
    del parked["time"]
    assert parked == {
        "level": "warning",
        "message": f"Parked {TITLE}\ufffd",
        "vault": "local-abc",
        "row": TITLE,
        "run": "r1",
    }
    assert list(stopped) == ["time", "level", "message", "vault"]
    assert failed["traceback"].endswith(f"ValueError: {TITLE}\n")
