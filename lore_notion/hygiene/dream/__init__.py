"""Dream: a few small repairs on each run. Each is tested first, recorded, and can be undone."""
