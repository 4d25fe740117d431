"""`lore daemon`."""

import click

from lore_notion.cli.common import open_vault


@click.command("daemon")
def daemon_command() -> None:
    """Keep this machine's copy and Notion in step, until SIGTERM or Ctrl-C.

    It outlives outages, keeps the search model warm, reloads .lore.yaml when that changes, and
    logs to stderr and to daemon.log in the vault's folder. One daemon serves every checkout.

    \b
    Example:
      lore daemon
    """
    from lore_notion.app.serving import run_daemon

    with open_vault() as vault:
        run_daemon(vault)
