"""Read-only pins, which nothing changes until a person unlocks them."""

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.row import Row


def is_read_only(row: Row) -> bool:
    return bool(row.get(Field.PINNED)) and row.get(Field.MUTABILITY) == "read-only"


def refuse_read_only(row: Row) -> None:
    if is_read_only(row):
        raise InvalidInput(
            f"The {row.label} is a read-only pin.",
            hint=f"A person can run `lore pinned update {row.id} --mutability mutable --force`.",
        )
