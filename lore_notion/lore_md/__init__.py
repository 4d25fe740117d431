"""The `.lore.md` file of a checkout, kept in step with the vault."""
