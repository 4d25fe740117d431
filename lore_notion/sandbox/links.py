"""The addresses of things in Notion, and the signatures on the files that it hosts."""

import re

from lore_notion.sandbox.model import TITLE, Node, Page, Source, plain_text

_HOST = "https://app.notion.com/p/"
_ID = re.compile(r"([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})$")
_NOTION = re.compile(r"https?://(?:(?:www\.)?notion\.so|(?:app|www)\.notion\.com)/")


def of_id(node_id: str) -> str:
    return _HOST + node_id.replace("-", "")


def bare_url(node: Node) -> str:
    return of_id(node.id)


def block_url(block: Node) -> str:
    page = next((node for node in block.lineage() if isinstance(node, Page)), block)
    return f"{bare_url(page)}#{block.id.replace('-', '')}"


def normal(address: str) -> str:
    """A link into Notion as it reads back: on one host, and without its query."""
    path, mark, fragment = address.partition("#")
    named = id_in(path) if _NOTION.match(address) else ""
    return of_id(named) + mark + fragment if named else address


def url(node: Node) -> str:
    if isinstance(node, Source):
        return bare_url(node.database)
    title = node.cells.get(TITLE, "") if isinstance(node, Page) else ""
    if not isinstance(title, str):
        title = plain_text([item for item in title if item["type"] == "text"])
    words = re.findall(r"\w+", title[:100], re.ASCII)
    return _HOST + "-".join([*words, node.id.replace("-", "")])


def id_in(address: str) -> str:
    match = _ID.search(address.rstrip("}").partition("?")[0][-36:])
    return "-".join(match.groups()) if match else ""


def is_signed(address: str) -> bool:
    return "X-Amz-Signature=" in address.partition("?")[2]


def unsigned(address: str) -> str:
    return address.partition("?")[0] if is_signed(address) else address


def signed(address: str, signature: str) -> str:
    return f"{address}?X-Amz-Expires=3600&X-Amz-Signature={signature}"
