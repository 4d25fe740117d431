"""The SQLite replica. All SQL is in this package."""
