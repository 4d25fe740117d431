import time

import pytest

from tests.support.legacy import fill_legacy


@pytest.fixture
def legacy(notion, shell):
    """A machine with only the `.lore.yaml` of a damaged vault. `notion.made` names its pages."""
    notion.made = fill_legacy(notion.ada, notion.page, time.time())
    (shell.project / ".lore.yaml").write_text(f"vault:\n  pageId: {notion.page}\n")
    shell.env["LORE_USER_NAME"] = "Bo"
    return shell
