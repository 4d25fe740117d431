"""Installs Lore into hosts (Claude Code, Codex, Cursor), and the daemon as a user service."""
