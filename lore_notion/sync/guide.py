"""The guide: a page in the vault for people who use only Notion.

It lists the views that Lore added. That list is also the record that they were added, so a view
that somebody has since renamed or deleted is not added again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from lore_notion.document.display import displayed
from lore_notion.document.edit import BodyEdit
from lore_notion.document.read import parse
from lore_notion.document.stored import from_typed
from lore_notion.document.tree import Version
from lore_notion.document.write import write
from lore_notion.model.binding import Binding
from lore_notion.model.registry import COLLECTIONS
from lore_notion.notion import databases, pages, writes
from lore_notion.notion.calls import Task, once, retrying
from lore_notion.notion.errors import Missing
from lore_notion.sync.standard_views import StandardView

GUIDE_TITLE = "How to use this vault"
_SIGNATURE = "Lore wrote this guide"
_TEXT = """\
Your team's AI agents keep what they learn here, and read it back as they work. What you change in \
Notion reaches them within a minute or so on each machine where Lore is running.

## What is here

{databases}

## What you can do

- **Approve or reject.** Open Needs review, read the page, and set its Status to `accepted` or \
`rejected`. Agents are not given a proposal before that. If it would replace something, Proposed \
Change shows the difference, and the old version stays in force until you accept.
- **Correct.** Edit the page or its cells. Your edits need no review.
- **Retire.** Set Status to `deprecated`. For a fact, give Valid Until a date. Both can be undone.
- **Assign.** Put a person in a task's Assignee, and drag it on the Task board as it moves on. \
Review By is its due date.
- **Pin.** Tick Pinned to show a memory to every agent at the start of a session.
- **See what is stuck.** If somebody's change could not be saved, Lore comments on the page with \
their text. Copy in what is worth keeping, and resolve the comment.

You can rename projects, topics, columns and options, and add columns and views of your own. \
Leave the Lore ID column as it is.

## Views

{signature}, and will not undo your changes to it or to these views. To have a deleted view back, \
delete its line here and ask a teammate to run `lore vault add-views`.

{views}"""


@dataclass(frozen=True, slots=True)
class Guide:
    page_id: str
    text: str

    def lists(self, view: StandardView) -> bool:
        return view.label in self.text


def find_guide(page_id: str, version: Version) -> Task[Guide | None]:
    """By its title or, if it was renamed, by its text."""
    titles = yield from databases.sub_pages_of(page_id)
    for child in sorted(titles, key=lambda child: titles[child] != GUIDE_TITLE):
        try:
            text = displayed((yield from pages.get_body(child, version)).text)
        except Missing:
            continue  # it is not shared with this token
        if titles[child] == GUIDE_TITLE or _SIGNATURE in text:
            return Guide(child, text)
    return None


def create_guide(
    page_id: str, binding: Binding, views: Sequence[StandardView], version: Version
) -> Task[None]:
    first = ("memories", "decisions", "tasks", "facts", *COLLECTIONS)
    lines = []
    for collection in (COLLECTIONS[name] for name in dict.fromkeys(first)):
        home = binding.database_for(collection.name)
        where = f" They are in Memories, with the Kind `{collection.kind}`."
        if home in binding.sources:
            about = collection.description + where * (home != collection.name)
            lines.append(f"- **{collection.title}.** {about}")
    text = _TEXT.format(databases="\n".join(lines), signature=_SIGNATURE, views=_lines(views))
    payload = {
        "parent": {"type": "page_id", "page_id": page_id},
        "icon": {"type": "emoji", "emoji": "📖"},
        "properties": {"title": {"title": [{"type": "text", "text": {"content": GUIDE_TITLE}}]}},
        "markdown": _for_notion(text, version),
        **pages.markdown_option(version),
    }
    yield from retrying(lambda: once(writes.create_page(payload)), unclear=False)


def list_in_guide(guide: Guide, views: Sequence[StandardView], version: Version) -> Task[None]:
    edit = BodyEdit("end", "", _for_notion(_lines(views), version), (), ())
    request = writes.update_body(guide.page_id, writes.body_payload(edit, version))
    yield from retrying(lambda: once(request), unclear=False)


def _lines(views: Sequence[StandardView]) -> str:
    return "\n".join(f"- **{view.label}:** {view.purpose}" for view in views)


def _for_notion(text: str, version: Version) -> str:
    return write(parse(from_typed(text, "")), version, sending=True)
