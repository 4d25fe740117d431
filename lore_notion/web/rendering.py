"""Templates, and the filters that turn vault text into HTML in which it stays text."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup, escape

from lore_notion.document.html import blocks_html
from lore_notion.document.partial import opening
from lore_notion.model.ids import as_id, page_url
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line, printable
from lore_notion.model.time import duration, from_iso, iso

HERE = Path(__file__).parent

_LONGEST_RENDERED = 200_000
_PAGE_LINK = re.compile(r'<a href="https://(?:[\w-]+\.)?notion\.(?:so|com)/[^"?#]*?([0-9a-f]{32})"')
_LISTED_ID = re.compile(r"<li>([0-9a-f-]{36})</li>")  # as a procedure lists its sources
_SCROLLED = re.compile(r"<(pre|table)>")  # a keyboard has to reach what scrolls sideways


@jinja2.pass_context
def markdown(context: Context, body: str, length: int = _LONGEST_RENDERED) -> Markup:
    """A stored body as HTML. A link to a row of the vault leads to its page here."""

    def linked(found: re.Match[str]) -> str:
        row = context["session"].cache.rows.get(as_id(found[1]))
        return f'<a href="{_path_of(row)}"' if row else found[0]

    def titled(found: re.Match[str]) -> str:
        row = context["session"].cache.rows.get(found[1])
        title = escape(printable(one_line(row.title, 160) or "Untitled")) if row else ""
        return f'<li><a href="{_path_of(row)}">{title}</a></li>' if row else found[0]

    rest = "in Notion" if length == _LONGEST_RENDERED else "on its own page"
    more = f'<p class="quiet">… The rest is {rest}.</p>' if len(body) > length else ""
    html = _PAGE_LINK.sub(linked, printable(blocks_html(opening(body, length))))
    html = _LISTED_ID.sub(titled, html)
    return Markup(_SCROLLED.sub(r'<\1 tabindex="0">', html) + more)


@jinja2.pass_context
def _named(context: Context, text: str) -> str:
    """A fact names a decision by its id."""
    return (as_id(text) and context["session"].cache.rows.title_of(as_id(text))) or text


def _coded(text: str) -> Markup:
    """One of Lore's own messages, with what is in backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _finalized(value: Any) -> Any:
    return printable(value) if type(value) is str else "" if value is None else value


def version_of(row: Row) -> str:
    """A hash of the row. A form sends it back, and is refused if the row has changed since."""
    return hashlib.sha256(json.dumps(row.local, sort_keys=True).encode()).hexdigest()[:16]


def _path_of(row: Row) -> str:
    return f"/{row.collection if row.collection in ('entities', 'projects') else 'rows'}/{row.id}"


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
        "coded": _coded,
        "verbatim": escape,  # for a text that is sent back, so keeps even its control characters
        "named": _named,
        "line": one_line,
        "counted": count_of,
        "number": "{:,}".format,
        "duration": duration,
        "moment": lambda at: f"{at[:16].replace('T', ' ')} UTC",
        "seconds": from_iso,
        "iso": iso,
        "noun": lambda row: COLLECTIONS[row.collection].noun,
        "path": _path_of,
        "version": version_of,
        "in_notion": lambda row: page_url(row.id),
    }
    return environment
