"""Every change to a row: checked writes, the journal, the outbox and plans."""
