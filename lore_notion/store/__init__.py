"""Every change to a row: the write door, the journal, the outbox and plans."""
