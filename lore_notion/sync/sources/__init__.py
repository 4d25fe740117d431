"""Mirrors documents: sources, and the parts of the vault that are not rows. It only ever reads."""
