"""Reading and posting a page's comments."""

from dataclasses import dataclass

from lore_notion.notion.calls import Request, Task, once, retrying
from lore_notion.notion.decode import decoding, plain_text
from lore_notion.notion.details import written_text
from lore_notion.notion.pages import all_results


@dataclass(frozen=True, slots=True)
class Comment:
    id: str
    text: str


def open_comments(page_id: str) -> Task[list[Comment]]:
    """Notion does not list resolved ones."""
    request = Request("comments.list", "GET", "comments", query={"block_id": page_id})
    found = yield from all_results(request)
    with decoding("a page's comments"):
        return [Comment(each["id"], plain_text(each["rich_text"])) for each in found]


def post_comment(page_id: str, text: str) -> Task[str]:
    """As plain text, so that nothing in it becomes a link or a mention. Returns its id."""
    body = {
        "parent": {"type": "page_id", "page_id": page_id},
        "rich_text": written_text([{"text": text}]),
        "display_name": {"type": "custom", "custom": {"name": "Lore"}},
    }
    request = Request("comments.create", "POST", "comments", body, writes=True)
    reply = yield from retrying(lambda: once(request), unclear=False)
    with decoding("a new comment"):
        return str(reply.json["id"])
