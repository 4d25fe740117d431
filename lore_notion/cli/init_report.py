"""How `lore init` shows a binding, and what it would add in Notion."""

from lore_notion.cli.output import say, say_table, warn
from lore_notion.model.binding import Binding, Column, Source
from lore_notion.model.registry import COLLECTIONS, Direction
from lore_notion.model.text import count_of, one_line
from lore_notion.sync.discovery import Discovery
from lore_notion.sync.guide import GUIDE_TITLE
from lore_notion.sync.setup import Additions
from lore_notion.sync.view_setup import AddedViews


def show_found(found: Discovery) -> None:
    sources = found.binding.sources.values()
    if usual := [_named(source) for source in sources if source.made_by_lore]:
        say(f"Found {', '.join(usual)}.")
    for source in sources:
        if not source.made_by_lore:
            say(f'"{one_line(source.title)}" holds the {source.database}:')
            rows = [[f"  {c.name}", c.type, *_meaning(source, c)] for c in source.columns]
            say_table(["  Your column", "Type", "Lore's field", "Notes"], rows)
            say()
    if titles := [f'"{one_line(db.title)}"' for db in found.unused if db.title]:
        say(f"Not mirrored: {', '.join(titles)}.")
    if titles or not all(source.made_by_lore for source in sources):
        say("To bind differently, set vault.databases in .lore.yaml and run `lore init` again.")


def show_additions(additions: Additions, binding: Binding, create: str, add: str) -> None:
    if titles := [COLLECTIONS[database].title for database in additions.databases]:
        say(f"{create} {', '.join(titles)}.")
    for database, names in additions.columns.items():
        say(f"{add} to {one_line(binding.sources[database].title)}: {', '.join(names)}.")


def show_views(added: AddedViews) -> None:
    parts = [count_of(len(added.views), "view")] * bool(added.views)
    if parts := parts + [f'the page "{GUIDE_TITLE}"'] * added.guide:
        say(f"Added {' and '.join(parts)}.")
    for refusal in added.refusals:
        warn(refusal)
    if added.refusals:
        say("The vault works without those. `lore vault add-views` tries again.")


def warn_of_unbound_columns(binding: Binding) -> None:
    """A column with a field's name that cannot hold it also keeps init from adding one that can."""
    for source in binding.sources.values():
        for column in source.columns:
            field = source.record.fields.get(column.name)
            if (
                field
                and field.direction is Direction.TWO_WAY
                and (source.made_by_lore or field.essential)
                and not column.holds
                and column.name not in source.by_field
                and source.database in field.databases[binding.layout]
            ):
                warn(
                    f'"{column.name}" in {source.title} ({column.type}) is not bound, so it is '
                    f"mirrored read-only and {field.name} stays on this machine. To sync it, "
                    "give the column its usual type, or rename it, and run `lore init` again."
                )


def _named(source: Source) -> str:
    usual = COLLECTIONS[source.database].title
    return usual if source.title == usual else f'{usual} ("{one_line(source.title)}")'


def _meaning(source: Source, column: Column) -> tuple[str, str]:
    if not column.holds:
        return "-", "mirrored read-only"
    notes = [f"{theirs} = {ours}" for theirs, ours in column.values.items()]
    if column.target:
        notes.append(f"links to {column.target}")
    if not source.can_write(column.holds):
        notes.append("read-only")
    return column.holds, ", ".join(notes)
