import os
import shutil
import time

import pytest
from playwright.sync_api import sync_playwright

from lore_notion.admin.demo_vault import demo_rows
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import load_settings
from tests.support.served import serve

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture
def browser():
    if not (CHROMIUM or os.environ.get("CI")):
        pytest.skip("it needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield (launched := playwright.chromium.launch(executable_path=CHROMIUM))
        launched.close()


@pytest.fixture
def open_page(browser):
    """Logs a new browser window in to a machine's dashboard."""

    def open_at(machine, width=375):
        page = browser.new_page(base_url=machine.url, viewport={"width": width, "height": 800})
        page.goto(machine.run("ui", "--no-open").stdout.strip())
        return page

    return open_at


@pytest.fixture
def page(served, open_page):
    return open_page(served)


@pytest.fixture
def demo(notion, shell):
    """A machine that serves the demo's vault."""
    (shell.project / ".lore.yaml").write_text("sync: {pollSeconds: 0.5}\n")
    shell.run("init", notion.page)
    with OpenVault(load_settings(shell.project, os.environ | shell.env)) as vault:
        binding, pages = vault.cache.state.binding(), {}
    for row in demo_rows(binding, pages, time.time()):
        if row.id in pages:
            notion.ada.edit(pages[row.id], row.cells)
        else:
            pages[row.id] = notion.ada.add_row(row.database, row.cells, row.body, row.created)
    shell.run("sync")
    with serve(shell):
        yield shell
