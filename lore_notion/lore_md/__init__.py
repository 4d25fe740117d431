"""Syncs a checkout's `.lore.md` file with the vault, in both directions."""
