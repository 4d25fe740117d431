"""File formats that Lore reads and writes. They know rows, and nothing of the cache or Notion."""
