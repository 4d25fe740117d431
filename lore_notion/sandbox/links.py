"""The addresses of things in Notion, and the signatures on the files that it hosts."""

import re

from lore_notion.sandbox.model import TITLE, Node, Page, Source, plain_text

_HOST = "https://app.notion.com/p/"
_ID = re.compile(r"([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})$")
_SIGNATURE = re.compile(r"\?[^\s)\"]*(?:X-Amz-|[Ss]ignature=)[^\s)\"]*")


def bare_url(node: Node) -> str:
    return _HOST + node.id.replace("-", "")


def url(node: Node) -> str:
    if isinstance(node, Source):
        return bare_url(node.database)
    title = node.cells.get(TITLE, "") if isinstance(node, Page) else ""
    if not isinstance(title, str):
        title = plain_text([item for item in title if item["type"] == "text"])
    words = re.findall(r"\w+", title[:100], re.ASCII)
    return _HOST + "-".join([*words, node.id.replace("-", "")])


def id_in(address: str) -> str:
    match = _ID.search(address.rstrip("}").partition("?")[0])
    return "-".join(match.groups()) if match else ""


def is_signed(text: str) -> bool:
    return bool(_SIGNATURE.search(text))


def signed(text: str, signature: str) -> str:
    """With a new signature on each signed address."""
    return _SIGNATURE.sub(f"?X-Amz-Expires=3600&X-Amz-Signature={signature}", text)
