"""Keeps the cache and Notion in step: discovery, pull, push and the invariants."""
