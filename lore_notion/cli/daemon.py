"""`lore daemon`."""

import click

from lore_notion.app.syncing import make_engine
from lore_notion.cli.common import open_vault
from lore_notion.daemon.run import Daemon


@click.command("daemon")
def daemon_command() -> None:
    """Keep this machine's copy and Notion in step, until SIGTERM or Ctrl-C.

    It outlives outages, reloads .lore.yaml when that changes, and logs to stderr and to
    daemon.log in the vault's folder. One daemon serves every checkout of a vault.

    \b
    Example:
      lore daemon
    """
    with open_vault() as vault:
        make_engine(vault, timed=True).stop(0)  # a missing token is for now, not for the log
        Daemon(vault.settings, vault.store, lambda now: make_engine(vault, now, timed=True)).run()
