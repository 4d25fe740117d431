"""The `lore` group: finds commands without importing them, and turns errors into one line."""

import errno
import importlib
from typing import Any

import click

from lore_notion import __version__
from lore_notion.cli.output import note
from lore_notion.model.errors import LoreError
from lore_notion.model.text import one_line

# name: (module in this package, its summary). The module's attribute is `<name>_command`.
COMMANDS = {
    "init": ("init", "Create or join a vault, and write .lore.yaml."),
    "sync": ("sync", "Pull and push once; settle conflicts and parked rows."),
    "daemon": ("daemon", "Keep the vault in sync until stopped."),
    "status": ("status", "Show what the vault holds, and how sync is doing."),
    "search": ("search", "Find memories."),
    "memory": ("memory", "Save, read and change memories."),
    "tasks": ("tasks", "Create, change and close tasks."),
    "history": ("history", "Show who changed a row, and how."),
    "restore": ("restore", "Bring back a row, or take back a bulk edit made in Notion."),
    "runs": ("runs", "List imports, restores and other runs."),
    "undo": ("runs", "Take back a run."),
    "export": ("export", "Print the vault as JSON Lines."),
    "import": ("imports", "Plan or apply an import."),
    "check": ("check", "Check the cache, and compare it with Notion."),
    "purge": ("erasing", "Erase a row's text everywhere, after a leak."),
    "forget": ("erasing", "Erase this machine's copy of the vault."),
    "auth": ("auth", "Show, store or remove the Notion token."),
    "demo": ("demo", "See it all work, with no token and no network."),
    "sandbox": ("sandbox", "Serve a stand-in for Notion on this machine."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"lore_notion.cli.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LoreError as error:
            reason = str(error)
        except BrokenPipeError:
            raise  # click ends quietly when the reader, such as `head`, has gone
        except OSError as error:
            reason = _explain(error)
        note(f"{(ctx.invoked_subcommand or 'lore').capitalize()} failed: {one_line(reason)}")
        raise click.exceptions.Exit(1)


def _explain(error: OSError) -> str:
    place = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The disk is full{place}. Free some space and run the command again."
    return f"{error.strerror or error}{place}. Check the path and its permissions."


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "--version", message="lore %(version)s")
def lore() -> None:
    """Lore for Notion: your team's memory, kept in Notion and mirrored on this machine."""
