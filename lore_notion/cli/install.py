"""`lore install`."""

import os
from pathlib import Path

import click

from lore_notion.cli.output import note, say, say_json, warn
from lore_notion.cli.terminal import Terminal
from lore_notion.client.detach import start_detached
from lore_notion.files.text_file import rewrite
from lore_notion.hosts.codex import codex_config
from lore_notion.hosts.entries import Launch, launch_for
from lore_notion.hosts.files import HOSTS, edits
from lore_notion.model.errors import LoreError, SyncError
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings, load_settings
from lore_notion.settings.variables import home_folder

_FIRST_SYNC_S = 15.0
_NEXT = {
    "claude": "Start Claude Code again, and approve the server `lore`.",
    "codex": "In Codex, trust this project, and review the hooks with /hooks.",
    "cursor": "In Cursor's settings, switch the server `lore` on.",
}


@click.command("install")
@click.option("--client", type=click.Choice([*HOSTS, "all"]), default="all", help="Default: all.")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that the assistant opens. Default: that of .lore.yaml.",
)
@click.option("--cursor-global", is_flag=True, help="For Cursor, write ~/.cursor/mcp.json.")
@click.option("--print-config", type=click.Choice(["json", "toml"]), help="Only print the server.")
@click.option("--uninstall", is_flag=True, help="Take Lore's entries out, and classic's.")
@click.option("--yarn-pnp/--no-yarn-pnp", hidden=True, expose_value=False)
@click.option("-y", "--yes", is_flag=True, hidden=True, expose_value=False)
def install_command(
    client: str,
    project: Path | None,
    cursor_global: bool,
    print_config: str | None,
    uninstall: bool,
) -> None:
    """Give assistants Lore's tools and hooks, and start the first sync.

    It changes only Lore's own entries, replaces classic's, and writes no token.

    \b
    Example:
      lore install --client claude
    """
    settings = load_settings(project, required=not (uninstall or print_config))
    root = settings.config_root or settings.cwd
    launch = launch_for(root, os.environ)
    if print_config:
        _print(launch, print_config)
        return
    if not uninstall:
        _first_sync(settings)
    failed = []
    for host in HOSTS if client == "all" else [client]:
        try:
            _apply(host, (project or root).resolve(), None if uninstall else launch, cursor_global)
        except (LoreError, OSError) as error:
            failed.append(HOSTS[host])
            warn(str(error))
    if failed:
        raise LoreError(f"It could not set up {' or '.join(failed)}.")


def _print(launch: Launch, form: str) -> None:
    if form == "toml":
        say(codex_config("", launch).rstrip())
    else:
        server = launch.server("${NAME}", {"LORE_CONFIG_ROOT": str(launch.config_root)})
        say_json({"mcpServers": {"lore": server}})


def _apply(host: str, project: Path, launch: Launch | None, for_user: bool) -> None:
    found = edits(host, project, home_folder(os.environ), launch, for_user=for_user)
    changed = [edit for edit in found if edit.after != edit.before]
    for edit in changed:
        if edit.after.strip() or edit.path.is_symlink():
            empty = "{}\n" if edit.path.suffix == ".json" else ""
            rewrite(edit.path, edit.after or empty)
        else:
            edit.path.unlink()
        say(f"{HOSTS[host]}: {'wrote' if edit.after.strip() else 'removed'} {edit.path}")
    if not changed:
        say(f"{HOSTS[host]}: nothing to change.")
    elif launch:
        say(f"  {_NEXT[host]}")


def _first_sync(settings: Settings) -> None:
    """Proves that the vault can be read. A large vault's sync continues in the background."""
    from lore_notion.runtime.sync_now import sync_once
    from lore_notion.sync.engine import timed_out

    if settings.vault.page_id is None or settings.env.offline:
        return
    with OpenVault(settings) as vault, Terminal().sync_progress(vault) as tick:
        errors = sync_once(vault, timeout_s=_FIRST_SYNC_S, tick=tick).errors
        reached = bool(vault.cache.state.binding().sources)
    if errors == [str(timed_out(_FIRST_SYNC_S))] and reached:
        start_detached("sync", cwd=str(settings.cwd))
        note("The first sync goes on in the background. `lore status` shows how far it is.")
    elif errors:
        raise SyncError(f"Nothing was installed, as the vault cannot be read. {errors[0]}")
