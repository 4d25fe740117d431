"""The two commands that assistants' hooks run as processes."""

import click

from lore_notion.cli.operations import build
from lore_notion.cli.output import warn
from lore_notion.model.errors import InvalidInput
from lore_notion.sessions.worker import work

sessions_command = build("sessions", "Assistants' sessions, which are kept on this machine alone.")
assert isinstance(sessions_command, click.Group)


@sessions_command.command("work")
@click.option("--first", hidden=True)
def work_command(first: str | None) -> None:
    """Do the autosaves that wait. The hooks and the daemon start this by themselves.

    \b
    Example:
      lore sessions work
    """
    for failure in work(first):
        warn(failure)


@click.command("hooks")
@click.argument("name", type=click.Choice(["wakeup", "autosave", "session-end"]))
@click.option("--agent", metavar="NAME", help="The assistant, unless LORE_AGENT_NAME names it.")
@click.option("--config-root", metavar="FOLDER", help="As LORE_CONFIG_ROOT.")
def hooks_command(name: str, agent: str | None, config_root: str | None = None) -> None:
    """Run one of an assistant's hooks, with its event as JSON on stdin. It always exits 0.

    `lore install` sets them up.

    \b
    Example:
      lore hooks wakeup
    """
    # `lore_notion.__main__` takes every real call, so this is reached only from Python.
    raise InvalidInput("A hook needs a process of its own.", hint=f"Run `lore hooks {name}`.")
