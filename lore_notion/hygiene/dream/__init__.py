"""Dream: a few careful repairs a night, each rehearsed first, recorded, and reversible."""
