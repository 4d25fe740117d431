"""Promotion: copying a memory to another vault, with a note of where it came from."""

from dataclasses import dataclass
from typing import Literal

from lore_notion.document.fixed import without_fixed
from lore_notion.document.read import parse
from lore_notion.document.write import write
from lore_notion.document.write_inline import escaped
from lore_notion.model import cells, labels
from lore_notion.model.bodies import current_text
from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import page_url
from lore_notion.model.registry import BODY, DETAIL
from lore_notion.model.rich_text import Span
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.values import Values, patched
from lore_notion.ops import params as p
from lore_notion.ops import render_json
from lore_notion.ops.inputs import AN_ID, MemoryIdInput
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.render_text import quoted, title_and_id
from lore_notion.runtime.session import VaultSession
from lore_notion.store.ordering import derived_id
from lore_notion.vault.scopes import SHARED
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import INACTIVE

Outcome = Literal["created", "would-create", "already-promoted"]

_COPIED_FIELDS = (
    Field.EXPIRES_AT,
    Field.TITLE,
    Field.SYNOPSIS,
    Field.KEYWORDS,
    Field.CATEGORY,
    Field.DECIDED_AT,
    Field.ALTERNATIVES,
    Field.CONSEQUENCES,
)


@dataclass(frozen=True, kw_only=True)
class PromoteInput(MemoryIdInput):
    target_name: str = p.text("One of promotionTargets.", required=True, longest=200, cli="--to")
    reason: str | None = p.text("Why.", longest=500)
    promoter: str | None = p.text("Default: the user.", longest=200, mcp=False)
    dry_run: bool = p.flag("Check, but copy nothing.")


class PromoteResult(Result):
    outcome: Outcome
    target: str
    id: str | None  # the copy's, or None if a dry run would create it
    url: str | None


@operation(
    "memory promote", "promote", writes=True, example={"memoryId": AN_ID, "targetName": "Company"}
)
def promote(session: VaultSession, given: PromoteInput) -> Answer[PromoteResult]:
    """Copy a memory to another vault, once, without its projects, tags or agent."""
    # Imported here, because the sync engine is slow to import.
    from lore_notion.runtime.linked_vaults import write_to_linked_vault

    targets = {each.name.casefold(): each for each in session.settings.promotion_targets}
    if (target := targets.get(given.target_name.strip().casefold())) is None:
        names = [each.name for each in targets.values()]
        hint = "See promotionTargets in .lore.yaml."
        raise unknown("promotion target", given.target_name, names, otherwise=hint)
    row = session.require(given.memory_id, "memories", "decisions")
    values = _copy_values(session, row, given)
    if target.require_review:
        values[Field.STATUS] = "proposed"
    key = values[Field.PROMOTION_SOURCE_KEY]
    copy_id = derived_id("promote", key)
    outcome: Outcome = "already-promoted"

    def find_or_create(other: Session) -> Row | None:
        nonlocal outcome
        existing = _earlier_copy(other, key, copy_id)
        if existing and existing.base is not None:
            return existing
        source = other.cache.state.binding().sources.get("memories")
        if not (source and source.by_field.keys() & {Field.LORE_ID, Field.PROMOTION_SOURCE_KEY}):
            raise InvalidInput(
                f'"{target.name}" has no {Field.LORE_ID} or {Field.PROMOTION_SOURCE_KEY} column, '
                "so Lore could not tell later that it already has the copy.",
                hint="Run `lore migrate` in that vault.",
            )
        if given.dry_run:
            outcome = "would-create"
            return None
        outcome, other.reason = "created", "promote"
        with other.writing():
            copy = existing or other.writer.create("memories", values, row_id=copy_id)
            other.store.park(copy, None)  # send it again, if Notion refused an earlier try
        other.touched.add(copy.key)
        return copy

    copy, why_pending = write_to_linked_vault(session.vault, target.page_id, find_or_create)
    if why_pending:
        session.warn(f"The copy is saved on this machine. {why_pending}")
    url = render_json.url_of(copy) if copy else None
    headline = f"Promotion of {title_and_id(row)} to {quoted(target.name)}."
    if target.require_review and outcome != "already-promoted":
        headline += " It waits there for review."
    headline += f"\nOutcome: {outcome}"
    if url:
        headline += f"\n{url}"
    data: PromoteResult = {
        "outcome": outcome,
        "target": target.name,
        "id": copy.id if copy else None,
        "url": url,
    }
    return Answer(headline, data)


def _earlier_copy(other: Session, key: str, copy_id: str) -> Row | None:
    """Found by its source key, or by its Lore ID in a vault that has no column for that key."""
    rows = other.cache.rows
    by_key = Filter(["memories", "decisions"], labels=[labels.promoted(key)])
    found = [*other.cache.listings.find(by_key), rows.get(copy_id), *rows.with_lore_id(copy_id)]
    return next(filter(None, found), None)


def _copy_values(session: Session, row: Row, given: PromoteInput) -> Values:
    """The fields and body of the copy. Raises if the row may not be promoted."""
    vault_id = session.settings.vault.page_id
    if vault_id is None or row.base is None or session.cache.pages.awaits_first_body(row.key):
        raise InvalidInput(
            f"The {row.label} is not synced with Notion.", hint="Run `lore sync` first."
        )
    if row.get(Field.STATUS) in INACTIVE or row.text(Field.SCOPE_KIND) not in ("", *SHARED):
        raise InvalidInput(
            f"The {row.label} is not active, or not shared with the team.",
            hint="Approve it, or give it a shared scope, first.",
        )
    if (page := session.cache.pages.get(row.key)) and page.truncated:
        session.warn("Notion shows only a part of that page, and only that part is copied.")
    if session.settings.sync.read_only and not given.dry_run:
        raise InvalidInput("sync.readOnly is set.", hint="Promote it on a machine that may write.")
    promoter = given.promoter or session.caller.user
    origin = {
        "Source": page_url(row.id),
        "Promoted by": promoter,
        "On": session.today,
        "Reason": given.reason,
    }
    bullets = "\n".join(
        f"- {name}: {escaped(one_line(text))}" for name, text in origin.items() if text
    )
    header = parse(f"## Promoted from {page_url(vault_id)}\n{bullets}")
    blocks = parse(current_text(row.body))
    if any(block.holds_fixed for block in blocks):
        session.warn(
            "Uploads, sub-pages and other blocks that only Notion can make are not copied. "
            "The copy links to the page that has them."
        )
    copied = cells.copied(row.local, _COPIED_FIELDS)
    for name in cells.fields_with_detail(copied):
        if spans := copied[DETAIL + name].get("spans"):
            copied[DETAIL + name] = {"spans": [*map(_mention_as_link, spans)]}
    return patched(
        copied,
        {
            Field.KIND: row.kind,
            Field.STATUS: row.local.get(Field.STATUS),
            Field.SOURCE: "manual",
            Field.AUTHOR: promoter,
            BODY: write((*header, *without_fixed(blocks))),
            Field.PROMOTION_SOURCE_KEY: f"v1:{vault_id}:{row.id}".replace("-", ""),
        },
    )


def _mention_as_link(span: Span) -> Span:
    """Notion would refuse the whole copy for a mention of a page that the token cannot read."""
    mention = span.get("mention", {})
    if not (target := mention.get("page") or mention.get("database")):
        return span
    return {k: v for k, v in span.items() if k != "mention"} | {"link": page_url(target["id"])}
