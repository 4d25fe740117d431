"""`lore daemon`, its service, and `lore ui`."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable

import click

from lore_notion.cli.output import json_option, say, say_json
from lore_notion.cli.terminal import settings_here
from lore_notion.hosts.service import MANAGERS, Service, service_for
from lore_notion.model.errors import AuthError, LoreError
from lore_notion.model.text import one_line
from lore_notion.runtime.locks import STOP_FILE, running_daemon
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings, load_settings
from lore_notion.settings.token import TOKEN_VARIABLE, find_token

_TIMEOUT_S = 90.0
_manager_option = click.option(
    "--manager",
    type=click.Choice([*MANAGERS.values()]),
    default=MANAGERS.get(sys.platform, "systemd"),
    help="Default: this system's.",
)


@click.group("daemon", invoke_without_command=True)
@click.option("--log-format", type=click.Choice(["text", "json"]), help="Default: text.")
def daemon_command(log_format: str | None) -> None:
    """Keep this machine's copy and Notion in step, until SIGTERM or Ctrl-C.

    It outlives outages, keeps the search model warm, runs the sweeps, serves the dashboard, and
    reloads .lore.yaml when that changes. One daemon serves every checkout.

    \b
    Example:
      lore daemon
    """
    if click.get_current_context().invoked_subcommand is None:
        from lore_notion.cli.operations import parsed, printed_by
        from lore_notion.daemon.routes import Commands
        from lore_notion.daemon.start import run_daemon

        os.environ.update({"LORE_LOG_FORMAT": log_format} if log_format else {})
        with OpenVault(settings_here()) as vault:
            run_daemon(vault, Commands(printed_by, parsed))


@daemon_command.command("status")
@json_option
def status_command(as_json: bool) -> None:
    """Say whether this vault's daemon is running, and exit 1 if it is not.

    \b
    Example:
      lore daemon status
    """
    daemon = running_daemon(load_settings().vault_folder)
    if as_json:
        say_json(
            {"running": bool(daemon), "url": daemon and daemon.url, "pid": daemon and daemon.pid}
        )
    if daemon is None:
        raise _not_running()
    if not as_json:
        say(f"Running as process {daemon.pid}. `lore status` shows how sync is doing.")


def _not_running() -> LoreError:
    return LoreError("No daemon is running.", hint="Start `lore daemon`, or `lore daemon install`.")


@daemon_command.command("stop")
def stop_command() -> None:
    """Stop this vault's daemon, once its writes in flight have been answered.

    \b
    Example:
      lore daemon stop
    """
    say("Stopped." if _stop(load_settings()) else "No daemon is running.")


def _stop(settings: Settings) -> bool:
    folder = settings.vault_folder
    if (daemon := running_daemon(folder)) is None:
        return False
    (folder / STOP_FILE).touch()
    if not _wait_until(lambda: not running_daemon(folder)):
        raise LoreError(
            "The daemon has not stopped.", hint=f"It is safe to kill process {daemon.pid}."
        )
    return True


def _wait_until(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + _TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


@daemon_command.command("install")
@_manager_option
@click.option("--print", "only_print", is_flag=True, help="Only print the service's file.")
def install_command(manager: str, only_print: bool) -> None:
    """Run the daemon as your own service: now, at each login, and again if it fails.

    \b
    Example:
      lore daemon install
    """
    settings = load_settings()
    service = _service(settings, manager)
    if only_print:
        say(service.content.decode("utf-16" if manager == "schtasks" else "utf-8").rstrip())
        return
    service_settings = load_settings(
        env={n: v for n, v in os.environ.items() if n != TOKEN_VARIABLE}
    )
    if settings.vault.page_id and find_token(service_settings) is None:
        raise AuthError(
            f"A service would have no token, as {TOKEN_VARIABLE} is never written to disk.",
            hint="Run `lore auth login`, or set NOTION_API_TOKEN_FILE, and try again.",
        )
    if service.path.exists():
        _run(service.stop, required=False)
    _stop(settings)
    service.path.parent.mkdir(parents=True, exist_ok=True)
    service.path.write_bytes(service.content)
    say(f"Wrote {service.path}.")
    _run(service.start, required=True)
    say("Waiting for the daemon to start.")
    if not _wait_until(lambda: (daemon := running_daemon(settings.vault_folder)) and daemon.url):
        raise LoreError(
            "The service is installed, but its daemon has not started.",
            hint=f"Run `lore daemon` to see why, or read the service's log in {manager}.",
        )
    say("The daemon is running. `lore status` shows it, and `lore ui` opens its dashboard.")
    if manager == "systemd":
        say("To keep it running after you log out: sudo loginctl enable-linger $USER")


@daemon_command.command("uninstall")
@_manager_option
def uninstall_command(manager: str) -> None:
    """Stop the service, and remove it. The mirror stays.

    \b
    Example:
      lore daemon uninstall
    """
    settings = load_settings()
    service = _service(settings, manager)
    if not service.path.exists():
        say("No service is installed for this vault.")
        return
    _run(service.stop, required=False)
    _stop(settings)
    service.path.unlink()
    say(f"Removed {service.path}.")


def _service(settings: Settings, manager: str) -> Service:
    return service_for(
        manager, settings.config_root or settings.cwd, settings.vault_folder, os.environ
    )


def _run(commands: list[list[str]], *, required: bool) -> None:
    for command in commands:
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            failure = (done.stderr or done.stdout or "no reason given") if done.returncode else ""
        except OSError as error:
            failure = str(error.strerror)
        if failure and required:
            raise LoreError(
                f"`{shlex.join(command)}` failed: {one_line(failure, 200)}.",
                hint="Fix that and install again, or use a container or `lore daemon`.",
            )


@click.command("ui")
@click.option("--no-open", is_flag=True, help="Only print the link.")
def ui_command(no_open: bool) -> None:
    """Open the running daemon's dashboard. Its link lets a browser in for five minutes.

    \b
    Example:
      lore ui
    """
    from lore_notion.daemon.access import login_path, token_in

    folder = load_settings().vault_folder
    daemon = running_daemon(folder)
    if not (daemon and daemon.url):
        raise _not_running()
    say(link := daemon.url + login_path(token_in(folder), time.time()))
    if not no_open and sys.stdout.isatty():
        import webbrowser

        webbrowser.open(link)
