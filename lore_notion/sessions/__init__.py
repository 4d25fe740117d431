"""Session memory, which stays on this machine, and what autosave takes from it."""
