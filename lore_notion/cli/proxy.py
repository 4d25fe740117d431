"""`lore proxy` and `lore run`."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import threading
from functools import partial
from pathlib import Path

import click

from lore_notion.cli.output import note, say, warn
from lore_notion.cli.terminal import settings_here
from lore_notion.client.detach import start_detached
from lore_notion.daemon.access import token_in
from lore_notion.files.atomic import write_private
from lore_notion.hosts.registry import HOSTS, Host
from lore_notion.hosts.routing import Offer, Route
from lore_notion.llm.backends import BEFORE_PROXY
from lore_notion.model.errors import InvalidInput
from lore_notion.ops.operation import FRESH_FOR_S
from lore_notion.proxy.serving import serving
from lore_notion.proxy.upstreams import Upstreams
from lore_notion.runtime.locks import daemon_syncs
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings
from lore_notion.sync.progress import last_sync_at

_KEY_FILE = "proxy.token"
_CANNOT_START, _NOT_FOUND = 126, 127


@click.command("proxy")
@click.option("--port", type=click.IntRange(0, 65_535), default=0, help="Default: any free one.")
@click.option(
    "--port-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write its base URL to this file, once it listens.",
)
def proxy_command(port: int, port_file: Path | None) -> None:
    """Give memory to any program that asks a model through it, until stopped.

    It speaks Anthropic's Messages and OpenAI's Responses and Chat Completions, on loopback only.
    Its base URL holds a key, so keep that to yourself.

    \b
    Example:
      lore proxy --port 8787
    """
    settings, stopping = settings_here(), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    _catch_up(settings)
    key, upstreams = token_in(settings.vault_folder, _KEY_FILE), Upstreams(settings)
    with serving(settings, upstreams, key, warn, port) as address:
        if port_file:
            write_private(port_file, f"{address}/{key}")
        else:
            say("\n".join(f"{name}={url}" for name, url in _base_urls(address, key).items()))
        note(f"Listening at {address}. Ctrl-C stops it.")
        while not stopping.wait(0.5):
            pass


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def run_command(command: tuple[str, ...]) -> None:
    """Run an assistant through the proxy, and exit with its status.

    With no COMMAND, it runs the first of claude, codex, opencode and pi that is on PATH. Any other
    program gets ANTHROPIC_BASE_URL and OPENAI_BASE_URL.

    \b
    Example:
      lore run -- claude --continue
    """
    settings, key, failures = settings_here(), secrets.token_urlsafe(24), dict[str, None]()
    name, *arguments = command or [_an_assistant().key]
    if (program := shutil.which(name)) is None:
        note(f"Run failed: {name} is not a program on PATH.")
        raise click.exceptions.Exit(_NOT_FOUND)
    upstreams = Upstreams(settings)
    _catch_up(settings)
    with (
        tempfile.TemporaryDirectory(prefix="lore-run-") as folder,
        serving(settings, upstreams, key, failures.setdefault) as address,
    ):
        route = _route(HOSTS.get(Path(name).stem), settings, upstreams, address, key, Path(folder))
        if route.warning:
            warn(f"{name} gets no memory from the proxy. {route.warning}")
        added = _base_urls(address, key) | _without_web_proxy() | route.env
        # For the language model that an autosave may start after this has ended.
        before = json.dumps({each: os.environ.get(each) for each in added})
        env = {BEFORE_PROXY: before, **os.environ, **added}
        status = _run([program, *route.arguments, *arguments], env)
    for failure in failures:  # only now, as the assistant had the screen
        warn(failure)
    raise click.exceptions.Exit(status if status >= 0 else 128 - status)


def _catch_up(settings: Settings) -> None:
    """The proxy reads only the mirror, so with no daemon that is synced once, in the background."""
    if settings.vault.page_id and not settings.env.offline:
        with OpenVault(settings) as vault:
            age_s = vault.clock.now() - (last_sync_at(vault.cache) or 0)
        if age_s > FRESH_FOR_S and not daemon_syncs(settings.vault_folder):
            start_detached("sync")


def _base_urls(address: str, key: str) -> dict[str, str]:
    return {"ANTHROPIC_BASE_URL": f"{address}/{key}", "OPENAI_BASE_URL": f"{address}/{key}/v1"}


def _without_web_proxy() -> dict[str, str]:
    """A web proxy could not reach this machine's loopback, and would see the key."""
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
        return {}
    others = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    return dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(filter(None, [others, "127.0.0.1"])))


def _an_assistant() -> Host:
    if found := next((h for h in HOSTS.values() if h.router and h.program(os.environ)), None):
        return found
    names = ", ".join(host.key for host in HOSTS.values() if host.router)
    raise InvalidInput(f"None of {names} is on PATH.", hint="Name one: `lore run -- COMMAND`.")


def _route(
    host: Host | None,
    settings: Settings,
    upstreams: Upstreams,
    address: str,
    key: str,
    folder: Path,
) -> Route:
    if host is None:
        return Route()
    if host.router is None:
        return Route(warning="It speaks another protocol. `lore install` gives it Lore instead.")
    offer = Offer(
        address=address,
        key=key,
        path_to=upstreams.path_to,
        anthropic_is_set=bool(settings.proxy.anthropic_url),
        openai_is_set=bool(settings.proxy.openai_url),
        env=os.environ,
        cwd=settings.cwd,
        user_file=partial(host.user_file, env=os.environ),
        folder=folder,
    )
    return host.router(offer)


def _run(words: list[str], env: dict[str, str]) -> int:
    """The terminal gives Ctrl-C to the program too, and it is the program's to act on."""
    try:
        process = subprocess.Popen(words, env=env)
    except OSError as error:
        note(f"Run failed: {words[0]} cannot be started. {error.strerror}.")
        return _CANNOT_START
    with process:
        handlers = {signal.SIGINT: lambda number, frame: None}
        for name in ("SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                handlers[getattr(signal, name)] = lambda number, frame: process.send_signal(number)
        before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        try:
            return process.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
