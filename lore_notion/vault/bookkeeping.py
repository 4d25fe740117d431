"""Lore's own rows in the vault: what machines that share nothing else must tell each other.

They are operational memories, so no search or wake-up shows them, in this release or any other.
"""

from lore_notion.model.fields import Field
from lore_notion.model.row import Row

SWEEPS_AGENT = "lore sweeps"
MIGRATIONS_AGENT = "lore migrate"


def is_bookkeeping(row: Row) -> bool:
    """Such a row is no knowledge: migrations leave it alone, and it is never debt."""
    return (
        row.record.name == "memory"
        and row.kind == "operational"
        and row.get(Field.AGENT) in (SWEEPS_AGENT, MIGRATIONS_AGENT)
    )
