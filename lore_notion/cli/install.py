"""`lore install`."""

import os
import shutil
from pathlib import Path

import click

from lore_notion.cli.output import note, say, say_json, warn
from lore_notion.cli.terminal import Terminal
from lore_notion.client.detach import start_detached
from lore_notion.hosts.codex import codex_config
from lore_notion.hosts.files import HostFiles
from lore_notion.hosts.launch import LONG_NAME, Launch, Scope, launch_for
from lore_notion.hosts.parts import Server
from lore_notion.hosts.registry import HOSTS, Host
from lore_notion.model.errors import InvalidInput, LoreError, Misuse, SyncError
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings, load_settings

_FIRST_SYNC_S = 15.0


@click.command("install")
@click.option(
    "--client",
    type=click.Choice([*HOSTS, "all"]),
    help="Default: claude, codex, cursor, and the others if this machine has them.",
)
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that the assistant opens. Default: that of .lore.yaml.",
)
@click.option("--shared", is_flag=True, help="Write files for the team to commit.")
@click.option("--user", is_flag=True, help="Cover every checkout and worktree on this machine.")
@click.option("--cursor-global", is_flag=True, help="For Cursor, write ~/.cursor, for this vault.")
@click.option("--print-config", type=click.Choice(["json", "toml"]), help="Only print the server.")
@click.option("--uninstall", is_flag=True, help="Take Lore's entries out, and classic's.")
@click.option("--yarn-pnp/--no-yarn-pnp", hidden=True, expose_value=False)
@click.option("-y", "--yes", is_flag=True, hidden=True, expose_value=False)
def install_command(
    client: str | None,
    project: Path | None,
    shared: bool,
    user: bool,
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
    if shared and (user or cursor_global):
        raise Misuse("--shared writes the project's files, not yours.", hint="Run the two apart.")
    settings = load_settings(project, required=not (uninstall or print_config or user))
    root = settings.config_root or settings.cwd
    if print_config:
        _print(launch_for(root, os.environ, Scope.LOCAL), print_config)
        return
    hosts = _chosen(client or ("all" if uninstall else None), for_user=user)
    if not uninstall:
        _first_sync(settings)
    failed, scopes = [], set()
    for host in hosts:
        at_home = user or (cursor_global and host.key == "cursor")
        files = HostFiles(host, None if at_home else (project or root).resolve(), os.environ)
        try:
            launch = None if uninstall else files.launch(None if user else root, shared=shared)
            _apply(files, launch)
            scopes |= {launch.scope} if launch else set()
        except (LoreError, OSError) as error:
            failed.append(host.name)
            warn(str(error))
    if Scope.SHARED in scopes and not shutil.which(LONG_NAME):
        warn(f"Shared files run `{LONG_NAME}`, which is not on your PATH. Add it, or use --user.")
    if failed:
        raise LoreError(f"It could not set up {' or '.join(failed)}.")
    if shared and not uninstall:
        say("Commit these files. They do nothing for a teammate who has not installed Lore.")


def _chosen(client: str | None, *, for_user: bool) -> list[Host]:
    if client:
        return [host for host in HOSTS.values() if client in ("all", host.key)]
    usual = () if for_user else [host for host in HOSTS.values() if host.by_default]
    if not (found := [h for h in HOSTS.values() if h in usual or h.is_here(os.environ)]):
        raise InvalidInput(
            "No assistant was found on this machine.", hint="Name one with --client."
        )
    return found


def _print(launch: Launch, form: str) -> None:
    if form == "toml":
        say(codex_config("", launch).rstrip())
    else:
        entry = Server(project="", user="", reference="${NAME}").entry(launch, "", {})
        say_json({"mcpServers": {"lore": entry}})


def _apply(files: HostFiles, launch: Launch | None) -> None:
    name, edits = files.host.name, files.edits(launch)
    for edit in edits:
        files.apply(edit)
        say(f"{name}: {'wrote' if edit.after.strip() else 'removed'} {edit.path}")
    if not edits:
        say(f"{name}: nothing to change.")
    elif launch:
        say(f"  {files.host.next_step}")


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
