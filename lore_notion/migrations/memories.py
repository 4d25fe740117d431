"""Migrations of memories, tasks and decisions."""

import re

from lore_notion.document.rewording import with_prose_changed
from lore_notion.migrations.draft import Draft
from lore_notion.migrations.registry import migration
from lore_notion.model.fields import Field
from lore_notion.model.keys import decode_prose
from lore_notion.model.plan import TrashGuard
from lore_notion.model.registry import BODY, RECORDS
from lore_notion.model.values import Values
from lore_notion.vault.vocabulary import options_in_vault

_VOCABULARY = RECORDS["memory"].fields[Field.TAGS].options
_LONGEST_BODY_BYTES = 100 * 1024
_KEYWORD_LIKE = re.compile(
    r"(?i:(?:pr[ -]?#?|#)\d+)"  # a pull request
    r"|[A-Z][A-Z0-9]+-\d+"  # a ticket
    r"|[\w./-]+\.[A-Za-z]{1,5}"  # a file
    r"|[A-Za-z][a-z0-9]+(?:[A-Z][A-Za-z0-9]*)+"  # a name in camel case
    r"|[0-9a-fA-F]{8,}"
)
_CLAUDE_CODE = re.compile(r"claude (?:code|(?:code )?opus \d[\d. ]*?) ?(?:[(\[].*[)\]])?")


@migration(30)
def upgrade_decision_tags(draft: Draft) -> None:
    """Turn memories tagged `decision` into decisions."""
    for row in draft.rows("memory"):
        tags = [tag for tag in row.members(Field.TAGS) if tag.lower() != "decision"]
        if tags != row.members(Field.TAGS) and row.collection != "tasks":
            draft.change(
                row,
                {Field.TAGS: tags}
                | ({} if row.collection == "decisions" else {Field.KIND: "decision"}),
            )


@migration(40)
def tags(draft: Draft) -> None:
    """Lower-case the vocabulary's tags, and move identifiers from tags to keywords."""
    # Notion matches options in any case, so a row cannot say `bug` while the option is `Bug`.
    options = options_in_vault(draft.session, "memory", Field.TAGS)
    miscased = {option.lower() for option in options} - set(options)
    known = set(_VOCABULARY) - miscased
    for row in draft.rows("memory"):
        spelt = [tag.lower() if tag.lower() in known else tag for tag in row.members(Field.TAGS)]
        foreign = [tag for tag in spelt if tag.lower() not in _VOCABULARY]
        moved = [tag for tag in foreign if _KEYWORD_LIKE.fullmatch(tag)]
        kept = list(dict.fromkeys(tag for tag in spelt if tag not in moved))
        keywords = " ".join(dict.fromkeys(" ".join([row.text(Field.KEYWORDS), *moved]).split()))
        draft.change(row, {Field.TAGS: kept} | ({Field.KEYWORDS: keywords} if moved else {}))
        if odd := [tag for tag in foreign if tag not in moved]:
            draft.skip(row, f"its tags {', '.join(odd)} are outside the vocabulary, and stay")
        if odd := [tag for tag in kept if tag not in (*foreign, *_VOCABULARY)]:
            draft.skip(row, f"only Notion can lower-case {', '.join(odd)}: rename the option there")


@migration(90, needs_body=lambda row: True)
def fix_memory_encoding(draft: Draft) -> None:
    """Decode HTML entities in titles and bodies, outside code and links."""
    for row in draft.rows("memory"):
        patch: Values = {Field.TITLE: decode_prose(row.title)}
        page = draft.session.cache.pages.get(row.key)
        if len(row.body.encode()) <= _LONGEST_BODY_BYTES and not (page and page.truncated):
            patch[BODY] = (
                with_prose_changed(row.body, decode_prose) if "&" in row.body else row.body
            )
        elif "&" in row.body:
            draft.skip(
                row, "its body is over 100 KB, or more than Notion shows, and stays as it is"
            )
        draft.change(row, patch)


@migration(100)
def normalize_agents(draft: Draft) -> None:
    """Spell Claude Code's name one way."""
    for row in draft.rows("memory"):
        if _CLAUDE_CODE.fullmatch(
            " ".join(row.text(Field.AGENT)[:200].lower().replace("-", " ").split())
        ):
            draft.change(row, {Field.AGENT: "Claude Code"})


@migration(140)
def backfill_autosave_learning_source(draft: Draft) -> None:
    """Give old autosaved learnings their own source."""
    for row in draft.rows("memory"):
        signs = (row.get(Field.SOURCE), row.get(Field.KIND), row.get(Field.CONFIDENCE))
        if signs == ("conversation", "note", "likely") and row.get(Field.SESSION):
            draft.change(row, {Field.SOURCE: "autosave_learning"})


@migration(135)
def migrate_agent_diary(draft: Draft) -> None:
    """Reject diary rows that have no kind, and make diary notes ordinary."""
    for row in draft.rows("memory"):
        if row.get(Field.SOURCE) == "agent_diary" and Field.KIND not in row.local:
            draft.change(row, {Field.STATUS: "rejected"})
        elif (row.get(Field.SOURCE), row.get(Field.KIND)) == ("agent_diary", "note"):
            draft.change(row, {Field.SOURCE: "conversation"})


@migration(5)
def archive_expired(draft: Draft) -> None:
    """Move memories and facts that are past their Expires At to the trash."""
    for row in (*draft.rows("memory"), *draft.rows("fact")):
        if not draft.has_expired(row):
            continue
        citing = draft.session.cache.rows.linking_to(row.id, Field.SOURCE)
        if any(other.live and not draft.project_scope.covers(other) for other in citing):
            draft.skip(row, "it is the source of a row in another project")
        else:
            draft.archive(row, TrashGuard.UNLESS_EDITED)
