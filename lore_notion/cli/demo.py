"""`lore demo`: the real daemon and the real commands, against the sandbox."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import click

from lore_notion.admin.demo_vault import demo_handbook, demo_rows
from lore_notion.cache.file import Cache
from lore_notion.cli.output import say
from lore_notion.model.errors import LoreError
from lore_notion.model.progress import BodyDue
from lore_notion.runtime.vault import OpenVault
from lore_notion.sandbox import Behaviour, Sandbox, serve
from lore_notion.settings.load import load_settings
from lore_notion.sync.progress import last_sync_at

_WITH_TABLE = "Rate limiting at the billing endpoint"
_TRASHED = "Staging mail goes to the catch-all inbox"
_ILLUSTRATED = "Postmortem: 212 customers charged twice"
# A mention and an upload belong to one workspace, so the vault's file cannot hold them.
_ILLUSTRATION = """\
Reviewed by <mention-user url="user://{user}"/>.
![Charges by the minute](https://files.example.com/charges.png?X-Amz-Signature=0)"""
_AGENT = "Claude Code"
_SAVED = "Payout files go to the bank"
_MISTAKE = "The cut-off is 17:00 UTC."
_CORRECTION = "The cut-off is 15:00 UTC. Later files wait a day."
_SETTINGS = """\
notion:
  rateLimit: {requestsPerSecond: 1000, burstSize: 50}
sync: {pollSeconds: 0.5}
curation: {proposeUnscoped: false}
"""
_TIMEOUT_S = 60


@click.command("demo")
@click.option("--keep", is_flag=True, help="Leave it running, to try from another shell.")
def demo_command(keep: bool) -> None:
    """Watch an agent save a memory, a person correct it in Notion, and the next session get it.

    It runs against a stand-in for Notion, needs no token and no network, and keeps nothing.

    \b
    Example:
      lore demo --keep
    """
    notion = Sandbox(behaviour=Behaviour(query_lag_s=0.2, requests_per_minute=None))
    notion.after_request = lambda entry: notion.log.clear()
    with ExitStack() as stack:
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lore-demo-")))
        demo = _Demo(notion, folder, stack.enter_context(serve(notion)))
        pages = demo.fill()
        with demo.daemon() as cache:
            demo.show(cache, pages)
            if keep:
                demo.stay()


class _Demo:
    def __init__(self, notion: Sandbox, folder: Path, base_url: str) -> None:
        self._notion = notion
        self._ada = notion.person("Ada")
        self._folder = folder
        self._own = {
            "LORE_HOME": str(folder / "home"),
            "LORE_CONFIG_ROOT": str(folder),
            "LORE_NOTION_BASE_URL": base_url,
            "NOTION_API_TOKEN": notion.token,
            "LORE_EMBEDDINGS": "off",
        }
        others = {k: v for k, v in os.environ.items() if not k.startswith(("LORE_", "NOTION_"))}
        self._env = others | self._own | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}

    def fill(self) -> dict[str, str]:
        """Returns each title's page."""
        _heading("A stand-in for Notion is up on this machine, with an empty page.")
        (self._folder / ".lore.yaml").write_text(_SETTINGS)
        self._lore("init", self._ada.create_page("Team vault"), shown=False)
        with OpenVault(load_settings(self._folder, self._env)) as vault:
            binding = vault.cache.state.binding()
        ids: dict[str, str] = {}
        pages = {}
        for row in demo_rows(binding, ids, time.time()):
            if row.id not in ids:
                ids[row.id] = self._ada.add_row(row.database, row.cells, row.body, row.created)
                pages[row.title] = ids[row.id]
            else:
                self._ada.edit(ids[row.id], row.cells)
        self._ada.append(pages[_ILLUSTRATED], _ILLUSTRATION.format(user=self._ada.id))
        say(f"`lore init` made its seven databases, and a team has typed in {len(ids)} rows.")
        return pages

    @contextmanager
    def daemon(self) -> Iterator[Cache]:
        _heading("$ lore daemon &")
        command = [sys.executable, "-m", "lore_notion", "daemon"]
        quiet = subprocess.DEVNULL
        with (
            subprocess.Popen(
                command, cwd=self._folder, env=self._env, stdout=quiet, stderr=quiet
            ) as process,
            OpenVault(load_settings(self._folder, self._env)) as vault,
        ):
            self._process = process
            try:
                yield vault.cache
            finally:
                process.terminate()

    def show(self, cache: Cache, pages: dict[str, str]) -> None:
        took = self._until(
            lambda: bool(last_sync_at(cache)) and not cache.pages.bodies_due(BodyDue.FIRST)
        )
        say(f"Mirrored {sum(cache.rows.counts().values())} rows in {took}.")
        self._lore("status")
        self._correct_a_memory(cache)
        self._edit_together(cache, pages[_WITH_TABLE])
        self._ask_the_handbook()
        self._trash(cache, pages[_TRASHED])
        self._lore("check", "--deep")

    def _correct_a_memory(self, cache: Cache) -> None:
        _heading("An agent saves what it has learnt, and gets the time wrong.")
        self._lore("memory", "save", _SAVED, "--content", _MISTAKE, agent=_AGENT)
        self._until(lambda: not cache.outbox.row_keys())
        # The save answered with a provisional id. Now that the row has a page, it has that page's.
        (page,) = [row.id for row in cache.rows.each("memories") if row.title == _SAVED]
        # An edit before the new page is read back would look as if Notion had lost our words.
        self._until(lambda: not _awaits_reading_back(cache, page))
        say(f"The daemon has sent it to Notion, as the page {page}.")
        _heading(f'In Notion, Ada corrects the page: "{_CORRECTION}"')
        self._ada.edit(page, body=self._notion.body(page).replace(_MISTAKE, _CORRECTION))
        took = self._until(lambda: _CORRECTION in _mirrored_body(cache, page))
        say(f"The mirror had it after {took}.")
        _heading("The next session starts with her correction.")
        self._lore("wake-up", "automate the payout files", "--mode", "task-only", agent=_AGENT)

    def _ask_the_handbook(self) -> None:
        _heading("The team's handbook is in Notion too, outside the vault.")
        pages: dict[str, str] = {}
        for title, parent, body in demo_handbook():
            pages[title] = self._ada.create_page(title, pages.get(parent))
            self._ada.append(pages[title], body)
        time.sleep(self._notion.behaviour.query_lag_s)
        self._lore("sources", "add", self._notion.url(next(iter(pages.values()))))
        self._lore("search", "who can approve a refund over 500 euros", "-n", "1")

    def _trash(self, cache: Cache, trashed: str) -> None:
        _heading(f'In Notion, Ada trashes "{_TRASHED}".')
        self._ada.trash(trashed)
        time.sleep(self._notion.behaviour.query_lag_s)
        say("The daemon looks in the trash once a minute, and a sync asks it to look now.")
        self._lore("sync")
        self._until(lambda: getattr(cache.rows.get(trashed), "archived", False))
        say(f"It is archived here. `lore restore {trashed}` would bring it back.")

    def _edit_together(self, cache: Cache, page: str) -> None:
        mirrored = partial(_mirrored_body, cache, page)
        _heading("In one table, Ada changes a 5 to 8 while an agent changes a 10 to 20.")
        (self._folder / "edited.md").write_text(mirrored().replace(">10<", ">20<"), "utf-8")
        # Requests for the page wait until both have edited, so that neither sees the other's edit.
        both_edited = threading.Event()
        self._notion.before_request = lambda entry: page in entry.path and both_edited.wait()
        with ThreadPoolExecutor() as pool:
            try:
                self._ada.edit(page, body=self._notion.body(page).replace(">5<", ">8<"))
                update = ("memory", "update", page, "--content-file", "edited.md")
                agent = pool.submit(self._lore, *update, agent=_AGENT)
                self._until(lambda: agent.done() or ">20<" in mirrored())
            finally:
                both_edited.set()
            agent.result()
        self._until(
            lambda: all(
                ">8<" in body and ">20<" in body for body in (mirrored(), self._notion.body(page))
            )
        )
        _heading(
            f"Notion and the mirror have both edits, with {cache.conflicts.count()} conflicts:"
        )
        lines = self._notion.body(page, "v2").splitlines()
        say("\n".join(line for line in lines if line.startswith("|")))

    def stay(self) -> None:
        _heading("It is still running. To try it from another shell:")
        for name, value in self._own.items():
            say(
                f"  $env:{name}={json.dumps(value)}"
                if os.name == "nt"
                else f"  export {name}={shlex.quote(value)}"
            )
        say(f"  {shlex.quote(sys.executable)} -m lore_notion wake-up")
        self._lore("ui", "--no-open")
        say("Ctrl-C stops it, and nothing is kept.")
        try:
            while self._process.poll() is None:
                time.sleep(0.2)
        except KeyboardInterrupt:
            return

    def _lore(self, *arguments: str, shown: bool = True, agent: str = "") -> None:
        if shown:
            _heading(f"$ {shlex.join(['lore', *arguments])}")
        command = [sys.executable, "-m", "lore_notion", *arguments]
        done = subprocess.run(
            command,
            cwd=self._folder,
            env=self._env | {"PYTHONUTF8": "1", "LORE_AGENT_NAME": agent},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        if shown:
            say(done.stdout.rstrip())
        if done.returncode:
            raise LoreError(f"`lore {arguments[0]}` failed in the demo. {done.stderr}")

    def _until(self, condition: Callable[[], bool]) -> str:
        began = time.monotonic()
        while not condition():
            if self._process.poll() is not None or time.monotonic() - began > _TIMEOUT_S:
                raise LoreError(
                    "The demo's daemon stopped or timed out.", hint="Please report this."
                )
            time.sleep(0.05)
        return f"{time.monotonic() - began:.1f} s"


def _mirrored_body(cache: Cache, page: str) -> str:
    row = cache.rows.get(page)
    return row.body if row else ""


def _awaits_reading_back(cache: Cache, page: str) -> bool:
    row = cache.rows.get(page)
    state = row and cache.pages.get(row.key)
    return not state or state.unrendered


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)
