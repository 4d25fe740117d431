"""`lore mcp`."""

import click

from lore_notion.mcp.stdio import run_server


@click.command("mcp")
@click.option("--optional", is_flag=True, help="Offer no tools in a folder that has no vault.")
@click.option("--folder", metavar="PATH", help="Work as if started in this folder.")
def mcp_command(optional: bool, folder: str | None) -> None:
    """Serve Lore's tools to an assistant over stdio.

    It syncs while no daemon does. Its writes are one run, which `lore undo` can take back. If the
    set-up is broken it stays up, and each call says what to fix.

    \b
    Example:
      claude mcp add lore -- lore mcp
    """
    run_server(optional=optional, folder=folder)
