"""Turns a page of Notion's HTML export into what its Markdown export would have had."""

import io
import posixpath

from bs4 import BeautifulSoup, Tag

from lore_notion.importer.csv_file import write_table
from lore_notion.importer.markup import from_html


def converted(name: str, html: str) -> dict[str, str]:
    """By path: a page, the table of a database, or both. Nothing if Notion did not write it."""
    article = BeautifulSoup(html, "html.parser").select_one("article.page")
    if article is None:
        return {}
    title, body = article.select_one(".page-title"), article.select_one(".page-body") or article
    properties = [
        f"{row.th.get_text(strip=True)}: {_cell(row.td)}"
        for row in article.select("header table.properties tr")
        if row.th and row.td
    ]
    texts = {}
    if table := body.select_one(":scope > table.collection-content"):
        rows = [[*map(_cell, row.select("th, td"))] for row in table.extract().select("tr")]
        write_table(out := io.StringIO(), rows)
        texts[f"{posixpath.splitext(name)[0]}.csv"] = out.getvalue()
    for box in body.select(".checkbox"):
        box.replace_with("[x] " if "checkbox-on" in box["class"] else "[ ] ")
    for drawn in body.select("style, .katex-html"):
        drawn.decompose()
    about = article.select_one(".page-description")
    parts = ["\n".join(properties), from_html(about) if about else "", from_html(body)]
    if any(parts) or not texts:
        heading = f"# {title.get_text().strip()}" if title else ""
        texts[name] = "\n\n".join(filter(None, [heading, *parts]))
    return texts


def _cell(cell: Tag) -> str:
    if box := cell.select_one(".checkbox"):
        return "Yes" if "checkbox-on" in box["class"] else "No"
    parts = cell.select(".selected-value, .status-value") or [cell]
    return ", ".join(" ".join(part.get_text().split()) for part in parts).removeprefix("@")
