"""Scheduled upkeep: sweeps, the debt scan, Dream and digests."""
