"""The `lore` group: finds commands without importing them, and turns errors into one line."""

import errno
import importlib
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from lore_notion.cli.output import SAVED, note
from lore_notion.model.errors import CacheError, LoreError, Misuse
from lore_notion.model.text import one_line
from lore_notion.model.version import VERSION

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_TABLE = "operations"  # the module that builds a command from the operation table
# For each heading, name: (module in this package, summary). Its attribute is `<name>_command`.
_SECTIONS = {
    "Recall": {
        "search": (_TABLE, "Find memories, facts, tasks and documents."),
        "recall": (_TABLE, "List memories, or those about some files."),
        "ask": (_TABLE, "Answer a question from the facts, or show those about an entity."),
        "wake-up": (_TABLE, "Print the context for the start of a session."),
        "audit": (_TABLE, "List what is due for review."),
        "sources": (_TABLE, "Add, list and read other Notion pages to search."),
        "sessions": ("sessions", "Search and rebuild assistants' sessions."),
    },
    "Record": {
        "memory": (_TABLE, "Save, read and change memories."),
        "decision": (_TABLE, "Record and follow decisions."),
        "fact": (_TABLE, "Record and invalidate facts."),
        "tasks": (_TABLE, "Track work."),
        "inbox": (_TABLE, "Review proposed memories."),
        "pinned": (_TABLE, "Keep memories in front of every session."),
        "procedures": (_TABLE, "Find, propose and deprecate procedures."),
        "entities": (_TABLE, "List, alias and merge entities."),
        "promote": (_TABLE, "Copy a memory to another vault."),
        "project": (_TABLE, "List and describe projects."),
    },
    "Run": {
        "init": ("init", "Create or join a vault, and write .lore.yaml."),
        "auth": ("auth", "Show, store or remove the Notion token."),
        "daemon": ("daemon", "Keep the vault in sync until stopped."),
        "ui": ("daemon", "Open the daemon's dashboard."),
        "mcp": ("mcp", "Serve the tools to an assistant."),
        "install": ("install", "Give your assistants Lore's tools and hooks."),
        "run": ("proxy", "Run any assistant with memory, through the proxy."),
        "proxy": ("proxy", "Serve that proxy until stopped."),
        "hooks": ("sessions", "Run an assistant's hook."),
        "sync": (_TABLE, "Pull and push once; settle conflicts and parked rows."),
        "status": (_TABLE, "Show what the vault holds, and how sync is doing."),
        "index": (_TABLE, "Fetch the search model, and embed what is waiting."),
        "check": (_TABLE, "Check the cache, and compare it with Notion."),
        "doctor": ("doctor", "Check the whole set-up, and say what to do next."),
        "profile": ("profile", "Install, choose and migrate to a vocabulary."),
        "completion": ("completion", "Print a shell's completion script."),
    },
    "Tidy": {
        "sweeps": (_TABLE, "List and run the scheduled upkeep."),
        "dream": (_TABLE, "Merge and trim memories; review that, or roll it back."),
        "digest": (_TABLE, "Write a project's digest."),
        "debt": (_TABLE, "Find what needs attention, and make tasks of it."),
        "conflicts": (_TABLE, "Find memories that may repeat or contradict each other."),
    },
    "Move and repair": {
        "migrate": (_TABLE, "Repair a project, or add missing columns."),
        "vault": (_TABLE, "Bring an old vault up to date."),
        "export": (_TABLE, "Write the vault as JSON Lines, CSV or Markdown."),
        "import": (_TABLE, "Plan or apply an import."),
        "mine": (_TABLE, "Save a folder's text files as memories."),
        "lore-md": (_TABLE, "Import or export .lore.md."),
        "snapshot": (_TABLE, "Back the mirror up, or seed a new machine."),
        "history": (_TABLE, "Show who changed a row, and how."),
        "restore": (_TABLE, "Bring back a row, or take back a bulk edit made in Notion."),
        "runs": (_TABLE, "List imports, MCP sessions and other runs."),
        "undo": (_TABLE, "Take back a run."),
        "purge": (_TABLE, "Erase a row's text everywhere, after a leak."),
        "forget": (_TABLE, "Erase this machine's copy of the vault."),
    },
    "Try": {
        "demo": ("demo", "See it all work, with no token and no network."),
        "sandbox": ("sandbox", "Serve a stand-in for Notion on this machine."),
    },
}
COMMANDS = {name: entry for section in _SECTIONS.values() for name, entry in section.items()}
# Every MCP action is also `lore <tool> <action>`, and these tools have no listed command's name.
UNLISTED = {
    name: (_TABLE, f"The actions of the MCP tool lore-{name}.")
    for name in ("context", "query", "task", "procedure")
}
_NOTION_INTERNAL = ("eval", "costs")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _NOTION_INTERNAL and not ctx.resilient_parsing:
            ctx.invoked_subcommand = cmd_name
            raise LoreError(
                f"`lore {cmd_name}` is Notion-internal, and this Lore does not have it."
            )
        name, summary = (COMMANDS | UNLISTED).get(cmd_name, (_TABLE, ""))
        module = importlib.import_module(f"lore_notion.cli.{name}")
        command: click.Command | None = (
            module.build(cmd_name, summary)
            if name == _TABLE
            else getattr(module, f"{cmd_name}_command")
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{name:10}", summary) for name, (_, summary) in commands.items()]
                )

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        found = [
            CompletionItem(n, help=summary)
            for n, (_, summary) in COMMANDS.items()
            if n.startswith(incomplete)
        ]
        return [*found, *click.Command.shell_complete(self, ctx, incomplete)]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (CacheError, OSError) as error:
            if ctx.meta.get(SAVED):
                return _end_after_saving(error)
            if isinstance(error, BrokenPipeError):
                raise  # click ends quietly when the reader, such as `head`, has gone
            reason = _explain(error) if isinstance(error, OSError) else str(error)
        except Misuse as error:
            raise click.UsageError(str(error)) from error
        except LoreError as error:
            reason = str(error)
        note(f"{(ctx.invoked_subcommand or 'lore').capitalize()} failed: {one_line(reason)}")
        raise click.exceptions.Exit(1)


def _end_after_saving(error: CacheError | OSError) -> None:
    """It is no failure: whoever saw one would repeat the write."""
    cause = error.message if isinstance(error, CacheError) else f"{error}."
    with suppress(OSError):
        note(f"The change is saved, but the command could not finish. {one_line(cause)}")
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()  # or Python would try again as it exits, and fail then


def _explain(error: OSError) -> str:
    place = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The disk is full{place}. Free some space and run the command again."
    return f"{error.strerror or error}{place}. Check the path and its permissions."


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, "--version", message="lore %(version)s")
def lore() -> None:
    """Lore for Notion: your team's memory, kept in Notion and mirrored on this machine."""
