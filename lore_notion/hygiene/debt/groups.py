"""Folds many items of one cause, in one project, into one group.

An item is in one group at most. If its row has several projects, that is the first one's by name.
"""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from lore_notion.hygiene.debt.causes import CAUSES, OWNERLESS, DebtCause
from lore_notion.hygiene.debt.item import Advice, Item
from lore_notion.hygiene.debt.remedies import Mends, is_mended_in_bulk, remedy_for, scope_flags
from lore_notion.model.errors import InvalidInput
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.vault.projects import Project, all_projects
from lore_notion.vault.session import Session

MANY = 5
GROUP = "group"
# A group's place is a project's id, or one of these.
UNSCOPED, WHOLE_VAULT = "unscoped", "vault"
_EXAMPLES = 3
_PLURALS = {collection.noun: name for name, collection in COLLECTIONS.items()}


@dataclass(frozen=True, slots=True)
class Group:
    item: Item  # the group as one item, with its highest member's score
    members: list[Item]
    examples: list[Item]
    project: Row | None
    subject: str  # its title with no number, so that it stays true
    mends: Mends  # how many members its command mends. If none, the command lists them
    list_command: str


def grouped(session: Session, items: Iterable[Item]) -> list[Item]:
    """`items` with each group folded into one item, highest score first."""
    return [item_of(entry) for entry in entries_of(session, items)]


def item_of(entry: Group | Item) -> Item:
    return entry.item if isinstance(entry, Group) else entry


def group_id(cause: DebtCause, place: str) -> str:
    return f"{GROUP}::{cause.name}::{place}"


def parse_group_id(text: str) -> tuple[DebtCause, str]:
    """Its cause and its place."""
    match text.strip().split("::"):
        case [word, name, place] if word == GROUP and name in CAUSES:
            return CAUSES[name], place
    raise InvalidInput(f'"{text}" is not the id of a group.', hint="`lore debt scan` shows them.")


def places_of(item: Item) -> tuple[str, ...]:
    """Each place whose group the item could be in."""
    return (item.project_ids or (UNSCOPED,)) if item.cause.per_project else (WHOLE_VAULT,)


def entries_of(
    session: Session,
    items: Iterable[Item],
    scanned: Project | None = None,
    preferred: Collection[str] = (),
) -> list[Group | Item]:
    """The groups, and the items that are in none, highest score first.

    A row of several projects goes to the `scanned` one, or to one whose id is `preferred`.
    """
    projects = {row.id: row for row in all_projects(session.cache)}
    first = {*preferred, *(scanned.ids if scanned else ())}

    @cache
    def rank(place: str) -> tuple[bool, bool, str, str]:
        row = projects.get(place)
        return place not in first, row is None, row.title.casefold() if row else "", place

    ordered = sorted(items, key=lambda item: item.score, reverse=True)
    by_place: dict[tuple[DebtCause, str], list[Item]] = defaultdict(list)
    shared: Counter[tuple[DebtCause, str]] = Counter()  # a place's items that are listed elsewhere
    homes: list[list[Item] | None] = []
    for item in ordered:
        cause, places = item.cause, places_of(item)
        if not cause.complaint or (item.is_read_only and is_mended_in_bulk(cause)):
            homes.append(None)
            continue
        if len(places) > 1:
            places = tuple(sorted(places, key=rank))
            shared.update((cause, place) for place in places[1:])
        homes.append(members := by_place[cause, places[0]])
        members.append(item)
    groups = {
        id(members): _group(session, members, place, projects, shared[cause, place], scanned)
        for (cause, place), members in by_place.items()
        if len(members) >= MANY
    }
    # A group stands where its first member did.
    return [
        groups.get(id(home), item)
        for item, home in zip(ordered, homes, strict=True)
        if home is None or len(home) < MANY or home[0] is item
    ]


def _group(
    session: Session,
    members: list[Item],
    place: str,
    projects: dict[str, Row],
    shared: int,
    scanned: Project | None,
) -> Group:
    cause, project = members[0].cause, projects.get(place)
    has_scope = project is not None or place == UNSCOPED
    scope = scope_flags(project, [*projects.values()]) if has_scope else None
    remedy = remedy_for(session, members, scope)
    within = ["--project", scanned.name] if scanned else []
    listing = shlex.join(["lore", "debt", "scan", "--group", group_id(cause, place), *within])
    action = remedy.action
    if remedy.command and shared:
        action += f" It also changes {count_of(shared, 'row')} listed under another project."
    if remedy.command:
        action += " Read the plan, then add --yes."
    # A group that may be told to others names none of its private members.
    examples = [*islice((item for item in members if not item.is_private), _EXAMPLES)]
    is_private, examples = not examples, examples or members[:_EXAMPLES]
    names = ", ".join(f'"{one_line(item.title, 80) or "Untitled"}"' for item in examples)
    ending = f"{_where(place, project)}{cause.complaint}"
    item = Item(
        replace(cause, prefix=f"{GROUP}::{cause.name}", complaint=""),
        GROUP,
        place,
        f"{_counted(members)} {ending}",
        members[0].score,
        f"Such as {names}.",
        Advice(action, remedy.command or listing),
        (place,) if project else (),
        is_private,
    )
    subject = f"{cause.plural.capitalize()} {ending}"
    return Group(item, members, examples, project, subject, remedy.mends, listing)


def _where(place: str, project: Row | None) -> str:
    if project:
        return f"in {one_line(project.title, 80) or 'Untitled'} "
    return {WHOLE_VAULT: "", UNSCOPED: "in no project "}.get(place, "in an unknown project ")


def _counted(members: Sequence[Item]) -> str:
    """`80 facts`, or for a cause that several collections have, `70 decisions and 10 tasks`."""
    if members[0].cause is not OWNERLESS:
        return f"{len(members):,} {members[0].cause.plural}"
    counts = Counter(item.entity_type for item in members).most_common()
    *rest, last = (count_of(count, noun, _PLURALS[noun]) for noun, count in counts)
    return f"{', '.join(rest)} and {last}" if rest else last
