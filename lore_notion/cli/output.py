"""Everything the command line prints. Vault text passes through here and stays text."""

import json
from collections.abc import Iterable, Sequence
from itertools import islice

import click

from lore_notion.model.text import one_line, printable, table

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")

SAVED = "lore.saved"  # a key of click's `meta`, set once the command's write is durable
_PARTS_AT_ONCE = 10_000  # to a write, so that a large document is never held as text
# ASCII escapes keep control characters inert, whatever the terminal's encoding.
_JSON = json.JSONEncoder(indent=2, default=lambda later: later())
json_text = _JSON.encode


def mark_saved() -> None:
    if context := click.get_current_context(silent=True):
        context.meta[SAVED] = True


def say(text: str = "") -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    """Progress and remarks, on stderr so that stdout stays a clean result."""
    click.echo(printable(text), err=True)


def warn(text: str) -> None:
    note(f"Warning: {one_line(text)}")


def say_json(document: object) -> None:
    """A function in the document stands for what it returns, so a long list need not be held."""
    parts = _JSON.iterencode(document)
    while text := "".join(islice(parts, _PARTS_AT_ONCE)):
        click.echo(text, nl=False)
    click.echo()


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    say(table(header, rows))
