"""How a pass went."""

from dataclasses import dataclass, field

from lore_notion.model.outgoing import SendKind
from lore_notion.sync.context import Context


@dataclass(frozen=True, slots=True)
class Report:
    pulled: int = 0
    pushed: int = 0
    removed: int = 0
    pending: int = 0
    parked: int = 0
    conflicts: int = 0
    requests: int = 0
    documents: int = 0  # pages of sources that were new, or had changed
    unclear: int = 0  # writes that got no answer, and have not been found yet
    errors: list[str] = field(default_factory=list)  # why it could not finish
    warnings: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.errors or self.parked or self.unclear)


def report(context: Context, requests: int, errors: list[str]) -> Report:
    cache, counts = context.cache, context.counts
    pending, parked = cache.outbox.counts()
    return Report(
        pulled=len(counts.pulled - counts.removed),
        pushed=len(counts.pushed),
        removed=len(counts.removed),
        pending=pending,
        parked=parked,
        conflicts=cache.conflicts.count(),
        requests=requests,
        documents=counts.documents,
        unclear=sum(send.kind is not SendKind.PURGE for send in cache.outbox.sends()),
        errors=errors,
        warnings=[notice for notice in cache.state.notices().values() if notice not in errors],
    )
