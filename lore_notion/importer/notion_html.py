"""Turns a page of Notion's HTML export into what its Markdown export would have had."""

import io
import posixpath
from urllib.parse import quote, unquote

from bs4 import BeautifulSoup, Tag

from lore_notion.importer.csv_file import write_table
from lore_notion.importer.markup import from_html
from lore_notion.importer.notion_layout import PAGE_COLUMN
from lore_notion.importer.records import page_id_in
from lore_notion.model.ids import as_id
from lore_notion.store.ordering import derived_id


def converted(name: str, html: str) -> dict[str, str]:
    """By path: a page, and a table for each database in it. Nothing if Notion did not write it."""
    soup = BeautifulSoup(html, "html.parser")
    if (article := soup.select_one("article.page")) is None:
        return {}
    title, body = article.select_one(".page-title"), article.select_one(".page-body") or article
    properties = [
        f"{row.th.get_text(strip=True)}: {text}"
        for row in article.select("header table.properties tr")
        if row.th and row.td and (text := _cell(row.td))
    ]
    texts = {}
    for at, table in enumerate(body.select("table.collection-content")):
        inline = table.find_parent("div", class_="collection-content")
        own = f"{posixpath.splitext(name)[0]}.csv"
        path = _inline_path(name, inline, at) if inline or own in texts else own
        texts[path] = _as_csv(table)
        table.replace_with(_list_of_rows(soup, table) if path != own else "")
    for box in body.select(".checkbox"):
        box.replace_with("[x] " if "checkbox-on" in box["class"] else "[ ] ")
    for drawn in body.select("style, .katex-html, .collection-title:empty"):
        drawn.decompose()
    about = article.select_one(".page-description")
    parts = ["\n".join(properties), from_html(about) if about else "", from_html(body)]
    if any(parts) or not texts:
        heading = f"# {title.get_text().strip()}" if title else ""
        texts[name] = "\n\n".join(filter(None, [heading, *parts]))
    return texts


def _inline_path(page: str, database: Tag | None, at: int) -> str:
    heading = database.select_one(".collection-title") if database else None
    title = (_words(heading) if heading else "").replace("/", " ") or "Untitled"
    own_id = as_id(str(database.get("id", ""))) if database else None
    digits = (own_id or derived_id("table", page, str(at))).replace("-", "")
    return f"{posixpath.splitext(page)[0]}/{title} {digits}.csv"


def _as_csv(table: Tag) -> str:
    """With the title first, and the address of the row's page last."""
    rows = [cells for row in table.select("tr") if (cells := row.select("th, td"))]
    marked = (at for row in rows for at, cell in enumerate(row) if _is_title(cell))
    title_at, width = next(marked, 0), max(map(len, rows), default=0)
    lines: list[list[str]] = []
    for cells in (cells for cells in rows if len(cells) > title_at):
        title = cells.pop(title_at)
        address = str(title.a.get("href", "")) if title.a else ""
        others = [*map(_cell, cells), *[""] * width][: width - 1]
        lines.append([_words(title), *others, address if lines else PAGE_COLUMN])
    write_table(out := io.StringIO(), lines or [["Name", PAGE_COLUMN]])
    return out.getvalue()


def _is_title(cell: Tag) -> bool:
    return "cell-title" in cell.get_attribute_list("class") or bool(cell.select_one(".typesTitle"))


def _list_of_rows(soup: BeautifulSoup, table: Tag) -> Tag:
    """What the page keeps of a database in it: a link to each row."""
    items = soup.new_tag("ul")
    for link in table.select("td.cell-title a[href]"):
        items.append(item := soup.new_tag("li"))
        item.append(soup.new_tag("a", href=str(link["href"]), string=_words(link)))
    return items


def _words(element: Tag) -> str:
    return " ".join(element.get_text().split())


def _cell(cell: Tag) -> str:
    if box := cell.select_one(".checkbox"):
        return "Yes" if "checkbox-on" in box["class"] else "No"
    for line_break in cell.select("br"):
        line_break.replace_with(" ")
    for icon in cell.select(".icon"):
        icon.decompose()
    links, text = cell.select("a[href]"), "".join(cell.get_text().split())
    is_list = "".join("".join(link.get_text().split()) for link in links) == text
    if links and is_list:
        return ", ".join(map(_link, links))
    for link in links:
        link.replace_with(_link(link))
    parts = cell.select(".selected-value, .status-value, .user") or [cell]
    return ", ".join(map(_words, parts)).removeprefix("@")


def _link(link: Tag) -> str:
    """A page is written as the Markdown export writes a relation."""
    text, href = _words(link), str(link["href"])
    address = quote(href, safe="%/:?#&=@+,;~'!*$")
    if text in (href, href.partition(":")[2]):
        return text
    if page_id_in(unquote(href)):
        return f"{text} ({address})"
    return f"[{text}]({address})" if text else address
