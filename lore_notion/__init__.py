"""Lore for Notion: a team's memory, kept in Notion and mirrored into SQLite."""

__version__ = "0.1.0"

__all__ = ["__version__"]
