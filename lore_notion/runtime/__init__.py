"""One opened vault: its settings, its cache, its connection to Notion, and who syncs it."""
