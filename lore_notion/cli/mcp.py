"""`lore mcp`."""

import os
from contextlib import closing

import click

from lore_notion.cli.output import note
from lore_notion.model.errors import LoreError


@click.command("mcp")
def mcp_command() -> None:
    """Serve Lore's tools to an assistant over stdio.

    It syncs while no daemon does. Its writes are one run, which `lore undo` can take back. If the
    set-up is broken it stays up, and each call says what to fix.

    \b
    Example:
      claude mcp add lore -- lore mcp
    """
    from lore_notion.mcp.backend import McpBackend
    from lore_notion.mcp.server import serve

    with closing(McpBackend()) as backend:
        try:
            backend.start()
        except (LoreError, OSError) as error:
            if os.environ.get("LORE_BACKGROUND_AGENT") == "true":
                raise  # nobody would read the explanation
            note(f"[lore] {error}")
        serve(backend.call)
