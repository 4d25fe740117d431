"""Debt: what in a vault needs a person's attention, scored as classic scores it."""
