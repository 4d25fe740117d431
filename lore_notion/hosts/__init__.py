"""Assistants' own configuration files: what Lore adds to them, and takes out again."""
