"""Templates, and the filters that turn vault text into HTML in which it stays text."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from lore_notion.document.html import blocks_html, text_html
from lore_notion.document.partial import opening
from lore_notion.document.read_inline import read_inline
from lore_notion.model.ids import page_url
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line, printable
from lore_notion.model.time import duration, from_iso

HERE = Path(__file__).parent

_LONGEST_RENDERED = 200_000


def markdown(body: str) -> Markup:
    """A stored body as HTML."""
    more = "<p>… The rest is in Notion.</p>" if len(body) > _LONGEST_RENDERED else ""
    return Markup(printable(blocks_html(opening(body, _LONGEST_RENDERED))) + more)


def inline(text: str) -> Markup:
    return Markup(printable(text_html(read_inline(text))))


def _finalized(value: Any) -> Any:
    return printable(value) if type(value) is str else "" if value is None else value


def version_of(row: Row) -> str:
    """A hash of the row. A form sends it back, and is refused if the row has changed since."""
    return hashlib.sha256(json.dumps(row.local, sort_keys=True).encode()).hexdigest()[:16]


def _path_of(row: Row) -> str:
    return f"/{'entities' if row.collection == 'entities' else 'rows'}/{row.id}"


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalized,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "markdown": markdown,
        "inline": inline,
        "line": one_line,
        "counted": count_of,
        "number": "{:,}".format,
        "duration": duration,
        "moment": lambda at: f"{at[:16].replace('T', ' ')} UTC",
        "seconds": from_iso,
        "noun": lambda row: COLLECTIONS[row.collection].noun,
        "path": _path_of,
        "version": version_of,
        "in_notion": lambda row: page_url(row.id),
    }
    return environment
