"""What would differ under another profile."""

from collections import Counter
from dataclasses import dataclass
from typing import TypedDict

from lore_notion.migrations.draft import collections_of
from lore_notion.model.fields import Field
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import params as p
from lore_notion.ops.operation import FRESH_FOR_S, Answer, Result, operation
from lore_notion.ops.profile_schema import plan_gains
from lore_notion.runtime.session import VaultSession
from lore_notion.settings.profile_contents import contents_of
from lore_notion.settings.profile_model import DEFAULT, LISTS, Profile
from lore_notion.settings.profiles import profile_of, require_profile
from lore_notion.vault.project_scope import ProjectScope
from lore_notion.vault.vocabulary import RESERVED_PREDICATES, RETIRED_PREDICATES, options_in_vault

# No profile can allow or forbid these.
_FIXED_PREDICATES = ("is_a", "has_a", "related_to", *RESERVED_PREDICATES, *RETIRED_PREDICATES)


@dataclass(frozen=True, kw_only=True)
class PreviewInput:
    name: str = p.text("NAME@VERSION, or NAME for its newest.", required=True, cli=p.POSITIONAL)


class ListChangeJson(TypedDict):
    gained: list[str]
    lost: list[str]
    rowsUsing: dict[str, int]  # of each lost word that is in use


class ProfilePreviewResult(Result):
    profile: str
    active: str
    lists: dict[str, ListChangeJson]  # tags, predicates and entityKinds
    rowsUsingLostWords: int
    options: dict[str, dict[str, list[str]]]  # that Notion would gain, by database and column
    columns: list[str]  # likewise
    migrations: list[str]


@operation(
    "profile preview",
    mcp=False,
    admin=True,
    example={"name": "support"},
    max_age=lambda _: FRESH_FOR_S,
)
def preview(session: VaultSession, given: PreviewInput) -> Answer[ProfilePreviewResult]:
    """Show how a profile differs from the one in force, and change nothing."""
    settings = session.settings
    profile, active = require_profile(settings, given.name), profile_of(settings)
    contents = contents_of(profile)
    gains = plan_gains(session.vault, profile, contents.columns)
    changes = {key: _change(session, active, profile, *place) for key, place in LISTS.items()}
    data: ProfilePreviewResult = {
        "profile": profile.name,
        "active": settings.profile or DEFAULT.name,
        "lists": {key: change for key, (change, _) in changes.items()},
        "rowsUsingLostWords": sum(rows for _, rows in changes.values()),
        "options": gains.upgrade.options,
        "columns": [column.label for column in gains.columns],
        "migrations": contents.migration_names,
    }
    return Answer(
        f"{profile.name}, in place of {data['active']}:",
        data,
        "\n".join(map(one_line, _lines(data))),
        "Nothing was changed.",
        [*contents.unused, *gains.warnings],
    )


def _allowed(
    session: VaultSession, profile: Profile | None, record: str, field: str
) -> dict[str, str]:
    """The words that a write may use under it, by their lower case."""
    words = [*profile.options[record, field]] if profile else []
    if not (profile and profile.path):
        words += options_in_vault(session, record, field)
    fixed = _FIXED_PREDICATES if field == Field.PREDICATE else ()
    return {word.lower(): word for word in words if word not in fixed}


def _change(
    session: VaultSession, active: Profile | None, profile: Profile, record: str, field: str
) -> tuple[ListChangeJson, int]:
    """With the number of rows that use a lost word."""
    before, after = (_allowed(session, each, record, field) for each in (active, profile))
    lost = {key: word for key, word in before.items() if key not in after}
    uses, rows = Counter[str](), 0
    for row in ProjectScope().rows(session.cache, *collections_of(record)) if lost else ():
        held = row.members(field) if field == Field.TAGS else [row.text(field)]
        used = [lost[word.lower()] for word in held if word.lower() in lost]
        uses.update(used)
        rows += bool(used)
    gained = [word for key, word in after.items() if key not in before]
    return {"gained": gained, "lost": [*lost.values()], "rowsUsing": dict(uses.most_common())}, rows


def _lines(data: ProfilePreviewResult) -> list[str]:
    lines = []
    for key, change in data["lists"].items():
        used = change["rowsUsing"]
        lost = [f"{word} ({count_of(rows, 'row')})" for word, rows in used.items()]
        lost += [word for word in change["lost"] if word not in used]
        for verb, words in (("gained", change["gained"]), ("lost", lost)):
            if words:
                lines.append(f"{key} {verb}: {', '.join(words)}")
    if not lines:
        lines.append("Writes may use the same words.")
    for database, options in data["options"].items():
        for column, words in options.items():
            title = COLLECTIONS[database].title
            lines.append(f"Notion would gain, for {column} in {title}: {', '.join(words)}")
    lines += [f"Notion would gain the column {label}" for label in data["columns"]]
    if data["migrations"]:
        lines.append(f"Its migrations: {', '.join(data['migrations'])}")
    lines.append(f"Rows that use a lost word, and would keep it: {data['rowsUsingLostWords']:,}")
    return lines
