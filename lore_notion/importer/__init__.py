"""Importing and exporting: the readers of each file format, and the planner of an import."""
