"""Talks to a running daemon, with the standard library alone."""
