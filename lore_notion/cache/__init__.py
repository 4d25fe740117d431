"""The SQLite mirror. All SQL is in this package."""
