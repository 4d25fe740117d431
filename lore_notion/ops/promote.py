"""Promotion: a copy of a memory in another vault, which says where it came from."""

from dataclasses import dataclass
from typing import Any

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
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID
from lore_notion.ops.operation import Answer, operation
from lore_notion.runtime.session import VaultSession
from lore_notion.store.ordering import derived_id
from lore_notion.vault.scopes import SHARED
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import INACTIVE

SOURCE_KEY = Field.PROMOTION_SOURCE_KEY

_COPIED = (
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
class Promote:
    memory_id: str = inputs.row_id("The memory's id or link.")
    target_name: str = p.text("One of promotionTargets.", required=True, longest=200, cli="--to")
    reason: str | None = p.text("Why.", longest=500)
    promoter: str | None = p.text("Default: the user.", longest=200, mcp=False)
    dry_run: bool = p.flag("Copy nothing.")


@operation(
    "memory promote", "promote", writes=True, example={"memoryId": AN_ID, "targetName": "Company"}
)
def promote(session: VaultSession, given: Promote) -> Answer[Any]:
    """Copy a memory to another vault, once, without its projects, tags or agent."""
    targets = {each.name.casefold(): each for each in session.settings.promotion_targets}
    if (target := targets.get(given.target_name.strip().casefold())) is None:
        names, hint = (
            [each.name for each in targets.values()],
            "See promotionTargets in .lore.yaml.",
        )
        raise unknown("promotion target", given.target_name, names, otherwise=hint)
    row = session.require(given.memory_id, "memories", "decisions")
    values = _copy(session, row, given) | (
        {Field.STATUS: "proposed"} if target.require_review else {}
    )
    key = values[SOURCE_KEY]
    outcome, row_id = "already-promoted", derived_id("promote", key)

    def find_or_make(other: Session) -> Row | None:
        nonlocal outcome
        rows, wanted = (
            other.cache.rows,
            Filter(["memories", "decisions"], labels=[labels.promoted(key)]),
        )
        # Its receipt finds it too, in a vault that has no column for the key.
        found = [*other.cache.listings.find(wanted), rows.get(row_id), *rows.with_lore_id(row_id)]
        held = next(filter(None, found), None)
        if held and held.base is not None:
            return held
        source = other.cache.state.binding().sources.get("memories")
        if not (source and source.by_field.keys() & {Field.LORE_ID, SOURCE_KEY}):
            raise InvalidInput(
                f'"{target.name}" has no column by which a copy could be known again.',
                hint="Run `lore migrate` in that vault.",
            )
        outcome, other.reason = "would-create" if given.dry_run else "created", "promote"
        if given.dry_run:
            return None
        with other.writing():
            copy = held or other.writer.create("memories", values, row_id=row_id)
            other.store.park(copy, None)  # an earlier try may have been refused
        other.touched.add(copy.key)
        return copy

    from lore_notion.runtime.linked_vaults import (
        write_to_linked_vault,
    )  # the sync engine is slow to import

    copy, why = write_to_linked_vault(session.vault, target.page_id, find_or_make)
    if why:
        session.warn(f"The copy is saved on this machine. {why}")
    data = {
        "outcome": outcome,
        "target": target.name,
        "id": copy and copy.id,
        "url": copy and render_json.url_of(copy),
    }
    waits = " It waits there for review." * (
        target.require_review and outcome != "already-promoted"
    )
    said = f"Promotion of {render_text.named(row)} to {render_text.quoted(target.name)}.{waits}"
    return Answer(f"{said}\nOutcome: {outcome}" + (f"\n{data['url']}" if data["url"] else ""), data)


def _copy(session: Session, row: Row, given: Promote) -> Values:
    vault_id = session.settings.vault.page_id
    if vault_id is None or row.base is None or session.cache.pages.awaits_first_body(row.key):
        raise InvalidInput(
            f"The {row.label} is not synced with Notion.", hint="Run `lore sync` first."
        )
    if row.get(Field.STATUS) in INACTIVE or row.text(Field.SCOPE_KIND) not in ("", *SHARED):
        raise InvalidInput(
            f"The {row.label} is not in force for the whole team.",
            hint="Approve it, or give it a shared scope, first.",
        )
    if (page := session.cache.pages.get(row.key)) and page.truncated:
        session.warn("Notion shows only a part of that page, and only that part is copied.")
    if session.settings.sync.read_only and not given.dry_run:
        raise InvalidInput("sync.readOnly is set.", hint="Promote it on a machine that may write.")
    promoter = given.promoter or session.caller.user
    said = {
        Field.SOURCE: page_url(row.id),
        "Promoted by": promoter,
        "On": session.today,
        "Reason": given.reason,
    }
    bullets = "\n".join(
        f"- {name}: {escaped(one_line(text))}" for name, text in said.items() if text
    )
    origin = parse(f"## Promoted from {page_url(vault_id)}\n{bullets}")
    blocks = parse(current_text(row.body))
    if any(block.holds_fixed for block in blocks):
        session.warn(
            "Uploads, sub-pages and other blocks that only Notion can make are not copied. "
            "The copy links to the page that has them."
        )
    body = write((*origin, *without_fixed(blocks)))
    key = f"v1:{vault_id}:{row.id}".replace("-", "")
    own = {
        Field.KIND: row.kind,
        Field.STATUS: row.local.get(Field.STATUS),
        Field.SOURCE: "manual",
        Field.AUTHOR: promoter,
    }
    copied = cells.copied(row.local, _COPIED)
    for name in cells.owners(copied):
        if spans := copied[DETAIL + name].get("spans"):
            copied[DETAIL + name] = {"spans": [*map(_as_link, spans)]}
    return patched(copied, own | {BODY: body, SOURCE_KEY: key})


def _as_link(span: Span) -> Span:
    """Notion would refuse the whole copy for a mention of a page that the token cannot read."""
    mention = span.get("mention", {})
    if not (target := mention.get("page") or mention.get("database")):
        return span
    return {k: v for k, v in span.items() if k != "mention"} | {"link": page_url(target["id"])}
