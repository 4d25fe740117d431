"""Migrations: each is a function from rows to steps. Scope, preview and undo are written once."""
