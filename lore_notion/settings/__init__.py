"""Configuration and the token. Nothing is imported here, so that hooks start quickly."""
