"""`lore sandbox`: serves a stand-in for Notion until it is told to stop."""

import errno
import math
import signal
import threading
from contextlib import ExitStack

import click

from lore_notion.cli.output import json_option, say, say_json
from lore_notion.model.errors import LoreError
from lore_notion.sandbox import Behaviour, Sandbox, serve

_SIGNAL_CHECK_S = 0.2


@click.command("sandbox")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Port to serve on. Default: any."
)
@click.option("--no-rate-limit", is_flag=True, help="Lift the limit of 180 requests a minute.")
@click.option(
    "--lag",
    type=click.FloatRange(min=0),
    default=Behaviour().query_lag_s,
    show_default=True,
    metavar="SECONDS",
    help="How far queries and search trail writes.",
)
@json_option
def sandbox_command(port: int, no_rate_limit: bool, lag: float, as_json: bool) -> None:
    """Serve a stand-in for Notion on this machine, with one empty page for a vault.

    It runs until Ctrl-C, and keeps nothing afterwards.

    \b
    Example:
      lore sandbox --port 8787 --no-rate-limit
    """
    if not math.isfinite(lag):
        raise click.BadParameter("must be a number of seconds.", param_hint="--lag")
    notion = Sandbox(behaviour=Behaviour(query_lag_s=lag))
    if no_rate_limit:
        notion.behaviour.requests_per_minute = None
    # Nobody reads the log here, and it would grow for as long as the server runs.
    notion.after_request = lambda entry: notion.log.clear()
    page = notion.person().create_page("Lore vault")
    stop = threading.Event()
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
        try:
            base_url = stack.enter_context(serve(notion, port))
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise
            hint = "Choose another with --port, or leave --port out."
            raise LoreError(f"Port {port} is not free to use.", hint=hint) from None
        _announce(base_url, notion.token, page, as_json)
        # On Windows, a wait with no time limit ignores Ctrl-C.
        while not stop.wait(_SIGNAL_CHECK_S):
            continue


def _announce(base_url: str, token: str, page: str, as_json: bool) -> None:
    if as_json:
        say_json({"base_url": base_url, "token": token, "page_id": page})
        return
    say(f"Base URL:    {base_url}")
    say(f"Token:       {token}")
    say(f"Vault page:  {page}")
    say()
    say("To point another shell at it:")
    say(f"  export LORE_NOTION_BASE_URL={base_url}")
    say(f"  export NOTION_API_TOKEN={token}")
    say()
    say("Press Ctrl-C to stop. Nothing is kept.")
