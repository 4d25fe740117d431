"""Search, with the reasons for each rank."""

from lore_notion.model.fields import Field
from lore_notion.model.registry import COLLECTIONS
from lore_notion.recall.passages import excerpt
from lore_notion.runtime.session import VaultSession
from lore_notion.vault.left_out import REASONS
from lore_notion.web.common import Given, Shown, call, rows_with
from lore_notion.web.lists import Choice, Page, empty_page, project_choice

_PAGE_SIZE = 20
_DEEPEST = 200


def search(session: VaultSession, given: Given) -> Shown:
    query, fields = given.get("q", "")[:1_000], COLLECTIONS["memories"].record.fields
    page: Page[Shown] = empty_page(_DEEPEST, given, _PAGE_SIZE)
    answer = call(
        session,
        "query search",
        query=query,
        projectName=given.get("project") or None,
        kind=given.get("kind") or None,
        status=given.get("status") or None,
        limit=page.first + _PAGE_SIZE,
        explain=True,
    )
    found = answer.data
    hits = [
        hit
        | {
            "row": session.store.require(hit["id"]),
            "excerpt": excerpt(hit["passage"], query, 260) or hit["synopsis"],
        }
        for hit in found["results"][page.first :]
    ]
    beside = found if page.number == 1 else {"facts": [], "tasks": [], "documents": []}
    return {
        "query": query,
        "choices": [
            project_choice(session),
            Choice("kind", fields[Field.KIND].options),
            Choice("status", fields[Field.STATUS].options),
        ],
        "hits": hits,
        "page": page,
        "has_more": found["capped"],
        "is_confident": found["confident"],
        "hidden": [(count, *REASONS[why][:2]) for why, count in found["hidden"].items()],
        "superseded": [
            (old, rows_with(session, (new["id"] for new in each["replacedBy"])))
            for each in found["superseded"]
            for old in rows_with(session, [each["id"]])
        ],
        "others": {
            heading: rows_with(session, (each["id"] for each in beside[heading.lower()]))
            for heading in ("Facts", "Tasks")
        },
        "documents": [
            each | {"excerpt": excerpt(each["passage"], query, 400)} for each in beside["documents"]
        ],
        "weight": session.settings.recall.keyword_weight,
        "notices": answer.warnings,
    }
