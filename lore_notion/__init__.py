"""Lore for Notion: a team's memory, kept in Notion and mirrored into SQLite.

Only the names in `__all__` are public. They load on first use, so that the command starts quickly.
"""

from lore_notion.model.version import VERSION as __version__

TYPE_CHECKING = False  # as `typing.TYPE_CHECKING`, without the time that importing it takes
if TYPE_CHECKING:
    from lore_notion.api.lore import Lore
    from lore_notion.api.plan import Plan
    from lore_notion.api.records import Fact, Memory, Row, SyncReport
    from lore_notion.model.errors import InvalidInput, LoreError, NotFound

__all__ = [
    "Fact",
    "InvalidInput",
    "Lore",
    "LoreError",
    "Memory",
    "NotFound",
    "Plan",
    "Row",
    "SyncReport",
    "__version__",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    names = ("model.errors", "api.records", "api.lore", "api.plan")
    modules = (import_module(f"{__name__}.{module}") for module in names)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
