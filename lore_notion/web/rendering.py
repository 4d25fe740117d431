"""Templates, and the filters that turn vault text into HTML in which it stays text."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from lore_notion.model.ids import page_url
from lore_notion.model.markdown import blocks
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line, printable
from lore_notion.model.time import duration, iso

HERE = Path(__file__).parent

_LONGEST_RENDERED = 200_000
_LIST_ITEM = re.compile(r"\t|- |1\. ")
_SAFE_LINK = re.compile(r"(?:https?://|mailto:)", re.IGNORECASE)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url))


_markdown = (
    _Markdown("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
)


def markdown(text: str) -> Markup:
    """In Notion's Markdown every line is a block, so only a list's lines stay together."""
    shown, parts, in_list = printable(text[:_LONGEST_RENDERED]), [], False
    for block in blocks(shown):
        was_in_list, in_list = in_list, bool(_LIST_ITEM.match(block.key))
        parts += ["\n" if in_list and was_in_list else "\n\n", shown[block.start : block.end]]
    more = "\n\n… The rest is in Notion." * (len(text) > _LONGEST_RENDERED)
    return Markup(_markdown.render("".join(parts) + more))


def inline(text: str) -> Markup:
    return Markup(_markdown.renderInline(printable(text)))


def _finalized(value: Any) -> Any:
    return printable(value) if type(value) is str else "" if value is None else value


def version_of(row: Row) -> str:
    """A form carries it, so that nobody decides about a text that they have not seen."""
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
        "moment": lambda at: f"{iso(at)[:16].replace('T', ' ')} UTC",
        "noun": lambda row: COLLECTIONS[row.collection].noun,
        "path": _path_of,
        "version": version_of,
        "in_notion": lambda row: page_url(row.id),
    }
    return environment
