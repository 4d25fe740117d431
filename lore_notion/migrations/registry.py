"""The migrations, in the order in which they run. A new one is a decorated function."""

import importlib
from collections.abc import Callable, Collection
from dataclasses import dataclass

from lore_notion.migrations.draft import Draft
from lore_notion.model.plan import Plan
from lore_notion.model.row import Row

Function = Callable[[Draft], None]


@dataclass(frozen=True, slots=True)
class Migration:
    name: str  # its flag, less the dashes
    order: int
    function: Function
    needs_body: Callable[[Row], bool] | None  # of which rows in scope

    @property
    def summary(self) -> str:
        return (self.function.__doc__ or "").partition("\n")[0]


_DECLARED: list[Migration] = []


def migration(
    order: int, needs_body: Callable[[Row], bool] | None = None
) -> Callable[[Function], Function]:
    def declare(function: Function) -> Function:
        _DECLARED.append(
            Migration(function.__name__.replace("_", "-"), order, function, needs_body)
        )
        return function

    return declare


def migrations() -> dict[str, Migration]:
    for module in ("topics", "memories", "facts", "synopses"):
        importlib.import_module(f"{__package__}.{module}")
    return {each.name: each for each in sorted(_DECLARED, key=lambda each: each.order)}


def plan_migrations(draft: Draft, names: Collection[str]) -> Plan:
    """Each sees what the ones before it would do."""
    chosen = [each for each in migrations().values() if each.name in names]
    for each in chosen:
        each.function(draft)
    where = (
        f"the project {draft.project_scope.project.title}"
        if draft.project_scope.project
        else "the whole vault"
    )
    summary = f"Migrate {where}: {', '.join(each.name for each in chosen)}"
    return Plan("migration", summary, draft.steps, draft.skipped, restores=True)
