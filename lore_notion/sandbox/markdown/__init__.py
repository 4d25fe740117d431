"""Page bodies as Notion's two Markdown dialects: read into blocks, and written back out."""
